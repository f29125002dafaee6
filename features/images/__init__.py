"""From files, cameras and arrays to upright pixels."""
