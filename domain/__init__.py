"""The few words that all folders share."""
