"""A feature store that finds the object for a job. `__init__.pyi` lists the names, and each loads on first use."""

from importlib.metadata import version

import lazy_loader

__version__ = version("affordex")
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
