"""The page that `crossmem graph` writes."""
