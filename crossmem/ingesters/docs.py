"""A project's own documents, and what its manifests say it is made of."""

import os
import re
from collections.abc import Iterable, Iterator

from crossmem.core.machine import Machine
from crossmem.core.memory import DOC
from crossmem.ingesters.notes import read_document, read_notes
from crossmem.ingesters.protocol import Annotation, File, Folder, Item

_AGENTS_NOTES = ("memory-bank/", ".serena/memories/", ".kiro/steering/")  # Cline, Serena, Kiro
_DOCUMENTS = ("CONTRIBUTING.md", ".github/CONTRIBUTING.md", "docs/CONTRIBUTING.md", "README.md")

# Each manifest: the words that it implies, and a pattern for the dependencies that it names.
_MANIFESTS = {
    "package.json": (
        "javascript npm",
        r'"(?:@[\w-]+/)?([\w.-]+)": ?"(?:[\^~<>=*\d]|latest|workspace)',
    ),
    "tsconfig.json": ("typescript", ""),
    "deno.json": ("deno typescript", ""),
    "bunfig.toml": ("bun", ""),
    "pyproject.toml": (
        "python",
        r'(?m)(?:^ +|\[|, )"([A-Za-z][\w.-]+)[\[<>=~! "]|^\[tool\.(\w+)|^([\w-]+) = "[\^~]',
    ),
    "requirements.txt": ("python", r"(?m)^([A-Za-z][\w.-]+)"),
    "go.mod": ("golang", r"(?m)/([\w-]{3,60})(?:/v\d+)? v[\w.+-]+$"),
    "cargo.toml": ("rust cargo", r'(?m)^([\w-]+) ?= ?(?:"[\^~\d]|\{)'),
    "gemfile": ("ruby", r"""gem ["']([\w-]+)"""),
    "composer.json": ("php", r'/([\w.-]{1,60})": ?"'),
    "pom.xml": ("java maven", r"<artifactId>([\w.-]+)<"),
    "build.gradle": ("java gradle", r":([\w-]{1,60}):\d"),
    "build.gradle.kts": ("kotlin gradle", r":([\w-]{1,60}):\d"),
    "global.json": ("dotnet nuget", ""),
    "package.swift": ("swift", ""),
    "pubspec.yaml": ("dart flutter", ""),
    "mix.exs": ("elixir", r"\{:(\w+),"),
    "cmakelists.txt": ("cmake", r"find_package\((\w+)"),
    "dockerfile": ("docker", ""),
    "chart.yaml": ("helm kubernetes", ""),
    "main.tf": ("terraform", ""),
}
_NOT_DEPENDENCIES = {"version", "edition", "resolver", "rust-version", "name", "node", "types"}
_MOST_DEPENDENCIES = 40


class Docs:
    name = DOC

    def __init__(self, checkouts: Iterable[str], hosts_files: Iterable[str]) -> None:
        self._checkouts = checkouts
        self._files = (*hosts_files, *_AGENTS_NOTES, *_DOCUMENTS, *_MANIFESTS)

    def roots(self, machine: Machine) -> Iterable[str]:
        return self._checkouts

    def folders(self, root: str, machine: Machine) -> Iterable[Folder]:
        return [Folder(root, "project", project=root, only=self._files, confined=True)]

    def read(self, file: File) -> Iterable[Item]:
        if file.name.lower() in _MANIFESTS:
            return _traits(file)
        return (
            read_notes(file)
            if "/agent-memory" in os.path.dirname(file.name)
            else read_document(file)
        )


def _traits(file: File) -> Iterator[Annotation]:
    implied, pattern = _MANIFESTS[file.name.lower()]
    found = re.finditer(pattern, file.text[:100_000]) if pattern else ()
    named = dict.fromkeys(match[match.lastindex or 0].lower() for match in found)
    dependencies = [name for name in named if name not in _NOT_DEPENDENCIES]
    for trait in [*implied.split(), *dependencies[:_MOST_DEPENDENCIES]]:
        yield Annotation("trait", trait)
