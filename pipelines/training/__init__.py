"""Plans, examples and folds for the training job."""
