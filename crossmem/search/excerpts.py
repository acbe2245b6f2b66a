"""The part of a text that shows why it matched."""

import re
from functools import lru_cache
from itertools import islice

from crossmem.search.terms import Query
from crossmem.system import limits
from crossmem.text import words

_READ_CHARACTERS = 50_000
_MOST_PLACES = 12  # of each word


class Excerpter:
    """A query's words, as they may stand in a text."""

    def __init__(self, query: Query) -> None:
        spellings = [word for term in query.terms if term.rows for word in term.spellings]
        stems = {_stem(form) for word in spellings for form in (word, *words.forms(word))}
        symbols = query.phrases[0] if query.phrases else query.text.strip()
        self._stems = sorted(stems or {symbols}, key=lambda stem: (-len(stem), stem))

    @property
    def pattern(self) -> str:
        """For highlighting."""
        return "(?i)" + "|".join(map(_pattern, self._stems))

    def excerpt(self, text: str, length: int) -> str:
        """On one line, the stretch of `text` with the most different words."""
        text = _on_one_line(text[:_READ_CHARACTERS])
        if limits.size(text) <= length:
            return text
        best = _densest(self._found_in(text), int(length * 0.7))
        if best < length // 4:
            return limits.clip(text, length)
        return "…" + limits.clip(text[_opening(text, best, length // 5) :], length)

    def _found_in(self, text: str) -> list[tuple[int, str]]:
        """Folding accents is slow, so it waits until the query needs it."""
        if all(map(str.isascii, self._stems)):
            found = _found(self._stems, words.ascii_lowered(text))
            if found or text.isascii():
                return found
        return _found([*map(_folded, self._stems)], _folded(text))


def _found(stems: list[str], text: str) -> list[tuple[int, str]]:
    matches = ((stem, islice(re.finditer(_pattern(stem), text), _MOST_PLACES)) for stem in stems)
    return sorted((match.start(), stem[:4]) for stem, found in matches for match in found)


def _densest(found: list[tuple[int, str]], width: int) -> int:
    """The start of the first stretch of this width with the most different words."""
    latest: dict[str, int] = {}
    best, most = 0, 0
    for at, word in found:
        latest[word] = at
        near = [earlier for earlier in latest.values() if earlier > at - width]
        if len(near) > most:
            best, most = min(near), len(near)
    return best


def _folded(text: str) -> str:
    """A character for a character, so that places in it are places in `text`."""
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
    """A short stem has to stand alone, as it would be found inside many other words."""
    is_short = len(stem) < 3 and stem.isascii() and stem.isalnum()
    return rf"{stem}(?<![a-z0-9]{stem})(?![a-z0-9])" if is_short else re.escape(stem) + "[a-z]{0,7}"


def _opening(text: str, at: int, lead: int) -> int:
    """Where the sentence around `at` starts if that is near, or else a word about `lead` before."""
    sentence = text.rfind(". ", max(at - lead - 20, 0), at)
    return sentence + 2 if sentence >= 0 else max(text.find(" ", at - lead, at) + 1, at - lead)


def _on_one_line(text: str) -> str:
    paragraphs = filter(None, map(str.strip, text.split("\n\n")))
    marked = (p if p.endswith(".") else f"{p} ·" for p in paragraphs)
    return " ".join(" ".join(marked).removesuffix(" ·").split())
