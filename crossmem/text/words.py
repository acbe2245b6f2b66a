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

# Kana, ideographs and Hangul. As a pattern, these ranges would take milliseconds to compile.
_CJK_BOUNDS = "\u3040\u3100\u3400\u4dc0\u4e00\ua000\uac00\ud7b0\uf900\ufb00"
_THAI_BOUNDS = "\u0e00\u0f00\u1000\u10a0\u1780\u1800"  # with Lao, Burmese and Khmer
_WORD = r"[^\W_]+"
_PART = r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+"
_SYMBOL_NAME = r"(?<![^\W_])([A-Za-z]{1,12})(\+\+|#)(?![A-Za-z+#])"
_PASSAGE_CHARACTERS = 500
_TITLE_BYTES = 60
_SYMBOL_WORDS = {"++": "plusplus", "#": "sharp"}
_ASCII_SEPARATORS = bytes(c if c > 127 or chr(c).isalnum() else 32 for c in range(256))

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
    return bisect(_CJK_BOUNDS, word[:1]) % 2 == 1


def piece_length(word: str) -> int:
    """Of the pieces that its script is cut into; zero for a script with spaces."""
    return 2 if is_cjk(word) else 3 * (bisect(_THAI_BOUNDS, word[:1]) % 2)


def forms(word: str) -> tuple[str, ...]:
    """Its other spellings and its stem, if SQLite would not find those by itself."""
    if word.isascii() or piece_length(word) or " " in word:
        return ()
    from crossmem.text import languages

    return languages.forms(word)


def quoted(text: str, *, as_start: bool = False) -> str:
    """A full-text expression that finds a word in any of its forms, or a phrase."""
    # A word that is shorter than its script's pieces is the start of one.
    star = "*" * (as_start or len(text) < piece_length(text))
    spellings = dict.fromkeys([text, *forms(text)])
    return " OR ".join(f'"{own}"{star}' for own in spellings)


def split(text: str) -> list[str]:
    """The words of `text` in order, in their own case; a run without spaces gives its pieces."""
    if "++" in text or "#" in text:
        text = re.sub(_SYMBOL_NAME, lambda name: f"{name[1]}{_SYMBOL_WORDS[name[2]]} ", text)
    chunks = _chunks(text)
    if text.isascii():
        return chunks
    return [
        word for chunk in chunks for word in ((chunk,) if chunk.isascii() else _words_in(chunk))
    ]


def _chunks(text: str) -> list[str]:
    """What stands between ASCII spaces and punctuation."""
    return text.encode(errors="replace").translate(_ASCII_SEPARATORS).decode().split()


def _runs(chunk: str) -> Iterator[str]:
    for is_word, characters in groupby(unicodedata.normalize("NFKC", chunk), _is_of_a_word):
        if is_word:
            yield from ("".join(run) for _, run in groupby(characters, piece_length))


def _is_of_a_word(character: str) -> bool:
    """Many scripts write vowels as marks. An emoji's variation selector is a mark too."""
    return character.isalnum() or (
        character < "\u2000" and unicodedata.category(character)[0] == "M"
    )


def _words_in(chunk: str) -> Iterator[str]:
    for run in _runs(chunk):
        length = piece_length(run) or len(run)
        yield from (run[start : start + length] for start in range(max(len(run) - length + 1, 1)))


def parts(word: str) -> list[str]:
    """`getUserID` gives get, User and ID; a plain word gives nothing."""
    found = re.findall(_PART, word) if word.isascii() and not word[1:].islower() else []
    return found if len(found) > 1 and not word.isupper() else []


class Lexicon(dict[str, str]):
    """Each word met so far, with what SQLite would not find in it by itself."""

    def __missing__(self, chunk: str) -> str:
        is_plain = chunk.isascii() and chunk[1:].islower()
        hidden = self[chunk] = "" if is_plain else _hidden_in(chunk)
        return hidden

    def spell_out(self, text: str) -> str:
        found = set(map(self.__getitem__, _chunks(text))) - {""}
        if "++" in text or re.search(r"#(?<=[A-Za-z]#)", text):
            found |= {name + _SYMBOL_WORDS[sign] for name, sign in re.findall(_SYMBOL_NAME, text)}
        return " ".join(sorted(found))

    def plain_words(self) -> set[str]:
        """In ASCII letters, without their accents."""
        found = (
            own
            for chunk in self
            for own in (self[chunk].split() if not chunk.isascii() else [chunk])
        )
        return {
            own.lower() for own in found if 2 < len(own) < 40 and own.isalpha() and own.isascii()
        }


def spelt_out(texts: Iterable[str]) -> list[str]:
    """Each text, followed by the words in it that SQLite would not find by itself."""
    lexicon = Lexicon()
    return [f"{text} {lexicon.spell_out(text)}" for text in texts]


@lru_cache(maxsize=50_000)
def _hidden_in(chunk: str) -> str:
    if chunk.isascii():
        return " ".join(parts(chunk))
    inner = list(_words_in(chunk))
    # A shorter word is looked up as the start of a piece, which misses a run's end.
    last = [run[-length:] for run in _runs(chunk) for length in range(1, piece_length(run))]
    others = [own for word in inner for own in (*parts(word), *forms(word)) if own != word.lower()]
    return " ".join(last + others + ([] if inner == [chunk] else inner))


def ascii_lowered(text: str) -> str:
    """With `?` for other characters: several times as quick to make, and to search, as `lower`."""
    return text.encode("ascii", "replace").lower().decode()


def ascii_words(text: str) -> list[str]:
    """In lower case. Quicker than `split`, where only English words matter."""
    return _chunks(ascii_lowered(text))


def fold(text: str) -> str:
    """`text` without case, accents or differences in white space."""
    text = " ".join(text.casefold().split())
    if text.isascii():
        return text
    return re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text)).replace("’", "'")


def content_words(text: str) -> list[str]:
    lowered = (word.lower() for word in split(text))
    return [word for word in lowered if word not in STOP_WORDS]


@lru_cache(maxsize=50_000)
def stem(word: str) -> str:
    """Return the stem of an English word in lower case, for comparing words outside the index."""
    from crossmem.text import languages

    return languages.stem("english", word)


def one_edit_away(word: str) -> set[str]:
    letters = "abcdefghijklmnopqrstuvwxyz"
    cuts = [(word[:at], word[at:]) for at in range(len(word) + 1)]
    return {
        *(left + right[1:] for left, right in cuts),
        *(left + right[1:2] + right[:1] + right[2:] for left, right in cuts),
        *(left + letter + right[1:] for left, right in cuts for letter in letters),
        *(left + letter + right for left, right in cuts for letter in letters),
    } - {word}


def first_sentence(text: str) -> str:
    """The opening of `text` on one line, without its headings, fences and tables' rules."""
    lines = text[:1500].split("\n")
    prose = (line for line in lines if not re.match(r"\s*(?:```|~~~|#+ |\|[-:])", line))
    opening = " ".join(" ".join(prose).split()) or " ".join(lines[0].split())
    opening = opening.removeprefix("- ").removeprefix("* ").removeprefix("> ")
    end = re.compile(r"(?<!e\.g)(?<!i\.e)[.!?](?:\*\*)?(?= [^a-z])|。").search(opening, 40)
    return opening[: end.end()] if end else opening


def title_of(text: str) -> str:
    """Return a title for a text that has none."""
    return limits.clip(first_sentence(text), _TITLE_BYTES)


def passages(text: str) -> list[str]:
    """`text` in stretches of about a paragraph, cut between sentences where it has any."""
    found, start = [], 0
    while start < len(text):
        end = start + _PASSAGE_CHARACTERS
        if (paragraph_end := text.find("\n\n", start + _PASSAGE_CHARACTERS // 4, end)) > 0:
            end = paragraph_end
        elif end < len(text):
            cut = max(
                text.rfind(gap, start + _PASSAGE_CHARACTERS // 4, end) for gap in ("\n", ". ", "。")
            )
            end = (cut if cut > 0 else max(text.rfind(" ", end - 50, end), end - 50)) + 1
        if passage := text[start:end].strip():
            found.append(passage)
        start = end
    return found


def slug(text: str) -> str:
    return "-".join(re.findall(_WORD, text.lower()))
