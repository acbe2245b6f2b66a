import os

import pytest

from crossmem.system import limits
from tests.support.home import fact, write
from tests.support.waiting import eventually


@pytest.fixture
def private(home, repo):
    """Return the file that Gemini CLI loads in the project."""
    return home.gemini_note(repo, "Gemini's own.", "MEMORY")


def test_each_memory_goes_to_the_file_for_its_scope(home, repo, private):
    home.claude_note(repo, "Ask @docs/owner.md about the kiln.")
    home.claude_note(home.repo("shop", "globex"), "Of the shop.")
    home.save("For everywhere.", "--everywhere")

    said = home.run("sync")

    shared = (home / ".gemini/GEMINI.md").read_text()
    assert "For everywhere." in shared
    assert "kiln" not in shared
    assert "Ask \\@docs/owner.md about the kiln." in private.read_text()
    assert private.read_text().count("Gemini's own.") == 1
    assert "github.com/globex/shop" in said


def test_the_block_is_neither_ingested_nor_injected_again_and_uninstall_removes_it(
    home, repo, private
):
    home.claude_note(repo, "The kiln cools overnight.")
    before = home.files()

    home.run("sync")
    once = home.files()
    home.run("sync")

    assert once != before
    assert home.files() == once
    assert home.json("stats")["memories"] == 2
    assert "kiln" not in home.start("gemini", repo)
    assert "kiln" in home.start("codex", repo)
    home.run("setup", "--uninstall")
    assert home.files() == before


def test_both_blocks_together_keep_to_the_budget(home, repo, private):
    for number in range(60):
        home.claude_note(repo, f"{number} {'Words of a lesson. ' * 9}", f"n{number}")
    write(
        home / ".claude/CLAUDE.md",
        "".join(f"# {n}\n\n{n} {'A habit. ' * 20}\n\n" for n in range(60)),
    )

    home.run("sync")

    blocks = [
        path.read_text().split("-->\n")[1].split("<!--")[0]
        for path in (private, home / ".gemini/GEMINI.md")
    ]
    assert 1500 < limits.tokens(limits.size("".join(blocks))) <= 2000


def test_nothing_crosses_a_seal_through_the_global_file(home, private):
    vault = home.repo("zebrafish", "client")
    common = home / ".gemini/GEMINI.md"
    write(home / ".claude/CLAUDE.md", "- Be brief.\n- Zebrafish has a merger.")
    home.run("sync", cwd=vault)
    assert "merger" in common.read_text()

    home.run("seal", "client")
    assert "merger" not in common.read_text()
    home.run("sync", cwd=vault)

    assert "Be brief." in common.read_text()
    assert "merger" not in common.read_text()
    assert "merger" not in private.read_text()


@pytest.mark.parametrize("options", [[], ["--interval", "0.1"]])
@pytest.mark.slow
def test_watching_follows_new_folders_and_atomic_saves(home, repo, private, options):
    with home.popen("sync-watch", *options) as process:
        try:
            assert b"Watching" in process.stderr.readline()
            note = home.claude_note(repo, "First text.")
            eventually(lambda: "First text." in private.read_text())
            os.replace(write(note.with_name(".note.swp"), fact("Second text.")), note)
            eventually(lambda: "Second text." in private.read_text())
        finally:
            process.terminate()
        assert process.stdout.read().count(b"wrote") <= 2
