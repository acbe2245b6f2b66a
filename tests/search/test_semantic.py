import signal
import sqlite3
import time

import pytest

from crossmem.caller.opening import opened
from crossmem.semantic import embeddings
from tests.support.client import patched, serving
from tests.support.model import MODEL_CACHE
from tests.support.waiting import eventually

pytestmark = pytest.mark.slow

CAR = "The automobile would not start because its battery was flat."
PARAPHRASE = "car engine dead"


@pytest.fixture(autouse=True)
def _unhurried(monkeypatch):
    """A search embeds the newest notes however slow the machine is."""
    monkeypatch.setattr(embeddings, "_NEWEST_SECONDS", 60)


@pytest.fixture
def embedded(home, repo, model):
    home.config(f'[semantic]\nmodel = "{model}"\n')
    home.claude_note(repo, CAR, "a")
    home.claude_note(repo, "Call getUserProfileById before rendering.", "b")
    home.claude_note(repo, "Invoices are sent on the first of each month.", "c")
    home.run("semantic", "on")


def vector_ids(home):
    database = sqlite3.connect(home.state / "vectors.db")
    try:
        return database.execute("SELECT id FROM signs").fetchall()
    except sqlite3.OperationalError:
        return []
    finally:
        database.close()


def test_a_paraphrase_is_found_until_it_is_switched_off(home, embedded):
    assert [(hit["text"], hit["match"]) for hit in home.search(PARAPHRASE)] == [(CAR, "meaning")]
    assert home.found("getUserProfileById")[0].startswith("Call")

    assert home.json("recall", "-q", PARAPHRASE, "-p", "billing")["memories"][0]["text"] == CAR

    home.run("semantic", "off")

    assert home.found(PARAPHRASE) == []
    assert "as you chose" in home.run("setup")


def test_a_query_about_nothing_stored_finds_nothing(home, embedded):
    assert home.found("sourdough fermentation schedule") == []


def test_a_fact_at_the_end_of_a_long_note_is_found(home, repo, embedded):
    home.claude_note(
        repo,
        "The weekly meeting covers the roadmap.\n" * 200 + "\nOur puppy chews the office cables.",
        "d",
    )
    home.run("ingest")

    assert home.found("dog bites wires")[0].endswith("office cables.")


def test_a_note_that_is_not_embedded_yet_ranks_by_its_words(home, repo, embedded):
    home.claude_note(repo, "Invoices for zanzibar. " + "More text. " * 600, "d")

    assert home.found("zanzibar invoices")[0].startswith("Invoices for zanzibar")
    assert len(vector_ids(home)) == 3


def test_vectors_survive_a_rebuild_and_their_damage_costs_no_search(home, embedded):
    before = vector_ids(home)
    (home.state / "index.db").unlink()
    home.run("ingest")
    assert vector_ids(home) == before

    (home.state / "vectors.db").write_bytes(b"damaged" * 999)
    assert home.found(PARAPHRASE) == [CAR]


@pytest.mark.parametrize("command", ["doctor", "purge"])
def test_damage_deep_in_the_vectors_is_not_laid_on_the_index(home, embedded, command):
    purge = ["forget", home.search(PARAPHRASE)[0]["id"], "--purge", "--confirm"]
    vectors = home.state / "vectors.db"
    vectors.write_bytes(vectors.read_bytes()[:4096].ljust(vectors.stat().st_size, b"x"))

    result = home.attempt(*purge if command == "purge" else [command])

    assert "index.db" not in result.out + result.err
    assert vector_ids(home) == []
    assert not (home.state / "index.db.damaged").exists()


def test_a_running_server_notices_that_the_vectors_were_made_anew(home, repo, embedded):
    with serving(home, repo) as server:
        server.call("mem_search", query=PARAPHRASE)
        home.run("semantic", "off")
        home.claude_note(repo, "Our puppy chews the office cables.", "c")
        home.run("semantic", "on")

        assert "puppy" in server.call("mem_search", query="dog bites wires")


@pytest.mark.slow
def test_embedding_that_is_killed_goes_on_where_it_stopped(home, repo, embedded):
    for number in range(100):
        home.claude_note(repo, f"Our puppy chews cable {number}. " * 40, f"n{number}")

    with home.popen("ingest") as process:
        eventually(lambda: len(vector_ids(home)) > 3)
        process.kill()
    done = vector_ids(home)
    home.run("ingest")

    assert set(done) <= set(vector_ids(home))
    assert len(vector_ids(home)) == 103
    assert home.found("dog bites wires")[0].startswith("Our puppy")


def test_a_search_has_missing_vectors_made_in_the_background(home, repo, embedded):
    for number in range(60):
        home.claude_note(repo, f"Invoice {number} is due.", f"n{number}")

    assert home.found(PARAPHRASE)[0] == CAR
    eventually(lambda: len(vector_ids(home)) == 63)


def test_the_current_project_is_embedded_first(home, repo, embedded):
    shop = home.repo("shop")
    for folder in (repo, shop, repo):
        home.claude_note(folder, f"Invoice {len(home.files())} is due.", f"n{len(home.files())}")
        with opened(home.machine(shop)) as caller:
            caller.indexer.refresh()
            waiting = caller.index.at_rows(caller.embeddings().waiting())

    assert [memory.place.project[-4:] for memory in waiting] == ["shop", "ling", "ling"]


def test_seals_and_purges_hold(home, repo, model, embedded):
    home.config(
        f'[semantic]\nmodel = "{model}"\n[groups.a]\nremotes = ["github.com/acme"]\nsealed = true\n'
    )
    assert home.found(PARAPHRASE) == []

    home.run("forget", home.search(PARAPHRASE, cwd=repo)[0]["id"], "--purge", "--confirm", cwd=repo)
    assert len(vector_ids(home)) == 2


@pytest.mark.slow
def test_a_running_server_embeds_new_notes(home, repo, embedded):
    with serving(home, repo) as server:
        home.claude_note(repo, "Our puppy chews the office cables.", "d")
        eventually(lambda: len(vector_ids(home)) == 4)
        assert "puppy" in server.call("mem_search", query="dog bites wires")


@pytest.mark.slow
def test_another_server_takes_over_when_the_one_that_embeds_exits(home, repo, embedded):
    for number in range(100):
        home.claude_note(repo, f"Our puppy chews cable {number}. " * 40, f"n{number}")

    with home.popen("serve", cwd=repo) as first:
        eventually(lambda: len(vector_ids(home)) > 3)
        first.send_signal(signal.SIGSTOP)  # it keeps the lock, and gets no further
        with home.popen("serve", cwd=repo, env=patched(home, "watching._SWEEP_SECONDS = 1e6")):
            time.sleep(4)  # for the second to find the lock taken
            first.kill()
            assert len(vector_ids(home)) < 103

            eventually(lambda: len(vector_ids(home)) == 103)


def test_setup_switches_it_on_from_the_cache_and_embeds_in_the_background(home, repo, model):
    home.claude_note(repo, CAR)

    said = home.spawn("setup", env={"HF_HOME": MODEL_CACHE, "HF_HUB_OFFLINE": "1"}).out

    assert "by words and meaning" in said
    eventually(lambda: vector_ids(home))


def test_offline_setup_says_so_in_one_line_and_works_by_words(home, repo):
    home.claude_note(repo, CAR)

    result = home.spawn("setup", env={"HF_HUB_OFFLINE": "1"})

    assert (result.status, result.err, result.out.count("Search is by words:")) == (0, "", 1)
    assert home.found("battery") == [CAR]
