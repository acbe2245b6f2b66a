"""The package as a user gets it. These need a package index, so they run with `--installs`."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.home import context_of

ROOT = Path(__file__).parent.parent
INSTALLING = dict(
    os.environ
)  # as it is before each test gets a home of its own, for pip's settings


@pytest.fixture(scope="module")
def sources(request, tmp_path_factory):
    if not request.config.getoption("--installs"):
        pytest.skip("pass --installs to build and install the package")
    folder = tmp_path_factory.mktemp("dist")
    subprocess.run(
        [sys.executable, "-m", "build", "-o", folder, ROOT], check=True, capture_output=True
    )
    return {
        "wheel": next(folder.glob("*.whl")).as_uri(),
        "source archive": next(folder.glob("*.tar.gz")).as_uri(),
        "git": f"git+file://localhost{ROOT}",  # older pips want a host
    }


@pytest.mark.parametrize("extra", ["", "[semantic]"])
@pytest.mark.parametrize("source", ["wheel", "source archive", "git"])
def test_an_install_does_the_main_job(home, repo, tmp_path, sources, source, extra):
    tools = tmp_path / "my tools"
    subprocess.run([sys.executable, "-m", "venv", tools], check=True)
    requirement = f"crossmem{extra} @ {sources[source]}"
    subprocess.run(
        [tools / "bin/python", "-m", "pip", "install", "-q", requirement],
        env=INSTALLING,
        check=True,
    )
    home.claude_note(repo, "The automobile would not start.")
    (home / ".gemini").mkdir()
    hub = {key: value for key, value in INSTALLING.items() if key.startswith(("HF_", "SSL_"))}

    def run(*command, **options):
        return subprocess.check_output(
            command, env=home.env | hub, cwd=repo, text=True, input="", **options
        )

    crossmem = tools / "bin/crossmem"
    said = run(crossmem, "setup")
    hooks = json.loads((home / ".gemini/settings.json").read_text())["hooks"]

    assert "automobile" in context_of(
        run(hooks["SessionStart"][0]["hooks"][0]["command"], shell=True)
    )
    assert (
        ("by words and meaning" in said)
        == ("automobile" in run(crossmem, "search", "broken car"))
        == bool(extra)
    )
    assert "Nothing is broken" in run(crossmem, "doctor")
    assert run(tools / "bin/crossmem-server") == ""
    run(crossmem, "graph", "--no-open", "-o", home / "graph.html")
    assert "automobile" in (home / "graph.html").read_text()
