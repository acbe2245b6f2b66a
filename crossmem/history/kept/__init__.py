"""Copies of the indexed words, which outlast a host's transcripts."""
