"""Search: by words, and by meaning when that is switched on."""

from crossmem.operations.search.results import Filters, Hit, search

__all__ = ["Filters", "Hit", "search"]
