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


class State(NamedTuple):
    name: str
    kind: Literal["personal", "team"]
    path: str
    url: str | None
    matches: tuple[str, ...]
    memories: int
    state: Literal["missing", "local", "not synced", "synced"]
    error: str | None  # of the last sync


def states(caller: Caller) -> list[State]:
    caller.indexer.refresh_stores()
    counts: Counter[str] = Counter()
    for place, count in caller.index.counts().items():
        counts[place.store] += count
    return [_state(caller.machine, store, counts[store.name]) for store in caller.view.stores()]


def remove(caller: Caller, name: str, *, keep: bool) -> str | None:
    """Returns the folder if it stays. Only a clone that the remote has in full is deleted."""
    machine, store = caller.machine, named(caller, name)
    if name in BUILT_IN:
        raise CrossmemError(f"The store {name} cannot be removed.")
    with machine.lock("store-list"), machine.lock("stores"):
        repository = Repository(store)
        is_clone = files.is_inside(store.path, machine.state_path(STORES)) and repository.url()
        if is_clone and not keep and (repository.uncommitted() or repository.is_ahead()):
            raise CrossmemError(
                f"{name} has work that is not pushed. Run `crossmem store sync` first,"
                " or pass --keep to leave its folder in place."
            )
        stores.unregister(machine, store)
        if is_clone and not keep:
            files.remove_tree(store.path)
            return None
    return store.path


def named(caller: Caller, name: str) -> Store:
    for store in caller.view.stores():
        if store.name == name:
            return store
    raise CrossmemError(f"No store is called `{name}`. `crossmem store list` shows them.")


def sync(caller: Caller, name: str | None, *, interactive: bool) -> list[StoreSync]:
    chosen = [named(caller, name)] if name else caller.view.stores()
    remote = [store for store in chosen if Repository(store).url()]
    if name and not remote:
        raise CrossmemError(
            f"{name} has no remote. Run `crossmem store join URL --personal --name {name}`."
        )
    return [syncing.sync(caller, store, interactive=interactive) for store in remote]


def _state(machine: Machine, store: Store, count: int) -> State:
    repository = Repository(store)
    url = repository.url()
    state = State(
        store.name,
        "team" if store.team else "personal",
        store.path,
        url and secrets.mask(url)[0],
        store.matches,
        count,
        "local" if os.path.isdir(store.path) or store.name == DEFAULT else "missing",
        machine.bookkeeping.get("sync errors", store.name) if url else None,
    )
    if url:
        is_behind = any(map(is_own, repository.uncommitted())) or repository.is_ahead()
        state = state._replace(state="not synced" if is_behind else "synced")
    try:
        store.check_format()
    except CrossmemError as error:
        return state._replace(error=str(error))
    return state
