"""What crossmem does. Every front calls these functions, with a `Caller`."""
