"""What a memory is, and where it belongs. `codec.py` writes these types out and reads them back.

Parts that are plain records are named tuples, which a hook defines in a third of the time.
"""

import time
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

# What `-p`, and the `project` of a store's file, may name in place of a project.
EVERYWHERE = "everywhere"
UNPLACED = "unplaced"
GROUP = "group"

# The sources that are no host: the stores, and projects' own files.
SAVED = "saved"
DOC = "doc"

DEFAULT_IMPORTANCE = 50

# In a subfolder, these hold for that folder alone.
INSTRUCTION_FILES = ("AGENTS.md", "CLAUDE.md", "CLAUDE.local.md", "GEMINI.md")
DEPENDENCY_FOLDERS = {"node_modules", "vendor", "third_party", "site-packages"}

_ID_LETTERS = "abcdefghjkmnpqrstvwxyz"
_ID_CHARACTERS = _ID_LETTERS + "0123456789"
ID_PATTERN = "[a-z][a-z0-9]{9}"
# The ids that crossmem makes have no i, l, o or u, so they seldom spell a word.
MADE_ID_PATTERN = f"[{_ID_LETTERS}][{_ID_CHARACTERS}]{{9}}"
# The start of an id stands for it, from so many characters on.
SHORTEST_ID_START = 4
MADE_ID_START_PATTERN = f"[{_ID_LETTERS}][{_ID_CHARACTERS}]{{3,8}}"


@dataclass(frozen=True)
class InProject:
    """The scope of a memory for one project."""

    project: str


@dataclass(frozen=True)
class InGroup:
    """The scope of a memory for every project in the group of `project`."""

    project: str


@dataclass(frozen=True)
class Everywhere:
    """The scope of a memory for all projects."""


@dataclass(frozen=True)
class Unplaced:
    """The scope of a memory whose project is not known."""

    # The projects, paths and folder names that it may be from. They decide who sees it.
    candidates: tuple[str, ...]

    @classmethod
    def among(cls, label: str, *others: str) -> "Unplaced":
        names = dict.fromkeys([label, *filter(None, others)])
        return cls(tuple(names) if any(names) else ())

    @property
    def label(self) -> str:
        """What the user knows these memories by."""
        return self.candidates[0] if self.candidates else ""


Scope = InProject | InGroup | Everywhere | Unplaced


class Origin(NamedTuple):
    """Where a memory was read.

    A `source` is a host, a configured folder or a plug-in. A `copy` is a host's note from another
    machine or from an import. `personal` and `team` are stores.
    """

    kind: Literal["source", "copy", "doc", "personal", "team"]
    name: str  # Of the source or the store.
    root: str = ""  # The host's profile, the checkout or the store's folder.


@dataclass(frozen=True)
class Place:
    """All that `access.py` needs to decide who may see a memory."""

    scope: Scope
    origin: Origin
    # Where it belonged before the user moved it, if its host has changed it since.
    moved_from: tuple[str, ...] = ()
    is_lesson: bool = False  # It may arrive unasked in the group's other projects.
    is_moved: bool = False  # The user has given it its scope.
    upstream: str = ""  # Of a fork. It is set only on the way to another machine.

    @property
    def project(self) -> str | None:
        return self.scope.project if isinstance(self.scope, InProject | InGroup) else None

    @property
    def owner(self) -> str:
        """The project, or else `everywhere` or `unplaced`."""
        return self.project or (UNPLACED if self.is_unplaced else EVERYWHERE)

    @property
    def is_for_group(self) -> bool:
        return isinstance(self.scope, InGroup)

    @property
    def is_unplaced(self) -> bool:
        return isinstance(self.scope, Unplaced)

    @property
    def candidates(self) -> tuple[str, ...]:
        return self.scope.candidates if isinstance(self.scope, Unplaced) else ()

    @property
    def label(self) -> str:
        """What the user knows unplaced memories by; empty for any other."""
        return self.scope.label if isinstance(self.scope, Unplaced) else ""

    @property
    def source(self) -> str:
        return SAVED if self.is_saved else self.origin.name

    @property
    def store(self) -> str:
        """The name of the store that it was saved in; empty for any other memory."""
        return self.origin.name if self.is_saved else ""

    @property
    def root(self) -> str:
        return self.origin.root

    @property
    def is_saved(self) -> bool:
        return self.origin.kind in ("personal", "team")

    @property
    def is_team(self) -> bool:
        return self.origin.kind == "team"

    @property
    def is_doc(self) -> bool:
        return self.origin.kind == "doc"

    @property
    def is_copy(self) -> bool:
        return self.origin.kind == "copy"

    def is_kept_by(self, host: str) -> bool:
        """Whether it is in that host's own files on this machine."""
        return self.origin.kind == "source" and self.origin.name == host


class Location(NamedTuple):
    """The file, or the part of one, that holds a memory."""

    path: str
    end_line: int = 0  # Zero if the memory is the whole file.
    is_piece: bool = False  # Of a section that was too long for one memory.


class Metadata(NamedTuple):
    """What front matter says about the writing of a memory."""

    type: str = ""  # Claude Code's: user, feedback, project or reference.
    author: str = ""
    host: str = ""  # The tool whose agent saved it.
    created: str = ""


class Condition(NamedTuple):
    """When a host loads a rule, in the hosts' own keys."""

    paths: str = ""
    apply_to: str = ""
    always_apply: str = ""  # "true", "false", or empty if the rule does not say.


class Managed(NamedTuple):
    """The state of a store's file that has an id of its own, and that crossmem may rewrite."""

    corrects: str = ""  # The hash of the text that it stands in for.
    conflicts_with: str = ""  # The id of the other text of a concurrent edit.
    original_changed: bool = False  # Since it was corrected.


class Entity(NamedTuple):
    """The role of a memory that stands for a thing. The memory's title is the thing's name."""

    type: str


class Observation(NamedTuple):
    """The role of a memory that says something of an entity."""

    entity_id: str
    subject: str  # The entity's name.


class Relation(NamedTuple):
    """The role of a memory that joins two others, given by their ids."""

    start: str
    name: str
    end: str
    properties: str = ""  # A JSON object.


class Card(NamedTuple):
    """When a note matters. Any field may be empty."""

    kind: str = ""  # One of CARD_KINDS.
    gist: str = ""
    when: tuple[str, ...] = ()  # What the user might type.
    commands: tuple[str, ...] = ()
    errors: tuple[str, ...] = ()

    @property
    def text(self) -> str:
        return "\n".join([self.gist, *self.when, *self.commands, *self.errors])

    def as_json(self) -> dict[str, object]:
        return {key: value for key, value in self._asdict().items() if value}


CARD_KINDS = ("lesson", "rule", "permission", "status", "reference")

Role = Entity | Observation | Relation
_NO_METADATA = Metadata()
_NO_CONDITION = Condition()


@dataclass(frozen=True)
class Memory:
    """One unit of text: a note, a section of a doc, an entity, an observation or a relation."""

    id: str
    hash: str  # Of its text, so identical copies share it.
    title: str
    text: str
    place: Place
    location: Location
    section: str = ""
    description: str = ""
    updated: float = 0
    importance: int = DEFAULT_IMPORTANCE
    metadata: Metadata = _NO_METADATA
    condition: Condition = _NO_CONDITION
    managed: Managed | None = None
    role: Role | None = None
    card: Card | None = None
    row: int = 0  # In the index.
    copies: tuple["Memory", ...] = ()  # Identical memories that are shown as this one.

    @property
    def is_entity(self) -> bool:
        return isinstance(self.role, Entity)

    @property
    def takes_card(self) -> bool:
        """Notes do. An entity, a relation or a section of a doc does not."""
        is_note = self.is_whole_file or not self.place.is_doc
        return is_note and not isinstance(self.role, Entity | Relation)

    @property
    def lacks_card(self) -> bool:
        return self.card is None and self.takes_card

    @property
    def subject(self) -> str:
        """The name of the entity that an observation is about."""
        return self.role.subject if isinstance(self.role, Observation) else ""

    @property
    def corrects(self) -> str:
        return self.managed.corrects if self.managed else ""

    @property
    def conflicts_with(self) -> str:
        return self.managed.conflicts_with if self.managed else ""

    @property
    def original_changed(self) -> bool:
        return self.managed is not None and self.managed.original_changed

    @property
    def path(self) -> str:
        return self.location.path

    @property
    def is_whole_file(self) -> bool:
        return not self.location.end_line

    @property
    def position(self) -> tuple[str, int]:
        """A key that sorts by file, and within one from top to bottom."""
        return self.location.path, self.location.end_line

    @property
    def file_name(self) -> str:
        """Its path from its checkout, store or host's folder."""
        return self.path[len(self.place.root) + 1 :].replace("\\", "/")

    @property
    def base_name(self) -> str:
        """The name of its file or, for a copy, of the file that it was copied from."""
        name = self.path.replace("\\", "/").rpartition("/")[2]
        if self.place.is_copy:
            return name.partition(".")[2].removesuffix(".jsonl")
        return name

    @property
    def subfolder(self) -> str:
        return subfolder_of(self.file_name) if self.place.is_doc else ""

    @property
    def globs(self) -> str:
        """The files that a rule is for; empty if it is for all."""
        if subfolder := self.subfolder:
            return f"{subfolder}/**"
        globs = self.condition.paths or self.condition.apply_to
        if self.condition.always_apply == "true" or globs in ("**", "**/*"):
            return ""
        return globs

    @property
    def is_on_request(self) -> bool:
        return self.condition == Condition(always_apply="false")

    @property
    def condition_label(self) -> str:
        """The words that a rule must never be shown without."""
        if globs := self.globs:
            return f"Only for {globs}"
        return "Only on request" if self.is_on_request else ""

    @property
    def all_text(self) -> str:
        text = f"{self.section}\n{self.title}\n{self.description}\n{self.subject}\n{self.text}"
        return f"{text}\n{self.card.text}" if self.card else text

    @property
    def date(self) -> str:
        return time.strftime("%Y-%m-%d", time.localtime(self.updated))

    @property
    def fingerprint(self) -> str:
        """A hash of all that is embedded: the text, title and description, and a card's phrases."""
        phrases = self.card.when if self.card else ()
        return hash_text(" | ".join([f"{self.hash} {self.title} {self.description}", *phrases]))


def subfolder_of(name: str) -> str:
    """Return the folder that a project's file gives instructions for; empty for the project."""
    folder, _, file = name.rpartition("/")
    if file.lower() not in map(str.lower, INSTRUCTION_FILES):
        return ""
    if folder.startswith(".") or DEPENDENCY_FOLDERS.intersection(folder.split("/")):
        return ""
    return folder


def timestamp(seconds: float) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds))


def hash_text(text: str) -> str:
    """Return a hash that is equal for texts that differ only in white space."""
    import hashlib

    return hashlib.blake2b(" ".join(text.split()).encode(), digest_size=12).hexdigest()


def id_from(*seeds: str) -> str:
    """Return the id that these seeds always give: a letter, then nine letters or digits."""
    number = int(hash_text("\0".join(seeds)), 16)
    number, first = divmod(number, len(_ID_LETTERS))
    rest = (_ID_CHARACTERS[(number >> 5 * position) & 31] for position in range(9))
    return _ID_LETTERS[first] + "".join(rest)


def merge_copies(memories: Iterable[Memory]) -> list[Memory]:
    """Return one memory for each text, in order of appearance, with the others as its copies."""
    by_hash: dict[str, list[Memory]] = {}
    for memory in memories:
        by_hash.setdefault(memory.hash, []).append(memory)

    merged = []
    for same in by_hash.values():
        if len(same) == 1:
            merged.append(same[0])
        else:
            first, *rest = sorted(same, key=authority)
            merged.append(replace(first, copies=tuple(rest)))
    return merged


def authority(memory: Memory) -> int:
    """Return a key that sorts the user's own words first, and saved ones before a host's."""
    return ("personal", "source", "copy", "team", "doc").index(memory.place.origin.kind)
