"""The file tools: Anthropic's memory tool, on one store's folder."""

from functools import partial

from crossmem.delivery.message import Message
from crossmem.server import folder_tools
from crossmem.server.base import ADDS, CHANGES, READS, Server
from crossmem.stores.file_tools import MemoryFolder
from crossmem.system.errors import explain
from crossmem.system.machine import Machine


def build(machine: Machine, store: str) -> Server:
    folder_tools.require_servable(machine, store)
    server = Server(folder_tools.instructions(store), lambda error: explain(error, machine.state))
    folder = MemoryFolder(store)
    edit = partial(folder_tools.edit, machine)

    @server.offer(READS)
    def memory_view(path: str, view_range: list[int] | None = None) -> Message:
        """List a directory, or show a file with line numbers. Paths start with /memories.
        `view_range` is [first, last], from 1; -1 is the end."""
        return Message(folder.view(path, view_range), verbatim=True)

    @server.offer(ADDS)
    def memory_create(path: str, file_text: str) -> str:
        """Create a new file under /memories."""
        return edit(folder.create, path, file_text)

    @server.offer(CHANGES)
    def memory_str_replace(path: str, old_str: str, new_str: str = "") -> str:
        """Replace text that appears exactly once in a file."""
        return edit(folder.str_replace, path, old_str, new_str)

    @server.offer(ADDS)
    def memory_insert(path: str, insert_line: int, insert_text: str) -> str:
        """Insert text after a line of a file; 0 is the start."""
        return edit(folder.insert, path, insert_line, insert_text)

    @server.offer(CHANGES)
    def memory_delete(path: str) -> str:
        """Delete a file, or a directory with all that is in it."""
        return edit(folder.delete, path)

    @server.offer(CHANGES)
    def memory_rename(old_path: str, new_path: str) -> str:
        """Rename or move a file or a directory."""
        return edit(folder.rename, old_path, new_path)

    @server.offer(READS)
    def memory_search(query: str, limit: int = 10) -> str:
        """Search the files by words. Returns paths with excerpts."""
        found = folder_tools.search(folder, query, max(limit, 1))
        return "\n".join(f"{path}: {text}" for path, text in found) or "No file matches."

    return server
