"""Words, as the index and queries both see them.

SQLite's tokenizer splits only at spaces and punctuation. What it would miss is spelt out for it:
the parts of identifiers, names made of symbols, other languages' stems, and for scripts without
spaces, overlapping pieces: pairs of CJK characters, and threes of Thai and its neighbours.
"""

import re
import unicodedata
from bisect import bisect
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import groupby

from crossmem.system import limits

# The start and the end of each range of characters. A pattern would take milliseconds to compile.
_CJK_BOUNDS = "\u3040\u3100\u3400\u4dc0\u4e00\ua000\uac00\ud7b0\uf900\ufb00"
_THAI_BOUNDS = "\u0e00\u0f00\u1000\u10a0\u1780\u1800"  # With Lao, Burmese and Khmer.

_WORD = r"[^\W_]+"
_IDENTIFIER_PART = r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+"
_SYMBOL_NAME = r"(?<![^\W_])([A-Za-z]{1,12})(\+\+|#)(?![A-Za-z+#])"  # Such as C++ and F#.
_SYMBOL_WORDS = {"++": "plusplus", "#": "sharp"}
_ASCII_SEPARATORS = bytes(c if c > 127 or chr(c).isalnum() else ord(" ") for c in range(256))
_NOT_PROSE = r"\s*(?:```|~~~|#+ |\|[-:])"  # A fence, a heading or a table's rule.
_SENTENCE_END = r"(?<!e\.g)(?<!i\.e)[.!?](?:\*\*)?(?= [^a-z])|。"

_OPENING_CHARACTERS = 1500
_SHORTEST_SENTENCE = 40
_TITLE_BYTES = 60
_PASSAGE_CHARACTERS = 500
_SHORTEST_PASSAGE = 125
_LONGEST_WORD = 50
_ENDINGS = ("ing", "ed", "es", "s", "e")
_SHORTEST_STEM = 3

STOP_WORDS = frozenset(
    """
    a about after again all also am an and any are aren as at be because been before being both but
    by can cannot could couldn d did didn do does doesn doing don each even ever for from had has
    hasn have haven having he her here him his how i if in instead into is isn it its itself just
    let ll m may me might more most must my no nor not now of on once one only onto or other our out
    over own please re s same shall she should shouldn so some still such t than that the their them
    then there these they this those though through to too until up upon us ve very was wasn we were
    what when where whether which while who whom whose why will with within without won would yet
    you your
    """.split()  # noqa: SIM905
)


def is_cjk(word: str) -> bool:
    return _starts_within(word, _CJK_BOUNDS)


def piece_length(word: str) -> int:
    """Return the length of the pieces that a word's script is cut into; zero if it has spaces."""
    if is_cjk(word):
        return 2
    return 3 if _starts_within(word, _THAI_BOUNDS) else 0


def _starts_within(word: str, bounds: str) -> bool:
    return bisect(bounds, word[:1]) % 2 == 1


def forms(word: str) -> tuple[str, ...]:
    """Return a word's other spellings and its stem, if SQLite would not find those by itself."""
    if word.isascii() or piece_length(word) or " " in word:
        return ()

    from crossmem.text import languages

    return languages.forms(word)


@lru_cache(maxsize=50_000)
def stem(word: str) -> str:
    """Return the stem of an English word in lower case, for comparing words outside the index."""
    from crossmem.text import languages

    return languages.stem("english", word)


@lru_cache(maxsize=20_000)
def rough_stem(word: str) -> str:
    """Cut the usual English endings. A hook cannot afford to load a real stemmer."""
    for ending in _ENDINGS:
        if word.endswith(ending) and len(word) - len(ending) >= _SHORTEST_STEM:
            word = word.removesuffix(ending)
            break
    if len(word) > _SHORTEST_STEM and word[-1] == word[-2]:
        word = word[:-1]
    return word[:-1] + "i" if word.endswith("y") else word


def quoted(text: str) -> str:
    """Return a full-text expression that finds a word in any of its forms, or a phrase."""
    # A word that is shorter than its script's pieces is the start of one.
    star = "*" if len(text) < piece_length(text) else ""
    spellings = dict.fromkeys([text, *forms(text)])
    return " OR ".join(f'"{spelling}"{star}' for spelling in spellings)


def split(text: str) -> list[str]:
    """Return a text's words in order, in their own case. A run without spaces gives its pieces."""
    if "++" in text or "#" in text:
        text = re.sub(_SYMBOL_NAME, lambda name: f"{name[1]}{_SYMBOL_WORDS[name[2]]} ", text)
    if text.isascii():
        return _chunks(text)

    found = []
    for chunk in _chunks(text):
        if chunk.isascii():
            found.append(chunk)
        else:
            found += _words_in(chunk)
    return found


def _chunks(text: str) -> list[str]:
    """Return what stands between ASCII spaces and punctuation."""
    return text.encode(errors="replace").translate(_ASCII_SEPARATORS).decode().split()


def _runs(chunk: str) -> Iterator[str]:
    """Yield a chunk's runs of letters, split also where the kind of script changes."""
    for is_word, characters in groupby(unicodedata.normalize("NFKC", chunk), _is_of_a_word):
        if is_word:
            for _, run in groupby(characters, piece_length):
                yield "".join(run)


def _is_of_a_word(character: str) -> bool:
    if character.isalnum():
        return True
    # Many scripts write vowels as marks. The marks from U+2000 on belong to symbols and emoji.
    return character < "\u2000" and unicodedata.category(character).startswith("M")


def _words_in(chunk: str) -> Iterator[str]:
    for run in _runs(chunk):
        length = piece_length(run) or len(run)
        for start in range(max(len(run) - length + 1, 1)):
            yield run[start : start + length]


def parts(word: str) -> list[str]:
    """Split an identifier: `getUserID` gives get, User and ID. A plain word gives nothing."""
    if not word.isascii() or word[1:].islower() or word.isupper():
        return []
    found = re.findall(_IDENTIFIER_PART, word)
    return found if len(found) > 1 else []


class Lexicon(dict[str, str]):
    """Each chunk met so far, with the words in it that SQLite would not find by itself."""

    def __missing__(self, chunk: str) -> str:
        is_plain = chunk.isascii() and chunk[1:].islower()
        self[chunk] = "" if is_plain else _hidden_in(chunk)
        return self[chunk]

    def spell_out(self, text: str) -> str:
        """Return the words of a text that SQLite would not find by itself."""
        found = set(map(self.__getitem__, _chunks(text))) - {""}
        if "++" in text or re.search(r"#(?<=[A-Za-z]#)", text):
            found |= {name + _SYMBOL_WORDS[sign] for name, sign in re.findall(_SYMBOL_NAME, text)}
        return " ".join(sorted(found))

    def plain_words(self) -> set[str]:
        """Return the words so far that can be written in ASCII letters, without their accents."""
        found = []
        for chunk, hidden in self.items():
            if chunk.isascii():
                found.append(chunk)
            else:
                found += hidden.split()
        return {w.lower() for w in found if 2 < len(w) < 40 and w.isalpha() and w.isascii()}


def spelt_out(texts: Iterable[str]) -> list[str]:
    """Return each text, followed by the words in it that SQLite would not find by itself."""
    return list(map(_spelt_out, texts))


@lru_cache(maxsize=5000)  # A server meets the same project's passages on prompt after prompt.
def _spelt_out(text: str) -> str:
    return f"{text} {Lexicon().spell_out(text)}"


@lru_cache(maxsize=50_000)
def _hidden_in(chunk: str) -> str:
    if chunk.isascii():
        return " ".join(parts(chunk))

    hidden = []
    # A word shorter than a piece is looked up as the start of one, which misses a run's end.
    for run in _runs(chunk):
        hidden += [run[-length:] for length in range(1, piece_length(run))]

    inner = list(_words_in(chunk))
    for word in inner:
        hidden += [other for other in (*parts(word), *forms(word)) if other != word.lower()]
    if inner != [chunk]:
        hidden += inner
    return " ".join(hidden)


def ascii_lowered(text: str) -> str:
    """Lower a text, with `?` for what is not ASCII. That is much quicker to make and to search."""
    return text.encode("ascii", "replace").lower().decode()


def ascii_words(text: str) -> list[str]:
    """Return the words in lower case. It is quicker than `split`, where only English matters."""
    return _chunks(ascii_lowered(text))


def fold(text: str) -> str:
    """Return `text` without case, accents or differences in white space."""
    text = " ".join(text.casefold().split())
    if text.isascii():
        return text
    return re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text)).replace("’", "'")


def content_words(text: str) -> list[str]:
    lowered = (word.lower() for word in split(text))
    return [word for word in lowered if word not in STOP_WORDS]


def one_edit_away(word: str) -> set[str]:
    found = set()
    for position in range(len(word) + 1):
        left, right = word[:position], word[position:]
        found.add(left + right[1:])  # A letter dropped.
        found.add(left + right[1:2] + right[:1] + right[2:])  # Two swapped.
        for letter in "abcdefghijklmnopqrstuvwxyz":
            found.add(left + letter + right[1:])  # One replaced.
            found.add(left + letter + right)  # One added.
    return found - {word}


def slug(text: str) -> str:
    return "-".join(re.findall(_WORD, text.lower()))


def first_sentence(text: str) -> str:
    """Return the opening of `text` on one line, without headings, fences and tables' rules."""
    lines = text[:_OPENING_CHARACTERS].split("\n")
    prose = " ".join(line for line in lines if not re.match(_NOT_PROSE, line))
    opening = " ".join(prose.split() or lines[0].split())
    opening = opening.removeprefix("- ").removeprefix("* ").removeprefix("> ")

    end = re.compile(_SENTENCE_END).search(opening, _SHORTEST_SENTENCE)
    return opening[: end.end()] if end else opening


def title_of(text: str) -> str:
    """Return a title for a text that has none."""
    return limits.clip(first_sentence(text), _TITLE_BYTES)


def passages(text: str) -> list[str]:
    """Return `text` in stretches of about a paragraph."""
    found = []
    start = 0
    while start < len(text):
        end = _passage_end(text, start)
        if passage := text[start:end].strip():
            found.append(passage)
        start = end
    return found


def _passage_end(text: str, start: int) -> int:
    """Cut after a paragraph if one ends in time, or else after a sentence, or else a word."""
    earliest = start + _SHORTEST_PASSAGE
    latest = start + _PASSAGE_CHARACTERS
    if (paragraph_end := text.find("\n\n", earliest, latest)) > 0:
        return paragraph_end
    if latest >= len(text):
        return latest

    sentence_end = max(text.rfind(gap, earliest, latest) for gap in ("\n", ". ", "。"))
    if sentence_end > 0:
        return sentence_end + 1
    return max(text.rfind(" ", latest - _LONGEST_WORD, latest), latest - _LONGEST_WORD) + 1
