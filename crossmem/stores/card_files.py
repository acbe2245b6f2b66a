"""The cards of notes whose files are not crossmem's to write. A saved note's is in its own file.

They are kept outside the stores, and travel only with their notes: in copies and in exports.
"""

import os

from crossmem.model import Card, Memory
from crossmem.system import files
from crossmem.system.layout import CARDS
from crossmem.system.machine import Machine
from crossmem.text import cards

_SUFFIX = ".json"


def read(machine: Machine, memory: Memory) -> Card | None:
    """Return a memory's card, unless it was written for another text."""
    try:
        line = files.read_bytes(_path(machine, memory.id)).decode(errors="replace")
    except OSError:
        return None
    return cards.from_stored(line, memory.text)


def write(machine: Machine, memory: Memory, card: Card) -> None:
    files.replace(_path(machine, memory.id), f"{cards.stored(card, memory.text)}\n".encode())


def delete(machine: Machine, memory_id: str) -> None:
    files.remove(_path(machine, memory_id))


def ids(machine: Machine) -> set[str]:
    folder = machine.state_path(CARDS)
    names = os.listdir(folder) if os.path.isdir(folder) else []
    return {name.removesuffix(_SUFFIX) for name in names if name.endswith(_SUFFIX)}


def _path(machine: Machine, memory_id: str) -> str:
    return machine.state_path(CARDS, memory_id + _SUFFIX)
