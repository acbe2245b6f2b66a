"""Whether a memory is clearly relevant to a prompt.

BM25 finds the candidates, but its scores grow with the index, so no threshold on them holds at
every size. What is weighed here is how telling the shared words are and how closely they stand
together, against how many chances there were of a coincidence.
"""

import math
from itertools import accumulate, pairwise
from typing import NamedTuple

from crossmem.core.memory import Memory, merge_copies
from crossmem.operations.recall.audience import Audience
from crossmem.operations.search.terms import quoted
from crossmem.text import words
from crossmem.text.common import is_common

# Fitted by logistic regression on model-labelled prompts; `docs/recall.md` has the results.
_ANYWHERE, _IN_ONE_PASSAGE, _IN_HEAD, _SIDE_BY_SIDE = 2.75, 2.35, 0.55, 4.9
_MISSING, _LONG_NOTE, _LARGE_GROUP = 1.05, 1.95, 1.0
_THRESHOLD = 4.1
_ONE_LINE_OF_MANY = 1.5
_LEAST_SHARE_OF_BEST = 0.55
_SHORT_NOTE_CHARACTERS, _SMALL_GROUP = 1200, 20

# A small index says little about how usual a word is, so a prior is added to the counts.
_PRIOR_NOTES = 200
_COMMON_FREQUENCY, _RARE_FREQUENCY = 0.12, 0.004

_CANDIDATES = 8
_MOST_WORDS = 48
_MOST_POSTINGS = 2500
_NARROW_GROUP, _LARGEST_COUNTED = 5000, 20_000
_READ_CHARACTERS = 30_000
_CHATTER = (
    "ahead continue good great hello looks nice ok okay proceed sounds sure thank thanks yep yes"
)


class Relevant(NamedTuple):
    memory: Memory
    passage: str
    evidence: float


class _Word(NamedTuple):
    text: str
    holders: int
    weight: float  # from 0 for a word that is in every note to 1 for a rare one
    is_common: bool


class _Prompt(NamedTuple):
    """The words of the prompt, or of one part of it."""

    words: dict[str, _Word]
    penalty: float


def notes_for(audience: Audience, prompt: str) -> list[Relevant]:
    """The strongest first."""
    index = audience.index
    written = [word.lower() for word in words.split(prompt)]
    ignored = words.STOP_WORDS.union(_CHATTER.split())
    content = [word for word in written if word not in ignored and len(word) < 100]
    if not content:
        return []
    size = index.size()
    # People put their question before or after what they paste.
    ends = (list(dict.fromkeys(order))[: _MOST_WORDS // 2] for order in (content, content[::-1]))
    chosen = dict.fromkeys(word for end in ends for word in end)
    weighed = {word: _weighed(word, index.count_matching(quoted(word)), size) for word in chosen}
    present = {text for text, word in weighed.items() if word.holders}
    pairs = [pair for pair in dict.fromkeys(pairwise(written)) if present.issuperset(pair)]
    group = [audience.project or "", *audience.siblings()]
    group_size = index.count_in(group, _LARGEST_COUNTED)
    within = group if group_size < min(size, _NARROW_GROUP) else None
    memories = _candidates(audience, [weighed[text] for text in present], within)
    bar = _THRESHOLD + _LARGE_GROUP * math.log(max(group_size / _SMALL_GROUP, 1))
    judged = _judged(audience, memories, pairs, _readings(prompt, weighed))
    found = [item for item in judged if item.evidence >= bar]
    found.sort(key=lambda item: (-item.evidence, item.memory.id))
    return [item for item in found if item.evidence >= _LEAST_SHARE_OF_BEST * found[0].evidence]


def _weighed(word: str, holders: int, size: int) -> _Word:
    common = is_common(word)
    prior = _PRIOR_NOTES * (_COMMON_FREQUENCY if common else _RARE_FREQUENCY)
    frequency = max((holders + prior) / (size + _PRIOR_NOTES), _RARE_FREQUENCY)
    is_slight = word.isdigit() or len(word) < 2
    return _Word(word, holders, 0.1 if is_slight else math.log(frequency, _RARE_FREQUENCY), common)


def _readings(prompt: str, weighed: dict[str, _Word]) -> list[_Prompt]:
    """A pasted log has many words that a note lacks, so the end lines also count alone."""
    lines = prompt.strip().split("\n")
    ends = [words.content_words(line) for line in (lines[0], lines[-1])] if lines[1:] else []
    alone = ({word: weighed[word] for word in end if word in weighed} for end in ends)
    return [_Prompt(weighed, 0), *(_Prompt(found, _ONE_LINE_OF_MANY) for found in alone)]


def _candidates(audience: Audience, present: list[_Word], within: list[str] | None) -> list[Memory]:
    """Found by the rarest words only, which bounds the work in a large index."""
    if not present:
        return []
    rarest = sorted(present, key=lambda word: (word.holders, word.text))
    totals = accumulate(word.holders for word in rarest)
    enough = max(sum(total <= _MOST_POSTINGS for total in totals), 1)
    expression = " OR ".join(quoted(word.text) for word in rarest[:enough])
    rows = audience.index.best(expression, 10 * _CANDIDATES, within)
    return merge_copies(audience.index.at_rows(rows, _CANDIDATES))


def _judged(
    audience: Audience,
    memories: list[Memory],
    pairs: list[tuple[str, str]],
    readings: list[_Prompt],
) -> list[Relevant]:
    if not memories:
        return []
    passages = [_passages(memory) for memory in memories]
    texts = [words.spelt_out(text) for own in passages for text in own]
    sought = [
        *(text for text, word in readings[0].words.items() if word.holders),
        *map(" ".join, pairs),
    ]
    held: list[set[str]] = [set() for _ in texts]
    for text, positions in zip(
        sought, audience.index.among_texts(texts, list(map(quoted, sought))), strict=True
    ):
        for position in positions:
            held[position].add(text)
    starts = accumulate(map(len, passages), initial=0)
    return [
        max(
            (
                _evidence(memory, own, held[start : start + len(own)], reading)
                for reading in readings
            ),
            key=lambda item: item.evidence,
        )
        for memory, own, start in zip(memories, passages, starts, strict=False)
    ]


def _passages(memory: Memory) -> list[str]:
    """The first is its head: what it is called, and says that it is about."""
    name = memory.path.rpartition("/")[2].removesuffix(".md") if memory.is_whole_file else ""
    head = f"{memory.title} {memory.summary} {memory.subject} {name}"
    return [head, *words.passages(memory.text.removeprefix(memory.summary)[:_READ_CHARACTERS])]


def _evidence(
    memory: Memory, passages: list[str], held: list[set[str]], reading: _Prompt
) -> Relevant:
    weighed = reading.words

    def weight(found: set[str]) -> float:
        return math.fsum(weighed[text].weight for text in found if text in weighed)

    anywhere = set[str]().union(*held)
    best = max(range(len(held)), key=lambda number: weight(held[number] | held[0]))
    pairs = filter(set(weighed).issuperset, (text.split() for text in anywhere if " " in text))
    missing = {text for text, word in weighed.items() if not word.is_common} - anywhere
    evidence = (
        _ANYWHERE * weight(anywhere)
        + _IN_ONE_PASSAGE * weight(held[best] | held[0])
        + _IN_HEAD * weight(held[0])
        + _SIDE_BY_SIDE * math.fsum(min(weighed[text].weight for text in pair) for pair in pairs)
        - _MISSING * weight(missing)
        - _LONG_NOTE * math.log(max((len(memory.text) + 200) / _SHORT_NOTE_CHARACTERS, 1))
    )
    return Relevant(memory, passages[best], evidence - reading.penalty)
