"""A resumed or forked conversation is not given again what it has."""

import json
import time

import pytest

from crossmem.model import timestamp
from tests.support.home import write

QUESTION = "Why does the Redis eviction policy drop our sessions?"
NOTE = "Redis eviction must be noeviction, or sessions are dropped."


@pytest.fixture
def given(home, repo):
    """What the conversation `old` was sent at its start and on a prompt."""
    home.save("The kiln cools overnight.", cwd=repo)
    home.claude_note(home.repo("shop"), NOTE)
    sent = [
        home.start("codex", repo, session_id="old"),
        home.prompt(repo, QUESTION, session_id="old"),
    ]
    assert all(sent)
    return sent


def transcript(path, *records):
    lines = (json.dumps(record, separators=(",", ":")) + "\n" for record in records)
    return write(path, "".join(lines))


def test_a_resume_brings_only_what_is_new(home, repo, given):
    assert home.start("codex", repo, session_id="old", source="resume") == ""

    home.save("The loom is oiled weekly.", cwd=repo)
    resumed = home.start("codex", repo, session_id="old", source="resume")

    assert ("loom" in resumed, "kiln" in resumed) == (True, False)
    assert home.start("codex", repo, session_id="old", source="resume") == ""


def test_a_resume_says_what_was_corrected_meanwhile(home, repo):
    write(repo / "AGENTS.md", "Staging listens on port 5433.")
    home.save("The kiln cools overnight.", cwd=repo)
    home.start("codex", repo, session_id="old")
    home.run("update", home.search("staging", cwd=repo)[0]["id"], "Use port 6000.", cwd=repo)

    assert "The user replaced" in home.start("codex", repo, session_id="old", source="resume")


def test_copilot_cli_drops_its_digest_on_resume_and_gets_it_again(home, repo, given):
    assert "kiln" in home.start("copilot", repo, session_id="old", source="resume")


@pytest.mark.parametrize(("kept", "again"), [(2, ""), (1, "noeviction")])
def test_a_fork_of_codex_has_what_its_original_had_at_that_point(home, repo, given, kept, again):
    day = home / ".codex/sessions/2027/01/01"
    end = transcript(day / "rollout-old.jsonl", *given[:kept]).stat().st_size
    transcript(day / "rollout-old.jsonl", *given)
    base = {"history_base": {"thread_id": "old", "end_byte_offset": end}}
    fork = transcript(day / "rollout-new.jsonl", {"payload": base})
    fields = {"session_id": "new", "transcript_path": str(fork)}

    assert home.start("codex", repo, source="fork", **fields) == ""
    sent = home.prompt(repo, QUESTION, "codex", **fields)
    assert (again in sent, bool(sent)) == (True, bool(again))


@pytest.mark.parametrize("is_compacted", [False, True])
def test_a_fork_with_no_start_hook_goes_by_its_transcript(home, repo, given, is_compacted):
    records = [{"attachment": {"content": [text]}} for text in given]
    if is_compacted:
        records.append({"type": "system", "subtype": "compact_boundary"})
    path = transcript(home.claude_memory(repo).with_name("new.jsonl"), *records)

    sent = home.prompt(repo, QUESTION, session_id="new", transcript_path=str(path))

    assert ("noeviction" in sent) == is_compacted


@pytest.mark.parametrize(("idle_seconds", "is_known"), [(600, True), (60, False)])
def test_claudes_original_is_known_by_its_last_reply(home, repo, given, idle_seconds, is_known):
    folder = home.claude_memory(repo).parent
    reply = {"type": "assistant", "timestamp": timestamp(time.time() - 600)}
    transcript(folder / "old.jsonl", *given, reply)
    fields = {"session_id": "new", "transcript_path": str(folder / "new.jsonl")}

    digest = home.start(
        "claude", repo, source="fork", seconds_since_last_response=idle_seconds, **fields
    )

    assert (digest == "", home.prompt(repo, QUESTION, **fields) == "") == (is_known, is_known)
