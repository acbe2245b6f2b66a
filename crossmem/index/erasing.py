"""Erasing purged texts from crossmem's own files, on whichever machine they were purged."""

import os

from crossmem.editors import backups
from crossmem.edits import Cut, Hide
from crossmem.index import vectors
from crossmem.index.reader import Reader
from crossmem.index.schema import SCHEMA
from crossmem.index.writer import Writer
from crossmem.resources import Resources
from crossmem.stores import card_files, versions
from crossmem.system import files, layout
from crossmem.system.machine import Machine
from crossmem.text import quotations


def erase(resources: Resources) -> None:
    """The index must be up to date."""
    machine = resources.machine
    database = resources.cache(SCHEMA)
    writer = Writer(database)

    _delete_derived_files(machine)
    _delete_versions(resources, writer)
    _delete_unused_cards(resources, writer)
    backups.erase_synced(machine)
    for path, marks in _purged_sentences(writer).items():
        backups.Backups(path, machine).blank(marks)

    if os.path.exists(machine.state_path(layout.VECTORS)):
        remaining = Reader(database).fingerprints()
        vectors.keep_only(resources.cache(vectors.SCHEMA), remaining)
    writer.scrub()


def _delete_derived_files(machine: Machine) -> None:
    for file in layout.FILES:
        if file.erasure != "deletes it":
            continue
        for path in file.found(machine.state):
            if os.path.isdir(path):
                files.remove_tree(path)
            else:
                files.remove(path)


def _delete_versions(resources: Resources, writer: Writer) -> None:
    """A purge takes a memory's earlier texts along, unless its id is in use again."""
    index = Reader(resources.cache(SCHEMA))
    for edit in writer.edits():
        if isinstance(edit, Hide) and edit.reason == "purged" and not index.with_id(edit.id):
            _remember_quotations(resources.machine, edit.id)
            versions.erase(resources.machine, edit.id)


def _delete_unused_cards(resources: Resources, writer: Writer) -> None:
    """The card of a text that is gone or was cut may say what has been purged."""
    machine = resources.machine
    index = Reader(resources.cache(SCHEMA))
    hidden = {edit.id for edit in writer.edits() if isinstance(edit, Hide)}
    for memory_id in card_files.ids(machine):
        is_used = any(memory.card for memory in index.with_id(memory_id, hidden_too=True))
        may_return = memory_id not in hidden and card_files.is_folder_missing(machine, memory_id)
        if not is_used and not may_return:
            card_files.delete(machine, memory_id)


def _remember_quotations(machine: Machine, memory_id: str) -> None:
    """The machine that made the purge may not know of the texts that were replaced here."""
    texts = [version.text for version in versions.of(machine, memory_id)]
    if marks := {mark for text in texts for mark in quotations.marks(text)}:
        marks.update(machine.bookkeeping.get("purges", "quotations", ()))
        machine.bookkeeping.save("purges", {"quotations": sorted(marks)})


def _purged_sentences(writer: Writer) -> dict[str, set[str]]:
    """Return each file that holds a purged text, with the hashes of the purged sentences."""
    found: dict[str, set[str]] = {}
    for edit in writer.edits():
        if isinstance(edit, Cut) and edit.is_purge:
            marks = set(edit.marks)
        elif isinstance(edit, Hide) and edit.reason == "purged":
            marks = {""}  # It names no sentence, but a backup is blanked once for each new mark.
        else:
            continue
        for path in writer.paths_touched_by([edit]):
            found.setdefault(path, set()).update(marks)
    return found
