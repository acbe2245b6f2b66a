"""The index's tables. Any change here, or to what is put in them, takes a new `VERSION`."""

from crossmem.model import FRONT_MATTER
from crossmem.system.database import Schema
from crossmem.system.layout import INDEX

_VERSION = 14

TOKENIZER = """tokenize="porter unicode61 remove_diacritics 2 categories 'L* N* Co M*'" """

# The fields of `Memory` that each table has as columns.
MEMORY_FIELDS = ("id", "hash", "managed", "importance", "updated")
CONTENT_FIELDS = (
    "title",
    "section",
    "summary",
    "end_line",
    "is_piece",
    "text",
    *FRONT_MATTER.values(),
)

_TABLES = f"""
CREATE TABLE folders (
    id INTEGER PRIMARY KEY,
    source TEXT NOT NULL,
    path TEXT NOT NULL,
    root TEXT NOT NULL,
    signature INTEGER,  -- of its listing when last read in full
    revision INTEGER NOT NULL,  -- new with each write, so that a slower writer notices
    imports TEXT NOT NULL,
    UNIQUE (source, path)
);
CREATE TABLE files (
    id INTEGER PRIMARY KEY,
    folder INTEGER NOT NULL,
    name TEXT NOT NULL,
    path TEXT NOT NULL,
    stamp INTEGER,
    key TEXT NOT NULL,  -- the id that a memory would have if it were the whole file
    UNIQUE (folder, name)
);
CREATE INDEX files_by_path ON files (path);
CREATE INDEX files_by_key ON files (key);
CREATE TABLE annotations (file INTEGER NOT NULL, kind TEXT NOT NULL, value TEXT NOT NULL);
CREATE INDEX annotations_by_file ON annotations (file);
CREATE INDEX annotations_by_kind ON annotations (kind);

-- What decides who sees a memory is kept apart from its text, as searches read thousands of these.
CREATE TABLE memories (
    row INTEGER PRIMARY KEY,
    file INTEGER NOT NULL,
    id TEXT NOT NULL,
    hash TEXT NOT NULL,
    scope TEXT NOT NULL,
    project TEXT,
    source TEXT NOT NULL,
    store TEXT NOT NULL,
    team INTEGER NOT NULL,
    root TEXT NOT NULL,
    candidates TEXT NOT NULL,
    for_group INTEGER NOT NULL,
    moved_from TEXT NOT NULL,
    is_lesson INTEGER NOT NULL,
    is_copy INTEGER NOT NULL,
    managed INTEGER NOT NULL,
    importance INTEGER NOT NULL,
    updated REAL NOT NULL,
    points_to TEXT NOT NULL,
    fingerprint TEXT NOT NULL  -- what its vectors are cached under
);
CREATE INDEX memories_by_file ON memories (file);
CREATE INDEX memories_by_id ON memories (id);
CREATE INDEX memories_by_hash ON memories (hash);
CREATE INDEX memories_by_fingerprint ON memories (fingerprint);
CREATE INDEX memories_by_project ON memories (project, scope);
CREATE INDEX memories_for_groups ON memories (project) WHERE for_group;
CREATE INDEX lessons ON memories (row, project, is_lesson) WHERE is_lesson;
CREATE TABLE contents (
    row INTEGER PRIMARY KEY,
    title TEXT NOT NULL,
    section TEXT NOT NULL,
    summary TEXT NOT NULL,
    end_line INTEGER,
    is_piece INTEGER NOT NULL,
    {", ".join(f"{field} TEXT NOT NULL" for field in FRONT_MATTER.values())},
    head TEXT NOT NULL,  -- title, description and keywords
    extra TEXT NOT NULL,  -- words that the tokenizer would not find in the text
    text TEXT NOT NULL
);
CREATE VIRTUAL TABLE fts USING fts5(
    head, extra, text, content=contents, content_rowid=row, {TOKENIZER}
);
-- Unstemmed, for typos, prefixes and compounds.
CREATE TABLE words (word TEXT PRIMARY KEY) WITHOUT ROWID;
CREATE TABLE links (row INTEGER NOT NULL, target TEXT NOT NULL);
CREATE INDEX links_by_row ON links (row);
CREATE INDEX links_by_target ON links (target);

CREATE TABLE tombstones (
    file INTEGER NOT NULL,
    kind TEXT NOT NULL,
    id TEXT NOT NULL,
    hash TEXT NOT NULL,
    project TEXT,
    store TEXT NOT NULL,
    team INTEGER NOT NULL
);
CREATE INDEX tombstones_by_file ON tombstones (file);
CREATE INDEX tombstones_by_id ON tombstones (id);
CREATE INDEX tombstones_by_hash ON tombstones (hash);

-- A file that an override was applied to has its `value` as an annotation.
CREATE TABLE overrides (file INTEGER NOT NULL, key TEXT NOT NULL, value TEXT NOT NULL);
CREATE INDEX overrides_by_file ON overrides (file);

CREATE VIEW shown AS SELECT * FROM memories m
WHERE NOT EXISTS (
    SELECT 1 FROM tombstones c
    WHERE c.hash = m.hash
    AND (NOT c.team OR c.store = m.store)  -- a team hides nothing but its own
    AND (c.id = m.id OR (c.project IS m.project AND NOT m.managed))  -- text saved anew is wanted
    AND (NOT m.managed OR c.kind IN ('forgotten', 'purged'))
) AND (m.managed OR NOT EXISTS (
    SELECT 1 FROM tombstones c
    WHERE c.id = m.id AND c.kind = 'corrected' AND (NOT c.team OR c.store = m.store)
)) AND NOT (m.is_copy AND EXISTS (  -- an import gives way to its original, or a newer copy
    SELECT 1 FROM memories o
    WHERE o.id = m.id AND NOT o.managed AND (NOT o.is_copy OR o.updated > m.updated)
)) AND (m.points_to = '' OR NOT EXISTS (
    SELECT 1 FROM files own JOIN files target ON target.folder = own.folder
    WHERE own.id = m.file AND target.name = m.points_to
));
"""

SCHEMA = Schema(INDEX, _VERSION, _TABLES)
