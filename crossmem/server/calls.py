"""Running one tool call."""

import os
from collections.abc import Callable
from typing import Any, Concatenate, ParamSpec, TypeVar

from mcp.types import InputRequiredResult

from crossmem import phrases
from crossmem.access import AGENT, APPROVED, Access, FarProjectError
from crossmem.caller.caller import Caller
from crossmem.caller.opening import Callers
from crossmem.delivery.conversation import Conversation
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
    """One that a host has started, and that learns which host that is and where it works."""

    def __init__(self, machine: Machine, instructions: str) -> None:
        super().__init__(instructions, lambda error: explain(error, machine.state))
        self._machine = machine
        self.client_name = ""
        self.workspace: list[str] = []  # the host's folders, if the server's own is not the one
        self.is_workspace_known = True

    async def call_tool(self, name: str, arguments: dict[str, Any], context: Any = None) -> Any:
        if client := context and context.session.client_params:
            self.client_name = client.client_info.name
        found = await workspace.folders(self._machine, context)
        if isinstance(found, InputRequiredResult):
            return found
        self.is_workspace_known = found is not None
        self.workspace = self.workspace if found is None else found
        return await super().call_tool(name, arguments, context)


class Calls:
    def __init__(self, server: HostServer, upkeep: Upkeep) -> None:
        self._server, self._upkeep, self.machine = server, upkeep, upkeep.machine
        self._callers = Callers(upkeep.machine)
        self._session = f"tools-{os.urandom(6).hex()}"  # a host does not tell a server its own
        self._workspace: list[str] = []
        self.approved: set[str] = set()  # the ids that mem_search_all has given
        self.adopted: str | None = None  # for a server in no project, that of its last save

    def run(self, work: Callable[[Caller], T], access: Access = AGENT) -> T:
        host = self._upkeep.host = table.by_client(self._server.client_name)
        if self._workspace != self._server.workspace:  # nothing carries over to another
            self._workspace, self.adopted = self._server.workspace, None
            self.approved.clear()
        access = access._replace(adopted=self.adopted)
        with self._callers.opened(host, access, self._workspace) as caller:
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
        def refreshed(caller: Caller) -> T:
            self._upkeep.watcher.refresh(caller)
            return work(caller, *args, **kwargs)

        return self.run(refreshed, access)

    def write(self, work: Operation[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        result = self.read(work, *args, **kwargs)
        self._upkeep.to_sync.set()
        return result

    def save(self, draft: saving.Draft) -> Message:
        """A host asks before a save, so it may be for any project. Only a near one is quoted."""

        def work(caller: Caller) -> tuple[saving.Saved, Message]:
            saved = saving.save(caller, draft)
            return saved, replies.saved(caller, saved, phrases.saved(saved))

        try:
            saved, reply = self.read(work)
        except FarProjectError:
            saved = self.read_with(APPROVED, saving.save, draft)
            reply = Message(phrases.saved(saved))
        self.adopted = saved.memory.place.project or self.adopted
        self._upkeep.to_sync.set()
        return reply
