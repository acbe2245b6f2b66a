"""What a model is sent to write cards from, and how its reply, or a file of cards, is read."""

import json
import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from crossmem.browse import lookup
from crossmem.caller.caller import Caller
from crossmem.editing import carding
from crossmem.model import Card, Memory, hash_text
from crossmem.recall.summaries import full_text
from crossmem.system import files
from crossmem.system.errors import CrossmemError
from crossmem.text import cards

_NOTE_CHARACTERS = 1500
_FILE_BYTES = 100_000_000
_LINE_BYTES = 1_000_000
_START_OF_A_CARD = r'\{\s*"(?:id|kind|gist|when|commands|errors)"'


class Imported(NamedTuple):
    added: int
    unknown: int  # Cards whose id no note in reach has.
    outdated: int  # Cards whose note has changed since it was exported.


def instruction() -> str:
    return files.read_text(os.path.join(os.path.dirname(__file__), "instruction.txt"))


def note_line(memory: Memory) -> str:
    """Return all that a model is told of a note."""
    note = {"id": memory.id, "title": memory.title, "text": full_text(memory)[:_NOTE_CHARACTERS]}
    return json.dumps(note, ensure_ascii=False) + "\n"


def cards_in_reply(reply: str, sent: Iterable[Memory]) -> list[tuple[Memory, Card]]:
    """Return the sound cards for the notes that were sent, whatever else the reply holds.

    A note may talk the model into a second card for another, so two cards for one note are void.
    """
    records = list(_objects_in(reply))
    counts = Counter(str(record.get("id")) for record in records)
    by_id = {memory.id: memory for memory in sent if counts[memory.id] == 1}

    found = []
    for record in records:
        with suppress(CrossmemError):
            card = cards.checked(record)
            if any(card) and (memory := by_id.get(str(record.get("id")))):
                found.append((memory, card))
    return found


def export(caller: Caller, project: str | None) -> list[str]:
    memories = lookup.selected(caller, project) if project else caller.index.everything()
    carded = [(memory, memory.card) for memory in memories if memory.card]
    _remember_texts(caller, [memory for memory, _ in carded])
    records = [{"id": memory.id, **card.as_json()} for memory, card in carded]
    return [json.dumps(record, ensure_ascii=False) + "\n" for record in records]


def missing(caller: Caller, project: str | None) -> list[str]:
    """Return the instruction and a project's notes that lack a card, or nothing if none does."""
    key = caller.projects.find(project, None).project
    memories = caller.index.in_project(key) if key else caller.index.for_everywhere()
    lacking = [memory for memory in memories if memory.lacks_card]
    if not lacking:
        return []
    _remember_texts(caller, lacking)

    task = f"{instruction()}\nSave the reply to a file, and run `crossmem cards import FILE`."
    return [json.dumps({"instruction": task}, ensure_ascii=False) + "\n", *map(note_line, lacking)]


def import_file(caller: Caller, path: str) -> Imported:
    """One bad line stops the whole import."""
    exported = caller.machine.bookkeeping.all("cards exported")
    carded = []
    unknown = 0
    outdated = 0
    for memory_id, card in dict(_cards_in_file(path)).items():
        with_id = caller.index.with_id(lookup.whole_id(caller, memory_id))
        memories = [memory for memory in with_id if memory.takes_card]
        same = [each for each in memories if exported.get(each.id) in (None, hash_text(each.text))]
        carded += [(memory, card) for memory in same]
        unknown += not memories
        outdated += bool(memories and not same)
    return Imported(carding.attach(caller, carded), unknown, outdated)


def _remember_texts(caller: Caller, memories: list[Memory]) -> None:
    """An id outlasts a change of its note, which a card that comes back must not."""
    hashes = {memory.id: hash_text(memory.text) for memory in memories}
    caller.machine.bookkeeping.save("cards exported", hashes)


def _cards_in_file(path: str) -> Iterator[tuple[str, Card]]:
    for number, line in enumerate(files.read_lines(path, _FILE_BYTES, _LINE_BYTES), 1):
        if not line.strip() or line.startswith("```"):
            continue
        try:
            record = json.loads(line)
            if not isinstance(record, dict) or not isinstance(record.get("id"), str):
                raise CrossmemError("expected an object with an `id`")
            card = cards.checked(record)
        except (ValueError, RecursionError, CrossmemError) as error:
            reason = f"not JSON ({error.msg})" if isinstance(error, json.JSONDecodeError) else error
            raise CrossmemError(
                f"{path}, line {number}: {reason}. Nothing was imported."
            ) from error

        if any(card):
            yield lookup.clean_id(record["id"]), card


def _objects_in(text: str) -> Iterator[dict[str, Any]]:
    """Models put their JSON in fences, in arrays and between remarks."""
    decoder = json.JSONDecoder()
    end = 0
    for start in re.finditer(_START_OF_A_CARD, text):
        if start.start() >= end:
            with suppress(ValueError, RecursionError):
                record, end = decoder.raw_decode(text, start.start())
                yield record
