"""Reading a project's documents, and the tools and dependencies that its manifests name."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import NamedTuple

from crossmem.ingesters.notes import read_document, read_notes
from crossmem.ingesters.protocol import Annotation, File, Folder, Item
from crossmem.model import DOC, subfolder_of
from crossmem.system.machine import Machine

_AGENTS_NOTES = ("memory-bank/", ".serena/memories/", ".kiro/steering/")  # Cline, Serena, Kiro
_DOCUMENTS = ("CONTRIBUTING.md", ".github/CONTRIBUTING.md", "docs/CONTRIBUTING.md", "README.md")


class _Manifest(NamedTuple):
    tools: tuple[str, ...] = ()  # what a project with this file uses
    dependency: str = ""  # a pattern whose group is the name of a dependency


# requests>=2
_PYTHON_REQUIREMENT = r"(?m)^([A-Za-z][\w.-]+)"
# com.google.guava:guava:33.0
_GRADLE_DEPENDENCY = r":([\w-]{1,60}):\d"

# The language is not listed among the tools, because sharing one says little about two projects.
_MANIFESTS = {
    # "@scope/name": "^1.0"
    "package.json": _Manifest(
        dependency=r'"(?:@[\w-]+/)?([\w.-]+)": ?"(?:[\^~<>=*\d]|latest|workspace)'
    ),
    "deno.json": _Manifest(tools=("deno",)),
    "bunfig.toml": _Manifest(tools=("bun",)),
    "pyproject.toml": _Manifest(dependency=_PYTHON_REQUIREMENT),
    "requirements.txt": _Manifest(dependency=_PYTHON_REQUIREMENT),
    # github.com/owner/name/v2 v2.1.0
    "go.mod": _Manifest(dependency=r"(?m)/([\w-]{3,60})(?:/v\d+)? v[\w.+-]+$"),
    # name = "1.0", or name = { ... }
    "cargo.toml": _Manifest(dependency=r'(?m)^([\w-]+) ?= ?(?:"[\^~\d]|\{)'),
    "gemfile": _Manifest(dependency=r"""gem ["']([\w-]+)"""),
    # "vendor/name": "^1.0"
    "composer.json": _Manifest(dependency=r'/([\w.-]{1,60})": ?"'),
    "pom.xml": _Manifest(tools=("maven",), dependency=r"<artifactId>([\w.-]+)<"),
    "build.gradle": _Manifest(tools=("gradle",), dependency=_GRADLE_DEPENDENCY),
    "build.gradle.kts": _Manifest(tools=("gradle",), dependency=_GRADLE_DEPENDENCY),
    "global.json": _Manifest(tools=("dotnet", "nuget")),
    "pubspec.yaml": _Manifest(tools=("flutter",)),
    # {:name, "~> 1.0"}
    "mix.exs": _Manifest(dependency=r"\{:(\w+),"),
    "cmakelists.txt": _Manifest(tools=("cmake",), dependency=r"find_package\((\w+)"),
    "dockerfile": _Manifest(tools=("docker",)),
    "chart.yaml": _Manifest(tools=("helm",)),
    "main.tf": _Manifest(tools=("terraform",)),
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
_MAX_DEPENDENCIES = 60
_MANIFEST_CHARACTERS = 100_000


class Docs:
    name = DOC

    def __init__(self, checkouts: Mapping[str, Iterable[str]], hosts_files: Iterable[str]) -> None:
        """`checkouts` maps each checkout's root to the instruction files in its subfolders."""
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
        if subfolder_of(file.name):
            # Its imports are dropped, because they would apply to the whole project.
            return (item for item in read_document(file) if not isinstance(item, Annotation))
        if "/agent-memory" in os.path.dirname(file.name):
            return read_notes(file)
        return read_document(file)


def _traits(file: File) -> Iterator[Annotation]:
    """Yield the tools that a manifest implies and the dependencies that it names."""
    name = file.name.lower()
    manifest = _MANIFESTS[name]
    text = file.text
    if name == "pyproject.toml":
        text = "\n".join(_requirements(text))

    for trait in [*manifest.tools, *_dependencies(manifest, text)]:
        yield Annotation("trait", trait)


def _dependencies(manifest: _Manifest, text: str) -> list[str]:
    if not manifest.dependency:
        return []

    names = re.findall(manifest.dependency, text[:_MANIFEST_CHARACTERS])
    distinct = dict.fromkeys(name.lower() for name in names)
    dependencies = [name for name in distinct if name not in _NOT_DEPENDENCIES]
    return dependencies[:_MAX_DEPENDENCIES]


def _requirements(pyproject: str) -> Iterator[str]:
    """Yield the dependencies in a `pyproject.toml`, and the tools that it configures."""
    import tomllib

    with suppress(tomllib.TOMLDecodeError, AttributeError, TypeError):
        data = tomllib.loads(pyproject)
        project = data.get("project", {})
        tools = data.get("tool", {})
        extras = project.get("optional-dependencies", {})
        groups = [
            project.get("dependencies", ()),
            tools,
            tools.get("poetry", {}).get("dependencies", ()),
            *data.get("dependency-groups", {}).values(),
            extras.get("dev", ()),
            extras.get("test", ()),
        ]
        for group in groups:
            for name in group:
                if isinstance(name, str):
                    yield name
