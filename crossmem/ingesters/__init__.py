"""Ingesters list files and yield records. The index masks, places and stores them.

A plug-in needs only the names exported here; see `docs/plugins.md`.
"""

from crossmem.ingesters.notes import read_notes
from crossmem.ingesters.protocol import File, Folder, Ingester, Record
from crossmem.system.machine import Machine

__all__ = ["File", "Folder", "Ingester", "Machine", "Record", "read_notes"]
