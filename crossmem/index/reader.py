"""Questions to the index, answered with only the memories that a caller may see."""

import json
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import cache, lru_cache
from typing import TYPE_CHECKING, Literal, NamedTuple

from crossmem.codec import place_from_text
from crossmem.index import folders
from crossmem.index import rows as index_rows
from crossmem.index.vocabulary import Vocabulary
from crossmem.model import Card, Memory, Place
from crossmem.system.database import CHOSEN, TOKENIZER, Cache

if TYPE_CHECKING:
    from crossmem.edits import Hide

AnnotationKind = Literal[
    "import",  # The name of another file to read.
    "trait",  # A tool or dependency that a manifest names.
    "listed",  # A line's number in `MEMORY.md`, and the file that it names.
    "secret",  # The kind of a secret that was masked.
    "encoding",  # Of a file that is not UTF-8.
    "problem",  # Why the file was skipped.
    "copy",  # The new id of a store's file that repeats another's.
    "renamed",  # The remote that the project of a store's file has now.
    "key",  # An id or hash that an edit may know one of its memories by, and that no row has.
]

# A project's rows, and those for groups and for everywhere.
_APPLICABLE_ROWS = """(
    SELECT row FROM memories WHERE project IS ?
    UNION ALL SELECT row FROM memories WHERE project IS NULL AND scope = 'everywhere'
    UNION ALL SELECT row FROM memories WHERE scope = 'group'
)"""
_BM25 = "bm25(fts, ?, 0.7, 1.0)"  # The weights of head, extra and text.
_RECALL_HEAD_WEIGHT = 4.0  # Search has a weight of its own, in `search/weights.py`.
_MOST_SCANNED_ROWS = 5000


class Carded(NamedTuple):
    card: Card
    fingerprint: str  # Of its memory.


class Reader:
    """Word counts and row numbers cover the whole index. Whatever has text is filtered."""

    def __init__(
        self,
        database: Cache,
        sees: Callable[[Place], bool] = lambda _: True,
        shows: Callable[[Memory], bool] = lambda _: True,
    ) -> None:
        self._database = database
        self._ask = database.ask
        self._column = database.column
        self._sees = sees
        self._shows = shows
        self._admits = sees  # `narrowed` adds to it.
        self._min_importance = 0
        self.vocabulary = Vocabulary(database)

    def narrowed(self, wanted: Callable[[Place], bool], min_importance: int = 0) -> "Reader":
        """Return a reader that gives fewer memories. There is no way to widen one."""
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

    # Memories

    def everything(self) -> Iterator[Memory]:
        return self._iterate("ORDER BY m.project, f.path, c.end_line")

    def with_id(self, memory_id: str, *, hidden_too: bool = False) -> list[Memory]:
        return self._list("WHERE m.id = ?", memory_id, hidden_too=hidden_too)

    def with_id_start(self, start: str, *, hidden_too: bool = False) -> list[Memory]:
        return self._list("WHERE m.id BETWEEN ? AND ?", start, f"{start}~", hidden_too=hidden_too)

    def just_written(self, memory_id: str) -> list[Memory]:
        """Return a memory to its writer, who knows its text, even if it names a sealed project."""
        return Reader(self._database, self._sees).with_id(memory_id, hidden_too=True)

    def with_hashes(self, hashes: Iterable[str], *, hidden_too: bool = False) -> list[Memory]:
        return self._list(f"WHERE m.hash IN {CHOSEN}", hashes, hidden_too=hidden_too)

    def copies_of(self, memories: list[Memory]) -> list[Memory]:
        hashes = [memory.hash for memory in memories]
        rows = [memory.row for memory in memories]
        return self._list(f"WHERE m.hash IN {CHOSEN} AND m.row NOT IN {CHOSEN}", hashes, rows)

    def originals(self, correction: Memory) -> list[Memory]:
        """Return what a correction stands in for, as it reads now."""
        reader = Reader(self._database, self._sees, self._shows)
        return reader._list("WHERE m.id = ? AND NOT m.is_managed", correction.id, hidden_too=True)

    def in_file(self, path: str) -> list[Memory]:
        """Return a file's memories, hidden ones too."""
        where = "WHERE m.file IN (SELECT id FROM files WHERE path = ?)"
        return self._list(where, path, hidden_too=True)

    def shown_in_file(self, path: str) -> list[Memory]:
        return self._list("WHERE m.file IN (SELECT id FROM files WHERE path = ?)", path)

    def pointers_to(self, memory: Memory) -> list[Memory]:
        """Return the lines of an index file that summarise the file of `memory`."""
        where = """WHERE m.row IN (
            SELECT line.row FROM memories note JOIN files target ON target.id = note.file
            JOIN memories line ON line.target_key = target.key AND line.target_key != ''
            JOIN files holder ON holder.id = line.file AND holder.folder = target.folder
            WHERE note.row = ?
        )"""
        return self._list(where, memory.row, hidden_too=True)

    def at_rows(self, rows: list[int], limit: int | None = None) -> list[Memory]:
        """Return the memories in the order of `rows`."""
        if limit:  # Leave the texts of the others unread.
            admitted = self.fingerprints_at(rows)
            rows = [row for row in rows if row in admitted][:limit]
        found = {memory.row: memory for memory in self._iterate(f"WHERE m.row IN {CHOSEN}", rows)}
        return [found[row] for row in rows if row in found]

    def in_project(self, project: str | None) -> list[Memory]:
        return self._list("WHERE m.project IS ?", project)

    def for_everywhere(self) -> list[Memory]:
        return self._list("WHERE m.project IS NULL AND m.scope = 'everywhere'")

    def for_groups(self) -> list[Memory]:
        return self._list("WHERE m.scope = 'group'")

    def linking_to(self, targets: Iterable[str]) -> list[Memory]:
        where = f"WHERE m.row IN (SELECT row FROM links WHERE target IN {CHOSEN})"
        return self._list(where, targets)

    def conditional(self, project: str | None) -> list[Memory]:
        """Return the rules for some files only: a project's, groups' and those for everywhere."""
        return self._list(f"WHERE m.row IN {_APPLICABLE_ROWS} AND m.has_globs", project)

    def withdrawn(self, project: str | None) -> list[Memory]:
        """Return the hosts' notes and docs, of a project or of none, that the user withdrew."""
        where = """WHERE m.row IN (
            SELECT row FROM memories INDEXED BY hidden_memories
            WHERE hidden NOT NULL AND hidden != 'promoted' AND (project IS ? OR project IS NULL)
            AND origin NOT IN ('personal', 'team') AND target_key = ''
        )"""
        return self._list(where, project, hidden_too=True)

    def without_card(self) -> list[Memory]:
        """Return the notes that lack a card."""
        return [memory for memory in self._iterate("WHERE k.row IS NULL") if memory.takes_card]

    def cards(self, project: str | None) -> dict[int, Carded]:
        """Return by row the cards of a project, of groups and for everywhere, to choose among.

        They have passed only the walls around places. `at_rows` gives what may be shown.
        """
        query = "SELECT row, card, fingerprint, place FROM shown JOIN cards USING (row)"
        rows = self._ask(f"{query} WHERE row IN {_APPLICABLE_ROWS}", project)
        return {
            row: Carded(index_rows.card_from(card), fingerprint)
            for row, card, fingerprint, place in rows
            if self._admits(place_from_text(place))
        }

    # What an edit needs to know

    def hides(self) -> "list[Hide]":
        """Return the edits that hide memories, as far as the caller could see those."""
        from crossmem import edits

        found = map(edits.from_text, self._column("SELECT edit FROM edits"))
        return [hide for hide in found if isinstance(hide, edits.Hide) and self._sees(hide.place)]

    def purged_quotations(self) -> set[str]:
        """Return the marks of all purged sentences. They are only hashes, so none is withheld."""
        unquotes = "SELECT edit FROM edits WHERE json_extract(edit, '$.kind') = 'Unquote'"
        return set(self._column(f"SELECT value FROM ({unquotes}), json_each(edit, '$.marks')"))

    def file_key(self, memory: Memory) -> str:
        query = "SELECT key FROM memories m JOIN files f ON f.id = m.file WHERE row = ?"
        return "".join(self._column(query, memory.row))

    def sentence_marks(self, memory: Memory) -> set[str]:
        """Return the hashes of a memory's sentences, which no new masking rule changes."""
        from crossmem.text import sentences

        query = "SELECT marks FROM contents WHERE row = ? AND marks NOT NULL"
        stored = self._column(query, memory.row)
        return set(stored[0].split()) if stored else sentences.marks(memory.text)

    # Counts

    def size(self) -> int:
        return int(self._column("SELECT count(*) FROM memories")[0])

    def counts(self) -> dict[Place, int]:
        return {place: count for place, count in self._counts() if self._admits(place)}

    def count_hidden(
        self, among: Callable[[Place], bool], rows: Collection[int] | None = None
    ) -> int:
        """Count the memories that the caller does not see, of the places `among`."""
        counts = self._counts(rows)
        return sum(count for place, count in counts if not self._sees(place) and among(place))

    def count_notes(self, project: str) -> int:
        query = "SELECT count(*) FROM shown WHERE project = ? AND origin != 'doc'"
        return int(self._column(query, project)[0])

    def largest(self, projects: list[str]) -> list[str]:
        """Return those of these projects that have memories, the one with most first."""
        return _largest(self._database, tuple(projects), folders.revision(self._database))

    # Files

    def folders(self) -> list[str]:
        return self._column("SELECT path FROM folders")

    def folder_of(self, memory: Memory) -> str:
        """Return the folder that a memory's ingester listed."""
        joined = "memories m JOIN files f ON f.id = m.file JOIN folders d ON d.id = f.folder"
        return "".join(self._column(f"SELECT d.path FROM {joined} WHERE row = ?", memory.row))

    def annotations(self, kind: AnnotationKind, folder: str | None = None) -> list[tuple[str, str]]:
        """Return the paths of files, each with an annotation of this kind."""
        query = "SELECT path, value FROM annotations JOIN files f ON f.id = file WHERE kind = ?"
        if folder:
            within = "AND f.folder IN (SELECT id FROM folders WHERE path = ?)"
            rows = sorted(self._ask(f"{query} {within}", kind, folder))
        else:
            rows = sorted(self._ask(query, kind))

        seen = set(filter(self.sees_file, {path for path, _ in rows}))
        return [(path, value) for path, value in rows if path in seen]

    def sees_file(self, path: str) -> bool:
        """Whether the caller sees all of a file's memories or, if it has none, of its folder's."""
        query = "SELECT DISTINCT place FROM memories m JOIN files f ON f.id = m.file WHERE"
        beside = "f.folder IN (SELECT folder FROM files WHERE path = ?)"
        places = self._column(f"{query} f.path = ?", path) or self._column(
            f"{query} {beside}", path
        )
        return all(self._sees(place_from_text(place)) for place in places)

    # Rows, by their words

    def rows_in(self, projects: Iterable[str]) -> set[int]:
        """Return the rows of these projects, and those of no project."""
        query = f"SELECT row FROM memories WHERE project IN {CHOSEN} OR project IS NULL"
        return set(self._column(query, projects))

    def rows_written(self, host: str | None, since: float) -> set[int]:
        """Return the rows that changed since a time. With a host, those that it wrote or saved."""
        query = (
            "SELECT row, place, json_extract(details, '$.host')"
            " FROM memories JOIN contents USING (row) WHERE updated >= ?"
        )
        return {
            row
            for row, place, saved_by in self._ask(query, since)
            if host in (None, place_from_text(place).source, saved_by or "")
        }

    def in_order(self, weights: Mapping[int, int], limit: int) -> list[int]:
        """Return the heaviest rows. Ties go by date and id, which a rebuild does not change."""
        query = (
            "SELECT row FROM json_each(?) w CROSS JOIN memories ON row = CAST(w.key AS INTEGER)"
            " ORDER BY w.value DESC, updated DESC, memories.id LIMIT ?"
        )
        return self._column(query, json.dumps(weights), limit)

    def matching(self, expression: str) -> set[int]:
        # One string is several times quicker to fetch than as many rows.
        (rows,) = self._column("SELECT group_concat(rowid) FROM fts WHERE fts MATCH ?", expression)
        return set(json.loads(f"[{rows}]")) if rows else set()

    def count_matching(self, expression: str) -> int:
        return int(self._column("SELECT count(*) FROM fts WHERE fts MATCH ?", expression)[0])

    def best(self, expression: str, limit: int, project: str | None) -> list[int]:
        """Return the best rows by BM25: a project's, groups' and those for everywhere."""
        query = f"SELECT rowid FROM fts WHERE fts MATCH ? AND +rowid IN {_APPLICABLE_ROWS}"
        return self._column(
            f"{query} ORDER BY {_BM25} LIMIT ?", expression, project, _RECALL_HEAD_WEIGHT, limit
        )

    def best_lessons(self, expression: str, limit: int, projects: list[str]) -> list[int]:
        if not projects:
            return []
        # The index is a fraction of the table. The plus keeps SQLite from trying every project.
        query = f"""
            SELECT fts.rowid FROM fts CROSS JOIN memories m INDEXED BY lessons ON m.row = fts.rowid
            WHERE fts MATCH ? AND m.is_lesson AND +m.project IN {CHOSEN} ORDER BY {_BM25} LIMIT ?
        """
        return self._column(query, expression, projects, _RECALL_HEAD_WEIGHT, limit)

    def containing(self, text: str) -> set[int]:
        """Scan the texts, for symbols that the full-text index does not hold."""
        query = "SELECT row FROM contents WHERE instr(text, ?) OR instr(title, ?) LIMIT ?"
        return set(self._column(query, text, text, _MOST_SCANNED_ROWS))

    def bm25(self, expression: str, rows: Collection[int], head_weight: float) -> dict[int, float]:
        # The plus keeps SQLite from restarting the match for every row.
        query = f"SELECT rowid, -{_BM25} FROM fts WHERE fts MATCH ? AND +rowid IN {CHOSEN}"
        return dict(self._ask(query, head_weight, expression, rows))

    def among_texts(self, texts: list[str], expressions: list[str]) -> list[set[int]]:
        """For each expression, return the positions of the texts that it matches."""
        sql = self._database.sql
        # The table is kept, since a change of schema has every statement prepared again.
        columns = f"text, content='', {TOKENIZER}"
        sql.execute(f"CREATE VIRTUAL TABLE IF NOT EXISTS temp.texts USING fts5({columns})")
        try:
            with self.snapshot():
                sql.executemany("INSERT INTO texts (rowid, text) VALUES (?, ?)", enumerate(texts))
            query = "SELECT rowid FROM texts WHERE texts MATCH ?"
            return [set(self._column(query, expression)) for expression in expressions]
        finally:
            sql.execute("INSERT INTO texts (texts) VALUES ('delete-all')")

    # Fingerprints, which vectors are cached under

    def fingerprints(self, limit: int = -1) -> dict[str, int]:
        """Return each fingerprint with a row that has it, the newest first."""
        query = "SELECT fingerprint, row FROM shown ORDER BY row DESC LIMIT ?"
        return dict(self._ask(query, limit))

    def fingerprints_in(self, project: str) -> dict[int, str]:
        return self._fingerprints("project", [project])

    def fingerprints_at(self, rows: Iterable[int]) -> dict[int, str]:
        return self._fingerprints("row", rows)

    def rows_with(self, fingerprints: Iterable[str]) -> dict[int, str]:
        return self._fingerprints("fingerprint", fingerprints)

    def _fingerprints(self, column: str, chosen: Iterable[int | str]) -> dict[int, str]:
        where = f"WHERE {column} IN {CHOSEN} AND importance >= ?"
        query = f"SELECT row, fingerprint, place FROM shown {where}"
        rows = self._ask(query, chosen, self._min_importance).fetchall()

        places = {place for _, _, place in rows}
        admitted = {place for place in places if self._admits(place_from_text(place))}
        return {row: fingerprint for row, fingerprint, place in rows if place in admitted}

    def _counts(self, rows: Collection[int] | None = None) -> Iterator[tuple[Place, int]]:
        query = "SELECT place, count(*) FROM shown {} GROUP BY place"
        if rows is None:
            counted = self._ask(query.format(""))
        else:
            counted = self._ask(query.format(f"WHERE row IN {CHOSEN}"), rows)
        return ((place_from_text(place), count) for place, count in counted)

    def _list(self, clause: str, *values: object, hidden_too: bool = False) -> list[Memory]:
        return list(self._iterate(clause, *values, hidden_too=hidden_too))

    def _iterate(self, clause: str, *values: object, hidden_too: bool = False) -> Iterator[Memory]:
        for memory in index_rows.memories(self._database, clause, *values, hidden_too=hidden_too):
            is_wanted = memory.importance >= self._min_importance and self._admits(memory.place)
            if is_wanted and self._shows(memory):
                yield self._compared_with_original(memory)

    def _compared_with_original(self, memory: Memory) -> Memory:
        """Mark a correction whose original has changed since it was made."""
        if memory.managed is None or not memory.corrects:
            return memory
        hashes = {original.hash for original in self.originals(memory)}
        if not hashes or memory.corrects in hashes:
            return memory
        return replace(memory, managed=memory.managed._replace(original_changed=True))


@lru_cache(maxsize=8)
def _largest(database: Cache, projects: tuple[str, ...], _revision: int) -> list[str]:
    """Counting reads a row for each memory, so a server keeps the answer until the next write."""
    query = f"SELECT project FROM memories WHERE project IN {CHOSEN} GROUP BY project"
    return database.column(f"{query} ORDER BY count(*) DESC, project", projects)
