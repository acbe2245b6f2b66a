"""The file of one saved memory, in Claude Code's format. `docs/formats.md` describes it."""

import os
import time
from collections.abc import Mapping

from crossmem.model import id_from, timestamp
from crossmem.stores.ingester import is_derived
from crossmem.stores.store import Store
from crossmem.system import files, limits
from crossmem.system.errors import CrossmemError
from crossmem.text import front_matter, secrets, words
from crossmem.text.front_matter import Document

Fields = Mapping[str, str | None]  # Front matter to write. None removes a key.

# These keys tie a memory to others, so a copy of its file does not inherit them.
NOT_COPIED = ("corrects", "seen", "conflicts_with")
_NAME_WORDS = 6
_NAME_CHARACTERS = 60
_DESCRIPTION_BYTES = 150


def new_id() -> str:
    return id_from(os.urandom(16).hex())


def read(path: str) -> Document:
    return front_matter.parse(files.read_text(path))


def fields_of(path: str) -> dict[str, str]:
    return read(path).fields if os.path.isfile(path) else {}


def create(store: Store, memory_id: str, text: str, fields: Fields) -> None:
    store.write(store.free_path(memory_id), composed(text, fields))


def composed(text: str, fields: Fields, *, earlier: str = "") -> str:
    """Return a memory's file. Keys of an `earlier` file that crossmem does not know stay."""
    document = front_matter.parse(earlier)
    now = timestamp(time.time())
    changes: dict[str, str | None] = {} if earlier else {"type": "project", "created": now}
    changes |= {"modified": now, **fields}

    if "name" not in fields and text != document.body.strip():
        derived = _derived_from(text)
        if document.fields.get("name") and not is_derived(document.fields):
            # A name that a person chose stays, as links may use it.
            changes["description"] = derived["description"]
        else:
            changes |= derived
    return front_matter.render(document.header, changes, text)


def with_fields(path: str, fields: Fields, text: str | None = None) -> str:
    """Return the file at `path` with only these fields changed, and the text if one is given."""
    document = read(path)
    return front_matter.render(document.header, fields, text or document.body.strip("\n"))


def rederive(store: Store, path: str) -> None:
    """After a hand edit, keep the name and description from quoting the text that was there."""
    document = read(path)
    text = document.body.strip()
    if not text or not is_derived(document.fields):
        return

    derived = _derived_from(text)
    if any(document.fields.get(key) != value for key, value in derived.items()):
        store.write(path, with_fields(path, derived))


def require_no_mask(path: str, text: str) -> None:
    """A model that edits what it was shown would put the mask in place of the file's secret."""
    if secrets.MASK in text and secrets.mask(read(path).body)[1]:
        raise CrossmemError(
            f"The text holds {secrets.MASK} where {path} holds a secret, which would be lost."
            " Leave that part out, or edit the file."
        )


def _derived_from(text: str) -> dict[str, str]:
    opening = words.first_sentence(secrets.mask(text)[0])
    name = "-".join(words.slug(opening).split("-")[:_NAME_WORDS])[:_NAME_CHARACTERS] or "note"
    description = limits.clip(opening, _DESCRIPTION_BYTES)
    return {"name": name, "description": description, "derived": id_from(name, description)}
