"""Everything that `crossmem doctor` looks at."""

import os
import shlex
from collections.abc import Iterator

from crossmem.context import session
from crossmem.core import state
from crossmem.core.errors import CrossmemError, describe
from crossmem.core.machine import Machine
from crossmem.indexing import embedding
from crossmem.indexing.driver import refresh
from crossmem.indexing.library import Library
from crossmem.operations.browsing import lookup, projects
from crossmem.operations.setup.host_checks import Diagnosis, check_hosts
from crossmem.operations.sharing import managing
from crossmem.semantic import switch


def examine(machine: Machine, *, unsealed: bool = False) -> list[Diagnosis]:
    try:
        found = session.run(Library(machine, unsealed=unsealed), refresh, _check_library)
    except (CrossmemError, OSError) as error:
        found = [
            Diagnosis("Settings", "broken", describe(error), "mend that, then crossmem doctor")
        ]
    return [*check_hosts(machine), *found]


def _check_library(library: Library) -> list[Diagnosis]:
    return [
        *_check_index(library),
        *_check_meaning(library),
        *_check_state(library.machine),
        *_check_stores(library),
        *_check_sources(library),
    ]


def _check_index(library: Library) -> Iterator[Diagnosis]:
    if library.database.in_memory:
        message = f"{library.database.path} cannot be written: the disk is full or read-only"
        yield Diagnosis("Index", "broken", message, "free some space, or set CROSSMEM_HOME")
    elif not library.database.is_sound():
        yield Diagnosis("Index", "broken", "it is damaged", "crossmem ingest --rebuild")
    else:
        counts = lookup.stats(library)
        yield Diagnosis(
            "Index", "ok", f"memories: {counts['memories']:,}; projects: {counts['projects']:,}"
        )


def _check_meaning(library: Library) -> Iterator[Diagnosis]:
    try:
        model = switch.active(library.machine, library.config.model)
    except CrossmemError as error:
        yield Diagnosis("Index", "broken", str(error).partition(". Run")[0], "crossmem semantic on")
        return
    if model is None:
        yield Diagnosis("Index", "ok", "search is by words")
        return
    waiting = len(embedding.waiting(library.index, library.vectors(model.key)))
    if waiting:
        yield Diagnosis(
            "Index", "note", f"{waiting} memories are not embedded yet", "crossmem ingest"
        )
    else:
        yield Diagnosis("Index", "ok", "search is by words and meaning")


def _check_state(machine: Machine) -> Iterator[Diagnosis]:
    holding = [file for file in state.FILES if file.erasure and file.found(machine.state)]
    if holding:
        names = "; ".join(file.holds for file in holding)
        where = machine.abbreviate(machine.state)
        yield Diagnosis("Privacy", "ok", f"notes' text can be in {where}: {names}")
        paths = [path for file in holding for path in file.found(machine.state)]
        if os.name == "posix" and _is_open(machine.state) and any(map(_is_open, paths)):
            remedy = f"chmod 700 {shlex.quote(machine.state)}"
            yield Diagnosis("Privacy", "note", "other users can read some of those", remedy)


def _is_open(path: str) -> bool:
    return os.path.exists(path) and bool(os.stat(path).st_mode & 0o077)


def _check_stores(library: Library) -> Iterator[Diagnosis]:
    for store in managing.states(library):
        message = f"{store.name}: {store.state}"
        if store.state == "missing":
            yield Diagnosis(
                "Stores",
                "broken",
                f"{message} from {store.path}",
                f"crossmem store remove {store.name}",
            )
        elif store.error:
            yield Diagnosis(
                "Stores", "broken", f"{store.name}: {store.error}", "crossmem store sync"
            )
        elif store.state == "not synced":
            yield Diagnosis("Stores", "note", message, "crossmem store sync")
        else:
            yield Diagnosis("Stores", "ok", message)
    for group in library.groups.configured:
        if group.store and group.store not in library.stores:
            message = f"config.toml names the store {group.store}, which does not exist"
            yield Diagnosis(
                "Stores", "broken", message, f"crossmem store add {shlex.quote(group.store)} DIR"
            )


def _check_sources(library: Library) -> Iterator[Diagnosis]:
    machine = library.machine
    for warning in dict.fromkeys(w for w in library.warnings if not w.startswith("skipped /")):
        yield Diagnosis("Sources", "note", warning, "mend that, then crossmem ingest")
    for path, problem in library.index.annotations("problem"):
        if library.sees_file(path):
            yield Diagnosis(
                "Sources", "note", f"skipped {problem}", "mend that file, then crossmem ingest"
            )
    for path, kind in library.index.annotations("secret"):
        if library.sees_file(path):
            message = f"{machine.abbreviate(path)} holds a secret ({kind}), which crossmem masks"
            editor = os.path.basename(machine.environment.get("EDITOR") or "$EDITOR")
            yield Diagnosis(
                "Sources", "note", message, f"revoke it, then {editor} {shlex.quote(path)}"
            )
    for row in projects.overview(library):
        if row.project is None:
            message = f"{row.memories} memories in {row.name} belong to no known project"
            remedy = f"crossmem projects link -p PROJECT -- {shlex.quote(row.name)}"
            yield Diagnosis("Sources", "note", message, remedy)
