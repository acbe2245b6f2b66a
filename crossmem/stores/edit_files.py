"""Reading the edits in a store's files: tombstones, adjustments and corrections."""

import re
from collections.abc import Callable, Iterator, Mapping

from crossmem import codec
from crossmem.edits import Adjust, Cut, Edit, Hide, Reason, Unquote, Witness
from crossmem.model import ID_PATTERN, InGroup, InProject, Scope, Unplaced
from crossmem.stores.ingester import is_adjustment, is_tombstone
from crossmem.stores.store import Store
from crossmem.text import front_matter, secrets

Fields = Mapping[str, str]

_REASONS: dict[str, Reason] = {"purged": "purged", "promoted": "promoted"}


def fields_in(name: str, text: str) -> Fields:
    """Return the front matter of a file that holds edits, and nothing for any other."""
    if is_tombstone(name):
        return front_matter.parse(text).fields
    if "adjusts" not in text and "corrects" not in text:
        return {}  # This spares most files a second parsing.

    document = front_matter.parse(text)
    fields = document.fields
    if is_adjustment(document):
        return {key: value for key, value in fields.items() if key != "corrects"}

    has_text = document.body.strip() or fields.get("description")
    is_correction = "corrects" in fields and re.fullmatch(ID_PATTERN, fields.get("id", ""))
    return fields if is_correction and has_text else {}


def edits_in(
    store: Store,
    name: str,
    fields: Fields,
    *,
    project: Callable[[], str | None],
    scope: Callable[[], Scope],
) -> list[Edit]:
    """`project` and `scope` say what the fields stand for on this machine."""
    if is_tombstone(name):
        return [*_hides(store, fields, project()), *_cuts(store, fields), *_unquotes(store, fields)]

    edit: Hide | Adjust
    if "corrects" in fields:
        edit = Hide(
            store.name, store.team, "corrected", fields["id"], fields["corrects"], project()
        )
    else:
        edit = _adjustment(store, fields, scope())
    if seen := fields.get("seen"):
        return [edit, Witness(store.name, store.team, edit.id, seen)]
    return [edit]


def hidden_pairs(fields: Fields) -> list[tuple[str, str]]:
    """Return the ids and hashes that a tombstone hides. The first is its own memory's."""
    pairs = (pair.partition(":") for pair in fields.get("hides", "").split())
    return [(memory_id, text_hash) for memory_id, _, text_hash in pairs]


def _hides(store: Store, fields: Fields, project: str | None) -> Iterator[Hide]:
    reason = _REASONS.get(fields.get("state", ""), "forgotten")
    for memory_id, text_hash in hidden_pairs(fields):
        yield Hide(store.name, store.team, reason, memory_id, text_hash, project)


def _cuts(store: Store, fields: Fields) -> Iterator[Cut]:
    is_purge = fields.get("state") == "purged"
    for entry in fields.get("sentences", "").split():
        if entry.count(":") == 2:
            file_key, text_hash, marks = entry.split(":")
            yield Cut(
                store.name, store.team, is_purge, file_key, text_hash, tuple(marks.split(","))
            )


def _unquotes(store: Store, fields: Fields) -> Iterator[Unquote]:
    """A team's store is other people's input, and has no say in the user's conversations."""
    if fields.get("quotations") and not store.team:
        yield Unquote(store.name, store.team, tuple(fields["quotations"].split()))


def _adjustment(store: Store, fields: Fields, scope: Scope) -> Adjust:
    section = fields.get("section")
    return Adjust(
        store.name,
        store.team,
        id=fields["adjusts"],
        importance=codec.importance_in(fields),
        section=None if section is None else secrets.mask(section)[0],
        moved_hash="" if isinstance(scope, Unplaced) else fields.get("moved", ""),
        project=scope.project if isinstance(scope, InProject | InGroup) else None,
        is_for_group=isinstance(scope, InGroup),
    )
