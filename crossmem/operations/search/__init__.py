"""Search: by words, and by meaning when that is switched on. `results.search` is the way in."""
