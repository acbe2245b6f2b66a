"""Running one tool call."""

import os
from collections.abc import Callable
from typing import Any, Concatenate, ParamSpec, TypeVar

from mcp.types import InputRequiredResult

from crossmem import phrases
from crossmem.access import AGENT, APPROVED, Access, FarProjectError
from crossmem.caller.caller import Caller
from crossmem.caller.opening import Callers
from crossmem.delivery.conversation import SERVERS_PREFIX, Conversation
from crossmem.delivery.message import Message
from crossmem.editing import saving
from crossmem.hosts import table
from crossmem.server import replies, workspace
from crossmem.server.base import Server
from crossmem.server.upkeep import Upkeep
from crossmem.system.errors import explain
from crossmem.system.machine import Machine

P = ParamSpec("P")
T = TypeVar("T")
Operation = Callable[Concatenate[Caller, P], T]


class HostServer(Server):
    """A server that a host has started. It learns which host that is, and where it works."""

    def __init__(self, machine: Machine, instructions: str) -> None:
        super().__init__(instructions, lambda error: explain(error, machine.state))
        self._machine = machine
        self.client_name = ""
        self.workspace: list[str] = []  # The host's folders. If empty, the server's folder counts.
        self.is_workspace_known = True

    async def call_tool(self, name: str, arguments: dict[str, Any], context: Any = None) -> Any:
        if context and context.session.client_params:
            self.client_name = context.session.client_params.client_info.name

        folders = await workspace.folders(self._machine, table.by_client(self.client_name), context)
        if isinstance(folders, InputRequiredResult):
            return folders
        self.is_workspace_known = folders is not None
        if folders is not None:
            self.workspace = folders

        return await super().call_tool(name, arguments, context)


class Calls:
    """Runs the operations behind the tools, and keeps what carries over between calls."""

    def __init__(self, server: HostServer, upkeep: Upkeep) -> None:
        self.machine = upkeep.machine
        self._server = server
        self._upkeep = upkeep
        self._callers = Callers(upkeep.machine)
        self._workspace: list[str] = []

        # A host does not tell a server the id of its conversation, so one is made up.
        self._session = SERVERS_PREFIX + os.urandom(6).hex()
        # The user has approved what mem_search_all found, so mem_get may show it too.
        self.approved_ids: set[str] = set()
        # A server that is in no project adopts the project of its last save.
        self._adopted: str | None = None

    def run(self, work: Callable[[Caller], T], access: Access = AGENT) -> T:
        """Run an operation on the index as it is."""
        host = table.by_client(self._server.client_name)
        self._upkeep.host = host

        # Nothing carries over to another workspace.
        if self._workspace != self._server.workspace:
            self._workspace = self._server.workspace
            self._adopted = None
            self.approved_ids.clear()

        access = access._replace(adopted=self._adopted)
        with self._callers.opened(self.machine, host, access, self._workspace) as caller:
            caller.view.require_known_side(is_folder_known=self._server.is_workspace_known)
            self._server.conversation = Conversation(
                caller.machine, self._session, caller.agent or "", caller.project
            )
            return caller.run(work)

    def read(self, work: Operation[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        return self.read_with(AGENT, work, *args, **kwargs)

    def read_with(
        self, access: Access, work: Operation[P, T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Bring the index up to date, and then run an operation."""

        def refreshed(caller: Caller) -> T:
            self._upkeep.watcher.refresh(caller)
            return work(caller, *args, **kwargs)

        return self.run(refreshed, access)

    def write(self, work: Operation[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        """Run an operation as `read` does, and then have the stores synced."""
        result = self.read(work, *args, **kwargs)
        self._upkeep.request_sync()
        return result

    def save(self, draft: saving.Draft) -> Message:
        """Save a memory for any project, since a host asks the user before a save.

        The reply quotes earlier notes only if the project is within the conversation's reach.
        """

        def work(caller: Caller) -> tuple[saving.Saved, Message]:
            saved = saving.save(caller, draft)
            return saved, replies.saved(caller, saved, phrases.saved(saved))

        try:
            saved, reply = self.read(work)
        except FarProjectError:
            saved = self.read_with(APPROVED, saving.save, draft)
            reply = Message(phrases.saved(saved))

        if saved.memory.place.project:
            self._adopted = saved.memory.place.project
        self._upkeep.request_sync()
        return reply
