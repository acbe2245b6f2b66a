"""Plain data types, and access to this machine. Imports nothing else of crossmem."""
