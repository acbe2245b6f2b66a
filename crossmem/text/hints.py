"""Telling in one pass which of many short strings a text holds, as masking must of every file."""

import sys
from collections.abc import Iterable


class Hints:
    def __init__(self, hints: Iterable[str]) -> None:
        self._hints = set(hints)
        self._automaton = None
        if sys.version_info < (3, 15):  # The library has no wheel for later versions.
            import ahocorasick

            self._automaton = ahocorasick.Automaton()
            for hint in self._hints:
                self._automaton.add_word(hint, hint)
            self._automaton.make_automaton()

    def present_in(self, text: str) -> set[str]:
        if self._automaton is None:
            return {hint for hint in self._hints if hint in text}
        return {hint for _, hint in self._automaton.iter(text)}
