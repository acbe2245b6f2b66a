"""What a memory is.

These are named tuples, as importing `dataclasses` would add half to the hook's time.
"""

import time
from collections.abc import Iterable, Mapping
from typing import Any, Literal, NamedTuple

Scope = Literal["project", "everywhere", "unplaced"]
TombstoneKind = Literal["forgotten", "purged", "promoted", "corrected"]

EVERYWHERE = "everywhere"
UNPLACED = "unplaced"
DEFAULT_IMPORTANCE = 50

_ID_LETTERS = "abcdefghjkmnpqrstvwxyz"
_ID_CHARACTERS = _ID_LETTERS + "0123456789"
ID_PATTERN = "[a-z][a-z0-9]{9}"
MADE_ID_PATTERN = f"[{_ID_LETTERS}][{_ID_CHARACTERS}]{{9}}"  # with no i, l, o or u, it is no word


class Place(NamedTuple):
    """Where a memory belongs: all that is needed to decide who may see it."""

    scope: Scope
    project: str | None
    source: str
    store: str = ""
    team: bool = False
    root: str = ""  # the host profile, checkout or store that it was found under
    candidates: str = (
        ""  # if unplaced: projects, paths or folder names it may belong to, one a line
    )


class Memory(NamedTuple):
    id: str
    title: str
    text: str
    place: Place
    path: str
    section: str
    updated: float
    summary: str  # the description that its author gave, if any
    text_hash: str
    importance: int
    line: int  # where it ends in its file; 0 for a whole file
    managed: bool  # a store file with an id of its own
    details: Mapping[str, str]  # such as author, type, corrects, entity_type
    row: int = 0
    copies: tuple["Memory", ...] = ()  # identical memories merged into this one for display

    @property
    def date(self) -> str:
        return time.strftime("%Y-%m-%d", time.gmtime(self.updated))

    @property
    def fingerprint(self) -> str:
        """Differs, unlike the text_hash, when only the title or the description does."""
        return hash_text(f"{self.text_hash} {self.title} {self.summary}")

    def as_json(self) -> dict[str, Any]:
        public = ("author", "entity_type", "about", "relation", "from", "to", "properties")
        return {
            "id": self.id,
            "title": self.title,
            "text": self.text,
            "scope": self.place.scope,
            "project": self.place.project,
            "source": self.place.source,
            "path": self.path,
            "section": self.section or None,
            "updated": timestamp(self.updated),
            "importance": self.importance,
            "store": self.place.store or None,
            "kind": "shared" if self.place.team else "personal",
            "corrected": "corrects" in self.details,
            "original_changed": "original_changed" in self.details,
            **{key: self.details[key] for key in public if key in self.details},
            "copies": [
                {"id": c.id, "source": c.place.source, "project": c.place.project, "path": c.path}
                for c in self.copies
            ],
        }


class Tombstone(NamedTuple):
    """A store's record that hides the memories with some text."""

    kind: TombstoneKind
    id: str
    text_hash: str
    project: str | None


def timestamp(seconds: float) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds))


def hash_text(text: str) -> str:
    """A hash that is equal for texts that differ only in white space."""
    import hashlib

    return hashlib.blake2b(" ".join(text.split()).encode(), digest_size=12).hexdigest()


def id_from(*seeds: str) -> str:
    number, first = divmod(int(hash_text("\0".join(seeds)), 16), len(_ID_LETTERS))
    return _ID_LETTERS[first] + "".join(_ID_CHARACTERS[number >> 5 * n & 31] for n in range(9))


def merge_copies(memories: Iterable[Memory]) -> list[Memory]:
    """One memory for each text, in order of first appearance, carrying the others as copies."""
    by_text: dict[str, list[Memory]] = {}
    for memory in memories:
        by_text.setdefault(memory.text_hash, []).append(memory)
    merged = []
    for same in by_text.values():
        first, *rest = sorted(same, key=authority) if len(same) > 1 else same
        merged.append(first._replace(copies=tuple(rest)) if rest else first)
    return merged


def authority(memory: Memory) -> tuple[bool, bool, bool]:
    """Sorts the user's own words before other people's, and saved ones before a host's."""
    return memory.place.source == "doc", memory.place.team, memory.place.source != "saved"
