"""Writing a store's files, in Claude Code's format; `docs/stores.md` describes it."""

import os
import time
from collections.abc import Mapping

from crossmem.core import files, limits
from crossmem.core.memory import id_from, timestamp
from crossmem.stores.ingester import derived_mark
from crossmem.stores.store import Store
from crossmem.text import front_matter, words

Fields = Mapping[str, str | None]


def new_id() -> str:
    return id_from(os.urandom(16).hex())


def composed(text: str, fields: Fields, *, earlier: str = "") -> str:
    """A memory's file. What crossmem does not know of an `earlier` file's front matter stays."""
    document = front_matter.parse(earlier)
    old = document.fields
    now = timestamp(time.time())
    changes: dict[str, str | None] = {}
    if "name" not in fields and text != document.body.strip():
        opening = words.first_sentence(text)
        name = "-".join(words.slug(opening).split("-")[:6])[:60] or "note"
        description = limits.clip(opening, 150)
        is_derived = old.get("derived") == derived_mark(
            old.get("name", ""), old.get("description", "")
        )
        # A name that a person chose stays, as links may use it.
        if old.get("name") and not is_derived:
            changes = {"description": description}
        else:
            changes = {"name": name, "description": description}
            changes["derived"] = derived_mark(name, description)
    defaults = {} if earlier else {"type": "project", "created": now}
    return front_matter.render(
        document.header, {**defaults, "modified": now, **fields, **changes}, text
    )


def create(store: Store, memory_id: str, text: str, fields: Fields) -> None:
    store.write(store.memory_path(memory_id), composed(text, fields))


def read(path: str) -> front_matter.Document:
    return front_matter.parse(files.read_text(path))


def with_fields(path: str, fields: Fields, text: str | None = None) -> str:
    """The file at `path`, with only these fields changed, and the text if one is given."""
    document = read(path)
    return front_matter.render(document.header, fields, text or document.body.strip("\n"))


def fields_of(path: str) -> dict[str, str]:
    return read(path).fields if os.path.isfile(path) else {}
