"""Turning what was read into the index's entries: edited, fully masked, and made searchable."""

from contextlib import suppress
from dataclasses import replace

from crossmem.edits import Edited, Edits
from crossmem.index.following import Follower
from crossmem.index.reading import LONGEST_LABEL, FileContent, Found
from crossmem.index.writer import Entry, FileUpdate
from crossmem.model import Card, Entity, Memory, Observation, Relation
from crossmem.stores import card_files
from crossmem.system import programs
from crossmem.system.machine import Machine
from crossmem.text import cards, lessons, markdown, sentences, shell, words
from crossmem.text.secrets import MaskedFile


class EntryMaker:
    def __init__(self, edits: Edits, machine: Machine) -> None:
        self._edits = edits
        self._machine = machine
        self._follower = Follower(edits, machine.bookkeeping)
        self._ids_with_card_files = card_files.ids(machine)
        self._lexicon = words.Lexicon()

    def vocabulary(self) -> set[str]:
        """Return the words of all entries so far, for forgiving typos and completing prefixes."""
        return self._lexicon.plain_words()

    def update_for(self, file: FileContent) -> FileUpdate:
        entries: dict[str, Entry] = {}
        keys: set[str] = set()
        for found in self._follower.follow(file):
            edited = self._edits.apply(self._as_edits_know_it(found), file.key, found.target_key)
            keys.update(_keys_without_a_row(found, edited))
            if edited and edited.memory.id not in entries:
                entries[edited.memory.id] = self._entry(found, edited, file.masking)

        return FileUpdate(
            file.name,
            file.path,
            file.key,
            file.stamp,
            list(entries.values()) if file.is_readable else None,
            file.edits,
            [*file.annotations, *(("key", key) for key in sorted(keys))],
        )

    def _as_edits_know_it(self, found: Found) -> Memory:
        """A memory keeps its former identity for as long as an edit names it by that."""
        if found.former is None:
            return found.memory
        former_id, former_hash = found.former
        if not self._edits.hides_text(former_hash):
            return found.memory
        return replace(found.memory, id=former_id, hash=former_hash)

    def _entry(self, found: Found, edited: Edited, masking: MaskedFile) -> Entry:
        memory = edited.memory
        # Keywords may repeat what an edit has cut.
        keywords = found.keywords if memory.text == found.memory.text else ""
        marks = None
        if masking.further:
            marks = " ".join(sorted(sentences.marks(memory.text)))
            memory = _fully_masked(memory, masking)
            keywords = masking.finish(keywords)

        extra = self._lexicon.spell_out(memory.text)
        if card := self._card_of(memory, found):
            memory = replace(memory, card=card)
            extra += f"\n{card.text}\n{self._lexicon.spell_out(card.text)}"

        if words.slug(keywords) == words.slug(memory.title):
            keywords = ""
        head = f"{memory.title}\n{memory.description}\n{keywords[:LONGEST_LABEL]}"
        return Entry(
            _classified(memory),
            edited.hidden,
            found.target_key,
            marks,
            head=f"{head}\n{self._lexicon.spell_out(head)}",
            extra=extra,
            links=_links(memory),
        )

    def _card_of(self, memory: Memory, found: Found) -> Card | None:
        card = None
        if memory.id in self._ids_with_card_files:
            card = card_files.read(self._machine, memory)
        card = card or cards.from_stored(found.card, memory.text)

        if card and card.commands:
            with suppress(OSError):  # The disk may be full.
                programs.add(self._machine.state, shell.programs("\n".join(card.commands)))
        return card


def _keys_without_a_row(found: Found, edited: Edited | None) -> set[str]:
    """Return the further keys by which an edit that comes or goes must find the memory's file."""
    keys = {found.natural_id} - {found.memory.id}
    if not edited or found.former or edited.memory.hash != found.memory.hash:
        keys.update((found.memory.id, found.memory.hash, found.target_key, *(found.former or ())))
    return keys - {""}


def _fully_masked(memory: Memory, masking: MaskedFile) -> Memory:
    role = memory.role
    if isinstance(role, Observation):
        role = role._replace(subject=masking.finish(role.subject))
    elif isinstance(role, Relation):
        role = role._replace(properties=masking.finish(role.properties))

    return replace(
        memory,
        title=masking.finish(memory.title),
        text=masking.finish(memory.text),
        section=masking.finish(memory.section),
        description=masking.finish(memory.description),
        role=role,
    )


def _classified(memory: Memory) -> Memory:
    """Mark a memory that is a lesson."""
    place = memory.place
    if place.project is None or place.is_doc or memory.role or memory.condition_label:
        return memory

    return replace(memory, place=replace(place, is_lesson=True)) if _is_lesson(memory) else memory


def _is_lesson(memory: Memory) -> bool:
    if memory.card and memory.card.kind:
        return memory.card.kind == "lesson" and not lessons.grants_leave(memory.text)

    # What one host lists under the user's preferences is what another calls feedback.
    note_type = "feedback" if "preferences" in memory.section.lower() else memory.metadata.type
    return lessons.is_lesson(note_type, memory.title, memory.description, memory.text)


def _links(memory: Memory) -> list[str]:
    links = list(markdown.wiki_targets(memory.text))
    match memory.role:
        case Entity():
            links.append(words.fold(memory.title))
        case Observation(entity_id):
            links.append(entity_id)
        case Relation(start, _, end):
            links += [start, end]
    return links
