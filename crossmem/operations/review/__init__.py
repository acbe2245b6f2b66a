"""An audit of what the agents know, with no model call. A false alarm is worse than a miss."""

from crossmem.operations.review.findings import Finding
from crossmem.operations.review.reviewing import keep, review

__all__ = ["Finding", "keep", "review"]
