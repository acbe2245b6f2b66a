"""The vectors of turns, in `history.db`. They go when their turns do."""

from collections.abc import Collection, Iterable

from crossmem.hosts.transcript import TURN_BITS
from crossmem.system.database import Cache

# A table and its column of turns' rows go in the braces. The parameter is the transcripts' rows.
_OF_TRANSCRIPTS = (
    "json_each(?) CROSS JOIN {} ON {}"
    f" BETWEEN value << {TURN_BITS} AND ((value + 1) << {TURN_BITS}) - 1"
)


class TurnVectors:
    def __init__(self, database: Cache) -> None:
        self._database = database

    def transcripts(self) -> list[int]:
        """Return the rows of all, the latest first."""
        return self._database.column("SELECT row FROM transcripts ORDER BY updated DESC")

    def of(self, transcripts: Collection[int], model: str) -> list[tuple[int, bytes]]:
        """Return each embedded turn's row and vector, one transcript after the other."""
        source = _OF_TRANSCRIPTS.format("vectors", "turn")
        query = f"SELECT turn, data FROM {source} WHERE model = ? AND length(data)"
        return list(self._database.ask(query, transcripts, model))

    def waiting(
        self, transcripts: Collection[int], model: str, limit: int
    ) -> list[tuple[int, str, str]]:
        """Return the row, kind and text of the messages that have not been looked at."""
        source = _OF_TRANSCRIPTS.format("turns", "row")
        query = (
            f"SELECT row, kind, text FROM {source}"
            " WHERE kind IN ('title', 'user', 'assistant', 'summary')"
            " AND NOT EXISTS (SELECT 1 FROM vectors WHERE turn = row AND model = ?) LIMIT ?"
        )
        return list(self._database.ask(query, transcripts, model, limit))

    def add(self, embedded: Iterable[tuple[int, str, bytes]], model: str) -> None:
        """Each comes with its text, as another process may have replaced the turn meanwhile."""
        query = "REPLACE INTO vectors SELECT row, ?, ? FROM turns WHERE row = ? AND text = ?"
        with self._database.transaction():
            for row, text, data in embedded:
                self._database.ask(query, model, data, row, text)
