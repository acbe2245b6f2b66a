"""Everything that `crossmem doctor` looks at."""

import os
import shlex
from collections.abc import Iterator

from crossmem.access import Access
from crossmem.browse import lookup, projects
from crossmem.caller.caller import Caller
from crossmem.caller.opening import opened
from crossmem.cards import status as card_status
from crossmem.history import switch as history_switch
from crossmem.history import switch_commands
from crossmem.history.conversations import History
from crossmem.history.format_check import unreadable_hosts
from crossmem.history.kept import files as kept_files
from crossmem.history.kept.keeper import Keeper
from crossmem.hosts.table import HOSTS
from crossmem.setup.host_checks import Diagnosis, check_hosts
from crossmem.sharing import managing
from crossmem.system import layout
from crossmem.system.errors import EXPECTED, CrossmemError, describe
from crossmem.system.machine import Machine

_HIDDEN = "this concerns a file behind a seal; `crossmem doctor --unseal` names it"


def examine(machine: Machine, access: Access) -> list[Diagnosis]:
    found = list(check_hosts(machine))
    try:
        with opened(machine, None, access) as caller:
            found += caller.run(_check_all)
            return [_without_sealed_path(caller, diagnosis) for diagnosis in found]
    except EXPECTED as error:
        remedy = "mend that, then crossmem doctor"
        return [*found, Diagnosis("Settings", "broken", describe(error), remedy)]


def _without_sealed_path(caller: Caller, diagnosis: Diagnosis) -> Diagnosis:
    if caller.view.hides_path_in(diagnosis.message):
        return Diagnosis(diagnosis.area, diagnosis.status, _HIDDEN)
    return diagnosis


def _check_all(caller: Caller) -> list[Diagnosis]:
    caller.indexer.refresh()
    checks = (
        _check_index,
        _check_meaning,
        _check_cards,
        _check_history,
        _check_state,
        _check_stores,
        _check_group_stores,
        _check_projects,
        _check_sources,
        _check_secrets,
        _check_encodings,
        _check_unplaced,
    )
    return [diagnosis for check in checks for diagnosis in check(caller)]


def _check_index(caller: Caller) -> Iterator[Diagnosis]:
    if problem := caller.indexer.write_problem():
        yield Diagnosis("Index", "broken", problem, "free some space, or set CROSSMEM_HOME")
    elif not caller.indexer.is_sound():
        yield Diagnosis("Index", "broken", "it is damaged", "crossmem ingest --rebuild")
    else:
        counts = lookup.stats(caller)
        message = f"memories: {counts['memories']:,}; projects: {counts['projects']:,}"
        yield Diagnosis("Index", "ok", message)


def _check_meaning(caller: Caller) -> Iterator[Diagnosis]:
    try:
        embeddings = caller.embeddings()
    except CrossmemError as error:
        problem = str(error).partition(". Run")[0]  # The rest would repeat the remedy.
        yield Diagnosis("Index", "broken", problem, "crossmem semantic on")
        return

    if not embeddings:
        yield Diagnosis("Index", "ok", "search is by words")
    elif waiting := len(embeddings.waiting()):
        yield Diagnosis("Index", "note", f"memories not embedded yet: {waiting}", "crossmem ingest")
    else:
        yield Diagnosis("Index", "ok", "search is by words and meaning")


def _check_cards(caller: Caller) -> Iterator[Diagnosis]:
    found = card_status.of(caller)
    yield Diagnosis("Cards", "ok", "; ".join(found.lines()))
    if error := found.error_line():
        yield Diagnosis("Cards", "note", error, "mend that, then crossmem cards write")


def _check_history(caller: Caller) -> Iterator[Diagnosis]:
    if not history_switch.is_enabled(caller.machine):
        message = "it is off: models get no hand-off, and nothing is indexed"
        yield Diagnosis("History", "ok", message)
        return

    if history_switch.is_indexing(caller.machine):
        yield Diagnosis("History", "ok", "hand-offs work, and conversations are indexed")
    else:
        message = "hand-offs work; conversations are not indexed until `crossmem history on`"
        yield Diagnosis("History", "ok", message)

    yield from _check_kept(caller)
    for host in unreadable_hosts(caller.machine):
        message = f"{HOSTS[host].title}'s recent transcripts yield nothing; their format may be new"
        yield Diagnosis("History", "note", message, "upgrade crossmem")


def _check_kept(caller: Caller) -> Iterator[Diagnosis]:
    if History(caller).repair():
        yield Diagnosis("History", "note", "its index was damaged, and will be built again")

    state = caller.machine.state
    paths = Keeper(caller.machine).all_files()
    if paths:
        kept = switch_commands.count_only_copies(caller)
        size = sum(map(os.path.getsize, paths + layout.HISTORY_INDEX.found(state))) / 1e6
        message = f"it takes {size:,.1f} MB; conversations kept past their transcripts: {kept:,}"
        yield Diagnosis("History", "ok", message)
    for path in paths:
        if not kept_files.is_sound(path):
            message = f"{path} is damaged or from a newer crossmem; only what can be read is found"
            yield Diagnosis("History", "note", message, "restore it from a backup, or delete it")


def _check_state(caller: Caller) -> Iterator[Diagnosis]:
    root = caller.machine.state
    contents = [file.holds for file in layout.FILES if file.erasure and file.found(root)]
    if contents:
        yield Diagnosis("Privacy", "ok", f"notes' text can be in {root}: {'; '.join(contents)}")


def _check_stores(caller: Caller) -> Iterator[Diagnosis]:
    for store in managing.states(caller):
        message = f"{store.name}: {store.error or store.state}"
        if store.state == "missing":
            remedy = f"crossmem store remove {store.name}"
            yield Diagnosis("Stores", "broken", f"{message} from {store.path}", remedy)
        elif store.error:
            yield Diagnosis("Stores", "broken", message, "crossmem store sync")
        elif store.state == "not synced":
            yield Diagnosis("Stores", "note", message, "crossmem store sync")
        else:
            yield Diagnosis("Stores", "ok", message)


def _check_group_stores(caller: Caller) -> Iterator[Diagnosis]:
    for group in caller.projects.groups():
        if group.store and not caller.store(group.store):
            message = f"config.toml names the store {group.store}, which does not exist"
            remedy = f"crossmem store add {shlex.quote(group.store)} DIR"
            yield Diagnosis("Stores", "broken", message, remedy)


def _check_projects(caller: Caller) -> Iterator[Diagnosis]:
    configured = {group.name for group in caller.config.groups}
    for seal in caller.view.idle_seals():
        if seal.name in configured:  # Another machine's seal need not match anything here.
            remedy = "compare its patterns in config.toml with `crossmem projects`"
            yield Diagnosis("Projects", "note", f"the seal {seal.name} matches no project", remedy)

    for old, new in caller.projects.repointed():
        if old is None:
            message = f"{new} was another project before its remote changed; that one is hidden"
            yield Diagnosis("Projects", "note", message, "crossmem doctor --unseal")
        elif count := len(caller.index.in_project(old)):
            message = f"a checkout of {old} is now {new}, and its memories ({count}) stayed behind"
            remedy = f"if it is the same project: crossmem projects link {shlex.join((old, new))}"
            yield Diagnosis("Projects", "note", message, remedy)


def _check_sources(caller: Caller) -> Iterator[Diagnosis]:
    skipped = (f"skipped {problem}" for _, problem in caller.index.annotations("problem"))
    for warning in dict.fromkeys([*caller.warnings(), *skipped]):
        yield Diagnosis("Sources", "note", warning, "mend that, then crossmem ingest")


def _check_secrets(caller: Caller) -> Iterator[Diagnosis]:
    editor = os.path.basename(caller.machine.environment.get("EDITOR") or "$EDITOR")
    for path, kind in caller.index.annotations("secret"):
        message = f"{caller.machine.abbreviate(path)} holds a secret ({kind}), which crossmem masks"
        yield Diagnosis("Sources", "note", message, f"revoke it, then {editor} {shlex.quote(path)}")


def _check_encodings(caller: Caller) -> Iterator[Diagnosis]:
    for path, encoding in caller.index.annotations("encoding"):
        shown = caller.machine.abbreviate(path)
        message = f"{shown} is not UTF-8, and was read as {encoding.title()}"
        yield Diagnosis("Sources", "note", message, "if it looks wrong, save it again as UTF-8")


def _check_unplaced(caller: Caller) -> Iterator[Diagnosis]:
    for row in projects.overview(caller):
        if row.project is None:
            message = f"the memories in {row.name} ({row.memories}) belong to no known project"
            remedy = f"crossmem projects link -p PROJECT -- {shlex.quote(row.name)}"
            yield Diagnosis("Sources", "note", message, remedy)
