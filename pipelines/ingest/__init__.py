"""From files to rows: settings, photos, labels, imported detections and batches of features."""
