"""Taking purged texts out of the stores' files. The index and the rest follow the tombstones."""

import glob
import os
from collections.abc import Iterator
from contextlib import suppress

from crossmem.caller.caller import Caller
from crossmem.model import Memory
from crossmem.stores import copies, notes
from crossmem.stores.store import Store
from crossmem.system import files, layout
from crossmem.system.errors import EXPECTED
from crossmem.text import front_matter, markdown, secrets

_BACKUP_SUFFIXES = ("~", ".bak", ".orig")  # Editors leave such files beside the one they edit.


def erase(caller: Caller, memories: list[Memory]) -> None:
    """Remove these memories' texts from every store.

    The stores must be locked, or a half-written file might be another process's.
    """
    for store in caller.view.stores():
        saved_here = [memory for memory in memories if memory.place.store == store.name]
        _erase_saved(caller, store, saved_here)

        if saved_here or not store.team:
            for memory in memories:
                store.delete(store.adjustment_path(memory.id))
            _tidy(store)
            _cut_copies(store, memories)

    for state_file in layout.FILES:
        if state_file.erasure:
            for path in state_file.half_written(caller.machine.state):
                files.remove(path)


def _erase_saved(caller: Caller, store: Store, memories: list[Memory]) -> None:
    """Delete the files of these memories, or their part of a file that holds others too."""
    parts_by_file: dict[str, list[Memory]] = {}
    for memory in memories:
        if not memory.is_whole_file:
            parts_by_file.setdefault(memory.path, []).append(memory)
        elif memory.path != store.tombstone_path(memory.id):
            store.delete(memory.path)
            for suffix in _BACKUP_SUFFIXES:
                store.delete(memory.path + suffix)

    for path, parts in parts_by_file.items():
        _cut(store, path, parts, caller.index.in_file(path))


def _cut_copies(store: Store, memories: list[Memory]) -> None:
    """Take these memories out of every machine's copies of hosts' notes, this one's included."""
    digests = {memory.hash for memory in memories if not memory.place.is_team}
    for name in glob.glob(f"{copies.FOLDER}/*/*{copies.SUFFIX}", root_dir=store.path):
        path = os.path.join(store.path, name)
        with suppress(ValueError, *EXPECTED):
            text = files.read_text(path)
            if any(digest in text for digest in digests):
                _write_or_delete(store, path, copies.without(text, digests))


def _cut(store: Store, path: str, purged: list[Memory], in_file: list[Memory]) -> None:
    """Take sections or bullets out of a file that was written by hand."""
    lines = secrets.lines(files.read_text(path))
    masked_lines = [secrets.mask(line)[0] for line in lines]  # The index has the masked text.
    document = front_matter.parse("\n".join(masked_lines))
    sections = markdown.section_lines(document.body, document.skipped_lines)

    purged_rows = {memory.row for memory in purged}
    staying = [memory for memory in in_file if memory.row not in purged_rows]

    cut: set[int] = set()
    for memory in purged:
        section = next((span for span in sections if _last_line(memory) in span), range(0))
        if any(_last_line(other) in section for other in staying):
            cut.update(_lines_of(memory, masked_lines))
        elif any(other.section.startswith(f"{memory.section} > ") for other in staying):
            cut.update(section[1:])  # Its subsections still need the heading.
        else:
            cut.update(section)

    kept = "\n".join(line for number, line in enumerate(lines) if number not in cut)
    _write_or_delete(store, path, kept)


def _write_or_delete(store: Store, path: str, text: str) -> None:
    if text.strip():
        store.write(path, text)
    else:
        store.delete(path)


def _last_line(memory: Memory) -> int:
    """Return the number of the memory's last line, counting from zero."""
    return (memory.location.end_line or 1) - 1


def _lines_of(memory: Memory, lines: list[str]) -> Iterator[int]:
    """Yield the numbers of a memory's lines, from the last upwards, skipping others' lines."""
    # Each search goes on from where the previous one stopped.
    upwards = reversed(range(memory.location.end_line))
    for wanted in filter(str.strip, reversed(memory.text.split("\n"))):
        for number in upwards:
            if _holds(lines[number], wanted):
                yield number
                break


def _holds(line: str, wanted: str) -> bool:
    """Whether a line of a file is the source of the `wanted` line of a memory."""
    if wanted.strip() in line:
        return True
    # An index's line `- [Title](file.md) — hint` is shown as `Title: hint`.
    title, _, hint = wanted.partition(": ")
    return "](" in line and (hint or title) in line


def _tidy(store: Store) -> None:
    """Remove half-written files, and the old openings that hand edits leave in front matter."""
    for top in ("memory", "forgotten"):
        for folder, _, names in os.walk(os.path.join(store.path, top)):
            for name in names:
                path = os.path.join(folder, name)
                with suppress(*EXPECTED):
                    if name.startswith(".") and name.endswith(".tmp"):
                        store.delete(path)
                    elif name.endswith(".md"):
                        notes.rederive(store, path)
