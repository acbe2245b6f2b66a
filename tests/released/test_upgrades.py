"""What each release wrote opens whole. `record.py` makes the files."""

import hashlib
import json
import os
import shutil
import sys
import tomllib
from datetime import datetime
from pathlib import Path

import pytest

from crossmem.hosts.claude.notes import folder_name
from tests.released.record import SETTINGS
from tests.support.home import write

pytestmark = pytest.mark.slow

NEWER_KEYS = {"candidates", "corrects", "created", "description", "digest", "subject", "type"}


@pytest.fixture(params=sorted(Path(__file__).parent.glob("*.json")), ids=lambda path: path.stem)
def release(request, home):
    text = request.param.read_text("utf-8").replace("{python}", sys.executable)
    text = text.replace("{home}", str(home.path)).replace("{key}", folder_name(str(home.path)))
    return json.loads(text) | {"name": request.param.stem}


@pytest.fixture
def upgraded(release, home, repo):
    for name, lines in release["files"].items():
        write(home / name, "\n".join(lines))
    for memory in release["memories"]:
        os.utime(memory["path"], (datetime.fromisoformat(memory["updated"]).timestamp(),) * 2)
    # A backup is named after the hash of its file's path, which differs in this home.
    for name, text in SETTINGS.items():
        (backup,) = (p for p in home.state.glob("backups/*") if p.read_text() == text)
        prefix = hashlib.blake2b(ascii(str(home / name)).encode(), digest_size=12).hexdigest()
        backup.rename(backup.with_name(prefix[:8] + backup.name[8:]))


def comparable(memories):
    """Leave out the keys that no release printed, and ids that come from a path in the home."""
    kept = []
    for memory in memories:
        memory = {key: value for key, value in memory.items() if key not in NEWER_KEYS}
        kept.append(memory if memory["source"] == "saved" else memory | {"id": None})
    return sorted(kept, key=lambda memory: memory["text"])


def test_its_stores_hold_the_same_memories(home, repo, release, upgraded):
    stored = home.files(home.state / "stores")

    listed = home.json("list", "--all", cwd=repo)

    assert comparable(listed) == comparable(release["memories"])
    assert home.recall(repo).count("\n- [") == "\n".join(release["recall"]).count("\n- [")
    assert home.files(home.state / "stores") == stored
    assert home.json("about", "Ledger")["relations"][0]["properties"] == {"via": "grpc"}
    assert home.json("restore", release["forgotten"])["text"] == "The kiln cools overnight."


@pytest.mark.parametrize("release", [Path(__file__).with_name("0.2.0.json")], indirect=True)
def test_its_settings_and_records_still_hold(home, repo, release, upgraded):
    portal = home.repo("portal", "client")

    assert home.found("portal freezes", cwd=repo) == []
    assert home.found("portal freezes", cwd=portal) == ["The portal freezes in June."]
    assert tomllib.loads((home.state / "config.toml").read_text()) == {
        "groups": {"client": {"remotes": ["github.com/client"], "sealed": True}},
        "history": {"enabled": False},
        "semantic": {"enabled": False},
        "setup": {"no_tool_recall": ["codex"]},
    }

    assert "No conversation" in home.fail("handoff", release["conversation"], cwd=repo)
    assert home.search("staging login", cwd=repo)[0]["id"] == release["masked_section"]

    home.run("setup")
    assert "PostToolUse" not in (home / ".codex/hooks.json").read_text()
    assert "PostToolUse" in (home / ".claude/settings.json").read_text()


def test_the_notes_of_a_deleted_checkout_stay_with_their_project(home, repo, release, upgraded):
    shutil.rmtree(repo)

    listed = home.json("list", "--all")

    def projects(memories):
        return {m["text"]: m["project"] for m in memories if m["source"] == "claude"}

    assert projects(listed) == projects(release["memories"])


def test_a_host_that_still_runs_it_keeps_the_files_that_its_seals_rest_on(home, upgraded):
    before = {path: path.read_bytes() for path in home.state.glob("*.json")}

    home.run("list", "--all")

    assert {path: path.read_bytes() for path in home.state.glob("*.json")} == before
    assert home.state / "projects.json" in before


def test_its_export_is_imported_whole(home, release):
    write(home / "all.jsonl", "\n".join(release["export"]))

    assert f"Imported {len(release['export'])} memories." in home.run("import", "all.jsonl")

    again = {record["id"]: record for record in map(json.loads, home.run("export").splitlines())}
    for record in map(json.loads, release["export"]):
        if record["source"] == "saved":
            assert again[record["id"]] == record
        else:
            memory = home.json("get", record["id"])
            assert all(
                memory[key] == record[key] for key in ("title", "text", "project", "updated")
            )


def test_its_hosts_settings_still_work_and_can_be_uninstalled(home, repo, release, upgraded):
    findings = home.spawn("doctor", "--json", cwd=repo).out
    broken = [f["message"] for f in json.loads(findings)["findings"] if f["status"] == "broken"]
    assert broken == ["the start hook needs approval", "the prompt hook needs approval"]
    assert ("the tool hook is not set up" in findings) == (release["name"] == "0.1.0")

    home.run("setup", "--uninstall")

    left = {str(path.relative_to(home.path)): data for path, data in home.files().items()}
    assert {name: left[name].decode() for name in SETTINGS} == SETTINGS
    assert [name for name, data in left.items() if b"crossmem" in data] == []
