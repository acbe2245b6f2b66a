"""What kind of note a memory is. Its card says so, and otherwise its type and its words do."""

import re

from crossmem.model import Memory
from crossmem.text import lessons

RULE = "rule"
PERMISSION = "permission"
REFERENCE = "reference"
STATUS = "status"

# The order of a digest. A lesson counts as a reference.
ORDER = (RULE, PERMISSION, REFERENCE, STATUS)

_HEAD_CHARACTERS = 200
_IMPERATIVE = (
    r"(?i)\W{0,4}(?:always|never|do not|don['’]t|must|(?:only )?(?:use|run)|prefer|avoid|ask"
    r"|keep)\b"
)
_RESTRICTS = r"(?i)\b(?:never|must|required|ask (?:\w+ ){0,2}(?:before|first))\b"
# An order to do what cannot be undone is as risky as a permission, if its conditions are cut off.
_ORDERS_TO_SHIP = r"(?i)\b(?:also|always|just) (?:push|merge|deploy|publish)\b"
_ON_PROGRESS = (
    r"(?i)(?<![a-z])(?:status|progress|roadmap|backlog|sprint|milestone|retro|hand-?off|wip|todo"
    r"|shipped|completed|landed|deferred|shelved|in flight|next steps?|exploration|phase \d"
    r"|plan|session (?:log|summary|notes))(?![a-z])(?! code)"
)


def of(memory: Memory) -> str:
    if memory.card and memory.card.kind:
        return memory.card.kind if memory.card.kind in ORDER else REFERENCE
    if _is_permission(memory):
        return PERMISSION

    if memory.metadata.type in ("feedback", "user"):
        return RULE
    if re.match(_IMPERATIVE, memory.description or memory.text):
        return RULE

    head = f"{memory.title} {memory.description}"[:_HEAD_CHARACTERS]
    return STATUS if re.search(_ON_PROGRESS, head) else REFERENCE


def _is_permission(memory: Memory) -> bool:
    """A note whose description only restricts is a rule, though its text may allow exceptions."""
    description = memory.description
    if re.search(_ORDERS_TO_SHIP, description):
        return True
    if re.search(_RESTRICTS, description) and not lessons.is_permission(description):
        return False
    return lessons.is_permission(memory.text)
