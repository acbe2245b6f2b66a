"""Reading memories back from the index's rows."""

import json
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from crossmem import codec
from crossmem.model import Card, Location, Memory
from crossmem.system.database import Cache

_SELECT = """
    SELECT m.row, m.id, m.hash, m.place, m.is_managed, m.importance, m.updated, f.path,
        c.title, c.section, c.description, c.end_line, c.is_piece, c.details, c.text, k.card
    FROM {table} m CROSS JOIN contents c ON c.row = m.row CROSS JOIN files f ON f.id = m.file
    LEFT JOIN cards k ON k.row = m.row
"""


def memories(
    database: Cache, clause: str, *values: object, hidden_too: bool = False
) -> Iterator[Memory]:
    """In `clause`, `m` is the memory, `c` its contents and `f` its file."""
    query = _SELECT.format(table="memories" if hidden_too else "shown") + clause
    for columns in database.ask(query, *values):
        row, memory_id, text_hash, place, is_managed, importance, updated, path = columns[:8]
        title, section, description, end_line, is_piece, details, text, card = columns[8:]
        yield Memory(
            id=memory_id,
            hash=text_hash,
            title=title,
            text=text,
            place=codec.place_from_text(place),
            location=Location(path, end_line, bool(is_piece)),
            section=section,
            description=description,
            updated=updated,
            importance=importance,
            card=card_from(card) if card else None,
            row=row,
            **_parts(details, bool(is_managed)),
        )


@lru_cache(maxsize=2000)
def card_from(text: str) -> Card:
    kind, gist, *lists = json.loads(text)
    return Card(kind, gist, *map(tuple, lists))


@lru_cache(maxsize=100)
def _parts(details: str, is_managed: bool) -> dict[str, Any]:
    """Most memories have one of a few sets of details."""
    return codec.parts(json.loads(details), is_managed=is_managed)
