"""One local memory for AI coding tools. `docs/architecture.md` is the map."""

__version__ = "0.3.0.dev0"
