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
_QUOTE_LENGTH = 200  # An error repeats this much of a text or a path.
_MOST_OCCURRENCES = 20  # An error gives the lines of this many matches.
_LISTING_DEPTH = 2
_SEARCH_DEPTH = 50
_TO_THE_END = -1  # As the last line of a `view_range`.


class MemoryFolder:
    def __init__(self, store: str) -> None:
        self.root = os.path.join(os.path.realpath(store), "memory")

    def view(self, path: str, view_range: list[int] | None = None) -> str:
        real = self._resolve(path)
        if real == self.root or os.path.isdir(real):
            return self._listing(path, real)

        lines = _lines(self._read(path))
        first, last = _checked_range(view_range, len(lines))
        shown = _numbered(lines, first, last)
        limits.require_within(shown, _VIEW_BYTES, "That much of the file (give a `view_range`)")
        return f"Here's the content of {path} with line numbers:\n{shown}"

    def create(self, path: str, text: str) -> str:
        real = self._resolve(path)
        if real == self.root or os.path.lexists(real):
            raise CrossmemError(f"File {path} already exists")

        notice = self._write(real, "", text, "")
        return f"File created successfully at: {path}{notice}"

    def str_replace(self, path: str, old: str, new: str) -> str:
        text = self._read(path)
        old = files.with_plain_line_ends(old)
        start = _only_occurrence(text, old, path)
        notice = self._write(self._resolve(path), text[:start], new, text[start + len(old) :])

        line = _line_number(text, start)
        first = max(line - _SNIPPET_LINES, 1)
        last = line + new.count("\n") + _SNIPPET_LINES
        snippet = _numbered(_lines(self._read(path)), first, last)
        return f"The memory file has been edited.{notice}\n{snippet}"

    def insert(self, path: str, after_line: int, text: str) -> str:
        lines = [f"{line}\n" for line in _lines(self._read(path))]
        if not 0 <= after_line <= len(lines):
            raise CrossmemError(
                f"Invalid `insert_line` parameter: {after_line}."
                f" It should be within the range of lines of the file: [0, {len(lines)}]"
            )

        before = "".join(lines[:after_line])
        after = "".join(lines[after_line:])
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
        source = self._existing_entry(old_path)
        target = self._resolve(new_path)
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
        """Return the masked text of each readable file, by its name under /memories."""
        found = {}
        for real in filter(os.path.isfile, self._tree(self._resolve(ROOT), _SEARCH_DEPTH)):
            try:
                found[self.name_of(real)] = secrets.mask(files.read_text(real))[0]
            except EXPECTED:
                continue
        return found

    def _listing(self, path: str, folder: str) -> str:
        lines = [
            f"Here're the files and directories up to {_LISTING_DEPTH} levels deep in {path},"
            " excluding hidden items and node_modules:"
        ]
        for entry in self._tree(folder, _LISTING_DEPTH):
            lines.append(f"{_size(entry)}\t{self.name_of(entry)}")
        return "\n".join(lines)

    def _resolve(self, path: str) -> str:
        """Return where a path under /memories is on disk. A link at its end is not followed."""
        if _is_plain_path(path):
            below_root = path.split("/")[2:]
            real = os.path.normpath(os.path.join(self.root, *below_root))
            if files.is_inside(os.path.realpath(real), self.root):
                return real
        raise CrossmemError(
            f"The path {path[:_QUOTE_LENGTH]!r} is refused: every path must stay inside {ROOT}."
        )

    def _existing_entry(self, path: str) -> str:
        real = self._resolve(path)
        if real == self.root:
            raise CrossmemError(f"{ROOT} itself cannot be deleted or renamed.")
        if not os.path.lexists(real):
            raise _not_found(path)
        return real

    def _read(self, path: str) -> str:
        real = self._resolve(path)
        if not os.path.isfile(real):
            raise _not_found(path)
        return files.read_text(real)

    def _write(self, real: str, before: str, added: str, after: str) -> str:
        """Write the three parts as one file. Return a notice if secrets were masked."""
        limits.require_within(added, limits.SAVE_BYTES, "The text")
        added = files.with_plain_line_ends(added).replace("\0", "")

        # A secret that the file held already is its owner's to keep.
        added_span = (len(before), len(before) + len(added))
        text, masked = secrets.mask(before + added + after, added_span)
        limits.require_within(text, limits.FILE_BYTES, "The file")

        files.replace(real, text.encode(errors="replace"))
        return f" Secrets were masked: {', '.join(masked)}." if masked else ""

    def _tree(self, folder: str, depth: int) -> list[str]:
        """Return `folder` and what it holds, down to `depth` levels."""
        found = [folder]
        if depth and os.path.isdir(folder) and not os.path.islink(folder):
            for name in sorted(os.listdir(folder)):
                path = os.path.join(folder, name)
                is_listed = not name.startswith(".") and name != "node_modules"
                if is_listed and files.is_inside(os.path.realpath(path), self.root):
                    found += self._tree(path, depth - 1)
        return found


def _is_plain_path(path: str) -> bool:
    """Whether a path starts at /memories, and has nothing in it that could lead elsewhere."""
    if ".." in re.split(r"[/\\]", unquote(path)) or not path.isprintable():
        return False
    if os.name == "nt" and ":" in path:
        return False
    return path == ROOT or path.startswith(ROOT + "/")


def _not_found(path: str) -> CrossmemError:
    return CrossmemError(f"The path {path} does not exist. Please provide a valid path.")


def _checked_range(view_range: list[int] | None, line_count: int) -> tuple[int, int]:
    """Return the numbers of the first and the last line to show."""
    match view_range:
        case None | []:
            return 1, line_count
        case [first, last] if 1 <= first <= line_count:
            if last == _TO_THE_END:
                return first, line_count
            if last >= first:
                return first, last
    raise CrossmemError(f"Invalid `view_range`: give [first, last], from 1 to {line_count} or -1.")


def _only_occurrence(text: str, old: str, path: str) -> int:
    """Return where `old` starts in `text`. Fail unless it occurs exactly once."""
    refusal = "No replacement was performed"
    quoted = f"old_str `{limits.clip(old, _QUOTE_LENGTH)}`"
    if not old or old not in text:
        raise CrossmemError(f"{refusal}, {quoted} did not appear verbatim in {path}.")

    starts = [found.start() for found in re.finditer(re.escape(old), text)]
    if len(starts) > 1:
        numbers = [_line_number(text, start) for start in starts[:_MOST_OCCURRENCES]]
        where = ", ".join(map(str, dict.fromkeys(numbers)))
        raise CrossmemError(
            f"{refusal}. Multiple occurrences of {quoted} in lines: {where}."
            " Please ensure it is unique"
        )
    return starts[0]


def _line_number(text: str, offset: int) -> int:
    return text.count("\n", 0, offset) + 1


def _lines(text: str) -> list[str]:
    return text.removesuffix("\n").split("\n") if text else []


def _numbered(lines: list[str], first: int, last: int) -> str:
    chosen = lines[first - 1 : last]
    numbered = (f"{number:>6}\t{line}" for number, line in enumerate(chosen, first))
    return secrets.mask("\n".join(numbered))[0]


def _size(path: str) -> str:
    size = os.path.getsize(path) if os.path.exists(path) else 0
    return f"{size}B" if size < 1024 else f"{size / 1024:.1f}K"
