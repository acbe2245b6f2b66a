"""The words in an index that a query's word may stand for: completions, inflections and typos."""

from crossmem.index.vocabulary import Vocabulary
from crossmem.text import common, languages, words

_MOST_SPELLINGS = 8
_MOST_CANDIDATES = 32
_FEW_ROWS = 3  # A word that is found less often may also be the start of a longer one.
_SHORTEST_PREFIX = 3
_SHORTEST_STEM = 4
_SHORTEST_WORD = 5  # For a typo or a compound to be looked for.
_LONGEST_TYPO = 29
_LONGEST_WORD = 39


def other_forms(vocabulary: Vocabulary, written: str, row_count: int) -> list[str]:
    """Return the completions, compounds and inflections of a word that `row_count` rows hold."""
    word = _plain(written)
    if len(word) < _SHORTEST_PREFIX or not word.isascii():
        return []

    found = []
    is_rare = row_count < _FEW_ROWS
    if is_rare and (len(word) > _SHORTEST_PREFIX or not row_count):
        found += vocabulary.completions(word, _MOST_SPELLINGS)

    is_english = common.is_english(word)
    if (
        word.isalpha()
        and _SHORTEST_WORD <= len(word) <= _LONGEST_WORD
        and (is_rare or not is_english)
    ):
        is_found_as_written = row_count > 0 and written.isascii()
        stems = {} if is_english or is_found_as_written else _stems(word)
        foreign = _inflections(vocabulary, stems) + _compounds(vocabulary, word, stems)
        found += [other for other in foreign if not common.is_english(other)]
    return list(dict.fromkeys(found))


def corrections(vocabulary: Vocabulary, written: str) -> list[str]:
    """Return the known words that differ from this one by a letter."""
    word = _plain(written)
    if not (word.isascii() and word.isalpha() and _SHORTEST_WORD <= len(word) <= _LONGEST_TYPO):
        return []
    return vocabulary.known(words.one_edit_away(word))[:_MOST_SPELLINGS]


def _plain(word: str) -> str:
    """Return a word without its accents, as the vocabulary holds it."""
    forms = words.forms(word)
    return forms[0] if forms else word


def _stems(word: str) -> dict[str, str]:
    stems = languages.latin_stems(word)
    return {language: stem for language, stem in stems.items() if len(stem) >= _SHORTEST_STEM}


def _inflections(vocabulary: Vocabulary, stems: dict[str, str]) -> list[str]:
    found = []
    for language, stem in stems.items():
        candidates = vocabulary.completions(stem, _MOST_CANDIDATES) + vocabulary.known([stem])
        found += [word for word in candidates if languages.stem(language, word) == stem]
    return found


def _compounds(vocabulary: Vocabulary, word: str, stems: dict[str, str]) -> list[str]:
    """Return the words that end in this one, as "Datenbankmigrationen" does in "Migration"."""
    ending = stems.get("german", word)
    if len(ending) < _SHORTEST_WORD:
        ending = word
    return vocabulary.ending_near(ending, _MOST_CANDIDATES)
