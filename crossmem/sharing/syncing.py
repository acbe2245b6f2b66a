"""`store sync`: commit, merge and push."""

import os
import random
import time
from contextlib import suppress
from typing import NamedTuple

from crossmem.caller.caller import Caller
from crossmem.editing import writing
from crossmem.git import GitError
from crossmem.history import purges
from crossmem.recall import synced_blocks
from crossmem.sharing import host_notes, renamed_saves, sealed_saves
from crossmem.stores import machine_name, notes, seals, team_mark
from crossmem.stores.merging import Conflict
from crossmem.stores.receiving import receive, receive_early
from crossmem.stores.repository import Repository, count_notes, is_own
from crossmem.stores.store import Store, load
from crossmem.system.errors import EXPECTED, describe

_ATTEMPTS = 40
_BACKOFF_SECONDS = 0.03
_LONGEST_WAIT_SECONDS = 600


class StoreSync(NamedTuple):
    store: str
    received: int = 0
    sent: int = 0
    conflicts: tuple[Conflict, ...] = ()
    error: str | None = None


def sync(caller: Caller, store: Store, *, interactive: bool = False) -> StoreSync:
    """Sync one store. A failure is returned, and recorded for `store list` and `doctor`."""
    machine = caller.machine
    conflicts: list[Conflict] = []  # These are reported even if a later step fails.
    try:
        with machine.lock(f"sync-{store.name}", _LONGEST_WAIT_SECONDS):
            repository = Repository(store, interactive=interactive)
            with repository.claimed():
                received, sent = _exchange(caller, repository, conflicts)
        outcome = StoreSync(store.name, received, sent)
        if received:  # Among the changes may be forgettings and purges.
            caller.indexer.refresh()
            synced_blocks.withdraw(caller)
            purges.follow(caller)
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
    """Return how many notes were received and sent. Saves never wait for the network."""
    branch, theirs = repository.fetch()
    if repository.store.team:
        theirs = team_mark.add(repository, branch, theirs)
    if repository.store.with_hosts:
        caller.indexer.refresh()  # Before the lock, so that saves wait only for later changes.

    received = 0
    attempt = 0
    while True:
        with writing.stores_locked(caller):
            received += _commit_and_merge(caller, repository, theirs, conflicts)
        if repository.head() in (None, theirs):
            return received, 0

        try:
            repository.push(branch)
            repository.note_shared("HEAD")
            return received, count_notes(repository.changes(theirs, "HEAD"))
        except GitError as error:
            # Someone else may have pushed first, or be pushing now.
            attempt += 1
            time.sleep(random.uniform(0, _BACKOFF_SECONDS * attempt))
            earlier = theirs
            branch, theirs = repository.fetch()
            is_race = theirs != earlier or "lock" in str(error)
            if attempt == _ATTEMPTS or not is_race:
                raise


def _commit_and_merge(
    caller: Caller, repository: Repository, theirs: str | None, conflicts: list[Conflict]
) -> int:
    """Return how many notes the merge changed. The stores must be locked."""
    store = repository.store
    if theirs and not store.team:
        team_mark.require_unmarked(repository.git, theirs)

    renamed_saves.record(caller, store)
    for name in filter(is_own, repository.uncommitted()):
        with suppress(*EXPECTED):
            notes.rederive(store, os.path.join(store.path, name))
    if not store.team:
        machine_name.renew_if_copied(caller.machine)
        unpushed = repository.uncommitted()
        if theirs and unpushed:  # Another machine's new seal must hold for these already.
            receive_early(repository, theirs, seals.FOLDER)
        sealed_saves.hold_back(caller, store, unpushed)
        caller.indexer.refresh_stores()
        sealed_saves.publish(caller, store)
    repository.commit()

    received = 0
    if theirs:
        received, found = receive(repository, theirs)
        repository.note_shared(theirs)
        conflicts += found

    if not store.team:  # This comes last, as the merge may have brought a seal.
        host_notes.mirror(caller, store)
        caller.indexer.refresh_stores()
        repository.commit()
    return received
