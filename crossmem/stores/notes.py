"""Writing a store's files, in Claude Code's format; `docs/stores.md` describes it."""

import os
import time
from collections.abc import Mapping

from crossmem.model import id_from, timestamp
from crossmem.stores.ingester import derived_mark
from crossmem.stores.store import Store
from crossmem.system import files, limits
from crossmem.system.errors import CrossmemError
from crossmem.text import front_matter, secrets, words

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
        # A name that a person chose stays, as links may use it.
        is_chosen = old.get("name") and not _is_derived(old)
        changes = (
            {"description": _derived(text)["description"]} if is_chosen else {**_derived(text)}
        )
    defaults = {} if earlier else {"type": "project", "created": now}
    return front_matter.render(
        document.header, {**defaults, "modified": now, **fields, **changes}, text
    )


def rederive(store: Store, path: str) -> None:
    """After a hand edit, the name and description still quote the text that was there before."""
    document = read(path)
    text = document.body.strip()
    fields = _derived(text) if text and _is_derived(document.fields) else {}
    if not fields.items() <= document.fields.items():
        store.write(path, with_fields(path, fields))


def _derived(text: str) -> dict[str, str]:
    opening = words.first_sentence(secrets.mask(text)[0])
    name = "-".join(words.slug(opening).split("-")[:6])[:60] or "note"
    description = limits.clip(opening, 150)
    return {"name": name, "description": description, "derived": derived_mark(name, description)}


def _is_derived(fields: Mapping[str, str]) -> bool:
    return fields.get("derived") == derived_mark(
        fields.get("name", ""), fields.get("description", "")
    )


def create(store: Store, memory_id: str, text: str, fields: Fields) -> None:
    store.write(store.free_path(memory_id), composed(text, fields))


def read(path: str) -> front_matter.Document:
    return front_matter.parse(files.read_text(path))


def with_fields(path: str, fields: Fields, text: str | None = None) -> str:
    """The file at `path`, with only these fields changed, and the text if one is given."""
    document = read(path)
    return front_matter.render(document.header, fields, text or document.body.strip("\n"))


def require_no_mask(path: str, text: str) -> None:
    """A model that edits what it was shown would put the mask in place of the file's secret."""
    if secrets.MASK in text and secrets.mask(read(path).body)[1]:
        raise CrossmemError(
            f"The text holds {secrets.MASK} where {path} holds a secret, which would be lost."
            " Leave that part out, or edit the file."
        )


def fields_of(path: str) -> dict[str, str]:
    return read(path).fields if os.path.isfile(path) else {}
