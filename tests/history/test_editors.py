"""The conversations of Antigravity, VS Code, Cursor and OpenCode."""

import json
import shutil
import sqlite3
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crossmem.hosts.transcript_reader import Depth
from crossmem.hosts.transcripts import READERS
from tests.support.client import serving
from tests.support.editors import (
    TALKS,
    AntigravityTalk,
    CursorTalk,
    OpenCodeTalk,
    VSCodeTalk,
    append,
)
from tests.support.home import Home, write

SAID = ("Date the pelican payouts in UTC.", "I changed the dates.", "Do not touch the schema.")
LINE = "return datetime.now(timezone.utc)"
SEAL = '[groups.client]\nremotes = ["github.com/client"]\nsealed = true\n'
ODD_VALUES = st.sampled_from([None, 1, 1e300, "", "x", [], [None], {}, {"a": []}, True])

every_host = pytest.mark.parametrize("kind", TALKS, ids=lambda kind: kind.host)


@pytest.fixture(autouse=True)
def _on(home):
    home.run("history", "on")


def ids(home, query="pelican", cwd=None):
    return [hit["id"] for hit in home.json("history", "search", query, cwd=cwd)]


def worked(kind, home, repo):
    talk = kind(home, repo, *SAID).edit(write(repo / "pay.py", f"{LINE}\n"), LINE)
    return talk.run("pytest -q", "FAILED test_cutoff - NameError: zanzibar", 1)


@every_host
def test_it_is_announced_handed_over_and_found(home, repo, kind):
    talk = worked(kind, home, repo)
    home.commit(repo)

    briefing = home.run("handoff", cwd=repo)

    assert "worked in this checkout" in home.start("claude", repo, session_id="own")
    for wanted in (SAID[0], SAID[2], "pay.py", "pytest -q"):
        assert wanted in briefing
    assert ("zanzibar" in briefing) == (kind is not CursorTalk)
    assert ids(home) == ids(home, "pytest") == [talk.id]
    assert home.json("history", "search", "pay.py:1", cwd=repo)[0]["guess"] is False
    with serving(home, repo) as server:
        assert SAID[0] in server.call("mem_get", memory_id=talk.id)

    # Drafts, the editor's context and injected notes are nobody's words.
    for noise in ("quokka", "REDACTED", "```"):
        assert noise not in briefing + home.run("get", talk.id)
    assert not home.holding("quokka")


@every_host
def test_what_is_added_is_found_and_what_is_deleted_or_forgotten_goes(home, repo, kind):
    talk = kind(home, repo, *SAID)
    assert ids(home) == [talk.id]

    talk.say("And the heron?", "Done.")
    assert ids(home, "heron") == [talk.id]
    assert len(home.json("history", "show", talk.id)["turns"]) == 5

    home.run("forget", talk.id, "--confirm")
    assert (ids(home), home.holding("pelican")) == ([], set())
    home.run("restore", talk.id)
    assert ids(home) == [talk.id]

    if kind is OpenCodeTalk:
        talk.execute("DELETE FROM session")
    else:
        talk.path.unlink()
    assert (ids(home), home.holding("pelican")) == ([], set())


@every_host
@pytest.mark.parametrize("through", ["its folder", "a command", "an edit"])
def test_a_seal_covers_it(home, repo, kind, through):
    vault = home.repo("the.vault", "client")
    talk = kind(home, vault if through == "its folder" else repo, *SAID)
    if through == "a command":
        talk.run("cat ../the.vault/plan.md")
    elif through == "an edit":
        talk.edit(vault / "plan.md", "x")
    assert ids(home, cwd=repo) == [talk.id]

    home.config(SEAL)

    assert ids(home, cwd=repo) == []
    assert "No conversation" in home.fail("handoff", talk.id, cwd=repo)


def test_cursors_slug_of_two_owners_folders_is_neithers(home):
    ours = home.repo("a-b")
    home.repo("a.b", "client")
    talk = CursorTalk(home, ours, *SAID)
    home.config(SEAL)
    assert "No conversation" in home.fail("handoff", talk.id, cwd=ours)

    talk.edit(ours / "pay.py", LINE)

    assert SAID[0] in home.run("handoff", talk.id, cwd=ours)


def test_cursors_conversation_stays_sealed_once_its_clone_is_gone(home, repo):
    vault = home.repo("billing-client", "client")
    talk = CursorTalk(home, vault, *SAID)
    home.recall(vault)
    home.config(SEAL)

    shutil.rmtree(vault)

    assert ids(home, cwd=repo) == []
    assert "No conversation" in home.fail("handoff", talk.id, cwd=repo)


def test_cursors_plan_follows_merges(home):
    repo = home.repo("клиент")
    todos = [{"id": name, "content": f"Mend {name}", "status": "pending"} for name in "ab"]
    talk = CursorTalk(home, repo, *SAID).call("TodoWrite", todos=todos)
    talk.call("TodoWrite", merge=True, todos=[{"id": "a", "status": "completed"}])

    briefing = home.run("handoff", cwd=repo)

    assert ("Mend a" in briefing, "Mend b" in briefing) == (False, True)


@pytest.mark.parametrize("has_id", [True, False])
def test_antigravitys_conversation_stays_sealed_when_it_is_resumed_outside(home, repo, has_id):
    talk = AntigravityTalk(home, None, *SAID)
    first = {"display": SAID[0], "timestamp": (talk.time - 90) * 1000}
    first |= {"workspace": str(home.repo("vault", "client")), "conversationId": has_id and talk.id}
    append(talk.data / "history.jsonl", first)
    append(talk.data / "history.jsonl", {"workspace": str(repo), "conversationId": talk.id})

    home.config(SEAL)

    assert ids(home, cwd=repo) == []
    assert "No conversation" in home.fail("handoff", cwd=repo)


def test_a_draft_does_not_make_an_old_chat_the_latest(home, repo):
    old = VSCodeTalk(home, repo)
    old.time -= 90 * 24 * 3600
    CursorTalk(home, repo, *SAID)
    old.say("Rename the heron module everywhere.", "Done.")

    assert "heron" not in home.run("handoff", cwd=repo)


def test_every_folder_of_a_vs_code_workspace_counts(home, repo):
    talk = VSCodeTalk(home, repo, *SAID)
    members = [{"path": "code/shop"}, {"uri": repo.as_uri()}]
    home.repo("shop")
    workspace = write(home / "all.code-workspace", {"folders": members})
    write(talk.path.parents[1] / "workspace.json", {"workspace": workspace.as_uri()})
    assert SAID[0] in home.run("handoff", cwd=repo)

    home.git(home / "code/shop", "remote", "set-url", "origin", "git@github.com:client/shop.git")
    home.config(SEAL)

    assert "No conversation" in home.fail("handoff", cwd=repo)


def test_vs_codes_log_is_replayed_and_an_undone_request_is_left_out(home, repo):
    talk = VSCodeTalk(home, repo, SAID[0], "A wrong heron.")
    assert ids(home, "heron") == [talk.id]
    named = {"kind": "inlineReference", "inlineReference": {"path": "/a/pay.py", "scheme": "file"}}
    talk.change(2, ["requests", 0, "response"], [{"value": "See "}, named, {"value": "."}], i=0)
    talk.say("Undo the heron.").change(1, ["requests", 1, "shouldBeRemovedOnSend"], {"a": 1})
    talk.change(1, ["customTitle"], "Payout dates")

    shown = home.json("history", "show", talk.id)

    assert [turn["text"] for turn in shown["turns"]] == [SAID[0], "See `pay.py`."]
    assert shown["title"] == "Payout dates"


def test_opencodes_undone_turns_and_other_tables_are_not_read(home, repo, monkeypatch):
    talk = OpenCodeTalk(home, repo, '"Use \\"UTC\\" for the pelican."', "Yes.", "Undo the heron.")
    talk.execute("UPDATE session SET revert = ?", json.dumps({"messageID": talk.last}))
    talk.execute("CREATE TABLE account AS SELECT 'secret' AS token")
    tables = set()
    connect = sqlite3.connect

    def watched(address, *arguments, **options):
        connection = connect(address, *arguments, **options)
        if "opencode.db" in str(address):
            assert "mode=ro" in address
            connection.set_authorizer(
                lambda action, table, *_: (action == sqlite3.SQLITE_READ and tables.add(table)) or 0
            )
        return connection

    monkeypatch.setattr(sqlite3, "connect", watched)
    turns = home.json("history", "show", talk.id)["turns"]

    assert [turn["text"] for turn in turns] == ['Use "UTC" for the pelican.', "Yes."]
    assert tables == {"session", "message", "part"}


def test_opencodes_compaction_is_a_summary_and_its_run_is_headless(home, repo):
    earlier = OpenCodeTalk(home, repo, *SAID).edit(repo / "pay.py", LINE)
    earlier.add("user", {"type": "compaction"}).answer("The goal is UTC.")
    script = OpenCodeTalk(home, repo, "Write a commit message for the change.", "Use UTC")
    denial = [{"permission": "question", "pattern": "*", "action": "deny"}]
    script.execute("UPDATE session SET permission = ? WHERE id = ?", json.dumps(denial), script.id)

    assert home.json("history", "show", earlier.id)["turns"][-1]["kind"] == "summary"
    assert f"opencode --session {earlier.id}" in home.run("handoff", cwd=repo)


def test_antigravitys_steps_are_sorted_and_its_whole_transcript_is_preferred(home, repo):
    talk = worked(AntigravityTalk, home, repo)
    lines = talk.path.read_text().splitlines(keepends=True)
    write(talk.path.with_name("transcript_full.jsonl"), "".join(reversed(lines)))
    write(talk.path, lines[0].replace("pelican", "<truncated 7 bytes>"))
    write(talk.path.parents[2] / "task.md", "- [x] Read\n- [/] Mend the cutoff <!-- id: 1 -->\n")

    briefing = home.run("handoff", cwd=repo)

    for wanted in (SAID[0], "zanzibar", "Mend the cutoff (in progress)", "agy --conversation"):
        assert wanted in briefing
    assert len(home.json("history", "list")) == 1


@pytest.mark.parametrize("source", ["summaries", "a prompt", "the latest", "an edit"])
def test_antigravitys_workspace_is_known_from(home, repo, source):
    talk = AntigravityTalk(home, None, *SAID)
    talk.call("run_command", "", CommandLine="ls", Cwd=str(talk.data / "scratch"))
    if source == "summaries":
        with closing(sqlite3.connect(talk.data / "conversation_summaries.db")) as database:
            columns = "? AS conversation_id, ? AS workspace_uris"
            values = (talk.id, json.dumps([repo.as_uri()]))
            database.execute(f"CREATE TABLE conversation_summaries AS SELECT {columns}", values)
    elif source == "a prompt":
        prompt = {"display": SAID[0], "timestamp": talk.time * 1000, "workspace": str(repo)}
        write(talk.data / "history.jsonl", json.dumps(prompt))
    elif source == "the latest":
        write(talk.data / "cache/last_conversations.json", {str(repo): talk.id})
    else:
        talk.edit(repo / "pay.py", LINE)

    assert SAID[0] in home.run("handoff", cwd=repo)


def test_what_antigravitys_subagent_saw_seals_its_parent(home, repo):
    parent = AntigravityTalk(home, repo, *SAID)
    agent = AntigravityTalk(home, None, "Look.").run(f"ls {home.repo('vault', 'client')}")
    created = f'Created the following subagents:\n{{\n  "conversationId":  "{agent.id}"\n}}'
    parent.call("invoke_subagent", created, Subagents=[])
    assert home.json("history", "show", agent.id)["parent"] == parent.id

    home.config(SEAL)

    assert ids(home, cwd=repo) == []
    assert "No conversation" in home.fail("handoff", cwd=repo)


def damaged(value, draw):
    """Return a JSON value with one of its parts replaced."""
    keys = list(value) if isinstance(value, dict) else []
    keys += range(len(value)) if isinstance(value, list) else []
    if not keys or draw(st.integers(0, 5)) == 0:
        return draw(ODD_VALUES)
    key = draw(st.sampled_from(keys))
    value[key] = damaged(value[key], draw)
    return value


@pytest.mark.parametrize("kind", TALKS[:3], ids=lambda kind: kind.host)
@given(data=st.data())
def test_a_misshapen_line_costs_no_earlier_prompt(tmp_path_factory, kind, data):
    home = Home(tmp_path_factory.mktemp("home"))
    talk = kind(home, home / "code", *SAID).edit(home / "a.py", LINE).run("ls", "no", 1)
    lines = [json.loads(line) for line in talk.path.read_text().splitlines()]
    position = data.draw(st.integers(len(lines) - 2, len(lines) - 1))
    lines[position] = damaged(lines[position], data.draw)
    write(talk.path, "".join(f"{json.dumps(line)}\n" for line in lines))

    records = list(READERS[kind.host](str(talk.path)).records(Depth.ALL))

    assert [record.text for record in records if record.kind == "user"][:1] == [SAID[0]]
    assert all(isinstance(field, str) for record in records for field in record)
    shutil.rmtree(home.path)
