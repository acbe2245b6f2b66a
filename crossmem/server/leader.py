"""What the leader answers at its socket: hooks, searches, and requests to embed a text.

Each request brings its own folder and environment, so the leader's own play no part. Whatever it
cannot answer exactly as the client would, it declines, and the client then does the work itself.
"""

import os
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from functools import partial
from typing import Any

from crossmem import config, phrases
from crossmem.access import AGENT, PERSON
from crossmem.caller.caller import Caller
from crossmem.caller.opening import Callers
from crossmem.history import searching
from crossmem.hosts import tool_calls
from crossmem.hosts.base import Host
from crossmem.index.unchanged import Unchanged
from crossmem.recall import answering, events
from crossmem.recall.card_evidence import Meaning
from crossmem.search.results import Filters
from crossmem.semantic import switch
from crossmem.server.watching import Watcher
from crossmem.startup import prepared
from crossmem.system import sockets
from crossmem.system.errors import EXPECTED, CrossmemError
from crossmem.system.machine import Machine
from crossmem.system.sockets import Connection

_CLIENT_SECONDS = 5  # A hook has ended by then.


class _DeclinedError(Exception):
    pass


class _WarmAttempt(events.Attempt):
    """It uses what the leader has loaded, and looks only at files that may have changed."""

    is_by_leader = True

    def __init__(self, attempt_id: str, callers: Callers, watcher: Watcher) -> None:
        super().__init__(attempt_id)
        self._callers = callers
        self._watcher = watcher

    def opened(self, machine: Machine, host: Host) -> AbstractContextManager[Caller]:
        return self._callers.opened(machine, host, AGENT)

    def unchanged(self, caller: Caller) -> Unchanged | None:
        return self._watcher.unchanged(caller)

    def meaning(self, caller: Caller) -> Meaning | None:
        embeddings = None
        with suppress(CrossmemError):  # A search reports it.
            embeddings = caller.embeddings() if switch.loaded else None
        if embeddings is None or not embeddings.is_model_loaded():
            return None

        from crossmem.semantic.phrases import comparison

        return partial(comparison, embeddings)


class Leader:
    def __init__(self, machine: Machine, watcher: Watcher) -> None:
        self._machine = machine
        self._watcher = watcher
        # A search may wait for the model, which a hook must not.
        self._hooks = Callers(machine, events.LOCK_SECONDS, look="here")
        self._searches = Callers(machine)

    def answer(self, connection: Connection) -> None:
        handlers: dict[str, Callable[..., None]] = {
            "hook": self._hook,
            "search": self._search,
            "history": self._history,
            "encode": self._encode,
        }
        with connection, suppress(OSError):
            connection.send(sockets.GREETING)
            kind, *arguments = connection.receive(_CLIENT_SECONDS)
            try:
                handlers[kind](connection, *arguments)
            except Exception:
                # The client will meet the same error, and report it.
                connection.send(sockets.DECLINED)

    def _hook(
        self,
        connection: Connection,
        cwd: str,
        environment: dict[str, str],
        host: str,
        event: bytes,
        attempt_id: str,
    ) -> None:
        payload = tool_calls.eventful_payload(event, self._machine.state)
        machine = self._clients_machine(cwd, environment)
        attempt = _WarmAttempt(attempt_id, self._hooks, self._watcher)
        try:
            if payload is None:
                connection.send(("", ""))
            else:
                connection.send(answering.reply(host, payload, machine, attempt))
            connection.receive(_CLIENT_SECONDS)  # The hook says that it has printed the reply.
        except Exception:
            with suppress(*EXPECTED):
                machine.bookkeeping.drop_deliveries_of(attempt_id)
            raise

    def _search(
        self,
        connection: Connection,
        cwd: str,
        environment: dict[str, str],
        text: str,
        limit: int,
        filters: dict[str, Any],
        as_json: bool,
    ) -> None:
        def work(caller: Caller) -> object:
            if not self._watcher.refresh(caller):
                caller.indexer.refresh_docs()
            return phrases.search_reply(caller, text, limit, Filters(**filters), as_json=as_json)

        self._answer_a_person(connection, cwd, environment, work)

    def _history(
        self,
        connection: Connection,
        cwd: str,
        environment: dict[str, str],
        text: str,
        limit: int,
        scope: dict[str, Any],
        as_json: bool,
    ) -> None:
        def work(caller: Caller) -> object:
            return searching.results(caller, text, searching.Scope(**scope), limit, as_json=as_json)

        self._answer_a_person(connection, cwd, environment, work)

    def _answer_a_person(
        self,
        connection: Connection,
        cwd: str,
        environment: dict[str, str],
        work: Callable[[Caller], object],
    ) -> None:
        machine = prepared(self._clients_machine(cwd, environment))
        with self._searches.opened(machine, None, PERSON) as caller:
            reply = caller.run(work), caller.warnings()
        connection.send(reply)

    def _encode(self, connection: Connection, model_key: str, texts: list[str]) -> None:
        from crossmem.semantic import loading

        model = switch.active(self._machine, config.load(self._machine))
        if model is None or model.key != model_key:
            raise _DeclinedError
        connection.send(loading.own_encoder(model).encode(texts).tobytes())

    def _clients_machine(self, cwd: str, environment: dict[str, str]) -> Machine:
        own = self._machine
        machine = own._replace(cwd=cwd, environment=environment)
        # A process has only one home folder and one time zone.
        is_alike = all(
            environment.get(name) == own.environment.get(name) for name in ("HOME", "TZ")
        )
        if not is_alike or not os.path.samefile(machine.state, own.state):
            raise _DeclinedError
        return machine
