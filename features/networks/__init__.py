"""The torch side of each model. Only conversion, CUDA and `--exact` import these modules."""
