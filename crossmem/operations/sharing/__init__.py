"""Memories that travel: stores over Git, and files of JSON Lines."""
