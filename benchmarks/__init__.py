"""Measurements of quality, speed and endurance. `docs/` has the current figures."""
