"""Writing to stores: saving, updating, forgetting, and relating memories."""
