import json
import shutil
import sqlite3
import sys

import pytest

from tests.support.client import serving
from tests.support.home import write
from tests.support.transcripts import Talk

pytestmark = pytest.mark.slow


def findings(home, status):
    result = home.attempt("doctor", "--json")
    report = json.loads(result.out)
    assert result.status == (0 if report["ok"] else 1)
    assert all(finding["remedy"] for finding in report["findings"] if finding["status"] != "ok")
    return "\n".join(
        finding["message"] for finding in report["findings"] if finding["status"] == status
    )


def replace_in(path, old, new):
    assert old in path.read_text()
    write(path, path.read_text().replace(old, new))


@pytest.mark.slow
def test_a_sound_installation_is_run_and_timed(home, repo):
    home.setup("--host", "claude")
    assert "no hook has fired yet" in findings(home, "note")
    home.spawn("hook", "claude", cwd=repo)

    sound = findings(home, "ok")

    assert all(
        mark in sound for mark in ("start hook runs, in", "server runs, in", "last fired at")
    )


def test_a_host_that_was_never_set_up(home):
    (home / ".gemini").mkdir()
    assert findings(home, "broken") == "not set up"


def test_entries_that_were_removed_are_found_and_mended(home):
    home.setup("--host", "gemini")
    shutil.rmtree(home / ".gemini")

    missing = findings(home, "broken")

    assert all(
        f"{part} missing" in missing
        for part in ("start hook", "prompt hook", "tool hook", "server", "approval", "instructions")
    )
    home.run("setup", "--host", "gemini", "--no-semantic")
    assert findings(home, "broken") == ""


def test_an_installation_that_moved(home):
    home.setup("--host", "gemini")
    replace_in(home / ".gemini/settings.json", sys.executable, "/gone/python")

    broken = findings(home, "broken")

    assert "start hook does not run" in broken
    assert "server does not run" in broken


@pytest.mark.parametrize(
    ("old", "new", "finding"),
    [
        ('"hooks": {', '// mine\n"hooks": {', "not valid JSON"),
        ('"hooks": {', '"disableAllHooks": true, "hooks": {', "switched off"),
    ],
)
def test_settings_that_keep_hooks_from_running(home, old, new, finding):
    home.run("install-hook", "--host", "claude")
    replace_in(home / ".claude/settings.json", old, new)

    assert finding in findings(home, "broken")


def test_a_server_that_dies_is_quoted(home):
    home.setup("--host", "opencode")
    python = write(home / "python", "#!/bin/sh\necho No module named crossmem >&2\n")
    python.chmod(0o755)
    replace_in(home / ".config/opencode/opencode.json", sys.executable, str(python))

    assert "server does not run: No module named crossmem" in findings(home, "broken")


def test_a_server_that_is_switched_off(home):
    home.setup("--host", "opencode")
    replace_in(home / ".config/opencode/opencode.json", '"type"', '"enabled": false, "type"')

    assert findings(home, "broken") == "server is switched off"


def test_codex_still_needs_approval(home):
    home.run("install-hook", "--host", "codex")
    assert "start hook needs approval" in findings(home, "broken")


def test_a_broken_config_and_the_hook_that_met_it(home, repo):
    home.run("install-hook", "--host", "claude")
    home.config("[recall\n")
    home.spawn("hook", "claude", cwd=repo)

    assert "line 1" in findings(home, "broken")
    assert "and failed" in findings(home, "note")


def test_a_damaged_index_is_found_and_mended(home, repo):
    home.save("The kiln cools overnight.", cwd=repo)
    database = sqlite3.connect(home.state / "index.db")
    (page,) = database.execute("SELECT rootpage FROM sqlite_master WHERE name = 'words'").fetchone()
    database.close()
    with open(home.state / "index.db", "r+b") as file:
        file.seek((page - 1) * 4096)
        file.write(b"\xff" * 100)

    assert findings(home, "broken") == "it is damaged"
    home.run("ingest", "--rebuild")
    assert findings(home, "broken") == ""


def test_stores_that_are_missing(home):
    home.run("store", "add", "work", "~/work")
    shutil.rmtree(home / "work")
    home.config('[groups.a]\nremotes = ["github.com/a"]\nstore = "other"\n')

    assert "work: missing" in findings(home, "broken")
    assert "the store other, which does not exist" in findings(home, "broken")


def test_a_search_model_that_is_gone(home):
    model = dict.fromkeys(("name", "weights", "tokenizer", "key"), "gone")
    home.machine().bookkeeping.save("semantic", {"model": model})
    assert "by words only" in findings(home, "broken")


def test_it_reports_hand_offs_and_indexing_as_they_behave(home, repo):
    Talk(home, repo, "Rotate the signing keys", "They are rotated.", age=600)

    def reported():
        return next(f["message"] for f in home.json("doctor")["findings"] if f["area"] == "History")

    home.setup("--host", "claude", "--no-history")
    home.config("")
    with serving(home, repo) as server:
        assert reported().startswith("hand-offs work; conversations are not indexed")
        assert "signing keys" in server.call("mem_history")
        assert "not indexed yet" in server.refusal("mem_history", query="keys")

        home.run("history", "on")
        assert reported() == "hand-offs work, and conversations are indexed"
        assert "signing keys" in server.call("mem_history", query="keys")

        home.run("history", "off")
        assert reported().startswith("it is off")
        assert "History is off" in server.refusal("mem_history")


def test_notes_on_sources(home, repo):
    write(home.claude_memory(repo) / "binary.md", b"\0")
    home.claude_note(repo, "Log in with DB_PASSWORD=hunter2hunter2", "login")
    home.claude_note(home / "gone/old-shop", "Lost.")
    write(
        home / ".claude/settings.json",
        {"hooks": {"SessionStart": [{"hooks": [{"command": "crossmem recall"}]}]}},
    )

    noted = findings(home, "note")

    assert all(
        mark in noted
        for mark in ("binary.md", "login.md holds a secret", "old-shop (1) belong to no", "PyPI")
    )
    assert "hunter2" not in noted


@pytest.mark.parametrize(
    "setting",
    [
        '"hooksConfig": {"enabled": false}',
        '"mcp": {"excluded": ["crossmem"]}',
        '"mcp": {"allowed": []}',
    ],
)
def test_gemini_settings_that_keep_crossmem_out(home, setting):
    home.run("install-hook", "--host", "gemini")
    replace_in(home / ".gemini/settings.json", '"hooks": {', f'{setting}, "hooks": {{')

    assert "keeps crossmem out" in findings(home, "broken")


def test_a_store_of_a_newer_format(home):
    write(home.state / "stores/personal/FORMAT", "2")
    assert "Upgrade crossmem" in findings(home, "broken")
