"""Search by words, and by meaning when that is on. It starts at `results.search`."""
