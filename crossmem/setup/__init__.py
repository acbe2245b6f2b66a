"""Wiring crossmem into hosts, and checking that it works."""
