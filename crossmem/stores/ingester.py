"""Reading the memories in a store's files. `docs/formats.md` gives their format."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING

from crossmem import codec
from crossmem.ingesters.listing import subfolders
from crossmem.ingesters.notes import read_notes, title_from_name
from crossmem.ingesters.protocol import File, Folder, Record
from crossmem.model import ID_PATTERN, SAVED, id_from
from crossmem.stores import copies
from crossmem.stores.store import Store
from crossmem.system.machine import Machine
from crossmem.text import words

if TYPE_CHECKING:
    from crossmem.text.front_matter import Document

# The keys that are read from a file without an id too.
_PLAIN_KEYS = ("type", "project", "scope", "importance", "author")
# All that a symlink holds when Git checks it out as a file.
_LINK_TARGET = r"(?:\.\.)?/[^\n]*|[\w./-]{1,300}\.md"


class StoreIngester:
    name = SAVED

    def __init__(self, store: Store) -> None:
        self.store = store

    def roots(self, machine: Machine) -> Iterable[str]:
        return [self.store.path]

    def folders(self, root: str, machine: Machine) -> Iterable[Folder]:
        yield Folder(root, "everywhere", only=("forgotten/", "memory/"), confined=self.store.team)
        if self.store.team:
            return
        for folder in subfolders(os.path.join(root, copies.FOLDER)):
            if os.path.basename(folder) != copies.own_name(machine):
                yield Folder(folder, "everywhere", suffixes=(copies.SUFFIX,))

    def read(self, file: File) -> Iterator[Record]:
        from crossmem.text import front_matter

        if is_tombstone(file.name):
            return
        document = front_matter.parse(file.text)
        if is_adjustment(document):
            return

        if re.fullmatch(ID_PATTERN, document.fields.get("id", "")):
            yield from _managed(file, document)
        elif not re.fullmatch(_LINK_TARGET, file.text):
            yield from _hand_written(file, document.fields)


def is_tombstone(name: str) -> bool:
    return name.lower().startswith("forgotten/")


def is_adjustment(document: "Document") -> bool:
    has_id = re.fullmatch(ID_PATTERN, document.fields.get("adjusts", ""))
    return bool(has_id) and not document.body.strip()


def identity_of(text: str, subject: str | None) -> str:
    """Return what a text is hashed as. The same words are another fact for each entity."""
    return f"{subject}: {text}" if subject else text


def project_keys(fields: Mapping[str, str]) -> list[str]:
    """Return a file's `project`, then the keys that the project has had since."""
    return codec.items(fields.get("project")) + codec.items(fields.get("renamed_to"))


def is_derived(fields: Mapping[str, str]) -> bool:
    """Whether the name and the description were made from the text, and not edited since."""
    return fields.get("derived") == id_from(fields.get("name", ""), fields.get("description", ""))


def _managed(file: File, document: "Document") -> Iterator[Record]:
    fields = document.fields
    description = fields.get("description", "")
    text = document.body.strip("\n").rstrip() or description
    if not text:
        return

    title = fields.get("name") or title_from_name(file.name)
    if is_derived(fields):  # Then they follow a hand edit of the text.
        title = words.title_of(text)
        description = ""

    yield Record(
        title=title,
        text=text,
        section=fields.get("section", ""),
        summary=description,
        updated=codec.parse_time(fields.get("modified")),
        identity=identity_of(text, fields.get("subject")),
        keywords=f"{fields.get('section', '')} {fields.get('subject', '')}",
        details=fields,
    )


def _hand_written(file: File, fields: Mapping[str, str]) -> Iterator[Record]:
    """A file without an id is read as a host's notes would be."""
    details = {key: fields[key] for key in _PLAIN_KEYS if fields.get(key)}
    for item in read_notes(file):
        if isinstance(item, Record):
            section = item.section or fields.get("section", "")
            yield item._replace(details={**item.details, **details}, section=section)
