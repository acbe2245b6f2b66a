"""Noticing that this installation will not last."""

import json
import sys
from contextlib import suppress
from importlib import metadata
from pathlib import Path

from crossmem.system import files
from crossmem.system.machine import Machine

_CACHE_NAMES = {".cache", "cache", "caches"}


def warning(machine: Machine) -> tuple[str, str] | None:
    """Return what is wrong and the remedy, if a runner such as `uvx` keeps it in a cache."""
    if not _is_in_a_cache(machine):
        return None
    problem = (
        "this crossmem is in a package runner's cache; once that is pruned, the hooks go silent"
    )
    return problem, f"uv tool install 'crossmem[semantic] @ {_origin()}' && crossmem setup"


def _is_in_a_cache(machine: Machine) -> bool:
    """A folder that holds the home folder itself is not looked at."""
    for folder in Path(sys.prefix).parents:
        if files.is_inside(machine.home, str(folder)):
            break
        if folder.name.lower() in _CACHE_NAMES or (folder / "CACHEDIR.TAG").exists():
            return True
    return False


def _origin() -> str:
    """Return where it was installed from. The bare name would be another program's, on PyPI."""
    with suppress(metadata.PackageNotFoundError, ValueError, LookupError):
        origin = json.loads(metadata.distribution("crossmem").read_text("direct_url.json") or "")
        return f"git+{origin['url']}" if "vcs_info" in origin else str(origin["url"])
    return "git+URL"
