"""Reading the changed files of some folders, and writing them to the index in one transaction."""

import os
import zlib
from typing import NamedTuple

from crossmem.edits import Edits
from crossmem.index import folders, subfolders
from crossmem.index.entries import EntryMaker
from crossmem.index.reading import FileContent, FileReader
from crossmem.index.run import Listed, Run
from crossmem.index.scan import Source
from crossmem.index.writer import FolderUpdate, Writer
from crossmem.model import Scope

_MOST_CHARACTERS = 8_000_000
_HURRIED_FILE_BYTES = 300_000  # A hook leaves a larger file to the background.


class _Changed(NamedTuple):
    name: str
    stamp: int
    scope: Scope


class _ReadFolder(NamedTuple):
    folder: Listed
    files: list[FileContent]
    vanished: list[str]
    signature: int | None  # None unless all of it has now been read.
    has_more: bool  # Changed files are left, or it may import others.


class Batch:
    def __init__(self, run: Run, listed: list[Listed]) -> None:
        self._run = run
        self._listed = listed
        self._reader = FileReader(run.resources, run.placer)
        self._characters = 0

    def index(self) -> list[tuple[Source, bool]]:
        """Return the folders to look at again, and whether each got any further."""
        self._run.placer.settle([(folder.source, folder.listing) for folder in self._listed])
        read = [self._read_folder(folder) for folder in self._listed]

        # The batch's own edits count at once, so that no purged text is ever written.
        writer = Writer(self._run.database)
        edits = writer.edits()
        for folder in read:
            edits.update(edit for file in folder.files for edit in file.edits)

        maker = EntryMaker(Edits(edits), self._run.resources.machine)
        updates = [_update_for(folder, maker) for folder in read]
        written = writer.write(updates, maker.vocabulary(), edits)

        return [
            (folder.folder.source, is_written and bool(folder.files))
            for folder, is_written in zip(read, written, strict=True)
            if folder.has_more or not is_written
        ]

    def _read_folder(self, folder: Listed) -> _ReadFolder:
        source = folder.source
        # This is taken first, as reading may rename a project that an earlier file was given to.
        signature = self._run.signature(folder)
        changed, vanished = self._differences(folder)

        files: list[FileContent] = []
        has_more = False
        for name, stamp, scope in changed:
            is_full = len(files) >= self._run.batch_size(folder)
            if is_full or self._characters > _MOST_CHARACTERS or self._run.is_past():
                has_more = True
                break
            if self._has_time_for(source.path_of(name)):
                files.append(self._reader.read(source, name, stamp, scope))
                self._characters += sum(len(found.memory.text) for found in files[-1].found)

        self._run.report.read += len(files)
        self._run.report.removed += len(vanished)

        is_whole = len(files) == len(changed) and all(file.stamp is not None for file in files)
        has_imports = any(kind == "import" for file in files for kind, _ in file.annotations)
        had_imports = bool(folder.state and folder.state.imports and (files or vanished))
        has_more = has_more or has_imports or had_imports
        return _ReadFolder(folder, files, vanished, signature if is_whole else None, has_more)

    def _differences(self, folder: Listed) -> tuple[list[_Changed], list[str]]:
        """Return the files to read, and the names of those to take out of the index."""
        source = folder.source
        stored = folders.stamps(self._run.database, folder.state) if folder.state else {}
        context = self._run.placer.record_context(source)
        checksums: dict[Scope, int] = {}

        changed = []
        for name, file_stamp in folder.listing.items():
            if not self._is_readable(source, name):
                continue
            scope = self._run.placer.of_file(source, name)
            if scope not in checksums:
                checksums[scope] = zlib.crc32(ascii(scope).encode())
            stamp = hash((file_stamp, checksums[scope], context))
            if stored.get(name) != stamp:
                changed.append(_Changed(name, stamp, scope))

        unreadable = tuple(name for name in folder.listing if name.endswith("/"))
        vanished = [n for n in stored if n not in folder.listing and not n.startswith(unreadable)]
        if vanished and source.is_docs:
            # A parallel hook may have found a subfolder's file since this folder was listed.
            known = subfolders.known(self._run.resources.machine).get(source.root, [])
            newer = set(known).difference(source.folder.only or ())
            vanished = [name for name in vanished if name not in newer]
        return sorted(changed, key=_reading_order), vanished

    def _is_readable(self, source: Source, name: str) -> bool:
        """Warn of a subfolder that could not be listed, or of a name that SQLite cannot hold."""
        is_text = _is_text(source.folder.path) and _is_text(name)
        if is_text and not name.endswith("/"):
            return True

        path = os.path.join(source.folder.path, name)
        if name.endswith("/"):
            self._run.resources.warnings[f"cannot read {path}"] = path
        else:
            self._run.resources.warnings[f"skipped {path!a}: its name is not valid UTF-8"] = path
        return False

    def _has_time_for(self, path: str) -> bool:
        try:
            is_too_large = self._run.is_hurried and os.path.getsize(path) > _HURRIED_FILE_BYTES
        except OSError:
            return True
        if is_too_large:
            self._run.report.complete = False
        return not is_too_large


def _update_for(read: _ReadFolder, maker: EntryMaker) -> FolderUpdate:
    source = read.folder.source
    files = [maker.update_for(file) for file in read.files]
    return FolderUpdate(
        source.key, source.root, read.folder.state, read.signature, files, read.vanished
    )


def _reading_order(file: _Changed) -> tuple[bool, int]:
    """Tombstones come first. Of two files with one id, the copy mostly has the longer name."""
    return not file.name.startswith("forgotten/"), len(file.name)


def _is_text(name: str) -> bool:
    return name.isascii() or name.encode(errors="replace").decode() == name
