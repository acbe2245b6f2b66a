"""Changes to other programs' files: worked out first, so that they can be shown instead of made."""

import difflib
from collections.abc import Callable, Iterable
from typing import NamedTuple

from crossmem.editors.config_file import ConfigFile
from crossmem.editors.entries import Entry, starts_crossmem
from crossmem.system.errors import EXPECTED, describe
from crossmem.system.machine import Machine
from crossmem.text import secrets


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
        return secrets.mask("\n".join(lines))[0]


def edit(
    machine: Machine,
    add: Iterable[Entry] = (),
    remove: Iterable[Entry] = (),
    *,
    dry_run: bool = False,
) -> list[FileEdit]:
    """One write to each file. A file that cannot be edited does not stop the others."""
    edits: dict[str, list[tuple[Entry, bool]]] = {}
    for entry in reversed(list(remove)):
        edits.setdefault(entry.path, []).append((entry, False))
    for entry in add:
        edits.setdefault(entry.path, []).append((entry, True))
    return [_edit_entries(machine, path, wanted, dry_run) for path, wanted in edits.items()]


def rewrite(
    machine: Machine,
    path: str,
    parts: tuple[str, ...],
    rewritten: Callable[[ConfigFile], str],
    dry_run: bool,
) -> FileEdit:
    try:
        file = ConfigFile(path, machine)
        text = rewritten(file)
        if text != file.text and not dry_run:
            file.write(text)
            if not _holds_entries(text):
                file.backups.release()
        return FileEdit(path, parts, file.text, text)
    except EXPECTED as error:
        return FileEdit(path, parts, problem=describe(error).removeprefix(f"{path}: "))


def _edit_entries(
    machine: Machine, path: str, edits: list[tuple[Entry, bool]], dry_run: bool
) -> FileEdit:
    def rewritten(file: ConfigFile) -> str:
        text = file.text
        for entry, is_wanted in edits:
            if is_wanted:
                text = entry.add(text)
            elif "crossmem" in text:
                text = entry.remove(text, file.backups.original())
        return text

    adding = [entry for entry, is_wanted in edits if is_wanted]
    parts = dict.fromkeys(entry.part for entry in adding or [entry for entry, _ in reversed(edits)])
    return rewrite(machine, path, tuple(parts), rewritten, dry_run)


def _holds_entries(text: str) -> bool:
    marks = ("<!-- crossmem:", "mcp__crossmem__", "`crossmem setup`", "crossmem.md")
    return any(mark in text for mark in marks) or starts_crossmem(text)
