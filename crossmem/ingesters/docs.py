"""A project's own documents, and what its manifests say it is made of."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress

from crossmem.ingesters.notes import read_document, read_notes
from crossmem.ingesters.protocol import Annotation, File, Folder, Item
from crossmem.model import DOC, subfolder_of
from crossmem.system.machine import Machine

_AGENTS_NOTES = ("memory-bank/", ".serena/memories/", ".kiro/steering/")  # Cline, Serena, Kiro
_DOCUMENTS = ("CONTRIBUTING.md", ".github/CONTRIBUTING.md", "docs/CONTRIBUTING.md", "README.md")

# Each manifest: the tools that it implies, and a pattern for the dependencies that it names. A
# language is left out, as sharing one says little.
_MANIFESTS = {
    "package.json": ("", r'"(?:@[\w-]+/)?([\w.-]+)": ?"(?:[\^~<>=*\d]|latest|workspace)'),
    "deno.json": ("deno", ""),
    "bunfig.toml": ("bun", ""),
    "pyproject.toml": ("", r"(?m)^([A-Za-z][\w.-]+)"),
    "requirements.txt": ("", r"(?m)^([A-Za-z][\w.-]+)"),
    "go.mod": ("", r"(?m)/([\w-]{3,60})(?:/v\d+)? v[\w.+-]+$"),
    "cargo.toml": ("", r'(?m)^([\w-]+) ?= ?(?:"[\^~\d]|\{)'),
    "gemfile": ("", r"""gem ["']([\w-]+)"""),
    "composer.json": ("", r'/([\w.-]{1,60})": ?"'),
    "pom.xml": ("maven", r"<artifactId>([\w.-]+)<"),
    "build.gradle": ("gradle", r":([\w-]{1,60}):\d"),
    "build.gradle.kts": ("gradle", r":([\w-]{1,60}):\d"),
    "global.json": ("dotnet nuget", ""),
    "pubspec.yaml": ("flutter", ""),
    "mix.exs": ("", r"\{:(\w+),"),
    "cmakelists.txt": ("cmake", r"find_package\((\w+)"),
    "dockerfile": ("docker", ""),
    "chart.yaml": ("helm", ""),
    "main.tf": ("terraform", ""),
}
_NOT_DEPENDENCIES = {
    "version",
    "edition",
    "resolver",
    "rust-version",
    "name",
    "node",
    "types",
    "python",
}
_MOST_DEPENDENCIES = 60


class Docs:
    name = DOC

    def __init__(self, checkouts: Mapping[str, Iterable[str]], hosts_files: Iterable[str]) -> None:
        """Each checkout comes with the instruction files of its subfolders."""
        self._checkouts = checkouts
        self._files = (*hosts_files, *_AGENTS_NOTES, *_DOCUMENTS, *_MANIFESTS)

    def roots(self, machine: Machine) -> Iterable[str]:
        return self._checkouts

    def folders(self, root: str, machine: Machine) -> Iterable[Folder]:
        only = (*self._files, *self._checkouts[root])
        return [Folder(root, "project", project=root, only=only, confined=True)]

    def read(self, file: File) -> Iterable[Item]:
        if file.name.lower() in _MANIFESTS:
            return _traits(file)
        if subfolder_of(file.name):  # what it imports would be taken to hold for the whole project
            return (item for item in read_document(file) if not isinstance(item, Annotation))
        return (
            read_notes(file)
            if "/agent-memory" in os.path.dirname(file.name)
            else read_document(file)
        )


def _traits(file: File) -> Iterator[Annotation]:
    implied, pattern = _MANIFESTS[file.name.lower()]
    text = (
        "\n".join(_requirements(file.text)) if file.name.lower() == "pyproject.toml" else file.text
    )
    found = re.finditer(pattern, text[:100_000]) if pattern else ()
    named = dict.fromkeys(match[match.lastindex or 0].lower() for match in found)
    dependencies = [name for name in named if name not in _NOT_DEPENDENCIES]
    for trait in [*implied.split(), *dependencies[:_MOST_DEPENDENCIES]]:
        yield Annotation("trait", trait)


def _requirements(pyproject: str) -> Iterator[str]:
    """Its dependencies, and the tools that it configures."""
    import tomllib

    with suppress(tomllib.TOMLDecodeError, AttributeError, TypeError):
        data = tomllib.loads(pyproject)
        project, tools = data.get("project", {}), data.get("tool", {})
        for group in (
            project.get("dependencies", ()),
            tools,
            tools.get("poetry", {}).get("dependencies", ()),
            *data.get("dependency-groups", {}).values(),
            *(project.get("optional-dependencies", {}).get(extra, ()) for extra in ("dev", "test")),
        ):
            yield from (name for name in group if isinstance(name, str))
