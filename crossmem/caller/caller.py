"""Who is asking. A `Caller` is all that a feature gets, and what it gives has passed the walls."""

from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, TypeVar

from crossmem.access import UNSEALED, Access, View
from crossmem.caller.projects import Projects
from crossmem.hosts.base import Host
from crossmem.index.indexer import Indexer
from crossmem.index.reader import Reader
from crossmem.index.schema import SCHEMA
from crossmem.projects.repository import Checkout
from crossmem.resources import Resources
from crossmem.stores.store import Store
from crossmem.system import database
from crossmem.system.errors import CrossmemError, describe

if TYPE_CHECKING:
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
        self._database = resources.cache(SCHEMA)
        self._access = access

        self.machine = resources.machine
        self.config = resources.config
        self.host = host
        self.checkout = checkout
        self.member = access.member
        self.project = resources.tracker.key_of(checkout) if checkout else None

        self.walls = resources.walls
        self.view = View(self.walls, self.project, checkout, access)
        self.index = Reader(self._database, self.view.sees, self.view.shows)
        self.indexer = Indexer(resources, self.project, checkout)
        self.projects = Projects(resources, self.view, self.index, self.indexer)

    @property
    def agent(self) -> str | None:
        """What a save records as its `host`. A client that is not known goes by its protocol."""
        if self._access.is_person:
            return None
        return self.host.name if self.host else "mcp"

    def run(self, work: Callable[["Caller"], T]) -> T:
        """Run `work`. Damage to the index costs a second try, and no error names a hidden file."""
        try:
            return self._database.run(lambda: work(self))
        except database.Error as error:
            raise self._explained(error) from error
        except Exception as error:
            if self.view.hides_path_in(describe(error)):
                raise CrossmemError(_HIDDEN_ERROR) from None
            raise

    def unrestricted(self) -> "Caller":
        """Return a caller that sees everything, under the seals as they are now.

        It is for the upkeep of crossmem's own files. Nothing that it reads may be shown.
        """
        self._resources.load_walls()
        return Caller(self._resources, self.checkout, self.host, UNSEALED)

    def reloaded(self) -> "Caller":
        """Return the same caller under the settings as they are now."""
        self._resources.load(self.machine)
        return Caller(self._resources, self.checkout, self.host, self._access)

    def warn(self, message: str) -> None:
        self._resources.warnings[message] = ""

    def warnings(self) -> list[str]:
        found = []
        for text, path in self._resources.warnings.items():
            found.append(text if self._may_tell(text, path) else _HIDDEN_WARNING)
        return list(dict.fromkeys(found))

    def cache(self, schema: database.Schema) -> database.Cache:
        """Return a feature's own database, which stays open as long as the index does."""
        return self._resources.cache(schema)

    def embeddings(self, first: str | None = None) -> "Embeddings | None":
        """Return None if search is by words. Raises if meaning is switched on but unusable.

        The project `first`, or else the caller's, is embedded before the others.
        """
        from crossmem.semantic import switch

        model = switch.active(self.machine, self.config)
        if model is None:
            return None

        from crossmem.semantic.embeddings import Embeddings

        return Embeddings(self._resources, model, first or self.project)

    def store(self, name: str) -> Store | None:
        """Return a store by name. It may also hold memories that the caller cannot see."""
        return self._resources.stores.get(name)

    def _explained(self, error: Exception) -> CrossmemError:
        if database.is_busy(error):
            return CrossmemError("Another crossmem process holds the index. Try again.")
        path = self._database.path
        return CrossmemError(f"{path}: {error}. It is only a cache, and safe to delete.")

    def _may_tell(self, text: str, path: str) -> bool:
        with suppress(database.Error):
            return not self.view.hides_path_in(text) and (not path or self.index.sees_file(path))
        return False
