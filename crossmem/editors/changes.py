"""Changing other programs' files. A change is computed first, so that a dry run can show it."""

import difflib
from collections.abc import Callable, Iterable
from typing import NamedTuple

from crossmem.editors.config_file import ConfigFile
from crossmem.editors.entries import Entry, starts_crossmem
from crossmem.system.errors import EXPECTED, describe
from crossmem.system.machine import Machine
from crossmem.text import secrets

# A file that contains one of these still holds something that crossmem put there.
_ENTRY_MARKERS = (
    "<!-- crossmem:",
    "mcp__crossmem__",
    "mcp(crossmem/",
    "`crossmem setup`",
    "crossmem.md",
)


class FileEdit(NamedTuple):
    path: str
    parts: tuple[str, ...]
    before: str = ""
    after: str = ""
    problem: str | None = None  # why the file was left alone

    @property
    def is_made(self) -> bool:
        return self.before != self.after

    def diff(self) -> str:
        lines = difflib.unified_diff(
            self.before.splitlines(),
            self.after.splitlines(),
            self.path,
            self.path,
            n=2,
            lineterm="",
        )
        masked, _ = secrets.mask("\n".join(lines))
        return masked


def edit(
    machine: Machine,
    add: Iterable[Entry] = (),
    remove: Iterable[Entry] = (),
    *,
    dry_run: bool = False,
) -> list[FileEdit]:
    """Add and remove entries, writing each file once.

    A file that cannot be edited does not stop the others.
    """
    removals = _by_path(reversed(list(remove)))
    additions = _by_path(add)

    edits = []
    for path in dict.fromkeys([*removals, *additions]):
        to_add = additions.get(path, [])
        to_remove = removals.get(path, [])
        edits.append(_edit_file(machine, path, to_add, to_remove, dry_run))
    return edits


def rewrite(
    machine: Machine,
    path: str,
    parts: tuple[str, ...],
    rewritten: Callable[[ConfigFile], str],
    dry_run: bool,
) -> FileEdit:
    """Replace a file's text with what `rewritten` returns. A failure is returned, not raised."""
    try:
        file = ConfigFile(path, machine)
        text = rewritten(file)
        if text != file.text and not dry_run:
            file.write(text)
            if not _holds_entries(text):
                file.backups.release()
        return FileEdit(path, parts, file.text, text)
    except EXPECTED as error:
        problem = describe(error).removeprefix(f"{path}: ")
        return FileEdit(path, parts, problem=problem)


def _by_path(entries: Iterable[Entry]) -> dict[str, list[Entry]]:
    grouped: dict[str, list[Entry]] = {}
    for entry in entries:
        grouped.setdefault(entry.path, []).append(entry)
    return grouped


def _edit_file(
    machine: Machine, path: str, to_add: list[Entry], to_remove: list[Entry], dry_run: bool
) -> FileEdit:
    def rewritten(file: ConfigFile) -> str:
        text = file.text
        for entry in to_remove:
            if "crossmem" in text:
                text = entry.remove(text, file.backups.original())
        for entry in to_add:
            text = entry.add(text)
        return text

    # Entries are removed last to first, but reported in the order that the caller gave.
    reported = to_add or reversed(to_remove)
    parts = tuple(dict.fromkeys(entry.part for entry in reported))
    return rewrite(machine, path, parts, rewritten, dry_run)


def _holds_entries(text: str) -> bool:
    return any(marker in text for marker in _ENTRY_MARKERS) or starts_crossmem(text)
