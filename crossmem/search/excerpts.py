"""The part of a text that shows why it matched."""

import re
from functools import lru_cache
from itertools import islice

from crossmem.search.query import Query
from crossmem.system import limits
from crossmem.text import words

_READ_CHARACTERS = 50_000
_MOST_PLACES = 12  # Of each word.
_DENSE_SHARE = 0.7  # Of an excerpt, within which the query's words should lie.
_SAME_WORD_CHARACTERS = 4  # Spellings that start alike count as one word.
_SENTENCE_SLACK = 20


class Excerpter:
    """Finds a query's words, as they may stand in a text."""

    def __init__(self, query: Query) -> None:
        stems: set[str] = set()
        for term in query.terms:
            if term.rows:
                for spelling in term.spellings:
                    stems.update(map(_stem, (spelling, *words.forms(spelling))))
        if not stems:  # The query is only symbols, or nothing has its words.
            stems.add(query.phrases[0] if query.phrases else query.text.strip())
        self._stems = sorted(stems, key=lambda stem: (-len(stem), stem))

    @property
    def pattern(self) -> str:
        """A regular expression for highlighting."""
        return "(?i)" + "|".join(map(_pattern, self._stems))

    def excerpt(self, text: str, length: int) -> str:
        """Return, on one line, the stretch of `text` with the most different words."""
        text = _on_one_line(text[:_READ_CHARACTERS])
        if limits.size(text) <= length:
            return text

        best = _densest(self._found_in(text), int(length * _DENSE_SHARE))
        if best < length // 4:
            return limits.clip(text, length)
        return "…" + limits.clip(text[_opening(text, best, length // 5) :], length)

    def _found_in(self, text: str) -> list[tuple[int, str]]:
        """Folding accents is slow, so it waits until the query needs it."""
        if all(stem.isascii() for stem in self._stems):
            found = _found(self._stems, words.ascii_lowered(text))
            if found or text.isascii():
                return found
        return _found([_folded(stem) for stem in self._stems], _folded(text))


def _found(stems: list[str], text: str) -> list[tuple[int, str]]:
    """Return the offsets at which the stems stand, in order, each with the word that it is."""
    found = []
    for stem in stems:
        for match in islice(re.finditer(_pattern(stem), text), _MOST_PLACES):
            found.append((match.start(), stem[:_SAME_WORD_CHARACTERS]))
    return sorted(found)


def _densest(found: list[tuple[int, str]], width: int) -> int:
    """Return the start of the first stretch of this width with the most different words."""
    latest: dict[str, int] = {}
    best_start = 0
    most_words = 0
    for offset, word in found:
        latest[word] = offset
        near = [earlier for earlier in latest.values() if earlier > offset - width]
        if len(near) > most_words:
            best_start = min(near)
            most_words = len(near)
    return best_start


def _folded(text: str) -> str:
    """Fold a character for a character, so that offsets in the result are offsets in `text`."""
    return "".join(map(_folded_character, text))


@lru_cache(maxsize=10_000)
def _folded_character(character: str) -> str:
    folded = words.fold(character)
    return folded if len(folded) == 1 else character


def _stem(word: str) -> str:
    """Return the start that a word's forms share, with the signs of C++ and C# put back."""
    word = re.sub(r"(?<=^[cf])sharp$", "#", word)
    word = re.sub(r"(?<=.)plusplus$", "++", word)
    stem = words.stem(word)
    return stem if word.startswith(stem) else stem[:-1]  # The stem of "happy" is "happi".


def _pattern(stem: str) -> str:
    if len(stem) < 3 and stem.isascii() and stem.isalnum():
        # A short stem has to stand alone, as it would be found inside many other words.
        return rf"{stem}(?<![a-z0-9]{stem})(?![a-z0-9])"
    return re.escape(stem) + "[a-z]{0,7}"


def _opening(text: str, offset: int, lead: int) -> int:
    """Return where the sentence at `offset` starts if that is near, or else a word before it."""
    sentence_end = text.rfind(". ", max(offset - lead - _SENTENCE_SLACK, 0), offset)
    if sentence_end >= 0:
        return sentence_end + len(". ")
    return max(text.find(" ", offset - lead, offset) + 1, offset - lead)


def _on_one_line(text: str) -> str:
    """Join the paragraphs, with a dot after each that does not end a sentence."""
    paragraphs = filter(None, map(str.strip, text.split("\n\n")))
    marked = (part if part.endswith(".") else f"{part} ·" for part in paragraphs)
    return " ".join(" ".join(marked).removesuffix(" ·").split())
