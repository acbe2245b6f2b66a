"""The notes nearest to a new save, which it may repeat or make out of date."""

from crossmem.caller.caller import Caller
from crossmem.caller.projects import Target
from crossmem.editing.saving import Saved
from crossmem.model import Memory, merge_copies
from crossmem.recall import documents
from crossmem.recall.audience import Audience
from crossmem.search import ranking, terms
from crossmem.text import words

_MOST = 3
_LEAST_SHARE = 0.3  # of the new text's words, by their rarity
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
    """Among those that apply where it does."""
    new = saved.memory
    if not saved.is_new or new.is_entity:
        return []
    project = new.place.project or caller.project
    audience = Audience(
        caller, Target(project, caller.checkout if project == caller.project else None)
    )
    index = audience.index.narrowed(
        lambda place: place.project in (None, project) or place.is_for_group
    )
    text = new.text[:_READ_CHARACTERS]
    with index.snapshot():
        query = terms.parse(index, text, forgiving=False)
        ranked = (item.memory for item in ranking.by_words(index, query, 4 * _MOST))
        found = [m for m in ranked if not query.terms or query.share_of(m.row) >= _LEAST_SHARE]
        named = set(words.content_words(text))
        if rivals := [
            w for own in map(str.split, _RIVALS) if named & set(own) for w in own if w not in named
        ]:
            found += index.at_rows(
                index.best(" OR ".join(map(words.quoted, rivals)), _MOST, project)
            )
    wanted = (
        m for m in found if m.hash != new.hash and not m.is_entity and not documents.kind_of(m)
    )
    return merge_copies(wanted)[:_MOST]
