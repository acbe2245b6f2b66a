"""An audit of what the agents know, with no model call. A false alarm is worse than a miss."""
