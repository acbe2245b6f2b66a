"""Giving memories their cards."""

from collections.abc import Iterable
from dataclasses import replace

from crossmem.caller.caller import Caller
from crossmem.editing import writing
from crossmem.model import Card, Memory
from crossmem.stores import card_files, notes
from crossmem.system.errors import CrossmemError
from crossmem.text import cards


def attach(caller: Caller, carded: Iterable[tuple[Memory, Card]]) -> int:
    """Keep each card, unless its memory has changed or gone since. Return how many were kept."""
    with writing.stores_locked(caller):
        caller.indexer.refresh()
        paths = []
        for memory, card in carded:
            for present in caller.index.with_id(memory.id):
                if (present.text, present.path) == (memory.text, memory.path):
                    _write(caller, present, card)
                    paths.append(present.path)
        caller.indexer.read_again(paths)
    return len(paths)


def amended(caller: Caller, memory: Memory, changes: Card) -> Memory:
    """Set some fields of a memory's card, and return the memory. The stores must be locked."""
    if not memory.takes_card:
        raise CrossmemError("Only a note takes `when` and `commands`.")

    fields = (new or old for new, old in zip(changes, memory.card or Card(), strict=True))
    card = Card._make(fields)
    _write(caller, memory, card)
    caller.indexer.read_again([memory.path])
    return replace(memory, card=card)


def _write(caller: Caller, memory: Memory, card: Card) -> None:
    store = caller.store(memory.place.store)
    # A team's files change only when the user shares something.
    if store and memory.managed and not store.team:
        fields = {"card": cards.stored(card, memory.text)}
        store.write(memory.path, notes.with_fields(memory.path, fields))
        card_files.delete(caller.machine, memory.id)
    else:
        card_files.write(caller.machine, memory, card)
