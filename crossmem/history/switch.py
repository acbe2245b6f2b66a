"""The two switches of history, and the conversations that the user has forgotten.

Hand-offs read the hosts' transcripts, and models get them unless `config.toml` turns history off.
Searching needs an index, which only `setup` or `history on` starts.
"""

from crossmem import config
from crossmem.system.errors import CrossmemError
from crossmem.system.machine import Machine


def is_enabled(machine: Machine) -> bool:
    return config.load(machine).history


def is_indexing(machine: Machine) -> bool:
    return is_enabled(machine) and bool(machine.bookkeeping.get("history", "indexing"))


def require_enabled(machine: Machine, *, is_for_model: bool = False) -> None:
    if is_enabled(machine):
        return
    if is_for_model:
        raise CrossmemError("History is off. The user can turn it on with `crossmem history on`.")
    raise CrossmemError("History is off. `crossmem history on` turns it on.")


def require_indexing(machine: Machine) -> None:
    require_enabled(machine)
    if not is_indexing(machine):
        raise CrossmemError("History is not indexed yet. `crossmem history on` turns it on.")


def turn_on(machine: Machine) -> None:
    from crossmem import settings

    settings.change(machine, "history", "enabled", True)
    machine.bookkeeping.save("history", {"indexing": True})


def turn_off(machine: Machine) -> None:
    from crossmem import settings

    settings.change(machine, "history", "enabled", False)
    machine.bookkeeping.save("history", {"indexing": None})


def forgotten(machine: Machine) -> set[str]:
    return set(machine.bookkeeping.all("forgotten conversations"))


def set_forgotten(machine: Machine, conversation: str, *, is_forgotten: bool) -> None:
    value = True if is_forgotten else None  # None deletes the record.
    machine.bookkeeping.save("forgotten conversations", {conversation: value})
