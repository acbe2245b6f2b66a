"""crossmem at work on a few invented projects, in a temporary home."""
