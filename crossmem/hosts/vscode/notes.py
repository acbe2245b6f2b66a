"""Where VS Code keeps its settings and Copilot's notes, and which folders a workspace has."""

import json
import os
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from functools import partial
from typing import Final

from crossmem.hosts.base import (
    path_from_uri,
    read_settings,
    text_of,
)
from crossmem.ingesters.listing import subfolders
from crossmem.ingesters.notes import read_notes, title_from_name
from crossmem.ingesters.protocol import MARKDOWN, File, Folder, Item, Record
from crossmem.system import files
from crossmem.system.errors import CrossmemError
from crossmem.system.machine import Machine

_PRODUCTS = ("Code", "Code - Insiders", "Code - OSS", "VSCodium")
_SERVERS = (".vscode-server", ".vscode-server-insiders")
_SUFFIXES = (*MARKDOWN, ".txt", ".json")
DIALECT: Final = "comments and trailing commas"


class VSCodeMemory:
    name = "copilot"

    def roots(self, machine: Machine) -> Iterable[str]:
        return user_folders(machine)

    def folders(self, root: str, machine: Machine) -> Iterator[Folder]:
        for workspace in subfolders(os.path.join(root, "workspaceStorage")):
            for memories in memory_folders(workspace):
                # The folders beside `repo` hold notes for a single session.
                yield Folder(
                    os.path.join(memories, "repo"),
                    "project",
                    locate=partial(workspace_folders, workspace),
                    suffixes=_SUFFIXES,
                    label=os.path.basename(workspace),
                )

        for memories in memory_folders(os.path.join(root, "globalStorage")):
            yield Folder(memories, "everywhere", suffixes=_SUFFIXES, moved_by_name="record")

    def read(self, file: File) -> Iterable[Item]:
        if not file.name.lower().endswith(".json"):
            return read_notes(file)

        note = json.loads(file.text)
        if not isinstance(note, dict) or not text_of(note, "fact"):
            return []
        title = text_of(note, "subject") or title_from_name(file.name)
        return [Record(title, note["fact"])]


def user_folders(machine: Machine) -> list[str]:
    """Return the `User` folder of every build, whether or not it is installed."""
    base = machine.variable("VSCODE_APPDATA") or machine.app_settings
    folders = [os.path.join(base, product, "User") for product in _PRODUCTS]
    folders += [os.path.join(machine.home, server, "data", "User") for server in _SERVERS]
    if portable := machine.variable("VSCODE_PORTABLE"):
        folders.append(os.path.join(portable, "user-data", "User"))
    return folders


def memory_folders(storage: str) -> list[str]:
    return [
        os.path.join(extension, "memory-tool", "memories")
        for extension in subfolders(storage)
        if extension.lower().endswith(os.sep + "github.copilot-chat")
    ]


def workspace_folders(storage: str, known: Collection[str] = ()) -> list[str]:
    """Return the one folder that a workspace is, or those that its workspace file lists."""
    from crossmem.editors.json_text import JsonText

    workspace = read_settings(os.path.join(storage, "workspace.json"))
    if folder := text_of(workspace, "folder"):
        return [path_from_uri(folder)]

    with suppress(OSError, CrossmemError, TypeError, KeyError):
        path = path_from_uri(text_of(workspace, "workspace"))
        members = JsonText(files.read_text(path), DIALECT).data["folders"]
        return [_member_folder(path, member) for member in members]
    return []


def _member_folder(workspace_file: str, member: dict[str, str]) -> str:
    if "uri" in member:
        return path_from_uri(member["uri"])
    return os.path.normpath(os.path.join(workspace_file, os.pardir, member["path"]))
