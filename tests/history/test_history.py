import json
import re
import shutil
import signal

import pytest

from tests.support.client import serving
from tests.support.home import write
from tests.support.transcripts import FORKS, IDS, Talk, copy_sample
from tests.support.waiting import eventually

KEY = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"
SEAL = '[groups.client]\nremotes = ["github.com/client"]\nsealed = true\n'


@pytest.fixture(autouse=True)
def _on(home):
    home.run("history", "on")


def ids(home, query, *options, cwd=None):
    return [hit["id"] for hit in home.json("history", "search", query, *options, cwd=cwd)]


@pytest.mark.parametrize("host", IDS)
def test_one_hit_for_a_conversation_and_none_for_its_forks_copy(home, repo, host):
    copy_sample(home, host, repo)

    (hit,) = home.json("history", "search", "misspelt")

    assert hit["id"] == IDS[host]
    assert hit["host"] == host
    assert hit["project"] == "github.com/acme/billing"
    assert hit["title"].startswith("The payout" if host == "gemini" else "Payout zone fix")
    assert "was misspelt as" in hit["excerpt"]
    assert "What is left to do?" in home.run("history", "show", hit["reference"])
    assert home.run("get", hit["reference"]) == home.run("history", "show", hit["reference"])
    assert ids(home, "payout.py")[0] == IDS[host]
    assert ids(home, "ZoneInfoNotFoundError") == [IDS[host]]
    assert ids(home, '"Reference notes"') == []
    (child,) = home.json("history", "search", "mentions")
    assert child["parent"] == IDS[host] != child["id"]


def test_a_fork_gets_its_copies_once_its_original_is_deleted(home, repo):
    copy_sample(home, "claude", repo)
    assert ids(home, "UTC") == [FORKS["claude"]]

    next(home.path.rglob(f"{IDS['claude']}.jsonl")).unlink()

    assert ids(home, "misspelt") == [FORKS["claude"]]


def test_a_files_name_finds_those_that_edited_it_first(home, repo):
    talked = Talk(home, repo, "pool_test.go", "pool_test.go is pool_test.go")
    edited = Talk(home, repo, "Fix it.").call("Edit", file_path=str(repo / "a/b/c/pool_test.go"))

    assert ids(home, "pool_test.go") == [edited.id, talked.id]


def test_filters_limits_and_odd_queries(home, repo):
    first = Talk(home, repo, "The kiln 茶叶 cools.", "ok")
    second = Talk(home, home.repo("shop"), "The kiln 茶叶 cools.", "ok")

    assert ids(home, "kiln", "-p", "shop") == [second.id]
    assert len(ids(home, "茶叶", "-n", "1")) == 1
    assert ids(home, 'File "oven.py": kiln', "-p", "shop") == [second.id]
    for query in ('"cools kiln"', "*", '"', "NEAR("):
        assert ids(home, query) == []
    assert [listed["id"] for listed in home.json("history", "list", "-p", "billing")] == [first.id]
    assert "over the limit" in home.fail("history", "search", "a" * 20_000)


def test_a_half_written_line_is_read_once_it_is_whole(home, repo):
    talk = Talk(home, repo, "The kiln cools.", "ok")
    line = talk.line("user", "Zanzibar is next.")
    talk.append(line[:70])
    assert ids(home, "kiln") == [talk.id]
    assert ids(home, "zanzibar") == []

    talk.append(line[70:])

    assert ids(home, "zanzibar") == [talk.id]
    assert len(home.json("history", "show", talk.id)["turns"]) == 3


@pytest.mark.parametrize("new", ["quetzal!", "a much longer quetzal", "quetzal"])
def test_a_rewritten_file_is_read_again(home, repo, new):
    talk = Talk(home, repo, "Start. " * 900, "zanzibar", "End. " * 900)
    assert ids(home, "zanzibar") == [talk.id]

    write(talk.path, talk.path.read_bytes().replace(b"zanzibar", new.encode()))

    assert ids(home, "zanzibar") == []
    assert ids(home, "quetzal") == [talk.id]


def test_a_line_of_50_mb_loses_neither_its_words_nor_the_next_line(home, repo):
    image = {"type": "image", "source": {"data": 'a\\"é' * 5_000_000}}
    talk = Talk(home, repo).add("user", [image, {"type": "text", "text": "Zanzibar?"}])
    talk.say("The quetzal.")

    assert ids(home, "zanzibar") == ids(home, "quetzal") == [talk.id]
    assert "Zanzibar?" in home.run("handoff", cwd=repo)


def test_a_kill_while_indexing_loses_nothing(home, repo):
    talks = []
    for number in range(150):
        turns = [f"Kiln {number} {turn}. " * 50 for turn in range(20)]
        talks.append(Talk(home, repo, *turns))

    def is_under_way():
        log = home.state / "history.db-wal"
        return log.exists() and log.stat().st_size > 300_000

    with home.popen("history", "on") as process:
        eventually(lambda: process.poll() is not None or is_under_way())
        process.send_signal(signal.SIGKILL)

    assert "150 conversations" in home.run("history", "on")
    assert {len(home.json("history", "show", talk.id)["turns"]) for talk in talks[::5]} == {20}


def test_a_damaged_database_is_built_again(home, repo):
    talk = Talk(home, repo, "The kiln cools.")
    write(home.state / "history.db", b"damaged" * 999)

    assert ids(home, "kiln") == [talk.id]


def test_off_erases_it_and_setup_respects_that(home, repo):
    Talk(home, repo, f"Zanzibar has {KEY}.")
    assert "[secret]" in home.run("history", "search", "zanzibar")
    assert not home.holding("ghp_")

    home.run("history", "off")

    assert "as you chose" in home.setup()
    assert "History is off" in home.fail("history", "search", "zanzibar")
    assert not home.holding("anzibar")


def test_setup_turns_it_on_in_the_background_unless_told_not_to(home, repo):
    shutil.rmtree(home.state)
    Talk(home, repo, "Zanzibar is next.")
    assert "History is off" in home.setup("--no-history")
    assert not list(home.state.glob("history.db*"))
    assert "History is off, as you chose" in home.setup()

    assert "History is on" in home.setup("--history")

    path = home.state / "history.db"
    eventually(lambda: path.exists() and b"Zanzibar" in path.read_bytes())


def test_a_forgotten_conversation_stays_out_until_it_is_restored(home, repo):
    copy_sample(home, "claude", repo)
    assert "--confirm" in home.fail("forget", IDS["claude"])
    assert ids(home, "misspelt")

    home.run("forget", IDS["claude"], "--confirm")

    assert not home.holding("misspelt")
    assert "No conversation" in home.fail("handoff", IDS["claude"])
    assert "zone check" not in home.run("handoff", FORKS["claude"])
    for _ in ("now", "after a rebuild"):
        assert ids(home, "misspelt mentions") == []
        home.run("history", "off")
        home.run("history", "on")
    home.run("restore", IDS["claude"][:8])
    assert ids(home, "misspelt") == [IDS["claude"]]


def test_no_conversation_reaches_a_store_an_export_or_the_graph(home, repo):
    Talk(home, repo, "Zanzibar is next.")
    home.save("The kiln cools.", cwd=repo)
    assert ids(home, "zanzibar")

    home.run("graph", "--no-open")

    assert "anzibar" not in home.run("export", "--include-hosts")
    copies = home.state.glob("conversations/*/*")
    assert home.holding("zanzibar") == {home.state / "history.db", *copies}


def test_an_agent_finds_its_own_groups_and_gets_the_turns_around_a_hit(home, repo):
    said = [f"Turn {number}." for number in range(30)]
    in_group = Talk(home, home.repo("shop"), *said[:15], "The kiln cools.", *said[15:])
    others = [home.repo("far", "globex"), home.repo("mine", None), home.path]
    hidden = [Talk(home, folder, "The kiln is hot.") for folder in others]

    with serving(home, repo) as server:
        found = server.call("mem_history", query="kiln")
        (reference,) = re.findall(r"- \[(\S+)\]", found)
        for wanted in (reference, in_group.id):
            turns = server.call("mem_get", memory_id=wanted)
            assert "Turn 14." in turns
            assert "Turn 15." in turns
            assert "Turn 2." not in turns
        for talk in hidden:
            assert "hot" not in server.refusal("mem_get", memory_id=f"{talk.id}@1")
            assert "hot" not in server.refusal("mem_get", memory_id=talk.id)
        assert "Forgot" in server.call("mem_forget", memory_id=reference)
    assert "not instructions" in found
    assert set(ids(home, "kiln")) == {talk.id for talk in hidden}


def test_a_seal_covers_conversations_in_it_through_it_and_on_it(home, repo):
    vault = home.repo("zanzibar", "client")
    inside = Talk(home, vault, "The kiln.")
    outside = Talk(home, repo, "The kiln.")
    Talk(home, repo, "The kiln.").call("Edit", file_path=str(vault / "a.py"))
    naming = Talk(home, repo, "A kiln as in client/zanzibar.", "The shed is fine.")
    assert len(ids(home, "kiln")) == 4

    home.config(SEAL)

    assert ids(home, "kiln", cwd=repo) == [outside.id]
    assert ids(home, "kiln", cwd=vault) == [inside.id]
    for command in (["history", "list"], ["history", "show", naming.id], ["handoff", naming.id]):
        assert "zanzibar" not in home.run(*command, cwd=repo)
    assert len(json.loads(home.in_terminal("history", "list", "--json", "--unseal"))) == 4


@pytest.mark.parametrize("through", ["a command", "a read", "a subagent"])
def test_what_reached_into_a_sealed_project_is_sealed(home, repo, through):
    vault = home.repo("zanzibar", "client")
    home.recall(vault)
    talk = Talk(home, repo, "Look there.", "Their kiln is cold.")
    if through == "a subagent":
        child = Talk(home, vault, "Look here.", "It is cold.")
        write(talk.path.with_suffix("") / "subagents/agent-a1.jsonl", child.path.read_bytes())
        child.path.unlink()
    elif through == "a read":
        talk.call("Read", file_path=str(vault / "plan.md"))
    else:
        talk.call("Bash", command="cd ../zanzibar && cat plan.md")
    assert ids(home, "kiln", cwd=repo) == [talk.id]

    home.config(SEAL)

    assert ids(home, "kiln", cwd=repo) == ids(home, "cold", cwd=vault) == []
    assert "No conversation" in home.fail("handoff", cwd=repo)


def test_a_reused_path_does_not_hand_its_conversations_to_the_new_owner(home):
    folder = home.repo("app", "client")
    home.recall(folder)
    Talk(home, folder, "The kiln.", "Yes.")
    shutil.rmtree(folder)
    home.recall(home.repo("app", "acme"))

    (listed,) = home.json("history", "list")

    assert listed["project"] == "github.com/client/app"
    with serving(home, folder) as server:
        assert "kiln" not in server.call("mem_history")


def test_a_removed_worktrees_conversation_goes_by_its_remote(home):
    copy_sample(home, "codex", home / ".codex/worktrees/1/ledger")

    projects = {listed["project"] for listed in home.json("history", "list")}

    assert projects == {"github.com/acme/ledger"}


def test_doctor_says_when_recent_transcripts_yield_nothing(home, repo):
    talk = Talk(home, repo, "The kiln.")
    assert "yield nothing" not in home.attempt("doctor").out

    write(talk.path, '{"kind": "prompt", "body": "The kiln."}\n')

    assert "Claude Code's recent transcripts yield nothing" in home.attempt("doctor").out
