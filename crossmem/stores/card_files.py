"""The cards of notes whose files are not crossmem's to write. A saved note's is in its own file.

They are kept outside the stores, and travel only with their notes: in copies and in exports.
"""

import os

from crossmem.model import Card, Memory
from crossmem.system import files
from crossmem.system.layout import CARDS
from crossmem.system.machine import Machine
from crossmem.text import cards

_SUFFIX = ".txt"


def read(machine: Machine, memory: Memory) -> Card | None:
    """Return a memory's card, unless it was written for another text."""
    line, _ = _content(machine, memory.id)
    return cards.from_stored(line, memory.text)


def is_folder_missing(machine: Machine, memory_id: str) -> bool:
    """Whether the whole folder of a card's note is away, as on a disk that is not mounted."""
    _, folder = _content(machine, memory_id)
    return bool(folder) and not os.path.isdir(folder)


def write(machine: Machine, memory: Memory, card: Card) -> None:
    content = f"{cards.stored(card, memory.text)}\n{os.path.dirname(memory.path)}\n"
    files.replace(_path(machine, memory.id), content.encode(errors="replace"))


def delete(machine: Machine, memory_id: str) -> None:
    files.remove(_path(machine, memory_id))


def ids(machine: Machine) -> set[str]:
    folder = machine.state_path(CARDS)
    names = os.listdir(folder) if os.path.isdir(folder) else []
    return {name.removesuffix(_SUFFIX) for name in names if name.endswith(_SUFFIX)}


def _content(machine: Machine, memory_id: str) -> tuple[str, str]:
    """Return a file's two lines: the card, and the folder of its note."""
    try:
        content = files.read_bytes(_path(machine, memory_id)).decode(errors="replace")
    except OSError:
        return "", ""
    line, _, folder = content.partition("\n")
    return line, folder.strip()


def _path(machine: Machine, memory_id: str) -> str:
    return machine.state_path(CARDS, memory_id + _SUFFIX)
