"""The callers of a team's service.

Each member has a state folder, and so an index, of their own, which holds the team's store and
their personal one. No query, count or error can then tell of another member's notes.
"""

import os
import threading
from collections.abc import Iterator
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
        self.store = stores.Store("team", os.path.join(folder, "team"), True, stores.EVERY_PROJECT)
        files.make_private_folder(self.store.path)
        self._folder = folder
        self.machine = self._machine("service")  # it syncs and indexes the team's store alone
        self._revision_path = os.path.join(self.machine.state, "revision")
        self._locks: dict[str, threading.Lock] = {}
        self._resources: dict[str, Resources] = {}
        self._listings_at = lru_cache(1)(lambda _revision: dict[str, Listing]())
        self._indexed: dict[str, bytes] = {}  # the revision that each member's index has

    @contextmanager
    def opened(self, key: str, name: str, *, changes_team: bool = False) -> Iterator[Caller]:
        """A member's caller, on an index that is up to date."""
        with self._locks.setdefault(key, threading.Lock()):
            if key not in self._resources:
                self._resources[key] = self._first_opened(key)
            resources, revision = self._resources[key], self._revision()
            resources.load(resources.machine)
            resources.team_listings = None if changes_team else self._listings_at(revision)
            caller = Caller(resources, None, None, Access("unsealed", member=name))
            if self._indexed.get(key) != revision or not resources.cache(SCHEMA).is_current():
                caller.indexer.refresh()
                self._indexed[key] = revision
            try:
                yield caller
            except OSError:
                del self._indexed[key]  # a write may have been cut short
                raise

    def note_change(self) -> None:
        """The team's store has changed. It is said in a file, which other processes see too."""
        files.replace(self._revision_path, os.urandom(16), durable=False)

    def _revision(self) -> bytes:
        with suppress(FileNotFoundError):
            return files.read_bytes(self._revision_path)
        return b""

    def _first_opened(self, key: str) -> Resources:
        """A new index starts as a copy of the service's, which is far quicker than reading."""
        own = Resources(self._machine("members", key), files.LOCK_TIMEOUT)
        if Reader(own.cache(SCHEMA)).size() == 0:
            with closing(Resources(self.machine, files.LOCK_TIMEOUT)) as service:
                own.cache(SCHEMA).copy_from(service.cache(SCHEMA))
                service.registry.reload()
                with own.registry.editing(required=True):
                    for project in service.registry.projects:
                        own.registry.introduce(project)
        return own

    def _machine(self, *names: str) -> Machine:
        state = os.path.join(self._folder, *names)
        machine = Machine.isolated(state)
        migrations.run(machine)
        if stores.load(machine).get(self.store.name) != self.store:
            stores.register(machine, self.store)
        return machine
