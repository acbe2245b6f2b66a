"""The search index: reading files into it, and querying it."""
