"""Where Gemini CLI keeps its notes, and which project each folder of them belongs to."""

import os
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from functools import partial

from crossmem.hosts.base import paths_in, read_settings
from crossmem.ingesters.listing import subfolders
from crossmem.ingesters.notes import read_document, read_notes
from crossmem.ingesters.protocol import File, Folder, Item
from crossmem.system import files
from crossmem.system.errors import EXPECTED
from crossmem.system.machine import Machine


def profile(machine: Machine) -> str:
    return os.path.join(machine.folder("GEMINI_CLI_HOME"), ".gemini")


def settings_file(root: str) -> str:
    return os.path.join(root, "settings.json")


class GeminiMemory:
    name = "gemini"

    def roots(self, machine: Machine) -> Iterable[str]:
        return [profile(machine)]

    def folders(self, root: str, machine: Machine) -> Iterator[Folder]:
        sandboxed = os.path.join(os.path.dirname(root), ".cache", ".gemini")
        for base in (root, sandboxed):
            for project in subfolders(os.path.join(base, "tmp")):
                yield _project_folder(os.path.join(project, "memory"), project, base)

        for project in subfolders(os.path.join(root, "memory")):
            yield _project_folder(project, project, root)

        # Gemini CLI saves facts among the user's instructions, and nothing tells them apart.
        names = tuple({"GEMINI.md", *instruction_names(root)})
        yield Folder(root, "everywhere", only=names, moved_by_name="record")

    def read(self, file: File) -> Iterable[Item]:
        if file.name.startswith("skills/") or file.name.endswith("SKILL.md"):
            return []  # These are drafts that the user has not approved.

        is_global = os.path.basename(os.path.dirname(file.path)) == ".gemini"
        if is_global:
            return read_document(file, bullets=True)
        return read_notes(file, bullets=True)


def instruction_names(root: str) -> list[str]:
    """Return the names of its instruction files, which the user may have changed."""
    return _chosen_names(root) or ["GEMINI.md"]


def global_file(root: str) -> str:
    return os.path.join(root, instruction_names(root)[0])


def project_file(root: str, slug: str) -> str:
    """Return the private file that it loads in a project."""
    folder = os.path.join(root, "tmp", slug, "memory")
    current, older = paths_in(folder, "MEMORY.md", "GEMINI.md")
    if os.path.exists(older) and not os.path.exists(current):
        return older
    return current


def slugs_by_path(root: str) -> dict[str, str]:
    """Return each folder that it has been started in, with the name that it gave the project."""
    projects = read_settings(os.path.join(root, "projects.json")).get("projects")
    if not isinstance(projects, dict):
        return {}
    return {path: slug for path, slug in projects.items() if isinstance(slug, str)}


def _chosen_names(root: str) -> list[str]:
    with suppress(*EXPECTED):
        settings = files.read_bytes(settings_file(root))
        if b"fileName" in settings:  # Few have it, so most hooks need not import the parser.
            from crossmem.editors.json_text import JsonText

            text = settings.decode("utf-8-sig", "replace")
            chosen = JsonText(text, "comments").get(("context", "fileName"))
            names = chosen if isinstance(chosen, list) else [chosen]
            return [name for name in names if isinstance(name, str)]
    return []


def _project_folder(path: str, project: str, root: str) -> Folder:
    locate = partial(_launch_folders, project, root)
    return Folder(path, "project", locate=locate, label=os.path.basename(project))


def _launch_folders(project: str, root: str, known: Collection[str]) -> list[str]:
    """Return the paths that a project's folder stands for. Its name is a slug or a path's hash."""
    import hashlib

    with suppress(*EXPECTED):
        if recorded := files.read_text(os.path.join(project, ".project_root")).strip():
            return [recorded]

    name = os.path.basename(project)
    slugs = slugs_by_path(root)
    found = []
    for path in {*slugs, *known}:
        path_hash = hashlib.sha256(os.fsencode(path)).hexdigest()
        if name in (slugs.get(path), path_hash):
            found.append(path)
    return found
