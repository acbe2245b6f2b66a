"""Everything that `crossmem doctor` looks at."""

import os
import shlex
from collections.abc import Iterator

from crossmem.core.errors import CrossmemError, describe
from crossmem.core.machine import Machine
from crossmem.operations import lookup, projects, session
from crossmem.operations.ingest import refresh
from crossmem.operations.library import Library
from crossmem.operations.semantic import embedding, switch
from crossmem.operations.setup.host_checks import Finding, check_hosts
from crossmem.operations.sharing import managing


def examine(machine: Machine, *, unsealed: bool = False) -> list[Finding]:
    try:
        found = session.run(Library(machine, unsealed=unsealed), refresh, _check_library)
    except (CrossmemError, OSError) as error:
        found = [Finding("Settings", "broken", describe(error), "mend that, then crossmem doctor")]
    return [*check_hosts(machine), *found]


def _check_library(library: Library) -> list[Finding]:
    return [
        *_check_index(library),
        *_check_meaning(library),
        *_check_stores(library),
        *_check_sources(library),
    ]


def _check_index(library: Library) -> Iterator[Finding]:
    if library.database.detached:
        message = f"{library.database.path} cannot be written: the disk is full or read-only"
        yield Finding("Index", "broken", message, "free some space, or set CROSSMEM_HOME")
    elif not library.database.is_sound():
        yield Finding("Index", "broken", "it is damaged", "crossmem ingest --rebuild")
    else:
        counts = lookup.stats(library)
        yield Finding(
            "Index", "ok", f"memories: {counts['memories']:,}; projects: {counts['projects']:,}"
        )


def _check_meaning(library: Library) -> Iterator[Finding]:
    try:
        model = switch.active(library.machine, library.config.model)
    except CrossmemError as error:
        yield Finding("Index", "broken", str(error).partition(". Run")[0], "crossmem semantic on")
        return
    if model is None:
        yield Finding("Index", "ok", "search is by words")
        return
    waiting = len(embedding.waiting(library.index, library.vectors(model.key)))
    if waiting:
        yield Finding(
            "Index", "note", f"{waiting} memories are not embedded yet", "crossmem ingest"
        )
    else:
        yield Finding("Index", "ok", "search is by words and meaning")


def _check_stores(library: Library) -> Iterator[Finding]:
    for state in managing.states(library):
        message = f"{state.name}: {state.state}"
        if state.state == "missing":
            yield Finding(
                "Stores",
                "broken",
                f"{message} from {state.path}",
                f"crossmem store remove {state.name}",
            )
        elif state.error:
            yield Finding("Stores", "broken", f"{state.name}: {state.error}", "crossmem store sync")
        elif state.state == "not synced":
            yield Finding("Stores", "note", message, "crossmem store sync")
        else:
            yield Finding("Stores", "ok", message)
    for group in library.groups.configured:
        if group.store and group.store not in library.stores:
            message = f"config.toml names the store {group.store}, which does not exist"
            yield Finding(
                "Stores", "broken", message, f"crossmem store add {shlex.quote(group.store)} DIR"
            )


def _check_sources(library: Library) -> Iterator[Finding]:
    machine = library.machine
    for warning in dict.fromkeys(w for w in library.warnings if not w.startswith("skipped /")):
        yield Finding("Sources", "note", warning, "mend that, then crossmem ingest")
    for path, problem in library.index.remarks("problem"):
        if library.sees_file(path):
            yield Finding(
                "Sources", "note", f"skipped {problem}", "mend that file, then crossmem ingest"
            )
    for path, kind in library.index.remarks("secret"):
        if library.sees_file(path):
            message = f"{machine.abbreviate(path)} holds a secret ({kind}), which crossmem masks"
            editor = os.path.basename(machine.environment.get("EDITOR") or "$EDITOR")
            yield Finding(
                "Sources", "note", message, f"revoke it, then {editor} {shlex.quote(path)}"
            )
    for row in projects.overview(library):
        if row.project is None:
            message = f"{row.memories} memories in {row.name} belong to no known project"
            remedy = f"crossmem projects link -p PROJECT -- {shlex.quote(row.name)}"
            yield Finding("Sources", "note", message, remedy)
