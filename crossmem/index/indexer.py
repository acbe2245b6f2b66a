"""What a caller may have done to the index. No memory comes back."""

import math
import os
from collections.abc import Iterable, Mapping

from crossmem.hosts.table import HOSTS
from crossmem.index import subfolders
from crossmem.index.refresh import Progress, Refresh, Report
from crossmem.index.scan import Scan, Source, all_ingesters, concerns, store_ingesters
from crossmem.index.writer import Writer
from crossmem.projects.repository import Checkout
from crossmem.resources import Resources
from crossmem.stores.store import Store
from crossmem.system.files import is_inside
from crossmem.system.layout import STORES


class Indexer:
    def __init__(
        self, resources: Resources, project: str | None, checkout: Checkout | None
    ) -> None:
        self._resources, self._project, self._checkout = resources, project, checkout
        self._database, self._writer = resources.database, Writer(resources.database)

    def refresh(self, progress: Progress | None = None, seconds: float = math.inf) -> Report:
        """Index what has changed, the caller's project first, for at most about `seconds`."""
        if self._checkout and self._checkout.root in self._resources.registry.checkouts:
            self.find_instructions(self._checkout, self._resources.machine.cwd, seconds == math.inf)
        refresh = Refresh(self._resources, self._project, seconds, progress)
        report = refresh.run(refresh.all_sources)
        machine, purges = self._resources.machine, self._writer.purges()
        done = set(machine.bookkeeping.get("purges", "done", ()))
        if purges != done and not self._database.in_memory:
            report.complete &= seconds == math.inf  # a hook leaves it to the background
            if report.complete:
                from crossmem.index import erasing

                if purges - done:
                    erasing.erase(self._resources)
                machine.bookkeeping.save("purges", {"done": sorted(purges)}, required=False)
        return report

    def find_instructions(self, checkout: Checkout, cwd: str, everywhere: bool) -> bool:
        """Those in subfolders. Returns whether there are new ones to read."""
        return subfolders.look(self._resources.machine, checkout, cwd, everywhere=everywhere)

    def refresh_project(self, project: str | None, seconds: float = math.inf) -> Report:
        refresh = Refresh(self._resources, self._project, seconds)
        is_concerned = concerns(self._resources.registry, project)
        return refresh.run(lambda: filter(is_concerned, refresh.all_sources()))

    def refresh_stores(self) -> None:
        self.refresh_only(Scan(self._resources, store_ingesters(self._resources)).sources.values())

    def refresh_only(self, sources: Iterable[Source]) -> None:
        Refresh(self._resources, self._project).run(lambda: sources)

    def unwatched(self, watched: Iterable[str]) -> list[Source]:
        """What a server looks at on each call: this project, and notes that send no events."""
        resources, trees = self._resources, tuple(tree + os.sep for tree in watched)
        is_own = concerns(resources.registry, self._project)

        def is_due(source: Source) -> bool:
            path = source.folder.path
            is_watched = (path + os.sep).startswith(trees) and not os.path.islink(path)
            return (is_own(source) and not source.store) or not (is_watched or source.is_docs)

        scan = Scan(resources, all_ingesters(resources, discover=False))
        return list(filter(is_due, scan.sources.values()))

    def folders_to_watch(self) -> set[str]:
        """The hosts' memory folders and the stores, as a few trees: each watch takes a thread."""
        machine, stores = self._resources.machine, self._resources.stores.values()
        own = machine.state_path(STORES)
        trees = {own if is_inside(store.path, own) else store.path for store in stores}
        return trees.union(*(host.memory_trees(machine) for host in HOSTS.values()))

    def revision(self) -> object:
        """Changes with the settings, the projects, and any process's write to the index."""
        own = self._resources
        return (
            self._writer.revision(),
            own.registry.stamp(),
            own.config,
            own.groups.configured,
            own.stores,
        )

    def prepare_to_write(self) -> None:
        """Bring the stores' index up to date, and their files too. The stores must be locked."""
        from crossmem.index import copied_ids

        self.refresh_stores()
        if copied_ids.record(self._resources):
            self.refresh_stores()

    def record_renames(self, store: Store) -> None:
        from crossmem.sharing import renamed_saves

        self.prepare_to_write()
        renamed_saves.record(self._resources, store)

    def prepare_to_sync(self, store: Store, unpushed: list[str]) -> None:
        from crossmem.sharing import sealed_saves

        sealed_saves.hold_back(self._resources, store, unpushed)
        self.refresh_stores()
        sealed_saves.publish(self._resources, store)

    def mirror_hosts(self, store: Store, *, is_wanted: bool) -> None:
        from crossmem.sharing import host_notes

        if is_wanted:
            self._resources.load_seals()
            self.refresh()
        host_notes.mirror(self._resources, store, is_wanted=is_wanted)

    def release_saves(self, projects: list[str]) -> None:
        from crossmem.sharing import sealed_saves

        sealed_saves.release(self._resources, projects)
        self.refresh_stores()

    def clear(self) -> None:
        self._database.start_afresh()

    def write_problem(self) -> str | None:
        problem = f"{self._database.path} cannot be written: the disk is full or read-only"
        return problem if self._database.in_memory else None

    def is_sound(self) -> bool:
        return self._database.is_sound()

    def overrides_a_file(self, path: str) -> bool:
        """Whether the tombstone at `path` keeps some file's text out of the index."""
        return bool(self._writer.overridden_by(path))

    def gone(self, given: Mapping[str, str]) -> set[str]:
        """Of these ids, each with a hash, those that no memory has any more."""
        present = {(m.id, m.hash) for m in self._resources.index.with_hashes(given.values())}
        return {key for key, text_hash in given.items() if (key, text_hash) not in present}
