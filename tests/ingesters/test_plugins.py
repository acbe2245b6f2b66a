import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.home import context_of, write

GUIDE = Path(__file__).parents[2] / "docs/plugins.md"


def example(language):
    return re.search(rf"```{language}\n(.*?)```", GUIDE.read_text(), re.DOTALL)[1]


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """Install the package in `docs/plugins.md`, and return the environment that finds it."""
    source = tmp_path_factory.mktemp("source")
    target = tmp_path_factory.mktemp("target")
    write(source / "pyproject.toml", example("toml"))
    write(source / "crossmem_journal.py", example("python"))
    options = ["-q", "--no-index", "--no-deps", "--no-build-isolation", "--target", target]
    subprocess.run([sys.executable, "-m", "pip", "install", *options, source], check=True)
    return {"PYTHONPATH": str(target)}


def test_the_documented_example(home, repo, installed):
    write(home / "journal/today.txt", "TIL: the kiln cools overnight\nLunch was late\n")

    found = home.spawn("search", "kiln lunch", env=installed).out
    reply = home.spawn("hook", "claude", cwd=repo, env=installed).out

    assert "(journal, everywhere" in found
    assert "Lunch" not in found
    assert "the kiln cools overnight" in context_of(reply)


SLOPPY = """
from crossmem.ingesters import Folder, Record
class Bad:
    def roots(self, machine): return [machine.home]
    def folders(self, root, machine): print("noise"); return [Folder(root, only=[".gitconfig"])]
    def read(self, file): yield Record("title", "text", updated="today")
"""


@pytest.mark.parametrize("source", ["raise SystemExit('boom')", SLOPPY], ids=["dies", "sloppy"])
def test_a_broken_plug_in_costs_a_warning(home, repo, tmp_path, source):
    home.claude_note(repo, "The kiln cools overnight.")
    write(tmp_path / "bad-1.dist-info/METADATA", "Name: bad\nVersion: 1\n")
    write(tmp_path / "bad-1.dist-info/entry_points.txt", "[crossmem.ingesters]\nbad = bad:Bad\n")
    write(tmp_path / "bad.py", source)

    result = home.spawn("search", "kiln", env={"PYTHONPATH": str(tmp_path)})

    assert result.status == 0
    assert "kiln" in result.out
    assert "noise" not in result.out
    assert "plug-in bad failed" in result.err


def test_any_folder_can_be_a_source(home, repo):
    write(home / "wiki/kiln.md", "# Kiln\n\nIt cools overnight.")
    home.config('[sources.wiki]\npath = "~/wiki"\nproject = "github.com/acme/billing"\n')
    assert "It cools overnight." in home.recall(repo)
    assert [memory["source"] for memory in home.json("list", cwd=repo)] == ["wiki"]

    home.config("")

    assert home.found("kiln") == []
