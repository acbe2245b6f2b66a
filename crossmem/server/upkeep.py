"""What a server does between calls: it follows changes, syncs the stores, and may lead."""

import socket
import threading
import time
from collections.abc import Callable

from crossmem import jobs
from crossmem.caller.opening import opened
from crossmem.cards import consent
from crossmem.cards import writing as card_writing
from crossmem.history import switch as history_switch
from crossmem.hosts.base import Host
from crossmem.semantic import switch
from crossmem.server.election import Election
from crossmem.server.watching import Watcher
from crossmem.sharing import syncing
from crossmem.system import files, sockets
from crossmem.system.errors import explain
from crossmem.system.machine import Machine

_START_DELAY_SECONDS = 0.5  # The host should get its list of tools first.
_RETRY_SECONDS = 2
_JOB_DELAY_SECONDS = 10
_BETWEEN_HISTORY_SECONDS = 1800
_BETWEEN_CARDS_SECONDS = 600


class Upkeep:
    def __init__(self, machine: Machine) -> None:
        self.machine = machine
        self.host: Host | None = None  # It is known from the first call on.
        self.watcher = Watcher()
        self.election = Election(machine)
        # Only the leader embeds. Where there is no socket, every server is its own.
        self._leads = not sockets.IS_SUPPORTED
        self._to_sync = threading.Event()
        self._to_embed = threading.Event()

    def start(self) -> None:
        self.request_sync()
        steps = [self._follow, self._sync, self._embed, self._write_cards, self._keep_history]
        if sockets.IS_SUPPORTED:
            steps.append(self._lead)
        for step in steps:
            threading.Thread(target=self._repeat, args=(step,), daemon=True).start()

    def request_sync(self) -> None:
        self._to_sync.set()

    def _repeat(self, step: Callable[[], None]) -> None:
        time.sleep(_START_DELAY_SECONDS)
        while True:
            try:
                step()
            except Exception as error:
                # This logs a bug. An expected error comes up again in the next tool call.
                explain(error, self.machine.state)

    def _follow(self) -> None:
        try:
            with opened(self.machine, self.host) as caller:
                caller.run(self.watcher.refresh)
            self._to_embed.set()
        finally:
            self.watcher.wait()

    def _sync(self) -> None:
        self._to_sync.wait()
        self._to_sync.clear()
        with opened(self.machine, self.host) as caller:
            if caller.config.background_sync:
                caller.run(syncing.sync_joined)

    def _write_cards(self) -> None:
        """They are written by a process of its own, which a host's exit does not cut short."""
        time.sleep(_JOB_DELAY_SECONDS)
        if self._leads and consent.given(self.machine):
            with opened(self.machine, self.host) as caller:
                if card_writing.is_due(caller):
                    jobs.start(caller.machine, "cards", caller.project)
            time.sleep(_BETWEEN_CARDS_SECONDS)

    def _keep_history(self) -> None:
        """A conversation must be indexed before its host deletes it, though nobody has searched."""
        time.sleep(_JOB_DELAY_SECONDS)
        if self._leads and history_switch.is_indexing(self.machine):
            jobs.start(self.machine, "history")
            time.sleep(_BETWEEN_HISTORY_SECONDS)

    def _lead(self) -> None:
        try:
            if self.election.has_leader():
                switch.loaded.clear()  # A search may have loaded the model while there was none.
            elif listener := self.election.stand():
                self._lead_until_replaced(listener)
        finally:
            self.election.wait()

    def _lead_until_replaced(self, listener: socket.socket) -> None:
        from crossmem.server.leader import Leader

        self._leads = True
        self._to_embed.set()
        try:
            self.election.lead(listener, Leader(self.machine, self.watcher).answer)
        finally:
            self._leads = False

    def _embed(self) -> None:
        self._to_embed.wait()
        self._to_embed.clear()
        try:
            with opened(self.machine, self.host) as caller:
                if self._leads and (embeddings := caller.embeddings()):
                    if sockets.IS_SUPPORTED:
                        embeddings.load_model()
                    embeddings.embed_all()
        except files.BusyError:
            # Another process is embedding, but it may exit before it has finished.
            time.sleep(_RETRY_SECONDS)
            self._to_embed.set()
