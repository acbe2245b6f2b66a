"""Adding a store, and joining one that is on a remote."""

import os
import re
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from crossmem.caller.caller import Caller
from crossmem.projects.addresses import normalise_remote, short_name
from crossmem.projects.groups import remote_pattern
from crossmem.sharing import syncing
from crossmem.sharing.syncing import StoreSync
from crossmem.stores import store as stores
from crossmem.stores import team_mark
from crossmem.stores.receiving import receive
from crossmem.stores.repository import Repository, git_for_store
from crossmem.stores.store import DEFAULT, Store
from crossmem.system import files
from crossmem.system.errors import CrossmemError
from crossmem.system.layout import STORES
from crossmem.system.machine import Machine
from crossmem.text import secrets, words

_NAME = r"[a-z0-9][a-z0-9_-]{0,63}"
_START_OF_PATH = r"[~./\\]|[A-Za-z]:[/\\]"  # As in `~/code`, `./api`, `/srv` and `C:\code`.


def add(caller: Caller, name: str, folder: str) -> Store:
    machine = caller.machine
    store = Store(_checked_name(name), os.path.realpath(machine.expand(folder)))
    with machine.lock("store-list"):
        known = stores.load(machine)
        is_added = name in known and known[name]._replace(with_hosts=False) == store
        if not is_added:
            _require_free(known, store)
            files.make_private_folder(os.path.join(store.path, "memory"))
            stores.register(machine, store)
    return store


def join_team(
    caller: Caller, url: str, name: str | None, patterns: Sequence[str], *, interactive: bool
) -> Store:
    """Clone a team's store. Joining one again makes it apply to more projects."""
    machine = caller.machine
    url = _absolute(machine, url)
    matches = _patterns(caller, patterns)

    with machine.lock("store-list"):
        known = stores.load(machine)
        store = _already_joined(known, url, team=True)
        if store is None:
            name = _checked_name(name or words.slug(short_name(_identity(url))) or "team")
            store = Store(name, machine.state_path(STORES, name), team=True)
            _require_free(known, store)
            _clone(machine, url, store, interactive=interactive)

        store = store._replace(matches=tuple(dict.fromkeys([*store.matches, *matches])))
        stores.register(machine, store)
    return store


def join_personal(
    caller: Caller, url: str, name: str | None, *, with_hosts: bool | None, interactive: bool
) -> StoreSync:
    """Give a personal store a remote, and merge what is there with what is here."""
    machine = caller.machine
    url = _absolute(machine, url)
    name = name or DEFAULT

    with machine.lock("store-list"):
        known = stores.load(machine)
        store = known.get(_checked_name(name)) or Store(name, machine.state_path(STORES, name))
        joined = _already_joined(known, url, team=False)
        if store.team or (joined and joined != store):
            raise CrossmemError(f"That would mix {name} with another store. Give another --name.")

        if not joined:
            _attach(machine, url, store, interactive=interactive)
        Repository(store).mark_joined()
        if with_hosts is not None:
            store = store._replace(with_hosts=with_hosts)
        stores.register(machine, store)
    return syncing.sync(caller, store, interactive=interactive)


def _checked_name(name: str) -> str:
    if not re.fullmatch(_NAME, name):
        raise CrossmemError(f"`{name}` cannot name a store. Use small letters, digits, - and _.")
    return name


def _require_free(known: dict[str, Store], store: Store) -> None:
    if store.name in known:
        raise CrossmemError(f"There is already a store called {store.name}. Choose another name.")
    for other in known.values():
        shorter, longer = sorted(map(os.path.realpath, (store.path, other.path)), key=len)
        if files.is_inside(longer, shorter):
            raise CrossmemError(
                f"{store.path} overlaps the store at {other.path}. Choose another folder."
            )


def _absolute(machine: Machine, url: str) -> str:
    """Return a URL as it is, and a local path in full."""
    if "://" in url or normalise_remote(url):
        return url
    return os.path.realpath(machine.expand(url))


def _identity(url: str) -> str:
    """Return a name that is the same for every spelling of one remote."""
    if address := normalise_remote(url):
        return address
    return os.path.realpath(url.removeprefix("file://")).removesuffix(".git")


def _is_clone_of(store: Store, url: str) -> bool:
    origin = Repository(store).url()
    return origin is not None and _identity(origin) == _identity(url)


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
    """Return the patterns for a team store's projects: by default, those of the caller's group."""
    if given:
        return [_full_pattern(caller.machine, pattern) for pattern in given]

    if caller.project is None:
        raise CrossmemError(
            "Say which projects the store is for: run this inside one,"
            " or pass --match github.com/acme."
        )
    group = caller.projects.group(caller.project)
    return [*group.remotes, *group.paths] or [group.name]


def _full_pattern(machine: Machine, pattern: str) -> str:
    if re.match(_START_OF_PATH, pattern):
        return os.path.realpath(machine.expand(pattern))
    return remote_pattern(pattern)


@contextmanager
def _scratch_clone(machine: Machine, url: str, *options: str, interactive: bool) -> Iterator[str]:
    """Yield the folder of a new clone. Whatever is not moved out of it is deleted afterwards."""
    parent = machine.state_path(STORES)
    files.make_private_folder(parent)
    with tempfile.TemporaryDirectory(prefix=".joining-", dir=parent) as scratch:
        git = git_for_store(scratch, interactive=interactive)
        git.run("clone", "--quiet", *options, "--", url, "clone")
        yield os.path.join(scratch, "clone")


def _clone(machine: Machine, url: str, store: Store, *, interactive: bool) -> None:
    if os.path.lexists(store.path):
        if _is_clone_of(store, url):
            return  # `store remove --keep` has left it here.
        raise CrossmemError(f"{store.path} is in the way. Move it, or choose another --name.")

    options = ("-c", "core.symlinks=false")
    with _scratch_clone(machine, url, *options, interactive=interactive) as folder:
        repository = Repository(store._replace(path=folder), interactive=interactive)
        repository.store.check_format()
        repository.mark_joined()

        # The remote's HEAD may name a branch that nobody has pushed to.
        branch, theirs = repository.fetch()
        if theirs := team_mark.add(repository, branch, theirs):
            receive(repository, theirs)

        if head := repository.head():
            repository.note_shared(head)
        os.rename(folder, store.path)


def _attach(machine: Machine, url: str, store: Store, *, interactive: bool) -> None:
    """Make `url` the remote of a personal store, and leave the store's files as they are."""
    repository = Repository(store, interactive=interactive)
    if origin := repository.url():
        raise CrossmemError(
            f"{store.name} already syncs with {secrets.mask(origin)[0]}. Give another --name or, if"
            f" that remote has moved, run `git -C {store.path} remote set-url origin URL`."
        )

    # Only a clone learns which branch an empty remote expects.
    with _scratch_clone(machine, url, "--no-checkout", interactive=interactive) as folder:
        clone = git_for_store(folder)
        for tip in clone.text("rev-list", "--remotes", "--no-walk").split():
            team_mark.require_no_team(clone, tip)
        if store.is_git:
            repository.git.run("remote", "add", "--", "origin", url)
        else:
            clone.run("update-ref", "-d", "HEAD")
            files.make_private_folder(store.path)
            shutil.move(os.path.join(folder, ".git"), store.path)
