"""Stores: the folders of Markdown that hold what is saved through crossmem."""
