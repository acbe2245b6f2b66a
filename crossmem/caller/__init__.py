"""Who is asking. A `Caller` gives features the memories and projects that `access.py` allows."""
