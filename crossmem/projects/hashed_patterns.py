"""A seal's patterns as hashes, which can be matched on another machine but not read."""

import re
from collections.abc import Iterator
from functools import lru_cache

from crossmem.model import hash_text
from crossmem.projects.addresses import PUBLIC_FORGES, is_path
from crossmem.projects.groups import dashed, starts_of
from crossmem.system.machine import Machine
from crossmem.text.common import is_distinctive

_ADDRESS = r"(?<![\w.-])(?:~|[\w-]+(?:\.[\w-]+)+)(?:/[\w.-]*\w)+"  # `~/a/b`, `github.com/a`
_WORD = r"[a-z0-9][a-z0-9-]{2,38}[a-z0-9]"


def hashes_of(pattern: str, machine: Machine) -> list[str]:
    """Return the hashes that stand for a pattern, which must have no wildcard."""
    if not is_path(pattern):
        return [_hash(pattern)]
    short = machine.abbreviate(pattern)
    return [_hash(short), _hash(dashed(short))]


def hashes_fitting(name: str, machine: Machine) -> set[str]:
    """Return the hashes of all patterns that fit a remote, a path, or a host's name for a path."""
    if is_path(name):
        name = machine.abbreviate(name)
    elif name.lower().startswith(dashed(machine.home)):
        name = dashed("~") + name[len(dashed(machine.home)) :]

    return set(map(_hash, starts_of(name)))


def addresses_in(text: str, *, with_owners: bool) -> Iterator[str]:
    """Yield the remotes and paths in a text and, if asked, each word as an owner on a forge."""
    text = text.lower().replace("\\", "/").replace(":", "/")
    yield from re.findall(_ADDRESS, text)
    if with_owners:
        for word in filter(is_distinctive, set(re.findall(_WORD, text))):
            for forge in PUBLIC_FORGES:
                yield f"{forge}/{word}"


@lru_cache(maxsize=20_000)
def _hash(pattern: str) -> str:
    return hash_text("seal " + pattern.lower().replace("\\", "/"))
