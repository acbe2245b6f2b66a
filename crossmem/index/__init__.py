"""The SQLite caches. All of crossmem's SQL is in this package."""
