"""Running members' requests, and keeping the team's store in step with its remote."""

import re
import threading
import time
from collections.abc import Callable
from typing import NoReturn, TypeVar

from crossmem.caller.caller import Caller
from crossmem.caller.opening import opened
from crossmem.caller.projects import is_everywhere
from crossmem.caller.team import TeamCallers
from crossmem.model import EVERYWHERE
from crossmem.projects.addresses import project_key
from crossmem.sharing import syncing
from crossmem.stores.repository import Repository
from crossmem.system import limits
from crossmem.system.errors import CrossmemError, explain
from crossmem.team.members import Member, Members

T = TypeVar("T")

_SYNC_SECONDS = 10
_PAUSE_SECONDS = 1  # After each sync, so that a burst of writes shares the next one.

# A project's key, such as `acme/billing` or `github.com/acme/billing`. It must never be a path,
# so no part may be `.` or `..`, and the first may not be a drive.
_PROJECT = r"\w[\w.-]*(?:/(?!\.\.?(?:/|$))[\w.~%+ -]+)+"


class ReadOnlyError(CrossmemError):
    pass


class Service:
    def __init__(self, folder: str) -> None:
        self.folder = folder
        self.members = Members(folder)
        self.members.all()  # This fails for the wrong folder, before anything is made in it.

        self._callers = TeamCallers(folder)
        self.state = self._callers.machine.state
        self._to_sync = threading.Event()
        self._index_revision: object = None

    def read(self, member: Member, work: Callable[[Caller], T]) -> T:
        with self._callers.opened(member.key, member.name) as caller:
            return caller.run(work)

    def write(self, member: Member, work: Callable[[Caller], T], *, is_personal: bool = False) -> T:
        """Run a write. Unless it `is_personal`, it is taken to change the team's store."""
        if not member.may_write:
            raise ReadOnlyError("This token is read-only.")
        if is_personal:
            return self.read(member, work)

        with (
            self._callers.opened(member.key, member.name, changes_team=True) as caller,
            self._callers.machine.lock("stores"),  # A sync holds this lock while it merges.
        ):
            try:
                return caller.run(work)
            finally:
                self._callers.note_change()
                self._to_sync.set()

    def index(self) -> None:
        """Notice what a sync, or someone with an editor, has changed in the team's store."""
        with opened(self._callers.machine) as caller:
            caller.indexer.refresh()
            revision = caller.indexer.revision()
            if revision != self._index_revision:
                self._index_revision = revision
                self._callers.note_change()

    def keep_in_step(self, warn: Callable[[str], None]) -> NoReturn:
        """Sync and index the team's store regularly, and soon after each write to it."""
        last_problem = None
        while True:
            self._to_sync.clear()
            try:
                problem = self._sync()
                self.index()
            except Exception as error:
                problem = explain(error, self.state)

            if problem and problem != last_problem:
                warn(f"the team's store is not synced: {problem}")
            last_problem = problem

            time.sleep(_PAUSE_SECONDS)
            self._to_sync.wait(_SYNC_SECONDS - _PAUSE_SECONDS)

    def _sync(self) -> str | None:
        """Sync the team's store, if it has a remote. Return what went wrong, if anything did."""
        store = self._callers.store
        if Repository(store).url() is None:
            return None
        with opened(self._callers.machine) as caller:
            outcome = caller.run(lambda _: syncing.sync(caller, store))
        return outcome.error


def project_named(caller: Caller, name: str | None, *, is_for_writing: bool = False) -> str | None:
    """Check the name that a member gave a project, and return the key that operations take."""
    if not name:
        return None
    if is_everywhere(name):
        return EVERYWHERE

    limits.require_within(name, limits.LABEL_BYTES, "The project")
    key = project_key(name.strip().rstrip("/"))
    if not re.fullmatch(_PROJECT, key):
        raise CrossmemError(
            'Name the project by its Git remote, as `owner/name`, or as "everywhere".'
        )
    return caller.projects.by_remote(key, is_for_writing=is_for_writing)
