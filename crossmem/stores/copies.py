"""A personal store's `host-notes/`: read-only copies of hosts' notes, a folder for each machine.

A file holds the memories of one host's file, a line of JSON each. `docs/stores.md` has the keys.
"""

import json
import os
import re
import zlib
from collections.abc import Iterator
from typing import Any

from crossmem.ingesters.protocol import Record
from crossmem.model import FRONT_MATTER, ID_PATTERN, Memory, id_from
from crossmem.stores.store import Store
from crossmem.system.machine import Machine
from crossmem.system.shapes import Shape, fits

FOLDER, SUFFIX = "host-notes", ".jsonl"
_IMPORTED = "imported"  # in place of a machine's name
_SHAPE: Shape = {
    **dict.fromkeys(("id", "source", "digest", "title", "text", "section", "description"), str),
    "updated": (int, float),
    "line": int,
    "fields": {"*": str},
    "home?": str,
}


def own_name(machine: Machine) -> str:
    """With its home folder, as someone may copy `~/.crossmem` to a new machine."""
    home = zlib.crc32(os.fsencode(machine.home))
    return f"{machine.bookkeeping.get('machine', 'name')}-{home:08x}"


def path_of(store: Store, machine_name: str, key: str, base_name: str) -> str:
    """`key` is that of the host's file."""
    from crossmem.text import secrets

    name = re.sub(r"[^\w.-]", "_", secrets.mask(base_name)[0])[-80:]
    return os.path.join(store.path, FOLDER, machine_name, f"{key}.{name}{SUFFIX}")


def path_of_import(store: Store, memory_id: str) -> str:
    return path_of(store, _IMPORTED, memory_id, "note.md")


def key_of(name: str) -> str:
    return name.partition(".")[0]


def line(memory: Memory, place: dict[str, str], home: str = "") -> str:
    """`place` has the keys of a store's file that say where it belongs."""
    fields = {**memory.front_matter(FRONT_MATTER), **place, "importance": str(memory.importance)}
    copy = {
        "id": memory.id,
        "source": memory.place.source,
        "digest": memory.hash,
        "title": memory.title,
        "text": memory.text,
        "section": memory.section,
        "description": memory.summary,
        "updated": memory.updated,
        "line": memory.end_line or 0,
        "fields": fields,
        **({"piece": True} if memory.is_piece else {}),
        **({"home": id_from(home)} if home else {}),
    }
    return json.dumps(copy, ensure_ascii=False) + "\n"


def records(text: str, machine_name: str, machine: Machine) -> Iterator[Record]:
    from crossmem.text import secrets

    for copy in _parsed(text):
        # Ids are made from paths, so under an equal home they would be those of local notes.
        is_alike = copy.get("home") == id_from(machine.home)
        own = {"source": copy["source"], "digest": copy["digest"]}
        own["id"] = id_from(copy["id"], machine_name) if is_alike else copy["id"]
        title, body, section, summary = (
            secrets.mask(copy[key])[0] for key in ("title", "text", "section", "description")
        )
        yield Record(
            title,
            body,
            section,
            summary,
            copy["line"],
            copy["updated"],
            keywords=section.rpartition(" > ")[0],
            details=copy["fields"] | own,
            is_piece=bool(copy.get("piece")),
        )


def project_in(text: str) -> str:
    return next((copy["fields"].get("project", "") for copy in _parsed(text)), "")


def without(text: str, digests: set[str]) -> str:
    kept = (copy for copy in _parsed(text) if copy["digest"] not in digests)
    return "".join(json.dumps(copy, ensure_ascii=False) + "\n" for copy in kept)


def _parsed(text: str) -> Iterator[dict[str, Any]]:
    for own in filter(str.strip, text.split("\n")):
        copy = json.loads(own)
        if not fits(copy, _SHAPE) or not re.fullmatch(ID_PATTERN, copy["id"]):
            raise ValueError("not a copy of a note")
        yield copy
