"""The unstemmed words of a full-text index, for typos, prefixes and compounds."""

from collections.abc import Iterable

from crossmem.system.database import CHOSEN, Cache

TABLE = "CREATE TABLE words (word TEXT PRIMARY KEY) WITHOUT ROWID"


class Vocabulary:
    def __init__(self, database: Cache) -> None:
        self._database = database

    def add(self, words: Iterable[str]) -> None:
        self._database.ask(f"INSERT OR IGNORE INTO words SELECT * FROM {CHOSEN}", sorted(words))

    def known(self, candidates: Iterable[str]) -> list[str]:
        return self._database.column(f"SELECT word FROM words WHERE word IN {CHOSEN}", candidates)

    def completions(self, start: str, limit: int) -> list[str]:
        """Return the shortest words that start with `start`."""
        query = "SELECT word FROM words WHERE word > ? AND word < ? ORDER BY length(word) LIMIT ?"
        return self._database.column(query, start, f"{start}~", limit)

    def ending_near(self, part: str, limit: int) -> list[str]:
        """Return words that have `part` after at least four letters, and at most three after it."""
        query = "SELECT word FROM words WHERE instr(word, ?) > max(4, length(word) - ?) LIMIT ?"
        return self._database.column(query, part, len(part) + 3, limit)
