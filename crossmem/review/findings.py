"""What a review finds."""

from typing import Any, Literal, NamedTuple

from crossmem import codec
from crossmem.model import Memory, id_from

FindingKind = Literal["stale", "duplicate", "conflict", "recurring"]


class Finding(NamedTuple):
    kind: FindingKind
    memories: tuple[Memory, ...]  # The one to act on comes first.
    evidence: str

    @property
    def ids(self) -> frozenset[str]:
        return frozenset(memory.id for memory in self.memories)

    @property
    def key(self) -> str:
        """Its id. This follows the texts, so a kept finding comes back once one has changed."""
        return id_from(self.kind, *sorted(memory.hash for memory in self.memories))

    @property
    def command(self) -> str:
        first = self.memories[0].id
        return {
            "stale": f"crossmem edit {first}",
            "duplicate": f"crossmem forget {first}",
            "conflict": f"crossmem forget {first}",
            "recurring": f"crossmem update {first} --group",
        }[self.kind]

    def as_json(self) -> dict[str, Any]:
        return {
            "kind": self.kind,
            "key": self.key,
            "evidence": self.evidence,
            "command": self.command,
            "memories": [codec.as_json(memory) for memory in self.memories],
        }
