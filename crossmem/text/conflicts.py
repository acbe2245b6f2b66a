"""Statements that are the same but for a number, a version, a name or a negation.

Each statement is filed under its wording with one such thing blanked out. Statements that
conflict then share a key, so no pair of notes ever has to be compared.
"""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import combinations
from typing import Literal, NamedTuple

from crossmem.model import Memory, id_from
from crossmem.system import limits
from crossmem.text import words
from crossmem.text.common import is_common

_TOKEN = r"[\w][\w./+#'’-]*[\w+#]|\w"  # Such as `don't`, `node.js` and `C++`.
_NUMBER = r"v?\d[\d.,]*[a-z]{0,3}"  # Such as `80`, `v1.2` and `30ms`.
_SENTENCE_BREAK = r"(?<=[.!?;])\s+|\n+| — "
_NEGATIONS = {
    "not",
    "never",
    "no",
    "cannot",
    "don't",
    "doesn't",
    "isn't",
    "aren't",
    "won't",
    "can't",
    "mustn't",
    "shouldn't",
    "avoid",
}
_MEANINGFUL_STOP_WORDS = {"before", "after", "on", "up", "out", "over", "with", "without", "only"}
_FILLERS = (words.STOP_WORDS - _MEANINGFUL_STOP_WORDS) | {"always"}
# A record of what happened is not contradicted by a record of another day.
_EVENT = r"(?i)\d{4}-\d\d-\d\d|#\d|\b(?:PR|issue|story|epic|phase|round|step|task|commit)\b[ -]?\d"
_DATE_OF_A_CHANGE = r"(\b(?:moved|changed|switched|now)\b.*) (?:on|since|as of) \d{4}-\d\d-\d\d"
# "It supports X" and "it supports Y" can both hold.
_ADDITIVE = r"(?i)\b(?:supports?|supported|also|allows?|includes?|accepts?|can)\b"

_FENCED_CODE = r"(?s)(```|~~~).*?(?:\1|\Z)"
_FORMER_VALUE = r"\b(?:from|was|instead of|formerly|not) (?:\w+ )?v?\d[\w.,]*"
_CHANGES = {"moved", "changed", "switched", "raised", "lowered", "bumped", "upgraded", "now"}
_NEUTRAL = {"runs", "run", "running", "listens", "listening", "uses", "use", "set", "lives"}
_UNITS = {"port", "version", "second", "minut", "hour", "dai"}  # As stems.
# "Run the linter" and "run the tests" can both hold.
_TASKS = {"run", "add", "check", "updat", "read", "test"}
# Stems that tell one instance of a thing from another.
_INSTANCES = {"test", "stag", "prod", "production", "dev", "ci", "replica", "admin", "metric"}

_SHARED_SUBJECT = 0.66
_MOST_SETTINGS = 8  # More numbers for one word are a table.
_FEWEST_WORDS = 2
_MOST_WORDS = 30
_MOST_RIVALS = 3  # More than that are entries of a list.
_SHORT_NOTE_CHARACTERS = 600
_OPENING_SENTENCES = 2
_QUOTE_BYTES = 200

Order = tuple[str, bool]  # A stem, and whether it is negated.
_Difference = Literal["negation", "number", "name"]


class _Key(NamedTuple):
    blanked: _Difference
    stems: tuple[str, ...]


class _Setting(NamedTuple):
    """A statement such as "Redis runs on port 6379"."""

    subject: tuple[str, ...]
    number: str
    is_change: bool  # It says that the number was another before.
    is_former: bool  # It says that the number does not hold any more.

    def contradicts(self, other: "_Setting") -> bool:
        if self.is_former or other.is_former:
            is_at_odds = self.is_former != other.is_former and self.number == other.number
        else:
            is_at_odds = self.number != other.number
        if not is_at_odds:
            return False
        if set(self.subject) == set(other.subject):
            return len(self.subject) >= _FEWEST_WORDS
        return (self.is_change or other.is_change) and self._is_on_the_same_as(other)

    def _is_on_the_same_as(self, other: "_Setting") -> bool:
        """A note on a change is brief about its subject, but must be about the same instance."""
        ours, theirs = set(self.subject), set(other.subject)
        shared = ours & theirs
        if shared <= _UNITS or not _INSTANCES.isdisjoint(ours ^ theirs):
            return False
        if self.subject[0] not in shared and other.subject[0] not in shared:
            return False  # As in "the API server" and "the docs server".

        # "Redis is now on 6390" leaves out the unit, and "Redis is now on 7" means another.
        if ours ^ theirs <= _UNITS and shared in (ours, theirs):
            return len(self.number) == len(other.number)
        return len(shared) >= max(_FEWEST_WORDS, _SHARED_SUBJECT * min(len(ours), len(theirs)))


class _Claim(NamedTuple):
    memory: Memory
    sentence: str
    value: str  # What the sentence has in place of its key's blank.


class Conflict(NamedTuple):
    older: Memory
    newer: Memory
    evidence: str

    @property
    def key(self) -> str:
        """The key of its finding in `review`, by which the user may keep both notes."""
        return id_from("conflict", *sorted([self.older.hash, self.newer.hash]))


def find(notes: list[Memory]) -> list[Conflict]:
    """Return at most one conflict for each pair of notes."""
    found: dict[frozenset[str], Conflict] = {}
    for key, claims in _claims_by_key(notes).items():
        if len(claims) > 1:
            for one, other in _rivals(claims, key.blanked):
                ids = frozenset([one.memory.id, other.memory.id])
                found.setdefault(ids, _conflict(one, other, key.blanked))

    for one, other in _changed_numbers(notes):
        ids = frozenset([one.memory.id, other.memory.id])
        found.setdefault(ids, _conflict(one, other, "number"))
    return list(found.values())


def opening_orders(memory: Memory) -> set[Order]:
    """Return the first word of substance in a note's title and summary, and if it is negated."""
    orders = set()
    for text in (memory.title, memory.description or memory.text):
        is_negated = False
        for match in re.finditer(_TOKEN, text.lower().replace("’", "'")):
            if match[0] in _NEGATIONS:
                is_negated = True
            elif match[0] not in _FILLERS:
                orders.add((words.rough_stem(match[0]), is_negated))
                break
    return orders


def are_opposite(some: set[Order], others: set[Order]) -> bool:
    """Return whether some notes open by demanding what others open by forbidding."""
    return any((verb, not is_negated) in others for verb, is_negated in some)


def _claims_by_key(notes: list[Memory]) -> dict[_Key, list[_Claim]]:
    filed: dict[_Key, list[_Claim]] = {}
    for memory in notes:
        for sentence in _statements(memory.text, memory.description, memory.subject):
            for key, value in _blanked(sentence):
                filed.setdefault(key, []).append(_Claim(memory, sentence, value))
    return filed


def _changed_numbers(notes: list[Memory]) -> Iterator[tuple[_Claim, _Claim]]:
    """Yield the claims that give one thing two numbers, in other words: "Redis moved to 6390"."""
    by_word: dict[tuple[str, str], list[tuple[_Claim, _Setting]]] = {}
    for memory in notes:
        for sentence in _statements(memory.text, memory.description, memory.subject):
            if setting := _setting(sentence):
                claim = _Claim(memory, sentence, setting.number)
                for word in set(setting.subject):
                    by_word.setdefault((memory.place.owner, word), []).append((claim, setting))

    for (_, word), together in sorted(by_word.items()):
        if len(together) > _MOST_SETTINGS or word in _UNITS:
            continue
        for (one, its), (other, theirs) in combinations(together, 2):
            if its.contradicts(theirs) and _may_conflict(one.memory, other.memory, "number"):
                yield one, other


def _rivals(claims: list[_Claim], difference: _Difference) -> Iterator[tuple[_Claim, _Claim]]:
    """Yield the pairs of claims that contradict each other."""
    # Two projects may well differ, so rivals belong to one, or both to everywhere.
    by_owner: dict[str, list[_Claim]] = {}
    for claim in claims:
        by_owner.setdefault(claim.memory.place.owner, []).append(claim)

    for together in by_owner.values():
        if len(together) > _MOST_RIVALS:
            continue
        for one, other in combinations(together, 2):
            if one.value != other.value and _may_conflict(one.memory, other.memory, difference):
                yield one, other


def _may_conflict(one: Memory, other: Memory, difference: _Difference) -> bool:
    if one.path != other.path:
        return True
    # Sections of one file are about different things, but a section's bullets pile up over months.
    return one.id != other.id and one.section == other.section and difference != "name"


def _conflict(one: _Claim, other: _Claim, difference: _Difference) -> Conflict:
    older, newer = sorted((one, other), key=_age)
    quotes = [f"“{limits.clip(claim.sentence, _QUOTE_BYTES)}”" for claim in (older, newer)]
    return Conflict(older.memory, newer.memory, f"{' and '.join(quotes)} differ in a {difference}")


def _age(claim: _Claim) -> tuple[object, ...]:
    """A list grows at its end, so of two bullets in one file the lower is the newer."""
    return claim.memory.updated, claim.memory.position, claim.memory.id


@lru_cache(maxsize=2000)  # A server meets the same notes in conversation after conversation.
def _statements(text: str, description: str, subject: str) -> list[str]:
    """Return the sentences of a note's description and its opening, or of all of a short note."""
    opening = text.removeprefix(description)[: 2 * _SHORT_NOTE_CHARACTERS]
    body = re.sub(_FENCED_CODE, "", opening)
    sentences = _sentences(body)
    if len(body) > _SHORT_NOTE_CHARACTERS:
        sentences = sentences[:_OPENING_SENTENCES]

    label = f"{subject}: " if subject else ""
    statements = set()
    for sentence in {*_sentences(description), *sentences}:
        is_heading_or_table = sentence.startswith(("#", "|"))
        undated = re.sub(_DATE_OF_A_CHANGE, r"\1", sentence)
        if not is_heading_or_table and not re.search(_EVENT, undated):
            statements.add(label + undated.strip(" -*"))
    return sorted(statements)


def _sentences(text: str) -> list[str]:
    parts = re.split(_SENTENCE_BREAK, text.replace("**", ""))
    return [part for part in parts if part.strip()]


@lru_cache(maxsize=5000)
def _setting(sentence: str) -> _Setting | None:
    """Return the one number that a sentence gives something, if it gives one."""
    if not re.search(r"\d", sentence):
        return None
    present = re.sub(_FORMER_VALUE, "", sentence.lower().replace("’", "'").replace(":", " "))
    present, is_former = re.subn(r"\bno longer\b", "now", present)
    tokens = [token.removesuffix("'s") for token in re.findall(_TOKEN, present)]
    numbers = [token for token in tokens if re.fullmatch(_NUMBER, token)]
    if len(numbers) != 1 or not _NEGATIONS.isdisjoint(tokens) or re.search(_ADDITIVE, sentence):
        return None

    ignored = {*words.STOP_WORDS, *_NEUTRAL, *_CHANGES, *numbers}
    subject = tuple(words.rough_stem(token) for token in tokens if token not in ignored)
    is_change = not _CHANGES.isdisjoint(tokens)
    return _Setting(subject, numbers[0].removeprefix("v"), is_change, bool(is_former))


@lru_cache(maxsize=5000)
def _blanked(sentence: str) -> list[tuple[_Key, str]]:
    return list(_blanks_of(sentence))


def _blanks_of(sentence: str) -> Iterator[tuple[_Key, str]]:
    """Yield each key that a sentence is filed under, with the value that was blanked out."""
    tokens = re.findall(_TOKEN, sentence.replace("’", "'"))
    affirmed = [token for token in tokens if token.lower() not in _NEGATIONS]
    kept = [token for token in affirmed if token.lower() not in _FILLERS]
    if not _FEWEST_WORDS <= len(kept) <= _MOST_WORDS:
        return

    stems = [words.rough_stem(token.lower()) for token in kept]
    negations = len(tokens) - len(affirmed)
    is_negated = negations % 2 == 1
    yield _Key("negation", tuple(stems)), "no" if is_negated else "yes"
    if is_negated or re.search(_ADDITIVE, sentence):
        return  # "Never X" and "never Y" can both hold.

    # A different first word is a different subject, not a different claim.
    for position, token in enumerate(kept[1:], 1):
        with_blank = (*stems[:position], "", *stems[position + 1 :])
        if re.fullmatch(_NUMBER, token.lower()):
            yield _Key("number", with_blank), stems[position].removeprefix("v")
        elif _is_name(token) and len(kept) > _FEWEST_WORDS and stems[0] not in _TASKS:
            yield _Key("name", with_blank), stems[position]


def _is_name(token: str) -> bool:
    return token[0].isupper() or not is_common(token.lower())
