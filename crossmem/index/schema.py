"""The index's tables. Any change here, or to what is put in them, takes a new version."""

from crossmem.index import vocabulary
from crossmem.system.database import TOKENIZER, Schema
from crossmem.system.layout import INDEX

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
    stamp INTEGER,  -- NULL has it read again
    key TEXT NOT NULL,  -- the id that a memory would have if it were the whole file
    UNIQUE (folder, name)
);
CREATE INDEX files_by_path ON files (path);
CREATE INDEX files_by_key ON files (key);

-- What is known of a file besides its memories: see `AnnotationKind`.
CREATE TABLE annotations (file INTEGER NOT NULL, kind TEXT NOT NULL, value TEXT NOT NULL);
CREATE INDEX annotations_by_file ON annotations (file);
CREATE INDEX annotations_by_kind ON annotations (kind);

-- What decides who sees a memory is kept apart from its text, as searches read thousands of these.
CREATE TABLE memories (
    row INTEGER PRIMARY KEY,
    file INTEGER NOT NULL,
    id TEXT NOT NULL,
    hash TEXT NOT NULL,
    fingerprint TEXT NOT NULL,  -- what its vectors are cached under
    place TEXT NOT NULL,  -- the next four repeat parts of it, for queries
    scope TEXT NOT NULL,
    project TEXT,
    origin TEXT NOT NULL,
    is_lesson INTEGER NOT NULL,
    is_managed INTEGER NOT NULL,
    has_globs INTEGER NOT NULL,
    importance INTEGER NOT NULL,
    updated REAL NOT NULL,
    target_key TEXT NOT NULL,  -- of the file that it only summarises
    hidden TEXT  -- the reason, if an edit hides it
);
CREATE INDEX memories_by_file ON memories (file);
CREATE INDEX memories_by_id ON memories (id);
CREATE INDEX memories_by_hash ON memories (hash);
CREATE INDEX memories_by_fingerprint ON memories (fingerprint);
CREATE INDEX memories_by_project ON memories (project, scope);
CREATE INDEX memories_by_target ON memories (target_key) WHERE target_key != '';
CREATE INDEX memories_for_groups ON memories (project) WHERE scope = 'group';
CREATE INDEX hidden_memories ON memories (project) WHERE hidden NOT NULL;
CREATE INDEX lessons ON memories (row, project, is_lesson) WHERE is_lesson;

CREATE TABLE contents (
    row INTEGER PRIMARY KEY,
    title TEXT NOT NULL,
    section TEXT NOT NULL,
    description TEXT NOT NULL,
    end_line INTEGER NOT NULL,
    is_piece INTEGER NOT NULL,
    details TEXT NOT NULL,  -- a JSON object of `codec.DETAILS`
    marks TEXT,  -- its sentences' hashes, if masking makes the text give others
    head TEXT NOT NULL,  -- title, description and keywords
    extra TEXT NOT NULL,  -- its card, and words that the tokenizer would not find in the text
    text TEXT NOT NULL
);
CREATE VIRTUAL TABLE fts USING fts5(
    head, extra, text, content=contents, content_rowid=row, {TOKENIZER}
);

{vocabulary.TABLE};

CREATE TABLE cards (row INTEGER PRIMARY KEY, card TEXT NOT NULL);

CREATE TABLE links (row INTEGER NOT NULL, target TEXT NOT NULL);
CREATE INDEX links_by_row ON links (row);
CREATE INDEX links_by_target ON links (target);

-- Each edit, with the store's file that holds it.
CREATE TABLE edits (file INTEGER NOT NULL, edit TEXT NOT NULL);
CREATE INDEX edits_by_file ON edits (file);

CREATE VIEW shown AS SELECT * FROM memories m
WHERE hidden IS NULL
AND NOT (origin = 'copy' AND EXISTS (  -- a copy gives way to its original, or to a newer copy
    SELECT 1 FROM memories o
    WHERE o.id = m.id AND NOT o.is_managed AND (o.origin != 'copy' OR o.updated > m.updated)
))
AND NOT (target_key != '' AND EXISTS (  -- a line of an index gives way to the file that it names
    SELECT 1 FROM files target CROSS JOIN files holder
    WHERE target.key = m.target_key AND holder.id = m.file AND holder.folder = target.folder
))
"""

SCHEMA = Schema(INDEX, 17, _TABLES)
