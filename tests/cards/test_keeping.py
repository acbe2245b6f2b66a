"""A card is checked, lapses with its text, and goes wherever its note goes."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crossmem.system.errors import CrossmemError
from crossmem.text import cards
from tests.support.cards import CARD, NOTE, cards_of, give_card
from tests.support.client import serving
from tests.support.home import Home, write

pytestmark = pytest.mark.slow

SEAL = '[groups.client]\nremotes = ["github.com/client/*"]\nsealed = true\n'
VALUES = st.recursive(st.none() | st.integers() | st.text(), st.lists, max_leaves=5)


@pytest.fixture(params=["a host's note", "a save"])
def carded(request, home, repo):
    if request.param == "a save":
        home.save(NOTE, cwd=repo)
    else:
        home.claude_note(repo, NOTE)
    return give_card(home, "pack")


@given(st.dictionaries(st.sampled_from(list(CARD)), VALUES))
def test_any_fields_are_refused_or_give_a_card_that_is_stored_whole(fields):
    try:
        card = cards.checked(fields)
    except CrossmemError:
        return
    line = cards.stored(card, NOTE)

    assert len(line.splitlines()) == 1
    assert cards.from_stored(line, NOTE) == card


def test_a_card_outlasts_a_rebuild_of_the_index(home, carded):
    for path in home.state.glob("index.db*"):
        path.unlink()

    assert cards_of(home) == {carded: CARD}


def test_a_card_lapses_when_its_note_is_updated(home, carded):
    home.run("update", carded, "Tag first.")

    assert cards_of(home) == {}


def test_a_card_lapses_when_a_host_changes_its_note(home, repo):
    home.claude_note(repo, NOTE)
    give_card(home, "pack")

    home.claude_note(repo, "Tag first.")

    assert cards_of(home) == {}


def test_a_card_stays_when_only_the_importance_changes(home, carded):
    home.run("update", carded, "--importance", "9")

    assert list(cards_of(home).values()) == [CARD]


def test_a_purge_takes_the_card_too(home, carded):
    assert home.holding("quarry")

    home.run("forget", carded, "--purge", "--confirm")

    assert not home.holding("quarry")


def test_a_forgotten_notes_card_is_not_shown_and_comes_back_with_it(home, carded):
    home.run("forget", carded, "--confirm")
    assert cards_of(home) == {}

    home.run("restore", carded)
    assert cards_of(home) == {carded: CARD}


def test_a_card_travels_in_an_export(home, carded, tmp_path):
    other = Home(tmp_path / "other")
    exported = write(tmp_path / "export.jsonl", home.run("export", "--include-hosts"))

    other.run("import", exported)

    assert list(cards_of(other).values()) == [CARD]


def test_a_card_is_synced_with_its_note(home, carded, tmp_path):
    other = Home(tmp_path / "other")
    remote = tmp_path / "remote.git"
    home.git(tmp_path, "init", "-q", "--bare", remote)

    for machine in (home, other):
        machine.run("store", "join", remote, "--personal", "--with-hosts")
        machine.run("store", "sync")

    assert list(cards_of(other).values()) == [CARD]


def test_a_sealed_notes_card_is_neither_read_nor_written_from_outside(home, repo):
    ledger = home.repo("ledger", "client")
    home.claude_note(ledger, NOTE)
    memory_id = give_card(home, "pack")
    home.config(SEAL)
    path = write(home / "cards.jsonl", json.dumps({"id": memory_id, "gist": "From outside."}))

    assert cards_of(home, cwd=repo) == {}
    assert home.found("customers", cwd=repo) == []
    assert "Imported 0 cards" in home.run("cards", "import", path, cwd=repo)
    assert cards_of(home, cwd=ledger) == {memory_id: CARD}


def test_a_card_is_masked(home, repo):
    token = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"
    home.claude_note(repo, NOTE)

    give_card(home, "pack", {"when": [f"log in with {token}"]})

    assert not home.holding(token)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("{", "not JSON"),
        ('{"gist": "No id."}', "`id`"),
        ('{"id": "abc", "kind": "order"}', "`kind` must be one of"),
        (json.dumps({"id": "abc", "gist": "x" * 201}), "over 200 characters"),
        (json.dumps({"id": "abc", "when": ["x"] * 17}), "at most 16"),
    ],
)
def test_one_bad_line_stops_an_import(home, repo, line, cause):
    home.claude_note(repo, NOTE)
    good = json.dumps({"id": home.search("pack")[0]["id"], **CARD})

    error = home.fail("cards", "import", write(home / "cards.jsonl", f"{good}\n{line}\n"))

    assert "line 2" in error
    assert cause in error
    assert cards_of(home) == {}


def test_any_agent_can_write_the_missing_cards_of_its_project(home, repo):
    home.claude_note(repo, NOTE)
    home.claude_note(repo, "Invoices go out on Mondays.", "invoices")
    home.claude_note(home.repo("shop"), "The shop opens at nine.")
    give_card(home, "pack")

    lines = home.run("cards", "export", "--missing", cwd=repo).splitlines()

    task, note = map(json.loads, lines)
    assert "crossmem cards import" in task["instruction"]
    assert note["text"] == "Invoices go out on Mondays."


def test_a_save_and_an_update_take_a_cards_fields(home, repo):
    with serving(home, repo) as server:
        server.call("mem_save", content=NOTE, when=["ship it"])
        (memory_id,) = cards_of(home)
        server.call("mem_update", memory_id=memory_id, commands=["git tag"])
        assert cards_of(home) == {memory_id: {"when": ["ship it"], "commands": ["git tag"]}}

        server.call("mem_update", memory_id=memory_id, content="Tag first.", when=["release"])
        assert cards_of(home) == {memory_id: {"when": ["release"]}}


def test_saving_a_known_fact_again_adds_to_its_card(home, repo):
    memory_id = home.save(NOTE, cwd=repo)
    give_card(home, "pack")

    with serving(home, repo) as server:
        server.call("mem_save", content=NOTE, when=["go live"])

    assert cards_of(home) == {memory_id: CARD | {"when": ["go live"]}}


def test_a_card_for_a_text_that_changed_since_its_export_is_skipped(home, repo):
    home.claude_note(repo, NOTE)
    note = json.loads(home.run("cards", "export", "--missing", cwd=repo).splitlines()[1])
    home.claude_note(repo, "Staging is on port 5433.")
    path = write(home / "cards.jsonl", json.dumps({"id": note["id"], **CARD}))

    assert "Skipped 1 whose note has changed" in home.run("cards", "import", path)
    assert cards_of(home) == {}


def test_a_card_is_shared_with_its_note(home, repo, carded, tmp_path):
    home.git(tmp_path, "init", "-q", "--bare", tmp_path / "team.git")
    home.run("store", "join", tmp_path / "team.git", cwd=repo)

    home.run("promote", carded, "--confirm", cwd=repo)

    assert cards_of(home) == {carded: CARD}
    assert any("team" in path.parts for path in home.holding("quarry"))


def test_a_purge_leaves_the_cards_of_a_folder_that_is_away(home, repo):
    home.claude_note(repo, NOTE)
    memory_id = give_card(home, "pack")
    (home / ".claude").rename(home / "away")

    home.run("forget", home.save("A mistake.", cwd=repo), "--purge", "--confirm")

    (home / "away").rename(home / ".claude")
    assert cards_of(home) == {memory_id: CARD}
