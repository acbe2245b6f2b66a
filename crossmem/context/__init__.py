"""The gate between a caller and the memories."""
