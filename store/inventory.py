"""Every table of a store, for the jobs that must miss none."""

from . import schemas
from .marks import MARKS

TABLES = tuple(dict.fromkeys([*schemas.TABLES, MARKS]))
