"""Whether a memory clearly bears on a prompt.

BM25 finds the candidates, but its scores grow with the index, so no threshold on them holds at
every size. The evidence weighed here does not: how telling the shared words are, whether they
stand together, and how much of the prompt they make up.
"""

from typing import NamedTuple

from crossmem.core.memory import Memory
from crossmem.operations.recall.audience import Audience


class Bearing(NamedTuple):
    memory: Memory
    passage: str
    evidence: float


def on(audience: Audience, prompt: str) -> list[Bearing]:
    return []
