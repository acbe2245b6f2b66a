"""Antigravity: its CLI, its desktop app and its editor. None of them has been run."""
