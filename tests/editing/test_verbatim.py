"""What is shown of a note is what the note says."""

import os
from pathlib import Path

import pytest

from tests.support.client import serving
from tests.support.home import fact, write

TEXTS = [
    "The kiln lints src/**/*.ts and passes **kwargs on",
    "#412 moved the kiln, so a ** b is slow",
    "To copy the kiln, run cp <source> <dest>",
]


@pytest.mark.parametrize("text", TEXTS)
@pytest.mark.parametrize(
    "layout", ["{}", "## {}\n\nMore.", "- [Oven](gone.md) — {}", fact("{}\n\n" + "More. " * 900)]
)
def test_a_note_reads_the_same_in_search_and_recall(home, repo, layout, text):
    write(home.claude_memory(repo) / "notes.md", layout.format(text))

    assert text in home.run("search", "kiln", cwd=repo)
    assert text in home.recall(repo)


def test_a_model_is_shown_the_same(home, repo):
    texts = [*TEXTS, "Write the kiln's & as &amp; and its line end as <br>"]
    write(home.claude_memory(repo) / "notes.md", "".join(f"- {text}\n" for text in texts))

    with serving(home, repo) as server:
        found = server.call("mem_search", query="kiln")

    assert [text for text in texts if text not in found] == []


def test_a_readme_loses_its_layout_and_keeps_its_placeholders(home, repo):
    write(repo / "README.md", "<p>Copy the <b>kiln</b> with cp <source> <dest></p>")

    assert home.found("kiln", cwd=repo) == ["Copy the kiln with cp <source> <dest>"]


@pytest.mark.parametrize(
    ("zone", "modified"),
    [("JST-9", ""), ("JST-9", "2026-03-09T22:00:00Z"), ("PST8", "2026-03-10")],
)
def test_a_date_is_the_users_own_day(home, repo, zone, modified):
    text = f"---\nname: kiln\nmodified: {modified}\n---\nIt cools."
    seven_in_tokyo = 1_773_093_600
    os.utime(write(home.claude_memory(repo) / "kiln.md", text), (seven_in_tokyo, seven_in_tokyo))

    assert "2026-03-10" in home.spawn("search", "cools", cwd=repo, env={"TZ": zone}).out


def test_doctor_names_a_file_that_is_read_as_windows_1252(home, repo):
    write(home.claude_memory(repo) / "sound.md", "Café")
    write(home.claude_memory(repo) / "old.md", "Café kiln".encode("cp1252"))

    (line,) = (line for line in home.spawn("doctor").out.splitlines() if "Windows-1252" in line)

    assert "old.md" in line


@pytest.mark.parametrize("text", ["Größe der Überweisung", "ありがとう", "\ufeffKiln"])
@pytest.mark.parametrize("stray", [b"\xa0", b"\x81", b"\xe2\x80"])
def test_a_note_with_a_stray_byte_is_named_and_never_rewritten(home, repo, text, stray):
    saved = home.json("save", f"Kiln: {text}", cwd=repo)
    data = Path(saved["path"]).read_bytes() + stray + b"x\n"
    path = write(saved["path"], data)

    result = home.attempt("update", saved["id"], "--importance", "70", cwd=repo)

    assert f"{path}: some of its bytes are not valid UTF-8" in result.err
    assert (result.status, path.read_bytes()) == (1, data)
    assert home.found("kiln", cwd=repo) == []


def test_a_correction_with_a_stray_byte_still_hides_its_original(home, repo):
    home.claude_note(repo, "The kiln takes 900 degrees.")
    path = Path(home.json("update", home.search("kiln")[0]["id"], "Er braucht 1200 °C.")["path"])

    write(path, path.read_bytes() + b"\xa0\n")

    assert home.found("kiln") == []


def test_a_stray_byte_in_ascii_is_written_back_as_it_was(home, repo):
    saved = home.json("save", "Check the kiln", cwd=repo)
    path = write(saved["path"], Path(saved["path"]).read_bytes() + b"caf\xc3\n")

    home.run("update", saved["id"], "--importance", "70", cwd=repo)

    assert path.read_bytes().endswith(b"caf\xc3\n")
