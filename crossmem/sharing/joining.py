"""Adding a store, and joining one that is on a remote."""

import os
import re
import shutil
import tempfile
from collections.abc import Sequence

from crossmem.caller.caller import Caller
from crossmem.projects.addresses import normalise_remote, short_name
from crossmem.projects.groups import remote_pattern
from crossmem.sharing import syncing
from crossmem.sharing.syncing import StoreSync
from crossmem.stores import store as stores
from crossmem.stores.receiving import receive
from crossmem.stores.repository import Repository, git_for_store
from crossmem.stores.store import DEFAULT, Store
from crossmem.system import files
from crossmem.system.errors import CrossmemError
from crossmem.system.layout import STORES
from crossmem.system.machine import Machine
from crossmem.text import secrets, words


def add(caller: Caller, name: str, folder: str) -> Store:
    machine = caller.machine
    store = Store(_checked_name(name), os.path.realpath(machine.expand(folder)))
    with machine.lock("store-list"):
        known = stores.load(machine)
        if name not in known or known[name]._replace(with_hosts=False) != store:
            _require_free(known, store)
            files.make_private_folder(os.path.join(store.path, "memory"))
            stores.register(machine, store)
    return store


def join_team(
    caller: Caller, url: str, name: str | None, patterns: Sequence[str], *, interactive: bool
) -> Store:
    """Joining a store again makes it apply to more projects."""
    machine, url = caller.machine, _located(caller.machine, url)
    matches = _patterns(caller, patterns)
    with machine.lock("store-list"):
        known = stores.load(machine)
        store = _already_joined(known, url, team=True)
        if store is None:
            name = _checked_name(name or words.slug(short_name(_identity(url))) or "team")
            store = Store(name, machine.state_path(STORES, name), team=True)
            _require_free(known, store)
            _clone(machine, url, store, interactive)
        store = store._replace(matches=tuple(dict.fromkeys([*store.matches, *matches])))
        stores.register(machine, store)
    return store


def join_personal(
    caller: Caller, url: str, name: str | None, *, with_hosts: bool | None, interactive: bool
) -> StoreSync:
    """Give a personal store a remote, and merge what is there with what is here."""
    machine, url, name = caller.machine, _located(caller.machine, url), name or DEFAULT
    with machine.lock("store-list"):
        known = stores.load(machine)
        store = known.get(_checked_name(name)) or Store(name, machine.state_path(STORES, name))
        joined = _already_joined(known, url, team=False)
        if store.team or (joined and joined != store):
            raise CrossmemError(f"That would mix {name} with another store. Give another --name.")
        if not joined:
            _attach(machine, url, store, interactive)
        Repository(store).mark_joined()
        if with_hosts is not None:
            store = store._replace(with_hosts=with_hosts)
        stores.register(machine, store)
    return syncing.sync(caller, store, interactive=interactive)


def _checked_name(name: str) -> str:
    if not re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,63}", name):
        raise CrossmemError(f"`{name}` cannot name a store. Use small letters, digits, - and _.")
    return name


def _require_free(known: dict[str, Store], store: Store) -> None:
    if store.name in known:
        raise CrossmemError(f"There is already a store called {store.name}. Choose another name.")
    for other in known.values():
        paths = sorted(map(os.path.realpath, (store.path, other.path)), key=len)
        if files.is_inside(paths[1], paths[0]):
            raise CrossmemError(
                f"{store.path} overlaps the store at {other.path}. Choose another folder."
            )


def _located(machine: Machine, url: str) -> str:
    return url if "://" in url or normalise_remote(url) else os.path.realpath(machine.expand(url))


def _identity(url: str) -> str:
    return normalise_remote(url) or os.path.realpath(url.removeprefix("file://")).removesuffix(
        ".git"
    )


def _is_clone_of(store: Store, url: str) -> bool:
    own = Repository(store).url()
    return own is not None and _identity(own) == _identity(url)


def _already_joined(known: dict[str, Store], url: str, *, team: bool) -> Store | None:
    for store in known.values():
        if _is_clone_of(store, url):
            if store.team != team:
                kind = "team" if store.team else "personal"
                raise CrossmemError(
                    f"That is the {kind} store at {store.path}. One remote cannot be both."
                )
            return store
    return None


def _patterns(caller: Caller, given: Sequence[str]) -> list[str]:
    machine = caller.machine
    if given:
        is_path = re.compile(r"[~./\\]|[A-Za-z]:[/\\]").match
        return [
            os.path.realpath(machine.expand(p)) if is_path(p) else remote_pattern(p) for p in given
        ]
    if caller.project is None:
        raise CrossmemError(
            "Say which projects the store is for: run this inside one,"
            " or pass --match github.com/acme."
        )
    group = caller.projects.group(caller.project)
    return [*group.remotes, *group.paths] or [group.name]


def _scratch(machine: Machine) -> "tempfile.TemporaryDirectory[str]":
    files.make_private_folder(machine.state_path(STORES))
    return tempfile.TemporaryDirectory(prefix=".joining-", dir=machine.state_path(STORES))


def _clone(machine: Machine, url: str, store: Store, interactive: bool) -> None:
    if os.path.lexists(store.path):
        if _is_clone_of(store, url):
            return  # left by `store remove --keep`
        raise CrossmemError(f"{store.path} is in the way. Move it, or choose another --name.")
    with _scratch(machine) as scratch:
        git_for_store(scratch, interactive=interactive).run(
            "clone", "--quiet", "-c", "core.symlinks=false", "--", url, "clone"
        )
        repository = Repository(store._replace(path=os.path.join(scratch, "clone")))
        repository.store.check_format()
        repository.mark_joined()
        # The remote's HEAD may name a branch that nobody has pushed to.
        if repository.head() is None and (theirs := repository.fetch()[1]):
            receive(repository, theirs)
        if head := repository.head():
            repository.note_shared(head)
        os.rename(repository.store.path, store.path)


def _attach(machine: Machine, url: str, store: Store, interactive: bool) -> None:
    repository = Repository(store, interactive=interactive)
    if own := repository.url():
        raise CrossmemError(
            f"{store.name} already syncs with {secrets.mask(own)[0]}. Give another --name or, if"
            f" that remote has moved, run `git -C {store.path} remote set-url origin URL`."
        )
    with _scratch(machine) as scratch:
        # Only a clone learns which branch an empty remote expects.
        git_for_store(scratch, interactive=interactive).run(
            "clone", "--quiet", "--no-checkout", "--", url, "clone"
        )
        clone = git_for_store(os.path.join(scratch, "clone"))
        for tip in clone.text("rev-list", "--remotes", "--no-walk").split():
            if clone.maybe("grep", "-l", "^  author: ", tip, "--", "memory"):
                raise CrossmemError(
                    "That is a team's store, and --personal would push all your own memories to it."
                    " Join it without --personal."
                )
        if store.is_git:
            repository.git.run("remote", "add", "--", "origin", url)
        else:
            clone.run("update-ref", "-d", "HEAD")
            files.make_private_folder(store.path)
            shutil.move(os.path.join(clone.folder, ".git"), store.path)
