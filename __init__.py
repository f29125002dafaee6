"""A feature store that finds the object for a job. `__init__.pyi` lists the names, and each loads on first use."""

import os
from importlib.metadata import version

import lazy_loader

# After each product, OpenBLAS's threads would spin for a tenth of a second on the cores that the networks need.
# It reads this when NumPy is first imported.
os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "18")

__version__ = version("affordex")
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
