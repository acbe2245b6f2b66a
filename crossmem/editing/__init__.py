"""Saving, updating, promoting, forgetting and restoring."""
