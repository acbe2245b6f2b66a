"""Edits to other programs' files that change crossmem's entries and no other byte."""
