"""A personal store's `host-notes/`: read-only copies of hosts' notes, a folder for each machine.

A file holds the memories of one host's file, a line of JSON each. `docs/formats.md` has the keys.
"""

import json
import os
import re
import zlib
from collections.abc import Iterator, Mapping
from typing import Any

from crossmem import codec
from crossmem.ingesters.protocol import Record
from crossmem.model import ID_PATTERN, Memory, id_from
from crossmem.stores import machine_name
from crossmem.stores.store import Store
from crossmem.system.machine import Machine
from crossmem.system.shapes import Shape, fits
from crossmem.text import cards

FOLDER = "host-notes"
SUFFIX = ".jsonl"

_IMPORTED = "imported"  # In place of a machine's name.
_LONGEST_NAME = 80
_TEXT_KEYS = ("id", "source", "digest", "title", "text", "section", "description")
_SHAPE: Shape = {
    **dict.fromkeys(_TEXT_KEYS, str),
    "updated": (int, float),
    "line": int,
    "fields": {"*": str},
    "home?": str,
    "folder?": str,
}


def own_name(machine: Machine) -> str:
    """Return this machine's folder. Its home counts too, as ids are made from that."""
    return _folder_name(machine_name.get(machine), machine)


def originals_name(machine: Machine) -> str:
    """Return the folder of the machine that this one was copied from, if it had the same home."""
    return _folder_name(machine_name.of_original(machine), machine)


def _folder_name(name: str | None, machine: Machine) -> str:
    home = zlib.crc32(os.fsencode(machine.home))
    return f"{name}-{home:08x}"


def kept_name(machine: Machine) -> str:
    """Return the folder for this machine's copies of notes whose own folder has gone missing."""
    return f"{own_name(machine)}-kept"


def path_of(store: Store, folder_name: str, file_key: str, base_name: str) -> str:
    from crossmem.text import secrets

    name = re.sub(r"[^\w.-]", "_", secrets.mask(base_name)[0])[-_LONGEST_NAME:]
    return os.path.join(store.path, FOLDER, folder_name, f"{file_key}.{name}{SUFFIX}")


def path_of_import(store: Store, memory_id: str) -> str:
    return path_of(store, _IMPORTED, memory_id, "note.md")


def key_of(name: str) -> str:
    """Return the key of the host's file that a file of copies stands for."""
    return name.partition(".")[0]


def line(memory: Memory, place: Mapping[str, str], home: str = "", folder: str = "") -> str:
    """`place` has the keys of front matter that say where the memory belongs."""
    record = codec.encode(memory)
    copy: dict[str, Any] = {key: record[key] or "" for key in _TEXT_KEYS}
    copy["updated"] = memory.updated
    copy["line"] = memory.location.end_line
    copy["fields"] = {**codec.details(memory), **place, "importance": str(memory.importance)}
    if memory.card:
        copy["fields"]["card"] = cards.stored(memory.card, memory.text)
    if memory.location.is_piece:
        copy["piece"] = True
    if home:
        copy["home"] = id_from(home)
    if folder:
        copy["folder"] = id_from(folder)
    return _as_line(copy)


def records(text: str, folder_name: str, machine: Machine) -> Iterator[Record]:
    """The other machine may have had fewer masking rules, so each text is masked again."""
    from crossmem.text import secrets

    def masked(text: str) -> str:
        return secrets.mask(text)[0]

    for copy in _parsed(text):
        identity = {key: copy[key] for key in ("id", "source", "digest")}
        # Ids are made from paths, so under an equal home they would be those of local notes.
        if copy.get("home") == id_from(machine.home):
            identity["id"] = id_from(copy["id"], folder_name)

        section = masked(copy["section"])
        yield Record(
            title=masked(copy["title"]),
            text=masked(copy["text"]),
            section=section,
            summary=masked(copy["description"]),
            line=copy["line"],
            updated=copy["updated"],
            keywords=section.rpartition(" > ")[0],
            details=copy["fields"] | identity,
            is_piece=bool(copy.get("piece")),
        )


def first(text: str) -> dict[str, Any]:
    """Return the first copy in a file. All its copies have one source and one folder."""
    return next(_parsed(text), {"fields": {}})


def without(text: str, hashes: set[str]) -> str:
    return "".join(_as_line(copy) for copy in _parsed(text) if copy["digest"] not in hashes)


def _as_line(copy: dict[str, Any]) -> str:
    return json.dumps(copy, ensure_ascii=False) + "\n"


def _parsed(text: str) -> Iterator[dict[str, Any]]:
    for written in filter(str.strip, text.split("\n")):
        copy = json.loads(written)
        if not fits(copy, _SHAPE) or not re.fullmatch(ID_PATTERN, copy["id"]):
            raise ValueError("not a copy of a note")
        yield copy
