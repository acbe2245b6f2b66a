"""Writing to stores: saving, updating, promoting and forgetting."""
