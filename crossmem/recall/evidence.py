"""The evidence that a memory bears on a prompt, as features for `relevance` to weigh.

BM25 finds the candidates, but its scores grow with the index, so no threshold on them holds at
every size. What is measured here is how telling the shared words are, and how closely they stand
together. A failed command's error is treated as a prompt too.

The weights in `relevance.json` were fitted to these features. After a change here, fit them again.
"""

import math
import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import accumulate, chain, islice, pairwise
from typing import NamedTuple

from crossmem.model import Memory, merge_copies
from crossmem.recall.audience import Audience
from crossmem.recall.entries import is_foreign
from crossmem.text import signatures, typed, words
from crossmem.text.common import is_common
from crossmem.text.words import quoted

# A small index says little about how usual a word is, so imagined notes are added to the counts.
_PRIOR_NOTES = 200
_COMMON_FREQUENCY = 0.12
_RARE_FREQUENCY = 0.004
_TRIVIAL_WEIGHT = 0.1  # For a number or a single character.
# In a script without spaces, one word is cut into several pieces. The keys are their lengths.
_PIECE_WEIGHTS = {0: 1, 2: 0.6, 3: 0.3}

_PROJECT_CANDIDATES = 8
_SIBLING_CANDIDATES = 4
_ROWS_PER_CANDIDATE = 5  # More rows are fetched than needed, as the audience may not see some.
_MAX_POSTINGS = 2500

_MAX_WORDS = 48
_WORDS_PER_EXTRA_LINE = 8
_MAX_WORD_CHARACTERS = 99
_MAX_SENTENCES = 8
_READ_CHARACTERS = 30_000
_SHORT_NOTE_CHARACTERS = 300
_LONG_NOTE_CHARACTERS = 1000

_SENTENCE_BREAK = r"[.?!]\s|\n"
# A code span, or a phrase in double quotes.
_QUOTATION = r'`[^`\n]*`|"[^"`\n]*"'


class Candidate(NamedTuple):
    memory: Memory
    passage: str  # The one that shares most with the prompt.
    is_foreign: bool
    features: dict[str, float]
    model: str = ""  # The one in `relevance.json` that judges it, unless that is the moment's own.
    handicap: float = 0  # It is added to that model's threshold.


class _Prompt(NamedTuple):
    written: str  # All its words, in lower case.
    weights: dict[str, float]  # From 0 for a word that is in every note, to 1 for a rare one.
    note_counts: dict[str, int]  # How many notes have each word.
    pairs: list[tuple[str, str]]  # Words that stand side by side, in their order.
    sentences: list[set[str]]
    is_one_line: bool = False

    def weight(self, terms: Iterable[str]) -> float:
        return math.fsum(self.weights.get(term, 0) for term in terms)


class _Passage(NamedTuple):
    text: str
    shared: set[str]  # The prompt's words and pairs of words that the passage has too.


def candidates(audience: Audience, text: str, lines: list[str]) -> list[Candidate]:
    """Return the memories that may bear on `text`, with their features.

    Each memory is measured against the whole text, and again against each of `lines` alone.
    """
    extra_lines = max(len(lines) - 2, 0)
    prompt = _parse(audience, text, _MAX_WORDS + _WORDS_PER_EXTRA_LINE * extra_lines)
    memories = _best_by_bm25(audience, prompt)
    if not memories:
        return []

    passages_by_memory = _match_passages(audience, prompt, memories)
    found = []
    for variant in (prompt, *_single_lines(prompt, lines)):
        rivals = [
            _measure(variant, memory, passages, audience.project)
            for memory, passages in zip(memories, passages_by_memory, strict=True)
        ]
        _add_distance_from_best(rivals)
        found += rivals
    return found


# Reading the prompt


def _parse(audience: Audience, text: str, max_words: int) -> _Prompt:
    written = [word.lower() for word in words.split(text)]
    note_counts = {
        word: audience.index.count_matching(quoted(word))
        for word in _words_at_the_ends(written, max_words)
    }
    index_size = audience.index.size() if note_counts else 0
    weights = {word: _weight(word, count, index_size) for word, count in note_counts.items()}

    pairs = [pair for pair in dict.fromkeys(pairwise(written)) if _may_match(pair, note_counts)]
    sentences = _sentences(text, set(weights))
    return _Prompt(" ".join(written), weights, note_counts, pairs[:max_words], sentences)


def _words_at_the_ends(written: list[str], max_words: int) -> list[str]:
    """Return the first and last words, since people ask before or after what they paste."""
    content = [word for word in typed.without_filler(written) if len(word) <= _MAX_WORD_CHARACTERS]
    first = islice(dict.fromkeys(content), max_words // 2)
    last = islice(dict.fromkeys(reversed(content)), max_words // 2)
    return list(dict.fromkeys(chain(first, last)))


def _weight(word: str, note_count: int, index_size: int) -> float:
    if len(word) < 2 or (word.isdigit() and not signatures.is_status(word)):
        return _TRIVIAL_WEIGHT

    prior = _PRIOR_NOTES * (_COMMON_FREQUENCY if is_common(word) else _RARE_FREQUENCY)
    frequency = max((note_count + prior) / (index_size + _PRIOR_NOTES), _RARE_FREQUENCY)
    return math.log(frequency, _RARE_FREQUENCY) * _PIECE_WEIGHTS[words.piece_length(word)]


def _may_match(pair: tuple[str, str], note_counts: dict[str, int]) -> bool:
    """Return whether notes have both words. One may be a stop word, as in an error message."""
    if not any(note_counts.get(word) for word in pair):
        return False
    return all(note_counts.get(word) or word in words.STOP_WORDS for word in pair)


def _sentences(text: str, weighed: set[str]) -> list[set[str]]:
    """Return the weighed words of each of the first and last sentences."""
    sentences = []
    for sentence in re.split(_SENTENCE_BREAK, text):
        if terms := weighed.intersection(words.content_words(sentence)):
            sentences.append(terms)

    if len(sentences) <= _MAX_SENTENCES:
        return sentences
    half = _MAX_SENTENCES // 2
    return sentences[:half] + sentences[-half:]


def _single_lines(prompt: _Prompt, lines: list[str]) -> Iterator[_Prompt]:
    """Yield the prompt as it would be if it were only one of these lines."""
    for line in lines:
        terms = set(words.content_words(line)).intersection(prompt.weights)
        if terms:
            weights = {word: prompt.weights[word] for word in terms}
            pairs = [pair for pair in prompt.pairs if not terms.isdisjoint(pair)]
            yield prompt._replace(weights=weights, pairs=pairs, sentences=[terms], is_one_line=True)


# Finding the memories and their passages


def _best_by_bm25(audience: Audience, prompt: _Prompt) -> list[Memory]:
    """Return the best matches among the project's memories and among its siblings' lessons."""
    rarest = _rarest_words(prompt)
    if not rarest:
        return []

    index = audience.index
    expression = " OR ".join(map(quoted, rarest))
    rows = index.best(expression, _ROWS_PER_CANDIDATE * _PROJECT_CANDIDATES, audience.project)
    memories = index.at_rows(rows, _PROJECT_CANDIDATES)

    siblings = audience.siblings()
    rows = index.best_lessons(expression, _ROWS_PER_CANDIDATE * _SIBLING_CANDIDATES, siblings)
    lessons = index.at_rows(rows, _SIBLING_CANDIDATES)
    return [memory for memory in merge_copies(memories + lessons) if not memory.is_on_request]


def _rarest_words(prompt: _Prompt) -> list[str]:
    """Return the words to search by. Taking only the rarest bounds the work in a large index."""
    by_rarity = sorted((count, word) for word, count in prompt.note_counts.items() if count)
    postings = accumulate(count for count, _ in by_rarity)
    affordable = sum(total <= _MAX_POSTINGS for total in postings)
    return [word for _, word in by_rarity[: max(affordable, 1)]]


def _match_passages(
    audience: Audience, prompt: _Prompt, memories: list[Memory]
) -> list[list[_Passage]]:
    """Return each memory's passages, with what they share with the prompt."""
    by_memory = [[_Passage(text, set()) for text in _passage_texts(memory)] for memory in memories]
    passages = list(chain.from_iterable(by_memory))

    terms = [word for word, count in prompt.note_counts.items() if count]
    terms += [" ".join(pair) for pair in prompt.pairs]
    texts = words.spelt_out(passage.text for passage in passages)
    matches = audience.index.among_texts(texts, [quoted(term) for term in terms])
    for term, positions in zip(terms, matches, strict=True):
        for position in positions:
            passages[position].shared.add(term)
    return by_memory


def _passage_texts(memory: Memory) -> list[str]:
    """Split a memory into passages. The first is its head: its names and its description."""
    file_name = memory.base_name.removesuffix(".md") if memory.is_whole_file else ""
    head = f"{memory.title} {memory.description} {memory.subject} {file_name}"
    body = memory.text.removeprefix(memory.description)[:_READ_CHARACTERS]
    return [head, *words.passages(body)]


# Measuring the features


def _measure(
    prompt: _Prompt, memory: Memory, passages: list[_Passage], project: str | None
) -> Candidate:
    weight = prompt.weight
    head = passages[0]
    best = max(passages, key=lambda passage: weight(passage.shared | head.shared))

    anywhere = {term for passage in passages for term in passage.shared}
    together = best.shared | head.shared
    is_all_head = len(memory.text) < _SHORT_NOTE_CHARACTERS
    in_head = together if is_all_head else head.shared
    missing = [word for word in prompt.weights if word not in anywhere and not is_common(word)]

    side_by_side, beside_small_word = _pair_weights(prompt, anywhere)
    rarest_run = max(_rarest_run(prompt, passage.shared) for passage in passages)
    sentence_shares = [
        weight(sentence & together) / (weight(sentence) + 1) for sentence in prompt.sentences
    ]
    foreign = is_foreign(memory, project)

    features = {
        "anywhere": math.sqrt(weight(anywhere)),
        "in one passage": math.sqrt(weight(together)),
        "in its head": math.sqrt(weight(in_head)),
        "side by side": math.sqrt(side_by_side),
        "beside a small word": math.sqrt(beside_small_word),
        "rarest run": math.sqrt(rarest_run),
        "quoted": math.sqrt(_rarest_quotation(prompt, memory.text)),
        "share of the prompt": weight(together) / (weight(prompt.weights) + 1),
        "share of a sentence": max(sentence_shares, default=0),
        "one line of many": float(prompt.is_one_line),
        "missing": math.log1p(weight(missing)),
        "long prompt": math.log(len(prompt.weights)),
        "long note": math.log(max(len(memory.text) / _LONG_NOTE_CHARACTERS, 1)),
        "feedback": float(memory.metadata.type == "feedback"),
        "foreign": float(foreign),
    }
    return Candidate(memory, best.text, foreign, features)


def _pair_weights(prompt: _Prompt, shared: set[str]) -> tuple[float, float]:
    """Return the weights of the shared pairs: of two weighed words, and of one and a small word."""
    side_by_side = []
    beside_small_word = []
    for pair in prompt.pairs:
        if " ".join(pair) not in shared:
            continue
        lighter, heavier = sorted(prompt.weights.get(word, 0) for word in pair)
        side_by_side.append(lighter)
        if not lighter:
            beside_small_word.append(heavier)
    return math.fsum(side_by_side), math.fsum(beside_small_word)


def _rarest_run(prompt: _Prompt, shared: set[str]) -> float:
    """Return the weight of the heaviest run of words that a passage has in the prompt's order."""
    heaviest = 0.0
    run = 0.0
    last_word = ""
    for first, second in prompt.pairs:
        if f"{first} {second}" not in shared:
            last_word = ""
            continue
        if first != last_word:
            run = prompt.weights.get(first, 0)
        run += prompt.weights.get(second, 0)
        heaviest = max(heaviest, run)
        last_word = second
    return heaviest


def _rarest_quotation(prompt: _Prompt, text: str) -> float:
    """Return the weight of the heaviest phrase of the prompt that a note quotes."""
    shared = [phrase for phrase in _quotations(text) if phrase in prompt.written]
    return max((prompt.weight(set(phrase.split())) for phrase in shared), default=0)


@lru_cache(maxsize=100)
def _quotations(text: str) -> list[str]:
    """Return the phrases of several words that a text has in quotes or as code, in lower case."""
    spans = re.findall(_QUOTATION, text[:_READ_CHARACTERS])
    phrases = [" ".join(words.split(span)).lower() for span in spans]
    return [phrase for phrase in phrases if " " in phrase]


def _add_distance_from_best(rivals: list[Candidate]) -> None:
    """Add the last feature. A prompt that shares more with another note is likely on that one."""
    strengths = [candidate.features["in one passage"] ** 2 for candidate in rivals]
    for candidate, strength in zip(rivals, strengths, strict=True):
        candidate.features["behind the best"] = max(strengths) - strength
