"""The graph page: the memories, and all that joins them."""
