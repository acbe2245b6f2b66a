"""Questions to the index, answered with only the memories that a caller may see."""

import json
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache, lru_cache

from crossmem.index.schema import CONTENT_FIELDS, MEMORY_FIELDS, SCHEMA, TOKENIZER
from crossmem.model import DOC, Memory, Place, Tombstone
from crossmem.system.database import CHOSEN, Cache

_OF_PROJECTS = f"project IN {CHOSEN} OR project IS NULL"
_APPLICABLE_ROWS = """(
    SELECT row FROM memories WHERE project IS ?
    UNION ALL SELECT row FROM memories WHERE project IS NULL AND scope = 'everywhere'
    UNION ALL SELECT row FROM memories WHERE for_group
)"""
_PLACE = f"json_array({', '.join(f'm.{field}' for field in Place._fields)})"
_FIELDS = (*MEMORY_FIELDS, *CONTENT_FIELDS)
_MEMORY = f"""
    SELECT {_PLACE}, m.row, f.path, m.{", m.".join(MEMORY_FIELDS)}, c.{", c.".join(CONTENT_FIELDS)}
    FROM {{table}} m CROSS JOIN contents c ON c.row = m.row CROSS JOIN files f ON f.id = m.file
"""
_BM25 = "bm25(fts, 4.0, 0.7, 1.0)"  # the weights of head, extra and text


class Reader:
    """Word counts and row numbers cover the whole index. Only `at_rows` turns a row into text."""

    def __init__(
        self,
        database: Cache,
        sees: Callable[[Place], bool] = lambda _: True,
        shows: Callable[[Memory], bool] = lambda _: True,
    ) -> None:
        self._database, self._ask, self._column = database, database.ask, database.column
        self._sees = self._admits = sees
        self._shows, self._min_importance = shows, 0

    @classmethod
    def empty(cls) -> "Reader":
        return cls(Cache("", SCHEMA, 0))

    def close(self) -> None:
        self._database.close()

    def narrowed(self, wanted: Callable[[Place], bool], min_importance: int = 0) -> "Reader":
        """A reader that gives fewer memories; none gives more."""
        reader = Reader(self._database, self._sees, self._shows)
        reader._admits = cache(lambda place: self._admits(place) and wanted(place))
        reader._min_importance = max(min_importance, self._min_importance)
        return reader

    @contextmanager
    def snapshot(self) -> Iterator[None]:
        """Have several questions answered from one state, whatever other processes write."""
        sql = self._database.sql
        if sql.in_transaction:
            yield
        else:
            sql.execute("BEGIN")
            with sql:
                yield

    def everything(self) -> Iterator[Memory]:
        return self._memories("ORDER BY m.project, f.path, c.end_line")

    def with_id(self, memory_id: str, *, hidden_too: bool = False) -> list[Memory]:
        return list(self._memories("WHERE m.id = ?", memory_id, hidden_too=hidden_too))

    def just_written(self, memory_id: str) -> list[Memory]:
        """Its writer knows the text already, so it comes back even if it names a sealed project."""
        return Reader(self._database, self._sees).with_id(memory_id, hidden_too=True)

    def with_hashes(self, hashes: Iterable[str], *, hidden_too: bool = False) -> list[Memory]:
        return list(self._memories(f"WHERE m.hash IN {CHOSEN}", hashes, hidden_too=hidden_too))

    def copies_of(self, memories: list[Memory]) -> list[Memory]:
        where = f"WHERE m.hash IN {CHOSEN} AND m.row NOT IN {CHOSEN}"
        return list(self._memories(where, [m.hash for m in memories], [m.row for m in memories]))

    def originals(self, correction: Memory) -> list[Memory]:
        """What a correction stands in for, as it reads now."""
        reader = Reader(self._database, self._sees, self._shows)
        return list(
            reader._memories("WHERE m.id = ? AND NOT m.managed", correction.id, hidden_too=True)
        )

    def in_file(self, path: str) -> list[Memory]:
        """Hidden ones too."""
        where = "WHERE m.file IN (SELECT id FROM files WHERE path = ?)"
        return list(self._memories(where, path, hidden_too=True))

    def pointers_to(self, memory: Memory) -> list[Memory]:
        """The lines of an index file that summarise the file of `memory`."""
        where = """WHERE m.row IN (
            SELECT line.row FROM memories own JOIN files target ON target.id = own.file
            JOIN files beside ON beside.folder = target.folder
            JOIN memories line ON line.file = beside.id AND line.points_to = target.name
            WHERE own.row = ?
        )"""
        return list(self._memories(where, memory.row, hidden_too=True))

    def file_key(self, memory: Memory) -> str:
        query = "SELECT key FROM memories m JOIN files f ON f.id = m.file WHERE row = ?"
        return "".join(self._column(query, memory.row))

    def at_rows(self, rows: list[int], limit: int | None = None) -> list[Memory]:
        if limit:  # leave the texts of the others unread
            admitted = self.fingerprints_at(rows)
            rows = [row for row in rows if row in admitted][:limit]
        found = {m.row: m for m in self._memories(f"WHERE m.row IN {CHOSEN}", rows)}
        return [found[row] for row in rows if row in found]

    def in_project(self, project: str | None) -> list[Memory]:
        return list(self._memories("WHERE m.project IS ?", project))

    def for_everywhere(self) -> list[Memory]:
        return list(self._memories("WHERE m.project IS NULL AND m.scope = 'everywhere'"))

    def for_groups(self) -> list[Memory]:
        return list(self._memories("WHERE m.for_group"))

    def linking_to(self, targets: Iterable[str]) -> list[Memory]:
        where = f"WHERE m.row IN (SELECT row FROM links WHERE target IN {CHOSEN})"
        return list(self._memories(where, targets))

    def conditional(self, project: str | None) -> list[Memory]:
        """Those of a project, of groups and for everywhere that may hold for some files only."""
        where = f"""WHERE m.row IN {_APPLICABLE_ROWS}
        AND (c.paths != '' OR c.apply_to != '' OR (m.source = '{DOC}' AND f.name LIKE '%/%'))"""
        return list(self._memories(where, project))

    def withdrawn(self, project: str | None) -> list[Memory]:
        """The hosts' notes and docs, of a project or of none, that were forgotten or corrected."""
        where = """WHERE m.row IN (
            SELECT row FROM tombstones t CROSS JOIN memories o ON o.hash = t.hash OR o.id = t.id
            WHERE t.kind IN ('forgotten', 'corrected') AND (o.project IS ? OR o.project IS NULL)
            AND o.store = '' AND o.points_to = ''
            AND NOT EXISTS (SELECT 1 FROM shown s WHERE s.row = o.row)
        )"""
        return list(self._memories(where, project, hidden_too=True))

    def largest(self, projects: list[str]) -> list[str]:
        query = f"SELECT project FROM memories WHERE project IN {CHOSEN} GROUP BY project"
        return self._column(f"{query} ORDER BY count(*) DESC, project", projects)

    def count_notes(self, project: str) -> int:
        query = f"SELECT count(*) FROM shown WHERE project = ? AND source != '{DOC}'"
        return int(self._column(query, project)[0])

    def in_order(self, weights: Mapping[int, int], limit: int) -> list[int]:
        """The heaviest rows. Ties go by date and id, which a rebuild does not change."""
        query = (
            "SELECT row FROM json_each(?) w CROSS JOIN memories ON row = CAST(w.key AS INTEGER)"
            " ORDER BY w.value DESC, updated DESC, memories.id LIMIT ?"
        )
        return self._column(query, json.dumps(weights), limit)

    def rows_in(self, projects: Iterable[str]) -> set[int]:
        """The rows of these projects, and those of no project."""
        return set(self._column(f"SELECT row FROM memories WHERE {_OF_PROJECTS}", projects))

    def counts(self) -> dict[Place, int]:
        return {place: count for place, count in self._counts() if self._admits(place)}

    def count_hidden(
        self, among: Callable[[Place], bool], rows: Collection[int] | None = None
    ) -> int:
        return sum(n for place, n in self._counts(rows) if not self._sees(place) and among(place))

    def size(self) -> int:
        return int(self._column("SELECT count(*) FROM memories")[0])

    def tombstones(self) -> list[Tombstone]:
        rows = self._ask(f"SELECT {', '.join(Tombstone._fields)} FROM tombstones")
        return [found for found in map(Tombstone._make, rows) if self._sees(found.place)]

    def annotations(self, kind: str, folder: str | None = None) -> list[tuple[str, str]]:
        """Paths of files, each with an annotation of this kind."""
        query = "SELECT path, value FROM annotations JOIN files f ON f.id = file WHERE kind = ?"
        within = " AND f.folder IN (SELECT id FROM folders WHERE path = ?)"
        rows = sorted(self._ask(query + within, kind, folder) if folder else self._ask(query, kind))
        seen = set(filter(self.sees_file, {path for path, _ in rows}))
        return [(path, value) for path, value in rows if path in seen]

    def sees_file(self, path: str) -> bool:
        """Whether it sees all the memories of a file or, if that has none, of its folder."""
        query = f"SELECT DISTINCT {_PLACE} FROM memories m JOIN files f ON f.id = m.file WHERE "
        beside = query + "f.folder IN (SELECT folder FROM files WHERE path = ?)"
        places = self._column(query + "f.path = ?", path) or self._column(beside, path)
        return all(self._sees(_place(place)) for place in places)

    def matching(self, expression: str) -> set[int]:
        # One string is several times quicker to fetch than as many rows.
        (rows,) = self._column("SELECT group_concat(rowid) FROM fts WHERE fts MATCH ?", expression)
        return set(json.loads(f"[{rows}]")) if rows else set()

    def count_matching(self, expression: str) -> int:
        return int(self._column("SELECT count(*) FROM fts WHERE fts MATCH ?", expression)[0])

    def best(self, expression: str, limit: int, project: str | None) -> list[int]:
        """The best rows by BM25 among a project's, and those for groups and for everywhere."""
        query = f"SELECT rowid FROM fts WHERE fts MATCH ? AND +rowid IN {_APPLICABLE_ROWS}"
        return self._column(f"{query} ORDER BY {_BM25} LIMIT ?", expression, project, limit)

    def best_lessons(self, expression: str, limit: int, projects: list[str]) -> list[int]:
        # The index is a fraction of the table. The plus keeps SQLite from trying every project.
        query = f"""
            SELECT fts.rowid FROM fts CROSS JOIN memories m INDEXED BY lessons ON m.row = fts.rowid
            WHERE fts MATCH ? AND m.is_lesson AND +m.project IN {CHOSEN} ORDER BY {_BM25} LIMIT ?
        """
        return self._column(query, expression, projects, limit) if projects else []

    def containing(self, text: str) -> set[int]:
        """A scan, for symbols that the full-text index does not hold."""
        query = "SELECT row FROM contents WHERE instr(text, ?) OR instr(title, ?) LIMIT 5000"
        return set(self._column(query, text, text))

    def bm25(self, expression: str, rows: Collection[int]) -> dict[int, float]:
        # The plus keeps SQLite from restarting the match for every row.
        query = f"SELECT rowid, -{_BM25} FROM fts WHERE fts MATCH ? AND +rowid IN {CHOSEN}"
        return dict(self._ask(query, expression, rows))

    def known_words(self, candidates: Iterable[str]) -> list[str]:
        return self._column(f"SELECT word FROM words WHERE word IN {CHOSEN}", candidates)

    def completions(self, start: str, limit: int) -> list[str]:
        query = "SELECT word FROM words WHERE word > ? AND word < ? ORDER BY length(word)"
        return self._column(query + " LIMIT ?", start, f"{start}~", limit)

    def words_ending_near(self, part: str, limit: int) -> list[str]:
        """Those that have `part` after at least four letters, and at most three after it."""
        query = "SELECT word FROM words WHERE instr(word, ?) > max(4, length(word) - ?) LIMIT ?"
        return self._column(query, part, len(part) + 3, limit)

    def fingerprints(self, limit: int = -1) -> dict[str, int]:
        """Each fingerprint with a row that has it, the newest first."""
        query = "SELECT fingerprint, row FROM shown ORDER BY row DESC LIMIT ?"
        return dict(self._ask(query, limit))

    def fingerprints_in(self, project: str) -> dict[int, str]:
        return self._fingerprints("project", [project])

    def fingerprints_at(self, rows: Iterable[int]) -> dict[int, str]:
        return self._fingerprints("row", rows)

    def rows_with(self, fingerprints: Iterable[str]) -> dict[int, str]:
        return self._fingerprints("fingerprint", fingerprints)

    def among_texts(self, texts: list[str], expressions: list[str]) -> list[set[int]]:
        """For each expression, the positions of the texts that it matches."""
        sql = self._database.sql
        sql.execute(f"CREATE VIRTUAL TABLE temp.texts USING fts5(text, content='', {TOKENIZER})")
        try:
            with self.snapshot():
                sql.executemany("INSERT INTO texts (rowid, text) VALUES (?, ?)", enumerate(texts))
            query = "SELECT rowid FROM texts WHERE texts MATCH ?"
            return [set(self._column(query, expression)) for expression in expressions]
        finally:
            sql.execute("DROP TABLE temp.texts")

    def _counts(self, rows: Collection[int] | None = None) -> Iterator[tuple[Place, int]]:
        where, values = ("", ()) if rows is None else (f"WHERE row IN {CHOSEN}", (rows,))
        query = (
            f"SELECT {_PLACE}, count(*) FROM shown m {where} GROUP BY {', '.join(Place._fields)}"
        )
        return ((_place(place), count) for place, count in self._ask(query, *values))

    def _fingerprints(self, column: str, chosen: Iterable[int | str]) -> dict[int, str]:
        where = f"{column} IN {CHOSEN} AND importance >= ?"
        query = f"SELECT row, fingerprint, {_PLACE} FROM shown m WHERE {where}"
        rows = self._ask(query, chosen, self._min_importance)
        return {row: fingerprint for row, fingerprint, place in rows if self._admits(_place(place))}

    def _memories(self, clause: str, *values: object, hidden_too: bool = False) -> Iterator[Memory]:
        query = _MEMORY.format(table="memories" if hidden_too else "shown") + clause
        for place, row, path, *stored in self._ask(query, *values):
            fields = dict(zip(_FIELDS, stored, strict=True))
            memory = Memory(place=_place(place), row=row, path=path, **fields)
            is_wanted = self._admits(memory.place) and memory.importance >= self._min_importance
            if is_wanted and self._shows(memory):
                yield self._marked(memory) if memory.corrects and memory.managed else memory

    def _marked(self, correction: Memory) -> Memory:
        hashes = {original.hash for original in self.originals(correction)}
        has_changed = bool(hashes) and correction.corrects not in hashes
        return correction._replace(original_changed=has_changed)


@lru_cache(maxsize=10_000)
def _place(fields: str) -> Place:
    place = Place(*json.loads(fields))
    return place._replace(
        team=bool(place.team),
        for_group=bool(place.for_group),
        is_lesson=bool(place.is_lesson),
        is_copy=bool(place.is_copy),
    )
