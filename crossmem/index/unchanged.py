"""What a server need not look at, for as long as its watcher has seen no change."""

import os
from collections.abc import Iterable

from crossmem.hosts.table import HOSTS
from crossmem.index.scan import Scan, Source, all_ingesters, concerns
from crossmem.resources import Resources


class Unchanged:
    """Trees that are as the last sweep left them."""

    def __init__(self, trees: Iterable[str]) -> None:
        self._trees = tuple(tree + os.sep for tree in trees)
        # Listing a host's folder for each project is slow, so the result is kept, by the
        # caller's project, the hosts' profiles, and where that project's settings move its notes.
        self._listed: dict[tuple[str | None, ...], list[Source]] = {}

    def to_look_at(self, resources: Resources, project: str | None) -> list[Source]:
        """Return a project's own folders, and those whose changes send no event.

        Its own are looked at even if they are watched, since an event takes a moment to arrive.
        """
        machine = resources.machine
        is_concerned = concerns(resources.registry, project)

        def is_due(source: Source) -> bool:
            if is_concerned(source) and not source.store:
                return True
            return not source.is_docs and not self._is_watched(source.folder.path)

        watched_hosts = {
            host.memory.name: host.memory
            for host in HOSTS.values()
            if host.memory and host.memory_trees(machine)
        }
        ingesters = all_ingesters(resources, discover=False)

        profiles = [root for each in watched_hosts.values() for root in each.roots(machine)]
        key = (project, *profiles, *_relocated_folders(resources, project))
        if key not in self._listed:
            scan = Scan(resources, [each for each in ingesters if each.name in watched_hosts])
            self._listed[key] = list(filter(is_due, scan.sources.values()))

        scan = Scan(resources, [each for each in ingesters if each.name not in watched_hosts])
        return [*self._listed[key], *filter(is_due, scan.sources.values())]

    def _is_watched(self, path: str) -> bool:
        return (path + os.sep).startswith(self._trees) and not os.path.islink(path)


def _relocated_folders(resources: Resources, project: str | None) -> list[str]:
    known = resources.registry.projects.get(project or "")
    checkouts = known["paths"] if known else []
    ingesters = filter(None, (host.relocated_memory(checkouts) for host in HOSTS.values()))
    return [path for _, path in Scan(resources, ingesters).sources]
