"""What a `-p`, `project` or `cwd` argument means."""

import os
import re
from typing import NamedTuple

from crossmem.core.errors import CrossmemError
from crossmem.core.memory import EVERYWHERE, UNPLACED, Place
from crossmem.indexing.driver import refresh_project
from crossmem.indexing.library import Library
from crossmem.projects import repository
from crossmem.projects.repository import Checkout, normalise_remote
from crossmem.text import words


class UnknownProjectError(CrossmemError):
    pass


class Target(NamedTuple):
    """The project that a recall or a save is for; both fields are None outside any."""

    project: str | None
    checkout: Checkout | None


class Selection(NamedTuple):
    """The memories that `-p` picks: a project's, an unplaced folder's, or those for everywhere."""

    project: str | None = None
    unplaced: str | None = None

    def holds(self, place: Place) -> bool:
        if self.unplaced is None:
            return place.project == self.project and place.scope != "unplaced"
        return place.scope == "unplaced" and (
            self.unplaced == UNPLACED or ends_in(place.label, self.unplaced)
        )


def ends_in(label: str, name: str) -> bool:
    """Hosts turn punctuation in folder names into dashes, so only the words are compared."""
    return bool(words.slug(name)) and f"-{words.slug(label)}".endswith(f"-{words.slug(name)}")


def is_everywhere(project: str | None) -> bool:
    return (project or "").strip().lower() == EVERYWHERE


def target(
    library: Library, project: str | None = None, cwd: str | None = None, *, introduce: bool = False
) -> Target:
    """Resolve the arguments, and index the project's docs if this is the first sight of them."""
    if is_everywhere(project):
        return Target(None, None)
    if project and not _is_path(project):
        key = _named(library, project, introduce)
        return _entered(library, key, _checkout_of(library, key, cwd))
    folder = project or cwd
    checkout = _checkout_at(library, folder) if folder else library.checkout
    if checkout is None:
        if project and (former := library.registry.project_at(library.machine.expand(project))):
            return Target(_unless_sealed(library, former), None)
        if project:
            raise UnknownProjectError(f"There is no project at {project}. See `crossmem projects`.")
        return Target(None, None)
    key = _unless_sealed(library, library.registry.observe(checkout))
    return _entered(library, key, checkout)


def selection(library: Library, name: str) -> Selection:
    try:
        return Selection(target(library, name).project)
    except UnknownProjectError:
        chosen = Selection(unplaced=name)
        unplaced = library.visible(library.index.without_project("unplaced"))
        if name == UNPLACED or any(chosen.holds(memory.place) for memory in unplaced):
            return chosen
        raise


def _is_path(name: str) -> bool:
    return (
        name.startswith(("~", "./", "../", ".\\", "..\\"))
        or name in (".", "..")
        or os.path.isabs(name)
    )


def _checkout_at(library: Library, folder: str) -> Checkout | None:
    path = library.machine.expand(folder)
    if not os.path.exists(path) and path not in library.registry.checkouts:
        raise UnknownProjectError(f"The folder {folder} does not exist.")
    return repository.find(path, library.machine.home)


def _unless_sealed(library: Library, key: str) -> str:
    if not library.view.sees_project(key):
        raise CrossmemError("That project is on the other side of a seal. Work from inside it.")
    return key


def _named(library: Library, name: str, introduce: bool) -> str:
    registry = library.registry
    remote = normalise_remote(name)
    wanted = remote or name.strip().strip("/").lower().removesuffix(".git")
    found = [
        key
        for key in registry.projects
        if (key == registry.current_key(wanted) or _answers_to(library, key, wanted))
        and library.view.sees_project(key)
    ]
    if len(found) > 1:
        raise CrossmemError(f"`{name}` could be {' or '.join(sorted(found))}. Give one of these.")
    if found:
        return found[0]
    if "/" in name and os.path.isdir(path := library.machine.expand(name)):
        return _unless_sealed(library, registry.project_at(path) or path)
    if not introduce:
        raise UnknownProjectError(f"No project is called `{name}`. `crossmem projects` lists them.")
    is_remote = remote or re.fullmatch(r"[\w-]+(?:\.[\w-]+)+(?:/[\w.~-]+)+", wanted)
    if wanted == UNPLACED or not (is_remote or re.fullmatch(r"\w[\w. -]{0,99}", wanted)):
        raise CrossmemError(
            f"`{name}` cannot name a new project. Give a plain name or a remote URL."
        )
    return _unless_sealed(library, registry.introduce(_unless_sealed(library, wanted)))


def _answers_to(library: Library, key: str, wanted: str) -> bool:
    if "/" in wanted:
        return key.replace("\\", "/").lower().endswith(f"/{wanted}")
    return wanted in library.registry.names_of(key)


def _checkout_of(library: Library, key: str, cwd: str | None) -> Checkout | None:
    """A project's checkout: the one at hand if it is one, or else the latest that still exists."""
    known = library.registry.projects[key]["paths"]
    for folder in [library.machine.expand(cwd or "."), *reversed(known)]:
        checkout = repository.find(folder, library.machine.home)
        if checkout and checkout.root in known and library.registry.observe(checkout) == key:
            return checkout
    return None


def _entered(library: Library, key: str, checkout: Checkout | None) -> Target:
    if checkout and not library.registry.checkouts[checkout.root]["visited"]:
        library.registry.observe(checkout, visit=True)
        refresh_project(library, key)
    return Target(key, checkout)
