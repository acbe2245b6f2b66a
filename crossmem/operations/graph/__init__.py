"""What a map of the memories shows: the memories, and all that joins them."""
