"""Entities, observations and relations. Each is a memory, so walls and erasure apply to it."""
