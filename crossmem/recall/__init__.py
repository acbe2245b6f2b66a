"""What arrives unasked. `events.py` has a handler for each moment."""
