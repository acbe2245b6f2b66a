"""Putting the markup, styles, scripts and data into one file that can make no request."""

import base64
import hashlib
import html
import json
import os
from collections.abc import Mapping
from importlib import resources
from string import Template
from typing import Any

from crossmem.system import files
from crossmem.system.errors import CrossmemError

_STYLES = ("assets/theme.css", "assets/layout.css", "assets/panel.css", "assets/note.css")
# Modules cannot import each other within one file, so these share a scope. Each uses only those
# before it.
_SCRIPTS = (
    "vendor/force-graph.min.js",
    "vendor/marked.umd.js",
    "assets/dom.js",
    "assets/query.js",
    "assets/model.js",
    "assets/scenes.js",
    "assets/geometry.js",
    "assets/painter.js",
    "assets/map.js",
    "assets/route.js",
    "assets/parts.js",
    "assets/markdown.js",
    "assets/panel.js",
    "assets/main.js",
)


def write(path: str, graph: Mapping[str, Any]) -> None:
    if os.path.exists(path):
        if not os.path.isfile(path):
            raise CrossmemError(f"{path} is not a regular file. Choose another with -o.")
        os.chmod(path, 0o600)  # This comes first, as the new file takes the mode of the old.
    files.replace(path, render(graph).encode(), durable=False)


def render(graph: Mapping[str, Any]) -> str:
    scripts = [_read(name) for name in _SCRIPTS]
    # With `<` escaped, no note can end the element that holds the data.
    data = json.dumps(graph, separators=(",", ":")).replace("<", "\\u003c")
    return Template(_read("assets/page.html")).substitute(
        policy=_policy(scripts),
        styles="\n".join(map(_read, _STYLES)),
        notices=html.escape(f"{_read('vendor/LICENSE')}\n{_read('vendor/NOTICES')}"),
        data=data,
        scripts="\n".join(f"<script>{script}</script>" for script in scripts),
    )


def _policy(scripts: list[str]) -> str:
    """Return a content security policy under which only these scripts run."""
    digests = (base64.b64encode(hashlib.sha256(s.encode()).digest()).decode() for s in scripts)
    hashes = " ".join(f"'sha256-{digest}'" for digest in digests)
    # Styles have no hashes, as force-graph adds some of its own.
    return (
        f"default-src 'none'; script-src {hashes}; style-src 'unsafe-inline';"
        " base-uri 'none'; form-action 'none'"
    )


def _read(name: str) -> str:
    return resources.files(__package__).joinpath(name).read_text("utf-8")
