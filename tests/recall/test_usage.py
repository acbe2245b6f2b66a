import sqlite3
from contextlib import closing

from crossmem.system import limits
from tests.support.client import serving

LONG = "Zanzibar tokens expire daily. " + "More on it. " * 60


def test_the_log_has_ids_reasons_and_costs_but_no_text(home, repo):
    home.claude_note(repo, LONG, description="Zanzibar tokens")
    memory_id = home.search("zanzibar")[0]["id"]
    given = [
        home.start("codex", repo, session_id="one"),
        home.prompt(repo, "When do zanzibar tokens expire, quetzal?", "codex", session_id="one"),
    ]

    (logged,) = home.json("log")

    assert logged["conversation"] == "one"
    assert logged["host"] == "codex"
    assert [event["moment"] for event in logged["events"]] == ["start", "prompt"]
    costs = [limits.tokens(limits.size(text)) for text in given]
    assert [event["tokens"] for event in logged["events"]] == costs
    assert f"{memory_id}  note  in full, bears on the prompt" in home.run("log")

    stored = home.files(home.state)[home.state / "state.db"].lower()
    assert b"zanzibar" not in stored
    assert b"quetzal" not in stored


def test_the_log_keeps_to_30_days_and_to_its_side_of_a_seal(home, repo):
    vault = home.repo("vault", "client")
    for project, session in ((repo, "old"), (repo, "new"), (vault, "sealed")):
        home.claude_note(project, "The kiln is hot.")
        home.start("codex", project, session_id=session)
    with closing(sqlite3.connect(home.state / "state.db")) as database, database:
        database.execute("UPDATE deliveries SET time = 1 WHERE conversation LIKE '%old%'")
    home.run("seal", "client")

    assert [logged["conversation"] for logged in home.json("log")] == ["new"]
    assert [logged["conversation"] for logged in home.json("log", cwd=vault)] == ["sealed"]
    home.start("codex", repo)
    assert home.machine().bookkeeping.deliveries_to("old") == []


def test_stats_say_what_was_sent_and_fetched_and_a_save_records_its_host(home, repo):
    for name in ("wanted", "ignored"):
        home.claude_note(repo, f"{name} {LONG}", name, description=f"The {name} one")
    home.start("codex", repo, session_id="one")

    with serving(home, repo, client_name="codex-mcp-client") as server:
        server.call("mem_get", memory_id=home.search("wanted")[0]["id"])
        server.call("mem_save", content="The kiln is hot.")

    stats = home.json("stats")
    assert stats["tokens_sent"] == sum(logged["tokens"] for logged in home.json("log")) > 0
    assert [note["title"] for note in stats["most_fetched"]] == ["wanted"]
    assert [note["title"] for note in stats["never_fetched"]] == ["ignored"]
    assert home.search("kiln")[0]["host"] == "codex"
    assert "host" not in home.json("save", "The shed is cold.", cwd=repo)
