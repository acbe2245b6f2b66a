"""Taking purged texts out of the stores' files. The index and the rest follow the tombstones."""

import glob
import os
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from crossmem.caller.caller import Caller
from crossmem.model import Memory
from crossmem.stores import copies, notes
from crossmem.stores.store import Store
from crossmem.system import files, layout
from crossmem.system.errors import EXPECTED
from crossmem.text import front_matter, markdown, secrets


def erase(caller: Caller, memories: list[Memory]) -> None:
    """The stores must be locked, or a half-written file might be another process's."""
    for store in caller.view.stores():
        own = [memory for memory in memories if memory.place.store == store.name]
        for memory in own:
            if memory.is_whole_file and memory.path != store.tombstone_path(memory.id):
                for suffix in ("", "~", ".bak", ".orig"):  # and what editors leave beside it
                    store.delete(memory.path + suffix)
        for path in {memory.path for memory in own if not memory.is_whole_file}:
            _cut(store, path, [m for m in own if m.path == path], caller.index.in_file(path))
        if own or not store.team:
            for memory in memories:
                store.delete(store.adjustment_path(memory.id))
            _tidy(store)
            _cut_copies(store, memories)
    for file in layout.FILES:
        for path in file.half_written(caller.machine.state) if file.erasure else ():
            files.remove(path)


def _cut_copies(store: Store, memories: list[Memory]) -> None:
    """From every machine's folder, this one's included."""
    digests = {memory.hash for memory in memories if not memory.place.is_team}
    for name in glob.glob(f"{copies.FOLDER}/*/*{copies.SUFFIX}", root_dir=store.path):
        with suppress(ValueError, *EXPECTED):
            text = files.read_text(path := os.path.join(store.path, name))
            if any(digest in text for digest in digests):
                kept = copies.without(text, digests)
                store.write(path, kept) if kept else store.delete(path)


def _cut(store: Store, path: str, purged: list[Memory], in_file: list[Memory]) -> None:
    """Take sections or bullets out of a file that was written by hand."""
    lines, rows = secrets.lines(files.read_text(path)), {memory.row for memory in purged}
    shown, cut = [secrets.mask(line)[0] for line in lines], set[int]()
    staying = [memory for memory in in_file if memory.row not in rows]
    document = front_matter.parse("\n".join(shown))
    spans = markdown.section_lines(document.body, document.skipped_lines)
    for memory in purged:
        last = (memory.location.end_line or 1) - 1
        span = next((span for span in spans if last in span), range(0))
        if any((other.location.end_line or 1) - 1 in span for other in staying):
            cut.update(_lines_of(memory, shown))
        else:
            is_parent = any(other.section.startswith(f"{memory.section} > ") for other in staying)
            cut.update(span[1:] if is_parent else span)
    kept = "\n".join(line for number, line in enumerate(lines) if number not in cut)
    store.write(path, kept) if kept.strip() else store.delete(path)


def _lines_of(memory: Memory, lines: list[str]) -> Iterator[int]:
    """From its last line upwards, past those of other memories."""
    above = reversed(range(memory.location.end_line))
    for wanted in filter(str.strip, reversed(memory.text.split("\n"))):
        yield from islice((number for number in above if _holds(lines[number], wanted)), 1)


def _holds(line: str, wanted: str) -> bool:
    """An index's line `- [Title](file.md) — hint` is shown as `Title: hint`."""
    title, _, hint = wanted.partition(": ")
    return wanted.strip() in line or ("](" in line and (hint or title) in line)


def _tidy(store: Store) -> None:
    """Remove half-written files, and the old openings that hand edits leave in front matter."""
    for top in ("memory", "forgotten"):
        for folder, _, names in os.walk(os.path.join(store.path, top)):
            for name, path in ((name, os.path.join(folder, name)) for name in names):
                with suppress(*EXPECTED):
                    if name.startswith(".") and name.endswith(".tmp"):
                        store.delete(path)
                    elif name.endswith(".md"):
                        notes.rederive(store, path)
