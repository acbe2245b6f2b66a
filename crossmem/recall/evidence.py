"""The evidence that a memory bears on a prompt, as features for `relevance` to weigh.

BM25 finds the candidates, but its scores grow with the index, so no threshold on them holds at
every size. What is measured here is how telling the shared words are, and how closely they stand
together.
"""

import math
import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import accumulate, pairwise
from typing import NamedTuple

from crossmem.model import Memory, merge_copies
from crossmem.recall.audience import Audience
from crossmem.recall.entries import is_foreign
from crossmem.text import typed, words
from crossmem.text.common import is_common
from crossmem.text.words import quoted

# A small index says little about how usual a word is, so a prior is added to the counts.
_PRIOR_NOTES = 200
_COMMON_FREQUENCY, _RARE_FREQUENCY = 0.12, 0.004
_OWN_CANDIDATES, _OTHER_CANDIDATES = 8, 4
_MOST_WORDS, _WORDS_A_LINE, _MOST_SENTENCES = 48, 8, 8
_MOST_POSTINGS = 2500
_PIECE_WEIGHTS = {0: 1, 2: 0.6, 3: 0.3}  # one word of a script without spaces is several pieces
_QUOTATION = r'`[^`\n]*`|"[^"`\n]*"'
_READ_CHARACTERS, _HEAD_CHARACTERS = 30_000, 300


class Candidate(NamedTuple):
    memory: Memory
    passage: str  # the one that shares most with the prompt
    is_foreign: bool
    features: dict[str, float]


class _Prompt(NamedTuple):
    written: str  # its words, in lower case
    weights: dict[str, float]  # from 0 for a word that is in every note to 1 for a rare one
    holders: dict[str, int]
    pairs: list[tuple[str, str]]  # neighbours, in order
    sentences: list[set[str]]
    is_one_line: bool = False


def candidates(audience: Audience, text: str, lines: list[str]) -> list[Candidate]:
    """A memory comes once for the whole text, and once for each of `lines` alone."""
    prompt = _parse(audience, text, _MOST_WORDS + _WORDS_A_LINE * max(len(lines) - 2, 0))
    memories = _best_by_bm25(audience, prompt)
    if not memories:
        return []
    passages = [_passages(memory) for memory in memories]
    texts = words.spelt_out(passage for own in passages for passage in own)
    sought = [
        *(word for word, count in prompt.holders.items() if count),
        *map(" ".join, prompt.pairs),
    ]
    held: list[set[str]] = [set() for _ in texts]
    holding = audience.index.among_texts(texts, list(map(quoted, sought)))
    for phrase, positions in zip(sought, holding, strict=True):
        for position in positions:
            held[position].add(phrase)
    starts = list(accumulate(map(len, passages), initial=0))
    found = []
    for reading in (prompt, *_alone(prompt, lines)):
        found += _compared(
            [
                _measured(
                    reading,
                    memory,
                    is_foreign(memory, audience.project),
                    own,
                    held[start : start + len(own)],
                )
                for memory, own, start in zip(memories, passages, starts, strict=False)
            ]
        )
    return found


def _alone(prompt: _Prompt, lines: list[str]) -> Iterator[_Prompt]:
    for line in lines:
        if own := set(words.content_words(line)).intersection(prompt.weights):
            weights = {word: prompt.weights[word] for word in own}
            pairs = [pair for pair in prompt.pairs if not own.isdisjoint(pair)]
            yield prompt._replace(weights=weights, pairs=pairs, sentences=[own], is_one_line=True)


def _parse(audience: Audience, text: str, most: int) -> _Prompt:
    written = [word.lower() for word in words.split(text)]
    content = [word for word in written if len(word) < 100 and not typed.is_filler(word)]
    # People put their question before or after what they paste.
    ends = (list(dict.fromkeys(order))[: most // 2] for order in (content, content[::-1]))
    holders = {word: audience.index.count_matching(quoted(word)) for end in ends for word in end}
    size = audience.index.size() if holders else 0
    weights = {word: _weight(word, count, size) for word, count in holders.items()}
    # A pair may hold one small word, as error messages do.
    pairs = (
        pair
        for pair in dict.fromkeys(pairwise(written))
        if any(map(holders.get, pair))
        and all(holders.get(w) or w in words.STOP_WORDS for w in pair)
    )
    sentences = [
        set(weights).intersection(words.content_words(s)) for s in re.split(r"[.?!]\s|\n", text)
    ]
    sentences = list(filter(None, sentences))
    half = _MOST_SENTENCES // 2
    sentences = sentences[:half] + sentences[half:][-half:]
    return _Prompt(" ".join(written), weights, holders, list(pairs)[:most], sentences)


def _weight(word: str, holders: int, size: int) -> float:
    if word.isdigit() or len(word) < 2:
        return 0.1
    prior = _PRIOR_NOTES * (_COMMON_FREQUENCY if is_common(word) else _RARE_FREQUENCY)
    frequency = max((holders + prior) / (size + _PRIOR_NOTES), _RARE_FREQUENCY)
    return math.log(frequency, _RARE_FREQUENCY) * _PIECE_WEIGHTS[words.piece_length(word)]


def _best_by_bm25(audience: Audience, prompt: _Prompt) -> list[Memory]:
    """Found by the rarest words only, which bounds the work in a large index."""
    rarest = sorted((count, word) for word, count in prompt.holders.items() if count)
    if not rarest:
        return []
    enough = max(
        sum(total <= _MOST_POSTINGS for total in accumulate(count for count, _ in rarest)), 1
    )
    expression, index = " OR ".join(quoted(word) for _, word in rarest[:enough]), audience.index
    own = index.at_rows(
        index.best(expression, 5 * _OWN_CANDIDATES, audience.project), _OWN_CANDIDATES
    )
    others = index.best_lessons(expression, 5 * _OTHER_CANDIDATES, audience.siblings())
    found = merge_copies(own + index.at_rows(others, _OTHER_CANDIDATES))
    return [memory for memory in found if not memory.is_on_request]


def _passages(memory: Memory) -> list[str]:
    """The first is its head: what it is called, and says that it is about."""
    name = memory.base_name.removesuffix(".md") if memory.is_whole_file else ""
    head = f"{memory.title} {memory.description} {memory.subject} {name}"
    return [head, *words.passages(memory.text.removeprefix(memory.description)[:_READ_CHARACTERS])]


def _measured(
    prompt: _Prompt, memory: Memory, foreign: bool, passages: list[str], held: list[set[str]]
) -> Candidate:
    def weight(found: set[str]) -> float:
        return math.fsum(prompt.weights.get(word, 0) for word in found)

    anywhere = set[str]().union(*held)
    best = max(range(len(held)), key=lambda number: weight(held[number] | held[0]))
    together = held[best] | held[0]
    # A short note is all head.
    head = together if len(memory.text) < _HEAD_CHARACTERS else held[0]
    pairs = [
        [prompt.weights.get(word, 0) for word in pair]
        for pair in prompt.pairs
        if " ".join(pair) in anywhere
    ]
    everything = set(prompt.weights)
    missing = {word for word in everything - anywhere if not is_common(word)}
    sentences = (weight(own & together) / (weight(own) + 1) for own in prompt.sentences)
    features = {
        "anywhere": math.sqrt(weight(anywhere)),
        "in one passage": math.sqrt(weight(together)),
        "in its head": math.sqrt(weight(head)),
        "side by side": math.sqrt(math.fsum(map(min, pairs))),
        "beside a small word": math.sqrt(math.fsum(max(pair) for pair in pairs if not min(pair))),
        "rarest run": math.sqrt(max(_rarest_run(prompt, own) for own in held)),
        "quoted": math.sqrt(max(map(weight, _quoted(prompt, memory.text)), default=0)),
        "share of the prompt": weight(together) / (weight(everything) + 1),
        "share of a sentence": max(sentences, default=0),
        "one line of many": float(prompt.is_one_line),
        "missing": math.log1p(weight(missing)),
        "long prompt": math.log(len(everything)),
        "long note": math.log(max(len(memory.text) / 1000, 1)),
        "feedback": float(memory.metadata.type == "feedback"),
        "foreign": float(foreign),
    }
    return Candidate(memory, passages[best], foreign, features)


def _rarest_run(prompt: _Prompt, held: set[str]) -> float:
    """The weight of the heaviest run of words that a passage has in the prompt's order."""
    best, run, last = 0.0, 0.0, ""
    for first, second in prompt.pairs:
        if f"{first} {second}" in held:
            run = run if first == last else prompt.weights.get(first, 0)
            run += prompt.weights.get(second, 0)
            best, last = max(best, run), second
        else:
            last = ""
    return best


def _quoted(prompt: _Prompt, text: str) -> Iterator[set[str]]:
    """The words of each phrase that a note has in quotes or as code, and the prompt has too."""
    return (set(own.split()) for own in _quotations(text) if own in prompt.written)


@lru_cache(maxsize=100)
def _quotations(text: str) -> list[str]:
    found = re.findall(_QUOTATION, text[:_READ_CHARACTERS])
    return [own for span in found if " " in (own := " ".join(words.split(span)).lower())]


def _compared(found: list[Candidate]) -> list[Candidate]:
    """What another note shares more of is probably about that one."""
    strengths = [candidate.features["in one passage"] ** 2 for candidate in found]
    for candidate, strength in zip(found, strengths, strict=True):
        candidate.features["behind the best"] = max(strengths) - strength
    return found
