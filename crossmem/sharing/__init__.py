"""Memories that travel: stores over Git, and exports."""
