"""Antigravity's folders, and the knowledge items that its editor writes."""

import json
import os
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from functools import partial

from crossmem.hosts.base import paths_in, text_of
from crossmem.ingesters.listing import subfolders
from crossmem.ingesters.notes import read_notes, title_from_name
from crossmem.ingesters.protocol import File, Folder, Item, Record
from crossmem.system import files
from crossmem.system.errors import EXPECTED
from crossmem.system.machine import Machine

_METADATA = "metadata.json"


def shared_folder(machine: Machine) -> str:
    """Gemini CLI has this folder too."""
    return os.path.join(machine.home, ".gemini")


def data_folders(machine: Machine) -> list[str]:
    """Return the folders of the CLI, the desktop app and the editor."""
    return paths_in(shared_folder(machine), "antigravity-cli", "antigravity", "antigravity-ide")


class Knowledge:
    name = "antigravity"

    def roots(self, machine: Machine) -> Iterable[str]:
        return data_folders(machine)

    def folders(self, root: str, machine: Machine) -> Iterator[Folder]:
        for topic in subfolders(os.path.join(root, "knowledge")):
            yield Folder(
                topic,
                "project",
                locate=partial(_written_in, root, topic),
                only=(_METADATA, "artifacts/"),
                label=os.path.basename(topic),
            )

    def read(self, file: File) -> Iterable[Item]:
        if file.name != _METADATA:
            return read_notes(file)

        metadata = json.loads(file.text)
        if not isinstance(metadata, dict):
            return []
        topic = os.path.basename(os.path.dirname(file.path))
        title = text_of(metadata, "title") or title_from_name(topic)
        return [Record(title, text_of(metadata, "summary"))]


def _written_in(data: str, topic: str, known: Collection[str]) -> list[str]:
    """An item is not filed by project, but names the conversations that it came from."""
    from crossmem.hosts.antigravity import conversations

    folders: list[str] = []
    with suppress(*EXPECTED):
        for source in re.findall(conversations.ID, files.read_text(os.path.join(topic, _METADATA))):
            folders += conversations.summary_of(data, source).folders
    return list(dict.fromkeys(folders))
