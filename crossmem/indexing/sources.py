"""Every folder that crossmem reads, from every ingester."""

from collections.abc import Iterable
from typing import NamedTuple

from crossmem.core.errors import CrossmemError, describe
from crossmem.hosts import HOSTS
from crossmem.index.writer import FolderState
from crossmem.indexing.library import Library
from crossmem.ingesters import Folder, Ingester, plugins
from crossmem.ingesters.configured import ConfiguredSource
from crossmem.ingesters.docs import Docs
from crossmem.stores.ingester import StoreIngester
from crossmem.stores.store import Store

HOST_INGESTERS = [host.memory for host in HOSTS.values() if host.memory]
HOST_SOURCES = {ingester.name for ingester in HOST_INGESTERS}


class Source(NamedTuple):
    ingester: Ingester
    root: str
    folder: Folder
    store: Store | None

    @property
    def key(self) -> tuple[str, str]:
        return self.ingester.name, self.folder.path

    @property
    def is_docs(self) -> bool:
        return isinstance(self.ingester, Docs)


class Scan:
    """The folders that some ingesters list just now."""

    def __init__(self, library: Library, ingesters: Iterable[Ingester]) -> None:
        self.sources: dict[tuple[str, str], Source] = {}
        self._listed: dict[tuple[str, str], bool] = {}  # for each root, whether it could be read
        for ingester in ingesters:
            store = ingester.store if isinstance(ingester, StoreIngester) else None
            for root in ingester.roots(library.machine):
                self._listed[ingester.name, root] = True
                try:
                    for folder in ingester.folders(root, library.machine):
                        source = Source(ingester, root, folder, store)
                        self.sources.setdefault((ingester.name, folder.path), source)
                except (OSError, CrossmemError) as error:
                    self._listed[ingester.name, root] = False
                    library.warnings.append(describe(error))

    def has_lost(self, folder: FolderState) -> bool:
        """Whether an indexed folder is gone, rather than out of this process's sight."""
        if (folder.source, folder.path) in self.sources:
            return False
        # Which profiles and checkouts a process knows of depends on its environment and its age.
        is_configured = folder.source not in HOST_SOURCES and folder.source != Docs.name
        return self._listed.get((folder.source, folder.root), is_configured)


def store_ingesters(library: Library) -> list[Ingester]:
    return [StoreIngester(store) for store in library.stores.values()]


def all_ingesters(library: Library, *, discover: bool) -> list[Ingester]:
    visited = [path for path, sighting in library.registry.checkouts.items() if sighting["visited"]]
    built_in: list[Ingester] = [
        *store_ingesters(library),
        Docs(visited),
        *HOST_INGESTERS,
        *map(ConfiguredSource, library.config.sources),
    ]
    taken = {StoreIngester.name, *(ingester.name for ingester in built_in)}
    for plugin in (plugins.discover if discover else plugins.remembered)(library.machine):
        if plugin.name in taken:
            library.warnings.append(f"plug-in {plugin.name} is ignored: its name is taken")
        else:
            built_in.append(plugin)
    return built_in
