"""Merging two edits of one file of a store. No text is dropped, and no marker is written.

As in Git, `ours` is this machine's version, `theirs` is the remote's, and `base` is the version
that both started from.
"""

from typing import NamedTuple

from crossmem.model import id_from
from crossmem.system import files
from crossmem.system.errors import CrossmemError
from crossmem.text import front_matter
from crossmem.text.front_matter import Document

Contents = dict[str, bytes | None]  # Files to write, by path. None deletes one.

# These describe the text, so they go wherever it goes.
_FOLLOW_THE_TEXT = ("name", "description", "derived")
_MERGED_BY_LINE = ("MEMORY.md", "about.md")


class Conflict(NamedTuple):
    original: str  # The id, or else the path, that now has their text.
    copy: str  # The id, or else the path, that now has our text.


def resolve(
    path: str, base: bytes | None, ours: bytes | None, theirs: bytes | None
) -> tuple[Contents, Conflict | None]:
    """Return the files to write for a path that both sides changed, and any conflict."""
    if ours is None or theirs is None:
        remaining = ours or theirs or b""
        # A new text outlives a deletion. A new importance must not bring back a purged one.
        has_new_text = _body(remaining) != _body(base or b"")
        return {path: remaining if has_new_text else None}, None

    try:
        texts = [_decoded(version or b"", path) for version in (base, ours, theirs)]
    except CrossmemError:
        return _side_by_side(path, ours, theirs)
    base_note, our_note, their_note = map(front_matter.parse, texts)

    if path.startswith("forgotten/"):
        return {path: _merged_tombstone(our_note, their_note)}, None
    if not our_note.fields and not their_note.fields and path.endswith(_MERGED_BY_LINE):
        return {path: _merged_lines(*texts).encode()}, None

    merged = _merged_note(base_note, our_note, their_note)
    if merged is not None:
        return {path: merged}, None
    if "id" in our_note.fields:
        return _as_two_memories(path, our_note, theirs)
    return _side_by_side(path, ours, theirs)


def _decoded(content: bytes, path: str) -> str:
    text, _ = files.decode(content, path)
    return files.with_plain_line_ends(text)


def _body(content: bytes) -> str:
    return front_matter.parse(content.decode(errors="replace")).body.strip()


def _merged_note(base: Document, ours: Document, theirs: Document) -> bytes | None:
    """Return one file with both sides' changes, or None if each has another new text."""
    changes = {
        key: ours.fields.get(key)
        for key in [*ours.fields, *base.fields]
        if _our_value_wins(key, base, ours, theirs)
    }

    base_text = base.body.strip()
    our_text = ours.body.strip()
    their_text = theirs.body.strip()
    if our_text in (base_text, their_text):
        return _rendered(theirs, changes)
    if their_text == base_text:
        changes |= {key: ours.fields.get(key) for key in _FOLLOW_THE_TEXT}
        return _rendered(theirs._replace(body=ours.body), changes)
    return None


def _our_value_wins(key: str, base: Document, ours: Document, theirs: Document) -> bool:
    """The later `modified` wins. For any other key, ours wins if only we changed it."""
    our_value = ours.fields.get(key)
    their_value = theirs.fields.get(key)
    if key == "modified":
        return (our_value or "") > (their_value or "")

    base_value = base.fields.get(key)
    return our_value != base_value and their_value == base_value


def _rendered(document: Document, changes: dict[str, str | None]) -> bytes:
    if not document.header and not changes:
        return document.body.encode()
    return front_matter.render(document.header, changes, document.body.strip("\n")).encode()


def _as_two_memories(path: str, ours: Document, theirs: bytes) -> tuple[Contents, Conflict]:
    """Let their text keep the id, and make ours a new memory that points to it."""
    original_id = ours.fields["id"]
    # The copy's id comes from its text, so that a merge done twice makes one copy.
    copy_id = id_from(original_id, ours.body)
    copy = _rendered(ours, {"id": copy_id, "conflicts_with": original_id, "corrects": None})
    return {f"memory/{copy_id}.md": copy, path: theirs}, Conflict(original_id, copy_id)


def _side_by_side(path: str, ours: bytes, theirs: bytes) -> tuple[Contents, Conflict]:
    """Let their file keep the path, and put ours beside it under a new name."""
    tag = id_from(ours.hex())
    if "." in path:
        stem, _, suffix = path.rpartition(".")
        copy = f"{stem}-{tag}.{suffix}"
    else:
        copy = f"{path}-{tag}"
    return {copy: ours, path: theirs}, Conflict(path, copy)


def _merged_tombstone(ours: Document, theirs: Document) -> bytes:
    """Return a tombstone that hides whatever either one hides. A purge wins over a forgetting."""
    changes: dict[str, str | None] = {}
    for key in ("hides", "sentences", "quotations"):
        items = theirs.fields.get(key, "").split() + ours.fields.get(key, "").split()
        changes[key] = " ".join(dict.fromkeys(items)) or None

    kept = ours if ours.fields.get("state") == "purged" else theirs
    return _rendered(kept, changes)


def _merged_lines(base: str, ours: str, theirs: str) -> str:
    """Merge an index with one line for each note: apply our removals and additions to theirs."""
    base_lines = set(base.splitlines())
    our_lines = ours.splitlines()
    their_lines = theirs.splitlines()

    removed = base_lines.difference(our_lines)
    known = base_lines.union(their_lines)
    kept = [line for line in their_lines if line not in removed]
    added = [line for line in our_lines if line not in known]
    return "\n".join(kept + added) + "\n"
