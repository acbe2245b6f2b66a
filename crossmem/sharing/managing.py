"""Listing, syncing and removing stores."""

import os
from collections import Counter
from typing import Literal, NamedTuple

from crossmem.caller.caller import Caller
from crossmem.sharing import syncing
from crossmem.sharing.syncing import StoreSync
from crossmem.stores import store as stores
from crossmem.stores.repository import Repository, is_own
from crossmem.stores.store import BUILT_IN, DEFAULT, Store
from crossmem.system import files
from crossmem.system.errors import CrossmemError
from crossmem.system.layout import STORES
from crossmem.system.machine import Machine
from crossmem.text import secrets

Progress = Literal["missing", "local", "not synced", "synced"]


class State(NamedTuple):
    name: str
    kind: Literal["personal", "team"]
    path: str
    url: str | None
    matches: tuple[str, ...]
    memories: int
    state: Progress
    error: str | None  # Why the store cannot be read, or else why its last sync failed.


def states(caller: Caller) -> list[State]:
    caller.indexer.refresh_stores()
    counts: Counter[str] = Counter()
    for place, count in caller.index.counts().items():
        counts[place.store] += count
    return [_state(caller.machine, store, counts[store.name]) for store in caller.view.stores()]


def remove(caller: Caller, name: str, *, keep: bool) -> str | None:
    """Remove a store from the list, and return its folder if that stays.

    Only a clone that the remote has in full is deleted.
    """
    machine = caller.machine
    store = named(caller, name)
    if name in BUILT_IN:
        raise CrossmemError(f"The store {name} cannot be removed.")

    with machine.lock("store-list"), machine.lock("stores"):
        repository = Repository(store)
        is_in_state = files.is_inside(store.path, machine.state_path(STORES))
        if keep or not is_in_state or not repository.url():
            stores.unregister(machine, store)
            return store.path

        if repository.uncommitted() or repository.is_ahead():
            raise CrossmemError(
                f"{name} has work that is not pushed. Run `crossmem store sync` first,"
                " or pass --keep to leave its folder in place."
            )
        stores.unregister(machine, store)
        files.remove_tree(store.path)
        return None


def named(caller: Caller, name: str) -> Store:
    for store in caller.view.stores():
        if store.name == name:
            return store
    raise CrossmemError(f"No store is called `{name}`. `crossmem store list` shows them.")


def sync(caller: Caller, name: str | None, *, interactive: bool) -> list[StoreSync]:
    chosen = [named(caller, name)] if name else caller.view.stores()
    with_remote = [store for store in chosen if Repository(store).url()]
    if name and not with_remote:
        raise CrossmemError(
            f"{name} has no remote. Run `crossmem store join URL --personal --name {name}`."
        )
    return [syncing.sync(caller, store, interactive=interactive) for store in with_remote]


def _state(machine: Machine, store: Store, count: int) -> State:
    repository = Repository(store)
    url = repository.url()
    error = None
    progress: Progress
    if url:
        url = secrets.mask(url)[0]
        error = machine.bookkeeping.get("sync errors", store.name)
        has_unsent_work = any(map(is_own, repository.uncommitted())) or repository.is_ahead()
        progress = "not synced" if has_unsent_work else "synced"
    elif os.path.isdir(store.path) or store.name == DEFAULT:
        progress = "local"
    else:
        progress = "missing"

    try:
        store.check_format()
    except CrossmemError as format_error:
        error = str(format_error)

    return State(
        name=store.name,
        kind="team" if store.team else "personal",
        path=store.path,
        url=url,
        matches=store.matches,
        memories=count,
        state=progress,
        error=error,
    )
