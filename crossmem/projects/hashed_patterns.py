"""A seal's patterns as hashes, which can be matched on another machine but not read."""

import re
from functools import lru_cache

from crossmem.model import hash_text
from crossmem.projects.addresses import is_path
from crossmem.projects.groups import dashed, starts_of
from crossmem.system.machine import Machine

_ADDRESS = r"(?<![\w.-])(?:~|[\w-]+(?:\.[\w-]+)+)(?:/[\w.-]*\w)+"  # `~/a/b`, `github.com/a`
_WORD = r"[a-z0-9]+"
_COMPOUND = r"(?<![a-z0-9])[a-z0-9]++(?:[-_.][a-z0-9]++)+"  # `acme-corp`, `db.acme.example`
_MOST_PARTS = 4  # Of a name.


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


def hash_of_name(name: str) -> str:
    """Return the hash that stands for the name of a sealed owner or project."""
    return _hash("name " + " ".join(re.findall(_WORD, name.lower())))


def hashes_named_in(text: str, machine: Machine) -> set[str]:
    """Return the hashes of all patterns and names that a text may mention."""
    text = text.lower().replace("\\", "/").replace(":", "/")

    names = set(re.findall(_WORD, text))
    for compound in set(re.findall(_COMPOUND, text)):
        parts = re.findall(_WORD, compound)
        for length in range(2, _MOST_PARTS + 1):
            for start in range(len(parts) - length + 1):
                names.add(" ".join(parts[start : start + length]))

    hashes = {_hash(f"name {name}") for name in names}
    for address in set(re.findall(_ADDRESS, text)):
        hashes |= hashes_fitting(address, machine)
    return hashes


@lru_cache(maxsize=20_000)
def _hash(pattern: str) -> str:
    return hash_text("seal " + pattern.lower().replace("\\", "/"))
