"""How a conversation is referred to: by its id or the start of that, and a turn of it as `ID@N`."""

import re
from collections.abc import Iterable

from crossmem.hosts.transcript import Transcript
from crossmem.system.errors import CrossmemError

SHORTEST_ID = 8

# The start of a UUID, or of an id with a prefix. One of ten letters and digits is a memory's.
_ID = r"(?!\w{10}$)[\da-f]{8}[\da-f-]*|[a-z]{3}_[A-Za-z\d]{4,}"
# Such an id, with or without a turn, or any other id with a turn.
_REFERENCE = rf"({_ID})(?:@\d+)?|(\S+)@\d+"
_QUOTED_CHARACTERS = 60


class UnknownConversationError(CrossmemError):
    def __init__(self, wanted: str) -> None:
        super().__init__(f"No conversation in reach has the id {wanted[:_QUOTED_CHARACTERS]!r}.")


def bare(reference: str) -> str:
    """Remove the brackets that a model may copy along with a reference."""
    return reference.strip(" []")


def id_in(reference: str) -> str | None:
    """Return the conversation's id, if `reference` looks like one or like a turn of one."""
    match = re.fullmatch(_REFERENCE, bare(reference))
    if not match:
        return None
    return match[1] or match[2]


def require_unambiguous(wanted: str, found: Iterable[Transcript]) -> None:
    if len({transcript.id for transcript in found}) > 1:
        raise CrossmemError(f"Several conversations have an id that starts with {wanted}.")
