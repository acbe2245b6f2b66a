"""The texts that saved memories had before an update, which `restore` brings back.

They are kept outside the stores, so that a text which the user has replaced is never pushed.
"""

import glob
import os
from typing import NamedTuple

from crossmem.system import files
from crossmem.system.layout import VERSIONS
from crossmem.system.machine import Machine
from crossmem.system.shapes import Shape

_MOST_KEPT = 20  # For each memory.
_SHAPE: Shape = {"text": str, "file": str, "replaced_by": str}


class Version(NamedTuple):
    path: str
    text: str  # As it was shown.
    file: str  # The memory's whole file, as it was.
    replaced_by: str  # The hash of the text that took its place.


def keep(machine: Machine, memory_id: str, text: str, file: str, replaced_by: str) -> None:
    earlier = of(machine, memory_id)
    number = 1
    if earlier:
        number += int(earlier[-1].path.removesuffix(".json").rpartition("-")[2])
    path = machine.state_path(VERSIONS, f"{memory_id}-{number:09}.json")
    files.write_json(path, {"text": text, "file": file, "replaced_by": replaced_by})
    for version in earlier[: 1 - _MOST_KEPT]:
        files.remove(version.path)


def of(machine: Machine, memory_id: str) -> list[Version]:
    """Return a memory's earlier versions, the oldest first."""
    found = []
    for path in _paths(machine, memory_id):
        if content := files.read_json_if_sound(path, _SHAPE):
            found.append(Version(path, content["text"], content["file"], content["replaced_by"]))
    return found


def erase(machine: Machine, memory_id: str) -> None:
    for path in _paths(machine, memory_id):
        files.remove(path)


def _paths(machine: Machine, memory_id: str) -> list[str]:
    folder = machine.state_path(VERSIONS)
    names = glob.glob(f"{glob.escape(memory_id)}-{'[0-9]' * 9}.json", root_dir=folder)
    return [os.path.join(folder, name) for name in sorted(names)]
