"""`store sync`: commit, merge and push."""

import os
import random
import time
from contextlib import suppress
from typing import NamedTuple

from crossmem.caller.caller import Caller
from crossmem.git import GitError
from crossmem.recall import synced_blocks
from crossmem.stores import notes
from crossmem.stores.merging import Conflict
from crossmem.stores.receiving import receive
from crossmem.stores.repository import Repository, count_notes, is_own
from crossmem.stores.store import Store, load
from crossmem.system.errors import EXPECTED, describe

_ATTEMPTS = 40
_LONGEST_WAIT_SECONDS = 600


class StoreSync(NamedTuple):
    store: str
    received: int = 0
    sent: int = 0
    conflicts: tuple[Conflict, ...] = ()
    error: str | None = None


def sync(caller: Caller, store: Store, *, interactive: bool = False) -> StoreSync:
    """The outcome is also recorded, for `store list` and `doctor`."""
    machine, conflicts = caller.machine, list[Conflict]()
    try:
        with machine.lock(f"sync-{store.name}", _LONGEST_WAIT_SECONDS):
            repository = Repository(store, interactive=interactive)
            with repository.claimed():
                outcome = StoreSync(store.name, *_exchange(caller, repository, conflicts))
        if outcome.received:  # among them may be forgettings and purges
            caller.indexer.refresh()
            synced_blocks.withdraw(caller)
    except EXPECTED as error:
        outcome = StoreSync(store.name, error=describe(error))
    machine.bookkeeping.save("sync errors", {store.name: outcome.error}, required=False)
    return outcome._replace(conflicts=tuple(conflicts))


def sync_joined(caller: Caller) -> None:
    """Sync only what `store join` set up, as another repository may hold other work."""
    for store in load(caller.machine).values():
        if Repository(store).is_joined():
            sync(caller, store)


def _exchange(caller: Caller, repository: Repository, conflicts: list[Conflict]) -> tuple[int, int]:
    """Saves wait for the merge, but never for the network."""
    received, attempt = 0, 0
    branch, theirs = repository.fetch()
    if with_hosts := repository.store.with_hosts:
        caller.indexer.refresh()  # before the lock, so that saves wait only for what changes later
    while True:
        with caller.machine.lock("stores"):
            caller.indexer.record_renames(repository.store)
            for name in filter(is_own, repository.uncommitted()):
                with suppress(*EXPECTED):
                    notes.rederive(repository.store, os.path.join(repository.store.path, name))
            if not repository.store.team:
                caller.indexer.prepare_to_sync(repository.store, repository.uncommitted())
            repository.commit()
            if theirs:
                count, found = receive(repository, theirs)
                repository.note_shared(theirs)
                received += count
                conflicts += found
            if not repository.store.team:  # last, as the merge may have brought a seal
                caller.indexer.mirror_hosts(repository.store, is_wanted=with_hosts)
                repository.commit()
        if repository.head() in (None, theirs):
            return received, 0
        try:
            repository.push(branch)
            repository.note_shared("HEAD")
            return received, count_notes(repository.changes(theirs, "HEAD"))
        except GitError as error:
            # Someone else may have pushed first, or be pushing now.
            attempt += 1
            time.sleep(random.uniform(0, 0.03 * attempt))
            earlier, (branch, theirs) = theirs, repository.fetch()
            if attempt == _ATTEMPTS or (theirs == earlier and "lock" not in str(error)):
                raise
