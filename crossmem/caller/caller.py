"""Who is asking. A `Caller` is all that an operation gets, and nothing in it is unfiltered."""

import os
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, TypeVar

from crossmem import config
from crossmem.access import Access, View
from crossmem.caller.projects import Projects
from crossmem.hosts.base import Host
from crossmem.index.indexer import Indexer
from crossmem.index.reader import Reader
from crossmem.projects.repository import Checkout
from crossmem.resources import Resources
from crossmem.stores.store import DEFAULT, LOCAL, Store
from crossmem.system import database
from crossmem.system.errors import CrossmemError, describe

if TYPE_CHECKING:
    from crossmem.history.conversations import History
    from crossmem.semantic.embeddings import Embeddings

T = TypeVar("T")

_HIDDEN_ERROR = (
    "That needs a file of another owner, or behind a seal. Work from inside its project."
)
_HIDDEN_WARNING = (
    "skipped a file that may be another owner's or behind a seal; see `doctor --unseal`"
)


class Caller:
    def __init__(
        self, resources: Resources, checkout: Checkout | None, host: Host | None, access: Access
    ) -> None:
        self._resources = resources
        self.machine, self.config = resources.machine, resources.config
        self.host, self.checkout, self.member = host, checkout, access.member
        # What a save records as its `host`; a client that is not known goes by its protocol.
        self.agent = None if access.is_person else host.name if host else "mcp"
        self.project = resources.tracker.key_of(checkout) if checkout else None
        self.view = View(resources, self.project, checkout, access)
        self.index = Reader(resources.database, self.view.sees, self.view.shows)
        self.indexer = Indexer(resources, self.project, checkout)
        self.projects = Projects(resources, self.view, self.index, self.indexer)

    def run(self, work: Callable[["Caller"], T]) -> T:
        """Damage to the index costs only a second try. No error names what a seal hides."""
        try:
            try:
                return work(self)
            except database.Error as error:
                self._resources.database.recover(error)
                return work(self)
        except database.Error as error:
            if database.is_busy(error):
                raise CrossmemError(
                    "Another crossmem process holds the index. Try again."
                ) from error
            path = self._resources.database.path
            raise CrossmemError(
                f"{path}: {error}. It is only a cache, and safe to delete."
            ) from error
        except Exception as error:
            if self.view.hides_path_in(describe(error)):
                raise CrossmemError(_HIDDEN_ERROR) from None
            raise

    def warn(self, message: str) -> None:
        self._resources.warnings[message] = ""

    def warnings(self) -> list[str]:
        found = self._resources.warnings.items()
        return list(
            dict.fromkeys(
                text if self._may_tell(text, path) else _HIDDEN_WARNING for text, path in found
            )
        )

    def embeddings(self, first: str | None = None) -> "Embeddings | None":
        """None if search is by words. Raises if meaning is switched on but unusable.

        The project `first`, or else the caller's, is embedded before the others.
        """
        from crossmem.semantic import switch

        if model := switch.active(self.machine, self.config):
            from crossmem.semantic.embeddings import Embeddings

            return Embeddings(self._resources, model, first or self.project)
        return None

    def history(self) -> "History":
        from crossmem.history.conversations import History

        return History(self._resources, self.view)

    def author(self, store: Store) -> str:
        """The name that a write to a team store carries."""
        from crossmem.stores.repository import Repository

        return self.member or Repository(store).author()

    def stores(self) -> list[Store]:
        stores = self._resources.stores.values()
        in_use = (store for store in stores if store.name != LOCAL or os.path.isdir(store.path))
        return [store for store in in_use if not self.view.has_seals or self.view.sees_store(store)]

    def store(self, name: str) -> Store | None:
        """The store that a memory is in. It may also hold memories that the caller cannot see."""
        return self._resources.stores.get(name)

    def personal_store(self, project: str | None) -> Store:
        """Where saves for `project` go; for no project, where those made here go."""
        owner = project or self.project
        group = self.projects.group(owner) if owner else config.Group("")
        chosen = self.store(group.store or (LOCAL if project and group.sealed else DEFAULT))
        if chosen is None or chosen.team:
            raise CrossmemError(
                f"The group {group.name} saves to `{group.store}`, which is not a personal store."
                f" Run `crossmem store add {group.store} DIR`."
            )
        return chosen

    def team_store(self, project: str | None) -> Store | None:
        """Of those joined for `project`, the one that was joined most narrowly."""
        joined = (
            s for s in self._resources.stores.values() if s.team and self.view.is_joined(s, project)
        )
        return max(joined, key=lambda store: max(map(len, store.matches)), default=None)

    def _may_tell(self, text: str, path: str) -> bool:
        with suppress(database.Error):
            return not self.view.hides_path_in(text) and (not path or self.index.sees_file(path))
        return False
