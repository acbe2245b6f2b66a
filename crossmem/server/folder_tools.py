"""What the file tools need besides editing: their instructions, and a search of their folder."""

import os
from collections.abc import Callable
from contextlib import closing

from crossmem.access import APPROVED
from crossmem.caller.caller import Caller
from crossmem.caller.opening import opened
from crossmem.index.scratch import ScratchIndex
from crossmem.model import Place
from crossmem.search.excerpts import Excerpter
from crossmem.search.query import parse
from crossmem.stores.file_tools import MemoryFolder
from crossmem.system import files
from crossmem.system.errors import CrossmemError
from crossmem.system.machine import Machine
from crossmem.text import front_matter, secrets

_INSTRUCTION_CHARACTERS = 2048
_EXCERPT_BYTES = 300
_LEAD = """\
/memories is a folder of notes that lasts between conversations. View /memories/MEMORY.md first.
Save what will still matter next month, one fact a file, with `name` and `description` in front \
matter. Save no secrets, and nothing that the code already says. Keep MEMORY.md in step: one line \
for each file, `- [Title](file.md) — hint`.
"""
_UNDESCRIBED = "This store does not say what it is for, so ask the user before saving to it."


def require_servable(machine: Machine, store: str) -> None:
    """Refuse a folder that is not all on the caller's side of the walls."""
    if os.path.isfile(store):
        raise CrossmemError(f"{store} is a file. --store takes a folder.")

    def overlaps(folder: str) -> bool:
        outer, inner = sorted(map(os.path.realpath, (store, folder)), key=len)
        return files.is_inside(inner, outer)

    def is_in_it(place: Place) -> bool:
        return place.is_saved and overlaps(place.root)

    def check(caller: Caller) -> None:
        caller.indexer.refresh_stores()
        index = caller.index.narrowed(is_in_it)
        shows_every_text = sum(index.counts().values()) == sum(1 for _ in index.everything())
        is_whole = shows_every_text and not caller.index.count_hidden(is_in_it)
        stores = [known for known in caller.walls.stores.values() if overlaps(known.path)]
        caller.view.require_servable(store, stores, is_whole=is_whole)

    with opened(machine, None, APPROVED) as caller:
        if caller.walls.has_seals:
            caller.run(check)


def edit(machine: Machine, change: Callable[..., str], *arguments: str | int) -> str:
    """Other servers may be editing the same file, and a sync may be merging it."""
    with machine.lock("stores"):
        return change(*arguments)


def instructions(store: str) -> str:
    """Return what the agent is told of the folder, with the store's own `about.md`."""
    path = os.path.join(store, "about.md")
    about = ""
    if files.is_inside(os.path.realpath(path), os.path.realpath(store)) and os.path.isfile(path):
        about, _ = secrets.mask(files.read_text(path).strip())

    text = f"{_LEAD}\n{about or _UNDESCRIBED}"
    if len(text) > _INSTRUCTION_CHARACTERS:
        return text[: _INSTRUCTION_CHARACTERS - 1] + "…"
    return text


def search(folder: MemoryFolder, text: str, limit: int) -> list[tuple[str, str]]:
    """Return paths with excerpts. The folder is indexed in memory, as it may be no known store."""
    notes = list(folder.texts().items())
    with closing(ScratchIndex([f"{name}\n{note}" for name, note in notes])) as index:
        query = parse(text, index, index.vocabulary)
        rows = index.best(query.expression(), limit) if query.expression() else []

    excerpter = Excerpter(query)
    found = []
    for row in rows:
        name, note = notes[row]
        document = front_matter.parse(note)
        described = f"{document.fields.get('description', '')} {document.body}"
        found.append((name, excerpter.excerpt(described, _EXCERPT_BYTES)))
    return found
