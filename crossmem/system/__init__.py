"""Files, locks, SQLite, Git and the state folder. It knows nothing of memories."""
