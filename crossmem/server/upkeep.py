"""What a server does between calls: it follows changes, embeds, and syncs the stores."""

import threading
import time
from collections.abc import Callable

from crossmem.caller.opening import opened
from crossmem.hosts.base import Host
from crossmem.server.watching import Watcher
from crossmem.sharing import syncing
from crossmem.system import files
from crossmem.system.errors import explain
from crossmem.system.machine import Machine

_START_DELAY_SECONDS = 0.5  # The host should get its list of tools first.
_RETRY_SECONDS = 2


class Upkeep:
    def __init__(self, machine: Machine) -> None:
        self.machine = machine
        self.host: Host | None = None  # It is known from the first call on.
        self.watcher = Watcher()
        self._to_sync = threading.Event()
        self._to_embed = threading.Event()

    def start(self) -> None:
        self.request_sync()
        for step in (self._follow, self._sync, self._embed):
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

    def _embed(self) -> None:
        self._to_embed.wait()
        self._to_embed.clear()
        try:
            with opened(self.machine, self.host) as caller:
                if embeddings := caller.embeddings():
                    embeddings.embed_all()
        except files.BusyError:
            # Another process is embedding, but it may exit before it has finished.
            time.sleep(_RETRY_SECONDS)
            self._to_embed.set()
