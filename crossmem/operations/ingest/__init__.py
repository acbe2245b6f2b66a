"""The driver that masks, places and stores what the ingesters yield."""

from crossmem.operations.ingest.driver import (
    Progress,
    Report,
    refresh,
    refresh_project,
    refresh_stores,
)

__all__ = ["Progress", "Report", "refresh", "refresh_project", "refresh_stores"]
