"""A store's `memory/` folder, edited as Anthropic's memory tool edits `/memories`."""

import os
import re
import shutil
from urllib.parse import unquote

from crossmem.system import files, limits
from crossmem.system.errors import EXPECTED, CrossmemError
from crossmem.text import secrets

ROOT = "/memories"
_SNIPPET_LINES = 3
_VIEW_BYTES = 200_000


class MemoryFolder:
    def __init__(self, store: str) -> None:
        self._store = os.path.realpath(store)
        self.root = os.path.join(self._store, "memory")

    def view(self, path: str, view_range: list[int] | None = None) -> str:
        real = self._resolve(path)
        if real == self.root or os.path.isdir(real):
            listed = [f"{_size(entry)}\t{self.name_of(entry)}" for entry in self._tree(real, 2)]
            opening = f"Here're the files and directories up to 2 levels deep in {path}"
            return "\n".join([f"{opening}, excluding hidden items and node_modules:", *listed])
        lines = _lines(self._read(path))
        first, last = view_range if view_range and len(view_range) == 2 else (1, -1)
        if view_range and (
            len(view_range) != 2 or not 1 <= first <= len(lines) or -1 != last < first
        ):
            raise CrossmemError(
                f"Invalid `view_range`: give [first, last], from 1 to {len(lines)} or -1."
            )
        shown = _numbered(lines, first, len(lines) if last == -1 else last)
        limits.require_within(shown, _VIEW_BYTES, "That much of the file (give a `view_range`)")
        return f"Here's the content of {path} with line numbers:\n{shown}"

    def create(self, path: str, text: str) -> str:
        real = self._resolve(path)
        if real == self.root or os.path.lexists(real):
            raise CrossmemError(f"File {path} already exists")
        return f"File created successfully at: {path}" + self._write(real, "", text, "")

    def str_replace(self, path: str, old: str, new: str) -> str:
        text, old = self._read(path), files.with_plain_line_ends(old)
        starts = [found.start() for found in re.finditer(re.escape(old), text)] if old else []
        refusal, quoted = "No replacement was performed", f"old_str `{limits.clip(old, 200)}`"
        if not starts:
            raise CrossmemError(f"{refusal}, {quoted} did not appear verbatim in {path}.")
        numbers = [text.count("\n", 0, start) + 1 for start in starts[:20]]
        if len(starts) > 1:
            where = ", ".join(map(str, dict.fromkeys(numbers)))
            raise CrossmemError(
                f"{refusal}. Multiple occurrences of {quoted} in lines: {where}."
                " Please ensure it is unique"
            )
        notice = self._write(
            self._resolve(path), text[: starts[0]], new, text[starts[0] + len(old) :]
        )
        first, last = numbers[0] - _SNIPPET_LINES, numbers[0] + new.count("\n") + _SNIPPET_LINES
        snippet = _numbered(_lines(self._read(path)), max(first, 1), last)
        return f"The memory file has been edited.{notice}\n{snippet}"

    def insert(self, path: str, after_line: int, text: str) -> str:
        lines = [f"{line}\n" for line in _lines(self._read(path))]
        if not 0 <= after_line <= len(lines):
            raise CrossmemError(
                f"Invalid `insert_line` parameter: {after_line}."
                f" It should be within the range of lines of the file: [0, {len(lines)}]"
            )
        before, after = "".join(lines[:after_line]), "".join(lines[after_line:])
        notice = self._write(self._resolve(path), before, text.removesuffix("\n") + "\n", after)
        return f"The file {path} has been edited.{notice}"

    def delete(self, path: str) -> str:
        real = self._existing_entry(path)
        if os.path.isdir(real) and not os.path.islink(real):
            shutil.rmtree(real)
        else:
            os.unlink(real)
        return f"Successfully deleted {path}"

    def rename(self, old_path: str, new_path: str) -> str:
        source, target = self._existing_entry(old_path), self._resolve(new_path)
        if os.path.lexists(target):
            raise CrossmemError(f"The destination {new_path} already exists")
        if files.is_inside(target, source):
            raise CrossmemError(f"{old_path} cannot be moved into itself.")
        files.make_private_folder(os.path.dirname(target))
        os.rename(source, target)
        return f"Successfully renamed {old_path} to {new_path}"

    def name_of(self, real: str) -> str:
        return ROOT + real[len(self.root) :].replace(os.sep, "/")

    def texts(self) -> dict[str, str]:
        """Each readable file's text, by its name under /memories."""
        found = {}
        for real in filter(os.path.isfile, self._tree(self._resolve(ROOT), 50)):
            try:
                found[self.name_of(real)] = secrets.mask(files.read_text(real))[0]
            except EXPECTED:
                continue
        return found

    def _resolve(self, path: str) -> str:
        """The file that a path means. A last component that is a link stays one."""
        parts = re.split(r"[/\\]", unquote(path))
        is_plain = (
            ".." not in parts and path.isprintable() and not (os.name == "nt" and ":" in path)
        )
        if is_plain and (path == ROOT or path.startswith(ROOT + "/")):
            real = os.path.normpath(os.path.join(self.root, *path.split("/")[2:]))
            if files.is_inside(os.path.realpath(real), self.root):
                return real
        raise CrossmemError(
            f"The path {path[:200]!r} is refused: every path must stay inside {ROOT}."
        )

    def _existing_entry(self, path: str) -> str:
        real = self._resolve(path)
        if real == self.root:
            raise CrossmemError(f"{ROOT} itself cannot be deleted or renamed.")
        if not os.path.lexists(real):
            raise CrossmemError(f"The path {path} does not exist. Please provide a valid path.")
        return real

    def _read(self, path: str) -> str:
        real = self._resolve(path)
        if not os.path.isfile(real):
            raise CrossmemError(f"The path {path} does not exist. Please provide a valid path.")
        return files.read_text(real)

    def _write(self, real: str, before: str, added: str, after: str) -> str:
        """Returns what to tell the agent besides."""
        limits.require_within(added, limits.SAVE_BYTES, "The text")
        added = files.with_plain_line_ends(added).replace("\0", "")
        # A secret that the file held already is its owner's to keep.
        text, masked = secrets.mask(before + added + after, (len(before), len(before + added)))
        limits.require_within(text, limits.FILE_BYTES, "The file")
        files.replace(real, text.encode(errors="replace"))
        return f" Secrets were masked: {', '.join(masked)}." if masked else ""

    def _tree(self, folder: str, depth: int) -> list[str]:
        found = [folder]
        if depth and os.path.isdir(folder) and not os.path.islink(folder):
            for name in sorted(os.listdir(folder)):
                path = os.path.join(folder, name)
                is_listed = not name.startswith(".") and name != "node_modules"
                if is_listed and files.is_inside(os.path.realpath(path), self.root):
                    found += self._tree(path, depth - 1)
        return found


def _lines(text: str) -> list[str]:
    return text.removesuffix("\n").split("\n") if text else []


def _numbered(lines: list[str], first: int, last: int) -> str:
    numbered = (f"{n:>6}\t{line}" for n, line in enumerate(lines[first - 1 : last], first))
    return secrets.mask("\n".join(numbered))[0]


def _size(path: str) -> str:
    size = os.path.getsize(path) if os.path.exists(path) else 0
    return f"{size}B" if size < 1024 else f"{size / 1024:.1f}K"
