"""Applying to a memory, as its file is read, what the stores say of it."""

import re
from collections.abc import Mapping

from crossmem.model import GROUP, Memory, Override, Place, Tombstone, hash_text, id_from
from crossmem.stores.ingester import title_of
from crossmem.text import sentences

# A shorter sentence may well recur in another section of the file, and mean something else.
_SHORTEST_IN_A_SECTION = 16
_GAP = "[…] "


def of_purge(tombstone: Tombstone) -> Override:
    return Override(
        "purged", tombstone.hash, {"id": tombstone.id, "project": tombstone.project or ""}
    )


def of_adjustment(override: Override, place: Place) -> Override:
    """`place` is where the store's file says that the memory belongs."""
    fields = {
        key: override.fields[key] for key in ("importance", "section") if key in override.fields
    }
    if override.fields.get("moved") and place.scope != "unplaced":
        fields |= {"project": place.project or "", "scope": GROUP if place.for_group else ""}
        fields["moved"] = override.fields["moved"]
    return override._replace(fields=fields)


def importance_in(fields: Mapping[str, str], default: int) -> int:
    written = fields.get("importance", "")
    return min(int(written), 100) if written.isdecimal() else default


class Overrides:
    def __init__(self, overrides: list[Override]) -> None:
        self._by_key: dict[str, list[Override]] = {}
        self._purges_by_id: dict[str, list[Override]] = {}
        for override in overrides:
            self._by_key.setdefault(override.key, []).append(override)
            if override.kind == "purged" and "id" in override.fields and not override.team:
                self._purges_by_id.setdefault(override.fields["id"], []).append(override)

    def of_file(self, key: str) -> list[Override]:
        return self._by_key.get(key, [])

    def applied(
        self, memory: Memory, file_key: str, target_key: str
    ) -> tuple[Memory | None, list[Override]]:
        """What is left of a memory, and the overrides that were looked at.

        `target_key` is that of the file which it summarises, if any.
        """
        if purges := self._purges_by_id.get(target_key):
            return None, purges
        # Release 0.1 kept no sentences, so what it purged stays out whatever the file becomes.
        if not self.of_file(file_key) and (purges := self._purges_by_id.get(memory.id)):
            return None, purges
        seen = self._about(memory)
        if any(_erases(override, _adjusted(memory, seen)) for override in seen):
            return None, seen
        rest = _without_forgotten(memory, self.of_file(file_key))
        if rest is None:
            return None, seen
        if rest.hash != memory.hash:
            if not rest.is_whole_file:
                rest = rest._replace(id=id_from(file_key, rest.section, rest.hash))
            seen += self._about(rest)
            if any(_erases(override, rest) for override in seen):
                return None, seen
        return _adjusted(rest, seen), seen

    def _about(self, memory: Memory) -> list[Override]:
        return [*self.of_file(memory.id), *self.of_file(memory.hash)]


def _holds_for(override: Override, memory: Memory) -> bool:
    return not override.team or override.team == memory.place.store


def _erases(override: Override, memory: Memory) -> bool:
    fields = override.fields
    is_its_text = override.kind == "purged" and override.key == memory.hash
    is_its_own = fields.get("id") == memory.id or fields.get("project") == (
        memory.place.project or ""
    )
    return is_its_text and is_its_own and _holds_for(override, memory)


def _adjusted(memory: Memory, overrides: list[Override]) -> Memory:
    for override in sorted(overrides, key=lambda override: override.encoded):
        if override.kind == "adjusted" and _holds_for(override, memory):
            fields, place = override.fields, memory.place
            if "project" in fields and not place.is_doc:
                is_as_moved = fields["moved"] == memory.hash
                place = place._replace(
                    moved_from="" if is_as_moved else place.project or place.candidates,
                    scope="project" if fields["project"] else "everywhere",
                    project=fields["project"] or None,
                    candidates="",
                    for_group=fields["scope"] == GROUP,
                )
            memory = memory._replace(
                importance=importance_in(fields, memory.importance),
                section=fields.get("section", memory.section),
                place=place,
            )
    return memory


def _without_forgotten(memory: Memory, overrides: list[Override]) -> Memory | None:
    """When a host adds to a forgotten note, only what is new comes back.

    One that it rewrites comes back whole, as the rest might mislead, but a purged sentence never.
    """
    text, own = (
        memory.text,
        [o for o in overrides if "sentences" in o.fields and _holds_for(o, memory)],
    )
    present = sentences.marks(text) if own else set()
    shortest = 0 if memory.is_whole_file else _SHORTEST_IN_A_SECTION
    # While a forgotten text is as it was, its tombstone hides it, so that it can be restored.
    is_as_it_was = any(override.fields["hash"] == memory.hash for override in own)
    for override in sorted(own, key=lambda override: override.kind != "purged"):
        marks = set(override.fields["sentences"].split(","))
        if override.kind == "purged":
            text = sentences.without(text, marks, shortest, "" if marks <= present else _GAP)
        elif marks <= present and not (is_as_it_was and text == memory.text):
            text = sentences.without(text, marks, shortest)
    if text == memory.text:
        return memory
    text = re.sub(r"(?m)^```.*\n\s*```$", "", text)
    text = re.sub(r"\n(?:[ \t]*\n)+", "\n\n", text).strip()
    if not sentences.marks(text):
        return None
    return memory._replace(
        text=text,
        hash=hash_text(text),
        title=title_of(text) if memory.is_whole_file else memory.title,
        summary=memory.summary if memory.summary in text else "",
    )
