"""Reading a store's files; `docs/stores.md` gives their format."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping

from crossmem.ingesters.listing import subfolders
from crossmem.ingesters.notes import parse_time, read_notes, title_from_name
from crossmem.ingesters.protocol import File, Folder, Item, Record
from crossmem.model import ID_PATTERN, SAVED, Override, Tombstone, TombstoneKind, id_from
from crossmem.stores import copies
from crossmem.stores.store import Store
from crossmem.system import limits
from crossmem.system.machine import Machine
from crossmem.text import words

_PLAIN_KEYS = (
    "type",
    "project",
    "scope",
    "importance",
    "author",
)  # read from a file without an id too
# All that a symlink holds when Git checks it out as a file.
_LINK_TARGET = r"(?:\.\.)?/[^\n]*|[\w./-]{1,300}\.md"
SEPARATOR = " | "  # between the items of a field
_TOMBSTONE_KINDS: dict[str, TombstoneKind] = {"purged": "purged", "promoted": "promoted"}


class StoreIngester:
    name = SAVED

    def __init__(self, store: Store) -> None:
        self.store = store

    def roots(self, machine: Machine) -> Iterable[str]:
        return [self.store.path]

    def folders(self, root: str, machine: Machine) -> Iterable[Folder]:
        yield Folder(root, "everywhere", only=("forgotten/", "memory/"), confined=self.store.team)
        for folder in () if self.store.team else subfolders(os.path.join(root, copies.FOLDER)):
            if os.path.basename(folder) != copies.own_name(machine):
                yield Folder(folder, "everywhere", suffixes=(copies.SUFFIX,))

    def read(self, file: File) -> Iterator[Item]:
        from crossmem.text import front_matter

        document = front_matter.parse(file.text)
        fields = document.fields
        if file.name.lower().startswith("forgotten/"):
            yield from tombstones(fields)
            yield from _forgotten_sentences(fields)
        elif re.fullmatch(ID_PATTERN, fields.get("adjusts", "")) and not document.body.strip():
            yield Override("adjusted", fields["adjusts"], fields)
        elif re.fullmatch(ID_PATTERN, fields.get("id", "")):
            yield from _managed(file, fields, document.body.strip("\n").rstrip())
        elif not re.fullmatch(_LINK_TARGET, file.text):
            details = {key: fields[key] for key in _PLAIN_KEYS if fields.get(key)}
            for item in read_notes(file):
                if isinstance(item, Record):
                    yield item._replace(
                        details={**item.details, **details},
                        section=item.section or fields.get("section", ""),
                    )


def tombstones(fields: Mapping[str, str]) -> Iterator[Tombstone]:
    """What a file in `forgotten/` hides."""
    kind = _TOMBSTONE_KINDS.get(fields.get("state", ""), "forgotten")
    for pair in fields.get("hides", "").split():
        memory_id, _, text_hash = pair.partition(":")
        yield Tombstone(kind, memory_id, text_hash, project_keys(fields))


def _forgotten_sentences(fields: Mapping[str, str]) -> Iterator[Override]:
    for entry in fields.get("sentences", "").split():
        if len(parts := entry.split(":")) == 3:
            key, own = parts[0], {"hash": parts[1], "sentences": parts[2]}
            yield Override("purged" if fields.get("state") == "purged" else "forgotten", key, own)


def project_keys(fields: Mapping[str, str]) -> str:
    """A file's `project`, then the keys that it has had since."""
    return SEPARATOR.join(filter(None, (fields.get("project"), fields.get("renamed_to"))))


def identity_of(text: str, fields: Mapping[str, str | None]) -> str:
    """The same words are a different fact for each entity that they are said of."""
    return f"{fields['subject']}: {text}" if fields.get("subject") else text


def title_of(text: str) -> str:
    return limits.clip(words.first_sentence(text), 60)


def derived_mark(name: str, description: str) -> str:
    """Shows that a name and a description were made from the text, and not edited since."""
    return id_from(name, description)


def _managed(file: File, fields: Mapping[str, str], body: str) -> Iterator[Item]:
    text = body or fields.get("description", "")
    if not text:
        return
    if "corrects" in fields:
        yield Tombstone("corrected", fields["id"], fields["corrects"], project_keys(fields))
    title, summary = fields.get("name") or title_from_name(file.name), fields.get("description", "")
    if fields.get("derived") == derived_mark(title, summary):
        title, summary = title_of(text), ""  # so that they follow a hand edit of the text
    yield Record(
        title=title,
        text=text,
        section=fields.get("section", ""),
        summary=summary,
        updated=parse_time(fields.get("modified")),
        identity=identity_of(text, fields),
        keywords=f"{fields.get('section', '')} {fields.get('subject', '')}",
        details=fields,
    )
