"""Search: by words, and by meaning when that is switched on."""

from crossmem.operations.search.results import Filters, Hit, excerpt, search

__all__ = ["Filters", "Hit", "excerpt", "search"]
