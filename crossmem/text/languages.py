"""The forms of a word that SQLite's English tokenizer does not know to be the same."""

import re
import unicodedata
from functools import lru_cache

# For a script, the Snowball stemmer of its most used language.
_BY_SCRIPT = {
    "CYRILLIC": "russian",
    "GREEK": "greek",
    "ARABIC": "arabic",
    "DEVANAGARI": "hindi",
    "ARMENIAN": "armenian",
    "TAMIL": "tamil",
}
_LATIN = ("german", "french", "spanish", "portuguese", "italian", "dutch", "polish", "swedish")
_PLAIN_LETTERS = str.maketrans({"ł": "l", "ø": "o", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe"})
_UMLAUTS = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue"})
_ACCENTS = "[\u0300-\u036f\u0591-\u05c7\u0640\u064b-\u065f]"  # also Hebrew's and Arabic's vowels
_ARABIC_ARTICLE = "^[وفبك]?ال(?=...)"  # Snowball knows it only without "and" or "with" before it


@lru_cache(maxsize=50_000)
def forms(word: str) -> tuple[str, ...]:
    """What else a word that is not ASCII is indexed as, and is looked up as."""
    word = word.casefold()
    script = unicodedata.name(word[0], "").partition(" ")[0]
    found = [_plain(word)]
    if script == "LATIN":
        found.append(_plain(word.translate(_UMLAUTS)))
    elif script in _BY_SCRIPT:
        bare = re.sub(_ARABIC_ARTICLE, "", found[0])
        # Russian's й is a letter of its own, which its endings need.
        found = [bare, _plain(_stem(_BY_SCRIPT[script], word if script == "CYRILLIC" else bare))]
    return tuple(filter(None, dict.fromkeys(found)))


def latin_stems(word: str) -> dict[str, str]:
    """By language, as a word in Latin letters does not show which it is of."""
    return {language: _stem(language, word) for language in _LATIN}


def has_stem(word: str, language: str, stem: str) -> bool:
    return _stem(language, word) == stem


def _plain(word: str) -> str:
    bare = re.sub(_ACCENTS, "", unicodedata.normalize("NFD", word))
    return unicodedata.normalize("NFC", bare).translate(_PLAIN_LETTERS)


def _stem(language: str, word: str) -> str:
    import snowballstemmer  # it uses PyStemmer, which is far quicker, where that has a wheel

    if language == "portuguese":  # the index keeps no accents, and its commonest ending needs them
        word = re.sub("coes$", "ções", re.sub("cao$", "ção", word))
    return str(snowballstemmer.stemmer(language).stemWord(word))
