"""Ingesters from other packages, through the `crossmem.ingesters` entry point group."""

import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, redirect_stdout, suppress
from functools import cached_property
from typing import Any, get_args

from crossmem.ingesters.protocol import File, Folder, FolderScope, Ingester, Item, Record
from crossmem.system.errors import CrossmemError
from crossmem.system.machine import Machine

_GROUP = "crossmem.ingesters"


class PluginError(CrossmemError):
    pass


class Plugin:
    """Stands in for a plug-in, which is imported only when it is needed and may fail in any way."""

    def __init__(self, name: str, target: str, folders: list[Folder] | None = None) -> None:
        self.name = name
        self.target = target
        self._remembered = folders

    def roots(self, machine: Machine) -> Iterable[str]:
        return [self.target]

    def folders(self, root: str, machine: Machine) -> list[Folder]:
        if self._remembered is not None:
            return self._remembered

        folders: list[Folder] = []
        with self._guarded():
            for plugin_root in self._plugin.roots(machine):
                folders += map(_plain, self._plugin.folders(os.fspath(plugin_root), machine))
        _remember(machine, self.name, folders)
        return folders

    def read(self, file: File) -> Iterable[Item]:
        with self._guarded():
            return [_checked(item) for item in self._plugin.read(file)]

    @cached_property
    def _plugin(self) -> Ingester:
        import pkgutil

        plugin: Ingester = pkgutil.resolve_name(self.target)()
        return plugin

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        """Turn any failure in the plug-in's code into a PluginError."""
        try:
            with redirect_stdout(sys.stderr):  # Standard output belongs to crossmem's results.
                yield
        except (Exception, SystemExit) as error:
            message = f"plug-in {self.name} failed: {type(error).__name__}: {error}"
            raise PluginError(message) from error


def discover(machine: Machine) -> list[Plugin]:
    """Return the installed plug-ins. Looking is slow, so it is redone only after an install."""
    cache = machine.bookkeeping.all("plugins")
    stamp = _packages_stamp()
    if cache.get("stamp") != stamp:
        from importlib.metadata import entry_points

        targets = {point.name: point.value for point in entry_points(group=_GROUP)}
        cache = {"stamp": stamp, "targets": targets, "folders": cache.get("folders", {})}
        machine.bookkeeping.save("plugins", cache, required=False)
    return [Plugin(name, target) for name, target in sorted(cache["targets"].items())]


def remembered(machine: Machine) -> list[Plugin]:
    """Return the plug-ins with their folders as last discovered, which a hook can afford."""
    cache = machine.bookkeeping.all("plugins")
    targets = sorted(cache.get("targets", {}).items())
    return [Plugin(name, target, _cached_folders(cache, name)) for name, target in targets]


def _packages_stamp() -> list[int]:
    """Return the times of the folders that packages are installed in."""
    # Without -P, the first folder is that of the script or the working folder.
    folders = sys.path if sys.flags.safe_path else sys.path[1:]

    times = []
    for folder in folders:
        with suppress(OSError):
            times.append(os.stat(folder).st_mtime_ns)
    return times


def _plain(folder: Folder) -> Folder:
    """Return a folder in a form that can be remembered: with plain strings, and no function."""
    project = folder.project
    if folder.locate:
        paths = list(folder.locate(()))
        if len(paths) == 1:
            project = paths[0]
    if project:
        project = os.fspath(project)

    path = os.fspath(folder.path)
    if folder.scope not in get_args(FolderScope):
        raise ValueError(f"a scope is one of {get_args(FolderScope)}")

    plain = folder._replace(path=path, project=project, locate=None, label=str(folder.label))
    return _from_json(list(plain))


def _checked(record: Item) -> Record:
    """Check a record here, so that the warning can name the plug-in."""
    if not isinstance(record, Record):
        raise TypeError("`read` must yield records")

    texts = [
        record.title,
        record.text,
        record.section,
        record.summary,
        record.identity,
        record.keywords,
        record.points_to,
        *record.details,
        *record.details.values(),
    ]
    "".join(texts).encode()  # This fails unless each is a string that can be stored.

    updated = None if record.updated is None else float(record.updated)
    return record._replace(line=int(record.line), updated=updated)


def _cached_folders(cache: dict[str, Any], name: str) -> list[Folder]:
    return [_from_json(fields) for fields in cache["folders"].get(name, [])]


def _from_json(fields: list[Any]) -> Folder:
    folder = Folder(*fields)
    only = None if folder.only is None else _names(folder.only)
    return folder._replace(only=only, suffixes=_names(folder.suffixes))


def _names(given: Iterable[str]) -> tuple[str, ...]:
    """Return names as a sorted tuple. A plug-in may have given a single one."""
    if isinstance(given, str):
        return (given,)
    return tuple(sorted(map(os.fspath, given)))


def _remember(machine: Machine, name: str, folders: list[Folder]) -> None:
    cache = machine.bookkeeping.all("plugins")
    if cache and _cached_folders(cache, name) != folders:
        cache["folders"][name] = folders
        machine.bookkeeping.save("plugins", cache, required=False)
