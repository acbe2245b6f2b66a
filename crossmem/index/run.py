"""What the steps of one refresh share: its deadline, its placer and its report."""

import math
import time
import zlib
from typing import NamedTuple

from crossmem.index.folders import FolderState
from crossmem.index.placing import Placer
from crossmem.index.scan import Source
from crossmem.index.schema import SCHEMA
from crossmem.ingesters.listing import Listing
from crossmem.resources import Resources

HURRIED_BATCH_FILES = 200
_BATCH_FILES = 2000


class Report:
    def __init__(self) -> None:
        self.read = 0
        self.removed = 0
        self.complete = True


class Listed(NamedTuple):
    source: Source
    state: FolderState | None  # Read before the listing, so that a write in between is noticed.
    listing: Listing


class Run:
    def __init__(self, resources: Resources, seconds: float) -> None:
        self.resources = resources
        self.database = resources.cache(SCHEMA)
        self.placer = Placer(resources)
        self.report = Report()
        self.is_hurried = seconds < math.inf
        self._started = time.monotonic()
        self._seconds = seconds

    def restart_clock(self) -> None:
        self._started = time.monotonic()

    def is_past(self, share: float = 1) -> bool:
        """Whether that share of the time has gone."""
        return time.monotonic() > self._started + share * self._seconds

    def signature(self, folder: Listed) -> int:
        """Return a number that changes whenever one of a folder's files must be read again."""
        names = zlib.crc32("\0".join(folder.listing).encode(errors="replace"))
        return hash((names, self.placer.context(folder.source), *folder.listing.values()))

    def batch_size(self, folder: Listed) -> int:
        if self.is_hurried:
            return HURRIED_BATCH_FILES
        return max(_BATCH_FILES, len(folder.listing) // 20)
