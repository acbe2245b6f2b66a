"""Deciding which conversations outlast their transcripts.

Each indexed transcript has a copy in `conversations/current`, since its host may delete it at any
time. Once the transcript is gone, its copy moves to `conversations/kept` if the host has aged it
out, and is deleted if the user did it.
"""

import math
import os
import time
from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import cache
from typing import Literal

from crossmem import config
from crossmem.history.kept import files as kept_files
from crossmem.history.kept.files import KeptReader, host_of, name_for
from crossmem.history.references import SHORTEST_ID
from crossmem.hosts.transcript_reader import Reader
from crossmem.hosts.transcripts import READERS, TranscriptFile, profiles_of
from crossmem.system import files
from crossmem.system.layout import CONVERSATIONS
from crossmem.system.machine import Machine
from crossmem.text.quotations import Eraser

_DAY = 24 * 3600
_FOR_EVER_DAYS = 10**6  # JSON has no infinity.
_SLACK_SECONDS = 3600  # A host's clock for a conversation may differ a little from its file's.

_Fate = Literal["moved", "out of sight", "aged out", "deleted"]


class Keeper:
    def __init__(self, machine: Machine) -> None:
        self._machine = machine
        self._current = CONVERSATIONS.path(machine.state, "current")
        self._kept = CONVERSATIONS.path(machine.state, "kept")
        self._oldest = time.time() - config.load(machine).keep_days * _DAY
        self._retention = cache(lambda host, profile: READERS[host].retention_days(profile))

    def standing_in(self, sources: Collection[TranscriptFile]) -> list[TranscriptFile]:
        """Return the copies whose transcripts are not among `sources`."""
        found = []
        for path in _files_in(self._kept, self._current, apart_from=sources):
            with suppress(OSError):
                found.append(TranscriptFile(host_of(path), path, os.stat(path), is_kept=True))
        return found

    def lasting(self, sources: Collection[TranscriptFile]) -> Iterator[KeptReader]:
        """Yield the copies that stand in for a transcript, and that `settle` would not delete."""
        for copy in self.standing_in(sources):
            reader = KeptReader(copy.path)
            if self.is_expired(copy) or reader.is_blank:
                continue
            is_settled = os.path.dirname(copy.path) == self._kept
            if is_settled or self._fate(reader, sources) in ("aged out", "out of sight"):
                yield reader

    def without_copies(self, sources: Collection[TranscriptFile]) -> list[TranscriptFile]:
        names = set(_names_in(self._current))
        return [source for source in sources if name_for(source.host, source.path) not in names]

    def all_files(self) -> list[str]:
        return _files_in(self._kept, self._current)

    def is_expired(self, copy: TranscriptFile) -> bool:
        return copy.status.st_mtime < self._oldest

    def may_copy(self, source: TranscriptFile) -> bool:
        """Someone who has shortened a host's retention does not want its conversations to last."""
        if source.is_kept or source.status.st_mtime < self._oldest:
            return False
        return not self._is_shortened(source.host, self._profile_of(source.host, source.path))

    def path_for(self, source: TranscriptFile) -> str:
        return os.path.join(self._current, name_for(source.host, source.path))

    def settle(self, sources: Collection[TranscriptFile]) -> None:
        """Keep or delete the copy of each transcript that has gone, and delete what has expired."""
        orphans = [KeptReader(path) for path in _files_in(self._current, apart_from=sources)]
        if orphans:
            self._settle_orphans([each for each in orphans if each.is_readable], sources)
        self._record_retention()

        for copy in filter(self.is_expired, self.standing_in(sources)):
            files.remove(copy.path)
        for path in CONVERSATIONS.half_written(self._machine.state):
            files.remove(path)

    def replace_kept(self, source: TranscriptFile) -> None:
        """Delete the kept copy of a transcript that has come back, and has a current one again."""
        files.remove(os.path.join(self._kept, name_for(source.host, source.path)))

    def copies_of(self, conversation: str) -> list[KeptReader]:
        """Return the copies of a conversation and of its subagents."""
        readers = map(KeptReader, self.all_files())
        return [reader for reader in readers if conversation in (reader.id, reader.parent)]

    def forget(self, conversation: str, *, kept_too: bool) -> None:
        """Take the words out of a conversation's copies, or out of those that have sources."""
        for copy in self.copies_of(conversation):
            if kept_too or copy.has_source():
                kept_files.blank(copy.path)

    def erase(self, eraser: Eraser) -> None:
        """Take newly purged texts out of every copy."""
        done = set(self._machine.bookkeeping.get("purges", "conversations", ()))
        if new := eraser.marks - done:
            for path in self.all_files():
                kept_files.erase_in(path, Eraser(new))
        if done != eraser.marks:
            self._machine.bookkeeping.save("purges", {"conversations": sorted(eraser.marks)})

    def delete_all(self) -> None:
        for folder in CONVERSATIONS.found(self._machine.state):
            files.remove_tree(folder)

    def _settle_orphans(
        self, orphans: list[KeptReader], sources: Collection[TranscriptFile]
    ) -> None:
        deleted = set()
        aged_out = []
        for orphan in orphans:
            fate = self._fate(orphan, sources)
            if fate == "moved":
                files.remove(orphan.path)
            elif fate == "aged out":
                aged_out.append(orphan)
            elif fate == "deleted":
                deleted.add(orphan)

        # The subagents go first, so that no kill leaves one without the parent that tells its fate.
        ids = {orphan.id for orphan in deleted if not self._is_hosts_doing(orphan)}
        if ids:
            for agent in [*aged_out, *map(KeptReader, _files_in(self._kept))]:
                if agent.parent in ids:
                    files.remove(agent.path)
        for orphan in deleted:
            files.remove(orphan.path)

        for orphan in aged_out:
            if os.path.exists(orphan.path):
                files.make_private_folder(self._kept)
                os.replace(orphan.path, os.path.join(self._kept, os.path.basename(orphan.path)))

    def _fate(self, orphan: KeptReader, sources: Collection[TranscriptFile]) -> _Fate:
        """Tell what has become of a copy's transcript."""
        # Another file with its id may hold other turns, so an old one is kept all the same.
        is_gone = not orphan.has_source()
        is_aged_out = is_gone and self._has_aged_out(orphan)
        if not is_aged_out and _has_moved(orphan, sources):
            return "moved"
        if self._is_out_of_sight(orphan):
            return "out of sight"
        return "aged out" if is_aged_out else "deleted"

    def _is_out_of_sight(self, orphan: KeptReader) -> bool:
        """Its host's folder is missing, or is not one that this process knows of."""
        profile = self._profile_of(orphan.host, orphan.source)
        if not profile or orphan.has_source():
            return True
        top = os.path.join(profile, os.path.relpath(orphan.source, profile).partition(os.sep)[0])
        return not os.access(top, os.R_OK | os.X_OK if os.path.isdir(top) else os.R_OK)

    def _has_aged_out(self, orphan: KeptReader) -> bool:
        profile = self._profile_of(orphan.host, orphan.source)
        return self._is_hosts_doing(orphan) and not self._is_shortened(orphan.host, profile)

    def _is_hosts_doing(self, orphan: KeptReader) -> bool:
        """It may have gone just before the user lengthened its host's retention."""
        profile = self._profile_of(orphan.host, orphan.source)
        last_seen = self._machine.bookkeeping.get("retention", profile, math.inf)
        days = min(self._retention(orphan.host, profile), last_seen)
        return time.time() - orphan.modified > days * _DAY - _SLACK_SECONDS

    def _record_retention(self) -> None:
        now = {}
        for host, reader in READERS.items():
            if reader.usual_retention_days < math.inf:
                for profile in profiles_of(host, self._machine):
                    now[profile] = min(self._retention(host, profile), _FOR_EVER_DAYS)
        if not now.items() <= self._machine.bookkeeping.all("retention").items():
            self._machine.bookkeeping.save("retention", now, required=False)

    def _is_shortened(self, host: str, profile: str) -> bool:
        return self._retention(host, profile) < READERS[host].usual_retention_days

    def _profile_of(self, host: str, path: str) -> str:
        profiles = profiles_of(host, self._machine)
        return next((profile for profile in profiles if files.is_inside(path, profile)), "")


def _files_in(*folders: str, apart_from: Collection[TranscriptFile] = ()) -> list[str]:
    """Return the copies in these folders, but not those of the transcripts `apart_from`."""
    unwanted = {name_for(source.host, source.path) for source in apart_from}
    paths = []
    for folder in folders:
        for name in sorted(set(_names_in(folder)) - unwanted):
            # A later version may have kept the conversations of a host that this one lacks.
            if name.endswith(kept_files.SUFFIX) and host_of(name) in READERS:
                paths.append(os.path.join(folder, name))
    return paths


def _names_in(folder: str) -> list[str]:
    with suppress(OSError):
        return os.listdir(folder)
    return []


def _has_moved(orphan: KeptReader, sources: Collection[TranscriptFile]) -> bool:
    """A host may archive or compress a transcript, or go on with it in another file."""
    return any(reader.id == orphan.id for reader in _named_like(orphan, sources))


def _named_like(orphan: KeptReader, sources: Collection[TranscriptFile]) -> Iterator[Reader]:
    for source in sources:
        if source.host == orphan.host and orphan.id[:SHORTEST_ID] in source.path:
            yield READERS[source.host](source.path)
