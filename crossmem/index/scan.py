"""Every folder that crossmem reads, from every ingester."""

import os
from collections.abc import Callable, Iterable
from typing import NamedTuple

from crossmem.hosts.table import HOST_INGESTERS, HOST_SOURCES, HOSTS
from crossmem.index import subfolders
from crossmem.index.folders import FolderState
from crossmem.ingesters import Folder, Ingester, plugins
from crossmem.ingesters.configured import ConfiguredSource
from crossmem.ingesters.docs import Docs
from crossmem.model import Origin
from crossmem.projects.addresses import short_name
from crossmem.projects.registry import Registry
from crossmem.resources import Resources
from crossmem.stores.ingester import StoreIngester
from crossmem.stores.store import Store
from crossmem.system.errors import EXPECTED, CrossmemError, describe
from crossmem.text import words


class Source(NamedTuple):
    ingester: Ingester
    root: str
    folder: Folder
    store: Store | None

    @property
    def key(self) -> tuple[str, str]:
        return self.ingester.name, self.folder.path

    def path_of(self, name: str) -> str:
        path = self.folder.path + os.sep + name.replace("/", os.sep)
        if name.startswith("../"):
            return os.path.realpath(path)
        return path

    @property
    def is_global(self) -> bool:
        """Whether it is a host's folder for every project."""
        return self.folder.scope == "everywhere" and self.ingester.name in HOST_SOURCES

    @property
    def is_copy(self) -> bool:
        """Whether it holds another machine's hosts' notes."""
        return bool(self.store) and self.folder.path != self.root

    @property
    def is_for_many_projects(self) -> bool:
        """Whether each of its records says where it was written."""
        folder = self.folder
        return folder.scope == "project" and not folder.project and not folder.locate

    @property
    def origin(self) -> Origin:
        if self.store:
            return Origin("team" if self.store.team else "personal", self.store.name, self.root)
        return Origin("doc" if self.is_docs else "source", self.ingester.name, self.root)

    @property
    def is_docs(self) -> bool:
        return isinstance(self.ingester, Docs)


class Scan:
    """The folders that some ingesters list just now."""

    def __init__(self, resources: Resources, ingesters: Iterable[Ingester]) -> None:
        self.sources: dict[tuple[str, str], Source] = {}
        # For each ingester's name and root, whether the root could be listed.
        self._listed: dict[tuple[str, str], bool] = {}
        for ingester in ingesters:
            for root in ingester.roots(resources.machine):
                self._add_folders(resources, ingester, root)

    def _add_folders(self, resources: Resources, ingester: Ingester, root: str) -> None:
        store = ingester.store if isinstance(ingester, StoreIngester) else None
        self._listed.setdefault((ingester.name, root), True)
        try:
            for folder in ingester.folders(root, resources.machine):
                source = Source(ingester, root, folder, store)
                self.sources.setdefault(source.key, source)
        except EXPECTED as error:
            self._listed[ingester.name, root] = False
            resources.warnings[describe(error)] = ""

    def has_lost(self, folder: FolderState) -> bool:
        """Whether an indexed folder is gone, and not just unknown to this process."""
        if (folder.source, folder.path) in self.sources:
            return False
        if (folder.source, folder.root) in self._listed:
            return self._listed[folder.source, folder.root]
        # Another process may have indexed other profiles, or newer checkouts.
        return folder.source not in HOST_SOURCES and folder.source != Docs.name


def store_ingesters(resources: Resources) -> list[Ingester]:
    return [StoreIngester(store) for store in resources.stores.values()]


def all_ingesters(resources: Resources, *, discover: bool) -> list[Ingester]:
    """Return every ingester. Without `discover`, the plug-ins are those that were last found."""
    machine = resources.machine
    if machine.stores_only:
        return store_ingesters(resources)

    for source in resources.config.sources:
        if source.name in HOST_SOURCES:
            raise CrossmemError(
                f"config.toml: sources.{source.name} is the name of a built-in source."
            )

    ingesters: list[Ingester] = [
        *store_ingesters(resources),
        docs_ingester(resources),
        *_host_ingesters(resources),
        *map(ConfiguredSource, resources.config.sources),
    ]

    taken = {StoreIngester.name, *(ingester.name for ingester in ingesters)}
    found = plugins.discover(machine) if discover else plugins.remembered(machine)
    for plugin in found:
        if plugin.name in taken:
            resources.warnings[f"plug-in {plugin.name} is ignored: its name is taken"] = ""
        else:
            ingesters.append(plugin)
    return ingesters


def docs_ingester(resources: Resources) -> Docs:
    in_subfolders = subfolders.known(resources.machine)
    visited = {}
    for root, sighting in resources.registry.checkouts.items():
        if sighting["visited"]:
            visited[root] = in_subfolders.get(root, [])

    documents = [name for host in HOSTS.values() for name in host.documents]
    return Docs(visited, documents)


def _host_ingesters(resources: Resources) -> list[Ingester]:
    ingesters = list(HOST_INGESTERS)
    checkouts = list(resources.registry.checkouts)
    for host in HOSTS.values():
        if relocated := host.relocated_memory(checkouts):
            ingesters.append(relocated)
    return ingesters


def concerns(registry: Registry, project: str | None) -> Callable[[Source], bool]:
    """Return a test of whether a folder may hold a project's memories. It opens no folder."""
    known = registry.projects.get(project or "")
    paths = set(known["paths"]) if known else set()
    names = {words.slug(short_name(path)) for path in paths}

    def is_concerned(source: Source) -> bool:
        # Copies change only with a sync, which indexes them.
        if source.is_docs or source.is_copy:
            return source.root in paths

        folder = source.folder
        placement = registry.placements.get(folder.path)
        if placement and placement["project"] == project:
            return True
        if folder.locate:
            label = folder.label.lower()
            # The second test is slower, and keeps `app` from fitting `mapper`.
            return any(name in label and f"-{name}-" in f"-{words.slug(label)}-" for name in names)
        return folder.scope != "unplaced"

    return is_concerned
