"""Keeping the index and the vectors in step with the files. It sees every memory."""
