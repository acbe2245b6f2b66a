"""What a caller may have done to the index. No memory comes back from here."""

import math
from collections.abc import Collection, Iterable

from crossmem import __version__
from crossmem.hosts.table import HOSTS
from crossmem.index import folders, subfolders
from crossmem.index.refresh import Progress, Refresh
from crossmem.index.run import Report
from crossmem.index.scan import Scan, Source, concerns, docs_ingester, store_ingesters
from crossmem.index.schema import SCHEMA
from crossmem.index.unchanged import Unchanged
from crossmem.model import hash_text
from crossmem.projects.repository import Checkout
from crossmem.resources import Resources
from crossmem.stores.ingester import StoreIngester
from crossmem.system.files import is_inside
from crossmem.system.layout import STORES


class Indexer:
    def __init__(
        self, resources: Resources, project: str | None, checkout: Checkout | None
    ) -> None:
        self._resources = resources
        self._project = project
        self._checkout = checkout
        self._database = resources.cache(SCHEMA)

    def refresh(
        self,
        progress: Progress | None = None,
        seconds: float = math.inf,
        unchanged: Unchanged | None = None,
    ) -> Report:
        """Index what has changed, the caller's project first, for at most about `seconds`."""
        has_time = seconds == math.inf
        if self._checkout and self._checkout.root in self._resources.registry.checkouts:
            self.find_instructions(self._checkout, self._resources.machine.cwd, everywhere=has_time)

        refresh = Refresh(self._resources, self._project, seconds, progress)
        if unchanged:
            return refresh.run(lambda: unchanged.to_look_at(self._resources, self._project))

        # Looking for plug-ins is too slow for a hook.
        report = refresh.run(lambda: refresh.all_sources(discover=has_time))
        self._follow_purges(report, has_time=has_time)
        return report

    def refresh_project(
        self, project: str | None, seconds: float = math.inf, unchanged: Unchanged | None = None
    ) -> Report:
        refresh = Refresh(self._resources, self._project, seconds)

        def sources() -> Iterable[Source]:
            if unchanged:
                return unchanged.to_look_at(self._resources, project)
            return refresh.all_sources(discover=seconds == math.inf)

        is_concerned = concerns(self._resources.registry, project)
        return refresh.run(lambda: filter(is_concerned, sources()))

    def refresh_stores(self) -> None:
        scan = Scan(self._resources, store_ingesters(self._resources))
        Refresh(self._resources, self._project).run(scan.sources.values)

    def refresh_docs(self) -> None:
        """Look at every project's docs, whose changes a server sees only with its next sweep."""
        scan = Scan(self._resources, [docs_ingester(self._resources)])
        Refresh(self._resources, self._project).run(scan.sources.values)

    def read_again(self, paths: Collection[str]) -> None:
        """Index some files anew, though they have not changed."""
        from crossmem.index.writer import Writer

        if paths:
            Writer(self._database).mark_unread(paths)
            self.refresh()

    def find_instructions(self, checkout: Checkout, cwd: str, *, everywhere: bool) -> bool:
        """Look for instruction files in subfolders. Returns whether there are new ones to read."""
        return subfolders.look(self._resources.machine, checkout, cwd, everywhere=everywhere)

    def folders_to_watch(self) -> set[str]:
        """Return the stores and hosts' notes as a few trees, since each watch takes a thread."""
        machine = self._resources.machine
        usual = machine.state_path(STORES)
        trees = set()
        for store in self._resources.stores.values():
            trees.add(usual if is_inside(store.path, usual) else store.path)
        for host in HOSTS.values():
            trees.update(host.memory_trees(machine))
        return trees

    def revision(self) -> object:
        """Return a value that changes with the settings, the projects and the index."""
        return (
            folders.revision(self._database),
            self._resources.registry.stamp(),
            self._resources.config,
            self._resources.walls.groups.configured,
            self._resources.stores,
        )

    def revision_of_host_notes(self) -> int:
        """Return a number that changes with the hosts' notes or their walls.

        Unlike `revision`, it is the same in every process, and a save does not change it.
        """
        resources = self._resources
        inputs = (
            __version__,
            folders.revision(self._database, except_source=StoreIngester.name),
            resources.registry.projects,
            resources.registry.checkouts,
            resources.walls.groups.configured,
            resources.stores,
        )
        return int(hash_text(ascii(inputs)), 16)

    def clear(self) -> None:
        self._database.start_afresh()

    def is_sound(self) -> bool:
        return self._database.is_sound()

    def write_problem(self) -> str | None:
        if not self._database.in_memory:
            return None
        return f"{self._database.path} cannot be written: the disk is full or read-only"

    def edits_a_file(self, path: str) -> bool:
        """Whether the tombstone at `path` applies to the text of some file that is here."""
        from crossmem.index.writer import Writer

        writer = Writer(self._database)
        return bool(writer.paths_touched_by(writer.edits(path)))

    def _follow_purges(self, report: Report, *, has_time: bool) -> None:
        """Erase the traces of purges that are new here, whichever machine made them."""
        bookkeeping = self._resources.machine.bookkeeping
        purges = folders.purges(self._database)
        done = set(bookkeeping.get("purges", "done", ()))
        if purges == done or self._database.in_memory:
            return

        if not has_time:
            report.complete = False  # A hook leaves it to the background.
        if not report.complete:
            return

        if purges - done:
            from crossmem.index import erasing

            erasing.erase(self._resources)
        bookkeeping.save("purges", {"done": sorted(purges)}, required=False)
