"""Stems and spellings of words in other languages, which SQLite's English tokenizer misses."""

import re
import unicodedata
from functools import lru_cache

# The Snowball stemmer for each script is that of the script's most used language.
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
# Combining accents, and the vowel marks of Hebrew and Arabic.
_ACCENTS = "[\u0300-\u036f\u0591-\u05c7\u0640\u064b-\u065f]"
# The article, perhaps after the prefix for "and" or "with". Snowball knows only the bare article.
_ARABIC_ARTICLE = "^[وفبك]?ال(?=...)"


@lru_cache(maxsize=50_000)
def forms(word: str) -> tuple[str, ...]:
    """Return the other forms under which a non-ASCII word is indexed and looked up."""
    word = word.casefold()
    script = unicodedata.name(word[0], "").partition(" ")[0]
    plain = _without_accents(word)

    if script == "LATIN":
        variants = [plain, _without_accents(word.translate(_UMLAUTS))]
    elif script in _BY_SCRIPT:
        bare = re.sub(_ARABIC_ARTICLE, "", plain)
        # Russian's й is a letter of its own, and the stemmer needs it to recognise endings.
        to_stem = word if script == "CYRILLIC" else bare
        stemmed = stem(_BY_SCRIPT[script], to_stem)
        variants = [bare, _without_accents(stemmed)]
    else:
        variants = [plain]
    return tuple(variant for variant in dict.fromkeys(variants) if variant)


def latin_stems(word: str) -> dict[str, str]:
    """Return the word's stem in each language, because Latin letters do not show which it is."""
    return {language: stem(language, word) for language in _LATIN}


def _without_accents(word: str) -> str:
    bare = re.sub(_ACCENTS, "", unicodedata.normalize("NFD", word))
    return unicodedata.normalize("NFC", bare).translate(_PLAIN_LETTERS)


def stem(language: str, word: str) -> str:
    # It uses the much faster PyStemmer, on platforms that have a wheel for that.
    import snowballstemmer

    if language == "portuguese":
        # The index keeps no accents, but the stemmer needs them on the most common ending.
        word = re.sub("cao$", "ção", word)
        word = re.sub("coes$", "ções", word)
    return str(snowballstemmer.stemmer(language).stemWord(word))
