"""Which project a folder belongs to, and which group a project belongs to."""
