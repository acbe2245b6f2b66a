"""The notes nearest to a new save, which it may repeat or make out of date."""

from crossmem.caller.caller import Caller
from crossmem.caller.projects import Target
from crossmem.editing.saving import Saved
from crossmem.index.reader import Reader
from crossmem.model import Memory, merge_copies
from crossmem.recall import documents
from crossmem.recall.audience import Audience
from crossmem.search import ranking
from crossmem.search.query import parse
from crossmem.text import words

_MOST = 3
_CANDIDATES = 12
_LEAST_SHARE = 0.3  # Of the new text's words, by their rarity.
_READ_CHARACTERS = 1000
# A project mostly uses one of each, so a note on one bears on a note on another.
_RIVALS = (
    "npm pnpm yarn bun",
    "pip poetry uv pipenv pdm conda",
    "jest vitest mocha",
    "pytest unittest",
    "webpack vite rollup esbuild",
    "eslint biome oxlint",
    "black ruff flake8",
    "mypy pyright",
    "postgres postgresql mysql mariadb sqlite",
    "maven gradle",
    "docker podman",
    "cypress playwright selenium",
    "tabs spaces",
)


def of(caller: Caller, saved: Saved) -> list[Memory]:
    """Return the nearest of the notes that apply where a new save does."""
    new = saved.memory
    if not saved.is_new or new.is_entity:
        return []

    project = new.place.project or caller.project
    checkout = caller.checkout if project == caller.project else None
    index = Audience(caller, Target(project, checkout)).index
    index = index.narrowed(lambda place: place.project in (None, project) or place.is_for_group)

    text = new.text[:_READ_CHARACTERS]
    with index.snapshot():
        found = _with_its_words(index, text) + _on_rival_tools(index, text, project)

    notes = [memory for memory in found if not memory.is_entity and not documents.kind_of(memory)]
    return merge_copies(note for note in notes if note.hash != new.hash)[:_MOST]


def _with_its_words(index: Reader, text: str) -> list[Memory]:
    query = parse(text, index)
    memories = [item.memory for item in ranking.by_words(index, query, _CANDIDATES)]
    if not query.terms:
        return memories
    return [memory for memory in memories if query.share_of(memory.row) >= _LEAST_SHARE]


def _on_rival_tools(index: Reader, text: str, project: str | None) -> list[Memory]:
    named = set(words.content_words(text))
    rivals = []
    for tools in map(str.split, _RIVALS):
        if named.intersection(tools):
            rivals += [tool for tool in tools if tool not in named]

    if not rivals:
        return []
    return index.at_rows(index.best(" OR ".join(map(words.quoted, rivals)), _MOST, project))
