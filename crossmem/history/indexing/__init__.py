"""The index in which past conversations are searched, and keeping it up to date."""
