"""A full-text index in memory, for texts that are not in the search index."""

from crossmem.index import vocabulary
from crossmem.index.vocabulary import Vocabulary
from crossmem.system.database import TOKENIZER, Cache, Schema
from crossmem.system.layout import INDEX
from crossmem.text.words import Lexicon

_TABLES = f"CREATE VIRTUAL TABLE fts USING fts5(text, content='', {TOKENIZER});\n{vocabulary.TABLE}"


class ScratchIndex:
    """A text's row is its position in the list."""

    def __init__(self, texts: list[str]) -> None:
        self._database = Cache("", Schema(INDEX, 1, _TABLES), 0)
        self._size = len(texts)
        self.vocabulary = Vocabulary(self._database)

        lexicon = Lexicon()
        with self._database.transaction():
            for row, text in enumerate(texts):
                spelt_out = f"{text} {lexicon.spell_out(text)}"
                self._database.ask("INSERT INTO fts (rowid, text) VALUES (?, ?)", row, spelt_out)
            self.vocabulary.add(lexicon.plain_words())

    def size(self) -> int:
        return self._size

    def matching(self, expression: str) -> list[int]:
        return self._database.column("SELECT rowid FROM fts WHERE fts MATCH ?", expression)

    def best(self, expression: str, limit: int) -> list[int]:
        query = "SELECT rowid FROM fts WHERE fts MATCH ? ORDER BY rank, rowid LIMIT ?"
        return self._database.column(query, expression, limit)

    def close(self) -> None:
        self._database.close()
