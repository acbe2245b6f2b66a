"""Ingesters from other packages, through the `crossmem.ingesters` entry point group."""

import os
import sys
from collections.abc import Callable, Iterable
from contextlib import redirect_stdout, suppress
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
        folders = self._guarded(
            lambda plugin: [
                _located(folder)
                for own_root in plugin.roots(machine)
                for folder in plugin.folders(os.fspath(own_root), machine)
            ]
        )
        _remember(machine, self.name, folders)
        return folders

    def read(self, file: File) -> Iterable[Item]:
        return self._guarded(lambda plugin: list(map(_checked, plugin.read(file))))

    @cached_property
    def _plugin(self) -> Ingester:
        import pkgutil

        plugin: Ingester = pkgutil.resolve_name(self.target)()
        return plugin

    def _guarded(self, call: Callable[[Ingester], list[Any]]) -> list[Any]:
        try:
            with redirect_stdout(sys.stderr):  # standard output belongs to results
                return call(self._plugin)
        except (Exception, SystemExit) as error:
            message = f"plug-in {self.name} failed: {type(error).__name__}: {error}"
            raise PluginError(message) from error


def discover(machine: Machine) -> list[Plugin]:
    """The installed plug-ins. Looking for them is slow, so it is redone only after an install."""
    cache = machine.bookkeeping.all("plugins")
    stamp = _packages_stamp()
    if cache.get("stamp") != stamp:
        from importlib.metadata import entry_points

        targets = {point.name: point.value for point in entry_points(group=_GROUP)}
        cache = {"stamp": stamp, "targets": targets, "folders": cache.get("folders", {})}
        machine.bookkeeping.save("plugins", cache, required=False)
    return [Plugin(name, target) for name, target in sorted(cache["targets"].items())]


def remembered(machine: Machine) -> list[Plugin]:
    """For hooks: the plug-ins and their folders as last discovered."""
    cache = machine.bookkeeping.all("plugins")
    return [
        Plugin(name, target, [_from_json(folder) for folder in cache["folders"].get(name, [])])
        for name, target in sorted(cache.get("targets", {}).items())
    ]


def _packages_stamp() -> list[int]:
    times = []
    for folder in sys.path[0 if sys.flags.safe_path else 1 :]:
        with suppress(OSError):
            times.append(os.stat(folder).st_mtime_ns)
    return times


def _located(folder: Folder) -> Folder:
    """A folder that can be remembered: plain strings, and no function."""
    project = folder.project
    if folder.locate and len(paths := list(folder.locate(()))) == 1:
        project = paths[0]
    path, label = os.fspath(folder.path), str(folder.label)
    plain = folder._replace(
        path=path, project=project and os.fspath(project), locate=None, label=label
    )
    if folder.scope not in get_args(FolderScope):
        raise ValueError(f"a scope is one of {get_args(FolderScope)}")
    return _from_json(list(plain))


def _checked(record: Item) -> Record:
    """Check a record here, so that the warning can name the plug-in."""
    if not isinstance(record, Record):
        raise TypeError("`read` must yield records")
    texts = (
        record.title,
        record.text,
        record.section,
        record.summary,
        record.identity,
        record.keywords,
    )
    "".join([*texts, record.points_to, *record.details, *record.details.values()]).encode()
    updated = None if record.updated is None else float(record.updated)
    return record._replace(line=int(record.line), updated=updated)


def _from_json(fields: list[Any]) -> Folder:
    folder = Folder(*fields)
    only = None if folder.only is None else _names(folder.only)
    return folder._replace(only=only, suffixes=_names(folder.suffixes))


def _names(given: Iterable[str]) -> tuple[str, ...]:
    return (given,) if isinstance(given, str) else tuple(sorted(map(os.fspath, given)))


def _remember(machine: Machine, name: str, folders: list[Folder]) -> None:
    cache = machine.bookkeeping.all("plugins")
    if cache and [_from_json(fields) for fields in cache["folders"].get(name, [])] != folders:
        cache["folders"][name] = folders
        machine.bookkeeping.save("plugins", cache, required=False)
