"""The callers of a team's service.

Each member has a separate state folder, and so a separate index. It holds only the team's store
and their personal one, so no query, count or error can reveal another member's notes.
"""

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from functools import lru_cache

from crossmem import migrations
from crossmem.access import Access
from crossmem.caller.caller import Caller
from crossmem.index.reader import Reader
from crossmem.index.schema import SCHEMA
from crossmem.ingesters.listing import Listing
from crossmem.resources import Resources
from crossmem.stores import store as stores
from crossmem.system import files
from crossmem.system.machine import Machine


class TeamCallers:
    def __init__(self, folder: str) -> None:
        path = os.path.join(folder, "team")
        self.store = stores.Store("team", path, team=True, matches=stores.EVERY_PROJECT)
        files.make_private_folder(path)
        self._folder = folder

        # The service has a state folder too, in which it syncs and indexes only the team's store.
        self.machine = self._machine("service")
        self._revision_path = os.path.join(self.machine.state, "revision")

        # These three are keyed by member.
        self._locks: dict[str, threading.Lock] = {}
        self._resources: dict[str, Resources] = {}
        self._indexed_revisions: dict[str, bytes] = {}

        # All members share the listings of the team's folders, until the revision changes.
        self._listings_at: Callable[[bytes], dict[str, Listing]]
        self._listings_at = lru_cache(maxsize=1)(lambda _revision: {})

    @contextmanager
    def opened(self, key: str, name: str, *, changes_team: bool = False) -> Iterator[Caller]:
        """Yield a member's caller, on an index that is up to date."""
        with self._locks.setdefault(key, threading.Lock()):
            if key not in self._resources:
                self._resources[key] = self._open_resources(key)
            resources = self._resources[key]

            revision = self._revision()
            resources.load(resources.machine)
            resources.team_listings = None if changes_team else self._listings_at(revision)
            caller = Caller(resources, None, None, Access("unsealed", member=name))

            is_behind = self._indexed_revisions.get(key) != revision
            if is_behind or not resources.cache(SCHEMA).is_current():
                caller.indexer.refresh()
                self._indexed_revisions[key] = revision

            try:
                yield caller
            except OSError:
                # A write may have been cut short, so the next request must refresh the index.
                del self._indexed_revisions[key]
                raise

    def note_change(self) -> None:
        """Record that the team's store has changed, in a file that other processes see too."""
        files.replace(self._revision_path, os.urandom(16), durable=False)

    def _revision(self) -> bytes:
        with suppress(FileNotFoundError):
            return files.read_bytes(self._revision_path)
        return b""

    def _open_resources(self, key: str) -> Resources:
        resources = Resources(self._machine("members", key), files.LOCK_TIMEOUT)
        if Reader(resources.cache(SCHEMA)).size() == 0:
            self._copy_service_index(resources)
        return resources

    def _copy_service_index(self, member: Resources) -> None:
        """Start a member's index as a copy, which is far quicker than reading the team's store."""
        with closing(Resources(self.machine, files.LOCK_TIMEOUT)) as service:
            member.cache(SCHEMA).copy_from(service.cache(SCHEMA))

            service.registry.reload()
            with member.registry.editing(required=True):
                for project in service.registry.projects:
                    member.registry.introduce(project)

    def _machine(self, *names: str) -> Machine:
        """Return the machine for a state folder, with the team's store registered in it."""
        state = os.path.join(self._folder, *names)
        machine = Machine.isolated(state)
        migrations.run(machine)
        if stores.load(machine).get(self.store.name) != self.store:
            stores.register(machine, self.store)
        return machine
