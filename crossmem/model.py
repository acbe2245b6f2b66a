"""What a memory is.

These are named tuples, as importing `dataclasses` would add half to the hook's time.
"""

import json
import time
from collections.abc import Iterable, Mapping
from typing import Any, Literal, NamedTuple

Scope = Literal["project", "everywhere", "unplaced"]
Kind = Literal["note", "doc", "entity", "observation", "relation"]
TombstoneKind = Literal["forgotten", "purged", "promoted", "corrected"]

EVERYWHERE = "everywhere"
UNPLACED = "unplaced"
GROUP = "group"
SAVED, DOC = "saved", "doc"  # the sources that are no host: the stores, and projects' own files
DEFAULT_IMPORTANCE = 50
# In a subfolder, these hold for that folder alone.
INSTRUCTION_FILES = ("AGENTS.md", "CLAUDE.md", "CLAUDE.local.md", "GEMINI.md")
_DEPENDENCIES = {"node_modules", "vendor", "third_party", "site-packages"}  # other people's code

# Keys of front matter, and the fields of `Memory` that hold their text.
FRONT_MATTER = {
    "type": "note_type",
    "author": "author",
    "host": "host",
    "created": "created",
    "corrects": "corrects",
    "conflicts_with": "conflicts_with",
    "entity_type": "entity_type",
    "about": "about_id",
    "subject": "subject",
    "from": "from_id",
    "relation": "relation",
    "to": "to_id",
    "properties": "properties",
    "paths": "paths",
    "applyTo": "apply_to",
    "alwaysApply": "always_apply",
}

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
    candidates: str = ""  # if unplaced: projects, paths or folder names it may be from, one a line
    for_group: bool = False  # it applies to every project in its project's group
    moved_from: str = ""  # like `candidates`, if its host has changed it since the user moved it
    is_lesson: bool = False  # it may arrive unasked in the group's other projects
    is_copy: bool = False  # a host's note from another machine, or from an import

    @property
    def is_doc(self) -> bool:
        return self.source == DOC

    @property
    def is_saved(self) -> bool:
        return self.source == SAVED

    def is_kept_by(self, host: str) -> bool:
        """Whether it is in that host's own files here, as a copy of its note is not."""
        return self.source == host and not self.is_copy

    @property
    def owner(self) -> str:
        """The project or, without one, the scope: what a store file has as its `project`."""
        return self.project or self.scope

    @property
    def label(self) -> str:
        """What the user knows unplaced notes by."""
        return self.candidates.partition("\n")[0]

    def moved_to(self, project: str) -> "Place":
        return self._replace(scope="project", project=project)

    def unplaced(self, candidates: list[str]) -> "Place":
        return self._replace(
            scope="unplaced", project=None, candidates="\n".join(candidates).rstrip("\n")
        )


class Memory(NamedTuple):
    id: str
    title: str
    text: str
    place: Place
    path: str
    hash: str  # of its text; equal for identical copies
    section: str = ""
    summary: str = ""  # the description that its author gave, if any
    updated: float = 0
    importance: int = DEFAULT_IMPORTANCE
    end_line: int | None = None  # for a part of a file
    is_piece: bool = False  # of a section that was too long for one memory
    managed: bool = False  # a store file with an id of its own
    note_type: str = ""  # Claude Code's: user, feedback, project or reference
    author: str = ""
    host: str = ""  # whose agent saved it
    created: str = ""
    corrects: str = ""  # the hash of the text that it stands in for
    conflicts_with: str = ""  # the id of the other text of a concurrent edit
    # An entity
    entity_type: str = ""
    # An observation: its entity's id and name
    about_id: str = ""
    subject: str = ""
    # A relation
    from_id: str = ""
    relation: str = ""
    to_id: str = ""
    properties: str = ""  # a JSON object
    # A rule that a host loads only on a condition
    paths: str = ""
    apply_to: str = ""
    always_apply: str = ""
    # Added when it is read from the index
    row: int = 0
    original_changed: bool = False  # since it was corrected
    copies: tuple["Memory", ...] = ()  # identical memories merged into this one for display

    @property
    def kind(self) -> Kind:
        if self.entity_type:
            return "entity"
        if self.relation:
            return "relation"
        return "observation" if self.about_id else "doc" if self.place.is_doc else "note"

    @property
    def is_whole_file(self) -> bool:
        return self.end_line is None

    @property
    def file_name(self) -> str:
        """Its path from its checkout, store or host's folder."""
        return self.path[len(self.place.root) + 1 :].replace("\\", "/")

    @property
    def base_name(self) -> str:
        """Of its file or, for a copy, of the one that it was copied from."""
        name = self.path.replace("\\", "/").rpartition("/")[2]
        return name.partition(".")[2].removesuffix(".jsonl") if self.place.is_copy else name

    @property
    def subfolder(self) -> str:
        return subfolder_of(self.file_name) if self.place.is_doc else ""

    @property
    def globs(self) -> str:
        """The files that a rule is for; empty if it is for all."""
        globs = "" if self.always_apply == "true" else self.paths or self.apply_to
        return (
            f"{self.subfolder}/**" if self.subfolder else "" if globs in ("**", "**/*") else globs
        )

    @property
    def is_on_request(self) -> bool:
        return self.always_apply == "false" and not (self.paths or self.apply_to)

    @property
    def condition(self) -> str:
        """What a rule must never be shown without."""
        return f"Only for {self.globs}" if self.globs else "Only on request" * self.is_on_request

    @property
    def position(self) -> tuple[str, int]:
        """Sorts by file, and within one from top to bottom."""
        return self.path, self.end_line or 0

    @property
    def all_text(self) -> str:
        return f"{self.section}\n{self.title}\n{self.summary}\n{self.subject}\n{self.text}"

    @property
    def date(self) -> str:
        return time.strftime("%Y-%m-%d", time.localtime(self.updated))

    @property
    def fingerprint(self) -> str:
        """A hash of the title and the description as well as the text."""
        return hash_text(f"{self.hash} {self.title} {self.summary}")

    def front_matter(self, keys: Iterable[str]) -> dict[str, str]:
        """Those of these keys that it has a value for."""
        return {key: value for key in keys if (value := getattr(self, FRONT_MATTER[key]))}

    def as_json(self) -> dict[str, Any]:
        public = ("author", "host", "entity_type", "about", "relation", "from", "to", "properties")
        return {
            "id": self.id,
            "title": self.title,
            "text": self.text,
            "scope": GROUP if self.place.for_group else self.place.scope,
            "project": self.place.project,
            "source": self.place.source,
            "path": self.path,
            "section": self.section or None,
            "updated": timestamp(self.updated),
            "importance": self.importance,
            "store": self.place.store or None,
            "kind": "shared" if self.place.team else "personal",
            **({"condition": self.condition} if self.condition else {}),
            "corrected": bool(self.corrects),
            "original_changed": self.original_changed,
            **self.front_matter(public),
            "copies": [
                {"id": c.id, "source": c.place.source, "project": c.place.project, "path": c.path}
                for c in self.copies
            ],
        }


class Tombstone(NamedTuple):
    """A store's record that hides the memories with some text."""

    kind: TombstoneKind
    id: str
    hash: str
    project: str | None
    store: str = ""
    team: bool = False

    @property
    def place(self) -> Place:
        return Place(
            "project" if self.project else "everywhere", self.project, SAVED, self.store, self.team
        )


class Override(NamedTuple):
    """A store's record that changes how another file is read."""

    kind: Literal["adjusted", "forgotten", "purged"]
    key: str  # a memory's id or hash, or a file's key
    fields: Mapping[str, str]
    team: str = ""  # a team store overrides only its own files

    @property
    def encoded(self) -> str:
        return json.dumps(self)


def subfolder_of(name: str) -> str:
    """The folder that a project's file gives instructions for; empty for the whole project."""
    folder, _, file = name.rpartition("/")
    is_instructions = file.lower() in map(str.lower, INSTRUCTION_FILES)
    is_own = not folder.startswith(".") and _DEPENDENCIES.isdisjoint(folder.split("/"))
    return folder if is_instructions and is_own else ""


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
        by_text.setdefault(memory.hash, []).append(memory)
    merged = []
    for same in by_text.values():
        first, *rest = sorted(same, key=authority) if len(same) > 1 else same
        merged.append(first._replace(copies=tuple(rest)) if rest else first)
    return merged


def authority(memory: Memory) -> tuple[bool, ...]:
    """Sorts the user's own words before other people's, and saved ones before a host's."""
    return memory.place.is_doc, memory.place.team, not memory.place.is_saved, memory.place.is_copy
