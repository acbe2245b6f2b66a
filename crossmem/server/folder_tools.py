"""What the file tools need besides editing: their instructions, and a search of their folder."""

import os
from collections.abc import Callable
from contextlib import closing

from crossmem.access import APPROVED
from crossmem.caller.caller import Caller
from crossmem.caller.opening import opened
from crossmem.index.reader import Reader
from crossmem.model import Place
from crossmem.search import terms
from crossmem.search.excerpts import Excerpter
from crossmem.stores.file_tools import MemoryFolder
from crossmem.system import files, limits
from crossmem.system.errors import CrossmemError
from crossmem.system.machine import Machine
from crossmem.text import front_matter, secrets, words
from crossmem.text.common import rarity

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
    """The file tools show whole files, so they cannot leave a sealed memory out."""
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
    path = os.path.join(store, "about.md")
    is_own = files.is_inside(os.path.realpath(path), os.path.realpath(store))
    about = files.read_text(path).strip() if is_own and os.path.isfile(path) else ""
    text = f"{_LEAD}\n{secrets.mask(about)[0] or _UNDESCRIBED}"
    return (
        text if len(text) <= _INSTRUCTION_CHARACTERS else text[: _INSTRUCTION_CHARACTERS - 1] + "…"
    )


def search(folder: MemoryFolder, text: str, limit: int) -> list[tuple[str, str]]:
    """Paths with excerpts. The folder is indexed in memory, as it may be no registered store."""
    limits.require_within(text, limits.QUERY_BYTES, "The query")
    texts = folder.texts()
    names = list(texts)
    spelt_out = words.spelt_out(f"{name}\n{note}" for name, note in texts.items())
    with closing(Reader.empty()) as index:
        query = terms.parse(index, text, forgiving=False)
        expressions = [words.quoted(t.word, as_start=len(t.word) != 2) for t in query.terms]
        holders = index.among_texts(spelt_out, expressions)
    query = query._replace(
        terms=[
            term._replace(rows=rows, weight=rarity(len(rows), len(names)))
            for term, rows in zip(query.terms, holders, strict=True)
        ]
    )
    shares = {number: share for share, rows in query.by_share() for number in rows}
    excerpter = Excerpter(query)
    best = sorted(shares, key=lambda n: (-shares[n], len(spelt_out[n])))[:limit]
    bodies = {names[n]: front_matter.parse(texts[names[n]]) for n in best}
    return [
        (
            name,
            excerpter.excerpt(f"{note.fields.get('description', '')} {note.body}", _EXCERPT_BYTES),
        )
        for name, note in bodies.items()
    ]
