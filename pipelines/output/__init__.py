"""Files and pictures for the user."""
