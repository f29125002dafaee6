"""The few words that all folders share."""

import os

# After each product, OpenBLAS's threads would spin for a tenth of a second on the cores that the networks need.
# It reads this when NumPy is first imported.
os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "18")
