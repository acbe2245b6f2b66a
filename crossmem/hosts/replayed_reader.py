"""Reading a conversation that is not stored as lines in order, and must be put together first."""

import math
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import chain, islice

from crossmem.hosts.transcript import Record
from crossmem.hosts.transcript_reader import MISSHAPEN, Depth, Reader, sifted

MOST_BYTES = 100_000_000  # It is held in memory, so a larger one is not read.


class ReplayedReader(Reader):
    """Its `offset` counts records, not bytes."""

    has_message_ids = False

    def __init__(self, path: str) -> None:
        super().__init__(path)
        self._replayed: list[Record] = []
        self._rest: Iterator[Record] | None = None

    def preamble(self) -> Iterable[Record]:
        """Return where and how it began. A start hook asks this, so it must read little."""
        raise NotImplementedError

    def replay(self) -> Iterable[Record]:
        """Return the other records in order. As a conversation goes on, they should stay."""
        raise NotImplementedError

    def records(self, depth: Depth, until: float = math.inf) -> Iterator[Record]:
        while self.offset < until and self._has(self.offset + 1):
            self.offset += 1
            yield self._replayed[self.offset - 1]

    def first_records(self) -> list[Record]:
        with skipping_misshapen():
            if self.status().st_size:
                return list(sifted(self.preamble(), is_skipped=False))
        return []

    def last_records(self) -> list[Record]:
        return []

    def last_time(self) -> str:
        return ""

    def may_have_grown(self, offset: int) -> bool:
        return True

    def checksum(self, offset: int) -> int:
        self._has(offset)
        return zlib.crc32(ascii(self._replayed[:offset]).encode())

    def _has(self, count: int) -> bool:
        """Replay up to so many records, and return whether there are that many."""
        if self._rest is None:
            self._rest = sifted(chain(self.preamble(), self.replay()), is_skipped=False)
        with skipping_misshapen():
            self._replayed += islice(self._rest, max(count - len(self._replayed), 0))
        return len(self._replayed) >= count


@contextmanager
def skipping_misshapen() -> Iterator[None]:
    """The formats are internal, so a part of an unknown shape is skipped."""
    with suppress(*MISSHAPEN, OverflowError):
        yield
