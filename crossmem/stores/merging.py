"""Merging two edits of one file of a store. No text is dropped, and no marker is written."""

from typing import NamedTuple

from crossmem.model import id_from
from crossmem.system import files
from crossmem.system.errors import CrossmemError
from crossmem.text import front_matter
from crossmem.text.front_matter import Document

# These describe the text, so they go wherever it goes.
_FOLLOW_THE_TEXT = ("name", "description", "derived")


class Conflict(NamedTuple):
    original: str  # the id, or else the file, that now has the other side's text
    copy: str  # the same for this side's


def resolve(
    path: str, base: bytes | None, ours: bytes | None, theirs: bytes | None
) -> tuple[dict[str, bytes | None], Conflict | None]:
    """The files to write, for a path that both sides changed."""
    if ours is None or theirs is None:
        left = ours or theirs or b""
        # A new text outlives a deletion. A new importance must not bring back a purged one.
        is_new = _body(left) != _body(base or b"")
        return {path: left if is_new else None}, None
    try:
        texts = [
            files.with_plain_line_ends(files.decode(v or b"", path)[0])
            for v in (base, ours, theirs)
        ]
    except CrossmemError:
        return _side_by_side(path, ours, theirs)
    old, own, other = map(front_matter.parse, texts)
    if path.startswith("forgotten/"):
        return {path: _tombstones(own, other).encode()}, None
    if not own.fields and not other.fields and path.endswith(("MEMORY.md", "about.md")):
        return {path: _all_lines(*texts).encode()}, None
    changes = {
        key: own.fields.get(key)
        for key in [*own.fields, *old.fields]
        if _is_ours(key, old, own, other)
    }
    bodies = [document.body.strip() for document in (old, own, other)]
    if bodies[1] in (bodies[0], bodies[2]):
        return {path: _rendered(other, changes)}, None
    if bodies[2] == bodies[0]:
        changes |= {key: own.fields.get(key) for key in _FOLLOW_THE_TEXT}
        return {path: _rendered(other._replace(body=own.body), changes)}, None
    if "id" not in own.fields:
        return _side_by_side(path, ours, theirs)
    # The copy's id comes from its text, so that a merge done twice makes one copy.
    original = own.fields["id"]
    copy_id = id_from(original, own.body)
    copy = _rendered(own, {"id": copy_id, "conflicts_with": original, "corrects": None})
    return {f"memory/{copy_id}.md": copy, path: theirs}, Conflict(original, copy_id)


def _body(content: bytes) -> str:
    return front_matter.parse(content.decode(errors="replace")).body.strip()


def _is_ours(key: str, old: Document, own: Document, other: Document) -> bool:
    before, value, rival = (document.fields.get(key) for document in (old, own, other))
    if key == "modified":
        return (value or "") > (rival or "")
    return value != before and rival == before


def _rendered(document: Document, changes: dict[str, str | None]) -> bytes:
    if not document.header and not changes:
        return document.body.encode()
    return front_matter.render(document.header, changes, document.body.strip("\n")).encode()


def _side_by_side(
    path: str, ours: bytes, theirs: bytes
) -> tuple[dict[str, bytes | None], Conflict]:
    stem, dot, suffix = path.rpartition(".") if "." in path else (path, "", "")
    copy = f"{stem}-{id_from(ours.hex())}{dot}{suffix}"
    return {copy: ours, path: theirs}, Conflict(path, copy)


def _tombstones(own: Document, other: Document) -> str:
    def joined(key: str) -> str | None:
        items = (item for side in (other, own) for item in side.fields.get(key, "").split())
        return " ".join(dict.fromkeys(items)) or None

    kept = own if own.fields.get("state") == "purged" else other
    return _rendered(kept, {key: joined(key) for key in ("hides", "sentences")}).decode()


def _all_lines(base: str, ours: str, theirs: str) -> str:
    """For an index of one line a note: their lines less those we removed, then those we added."""
    old, own = set(base.splitlines()), ours.splitlines()
    removed, other = old - set(own), theirs.splitlines()
    present = old.union(other)
    lines = [line for line in other if line not in removed] + [
        line for line in own if line not in present
    ]
    return "\n".join(lines) + "\n"
