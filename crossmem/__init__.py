"""One local memory for AI coding tools. `docs/architecture.md` is the map."""

__version__ = "0.3.0.dev0"

# Imports and ingests make many objects and hardly any garbage, so collecting often wastes time.
ALLOCATIONS_BETWEEN_COLLECTIONS = 100_000
