"""Checking a card that a model or a person has written, and storing it as one line of JSON."""

import json
from collections.abc import Callable, Mapping
from typing import Any

from crossmem.model import CARD_KINDS, Card, hash_text
from crossmem.system.errors import CrossmemError

_LONGEST_CHARACTERS = 200
_MOST_ITEMS = {"when": 16, "commands": 8, "errors": 8}


def checked(fields: Mapping[str, Any]) -> Card:
    """Return the card that some fields describe, masked. Any of them may be absent."""
    kind = _text(fields.get("kind"), "kind").lower()
    if kind and kind not in CARD_KINDS:
        raise CrossmemError(f"`kind` must be one of {', '.join(CARD_KINDS)}")

    lists = {key: _texts(fields.get(key), key) for key in _MOST_ITEMS}
    return _masked(Card(kind, _text(fields.get("gist"), "gist"), **lists))


def stored(card: Card, text: str) -> str:
    """Return a card as it is kept. It names the text that it is for, and lapses with that."""
    return json.dumps({"of": hash_text(text), **card.as_json()}, ensure_ascii=False)


def from_stored(line: str | None, text: str) -> Card | None:
    """Return a kept card, unless it has lapsed or is damaged."""
    if not line:
        return None
    try:
        fields = dict(json.loads(line))
        return checked(fields) if fields.get("of") == hash_text(text) else None
    except (ValueError, TypeError, RecursionError, CrossmemError):
        return None


def rewritten(card: Card, change: Callable[[str], str]) -> Card:
    lists = {key: tuple(map(change, getattr(card, key))) for key in _MOST_ITEMS}
    return Card(card.kind, change(card.gist), **lists)


def _text(value: object, key: str) -> str:
    if value is None:
        return ""
    if not isinstance(value, str):
        raise CrossmemError(f"`{key}` must hold text")
    if len(value) > _LONGEST_CHARACTERS:
        raise CrossmemError(f"a text in `{key}` is over {_LONGEST_CHARACTERS} characters")
    return value.encode(errors="replace").decode().replace("\0", "").strip()


def _texts(values: object, key: str) -> tuple[str, ...]:
    if values is None:
        return ()
    if isinstance(values, str):  # Models leave out the brackets around a single one.
        values = [values]
    if not isinstance(values, list | tuple) or len(values) > _MOST_ITEMS[key]:
        raise CrossmemError(f"`{key}` must be a list of at most {_MOST_ITEMS[key]} texts")
    texts = (_text(value, key) for value in values)
    return tuple(dict.fromkeys(filter(None, texts)))


def _masked(card: Card) -> Card:
    from crossmem.text import secrets

    # One look at all of it is much quicker than one at each text, and nearly always enough.
    texts = [card.gist, *card.when, *card.commands, *card.errors]
    _, kinds = secrets.mask("\n".join(texts))
    if not kinds and all(text == " ".join(text.split()) for text in texts):
        return card

    return rewritten(card, secrets.on_one_line)
