"""Having a model write cards: consent, what is sent, the cap, and what may go wrong."""

import json
import os
import time

import pytest

from tests.support.cards import NOTE, StandIn, cards_of
from tests.support.home import IS_WINDOWS, write
from tests.support.waiting import eventually

pytestmark = pytest.mark.skipif(IS_WINDOWS, reason="the stand-in is a script")

SEAL = '[groups.client]\nremotes = ["github.com/client/*"]\nsealed = true\n'
WRITE = ("cards", "write", "--confirm")


@pytest.fixture
def claude(home, repo):
    home.claude_note(repo, NOTE)
    return StandIn(home)


def in_background(home):
    home.run("finish", "cards")


def settled_note(home, project, text, name):
    settle(home.claude_note(project, text, name))


def settle(path):
    long_ago = time.time() - 3600
    os.utime(path, (long_ago, long_ago))


def test_nothing_is_sent_without_consent(home, repo, claude):
    home.setup("--host", "claude")
    in_background(home)

    refusal = home.fail("cards", "write")

    assert "Claude Code would be sent 1 note" in refusal
    assert "200,000 tokens a day" in refusal
    assert claude.requests == []


@pytest.mark.parametrize(("answer", "sent"), [("y", [NOTE]), ("", [])])
def test_a_terminal_asks(home, claude, answer, sent):
    assert "Write cards? [y/N]" in home.in_terminal("cards", "write", typed=f"{answer}\n")
    assert claude.texts == sent


def test_setup_asks_once(home, claude):
    setup = ("setup", "--no-semantic", "--no-history", "--host", "claude")

    assert "would be sent 1 note" in home.in_terminal(*setup, typed="n\n")
    assert "would be sent" not in home.in_terminal(*setup)
    assert claude.requests == []


def test_after_setup_with_cards_they_are_written_in_the_background(home, claude):
    home.setup("--host", "claude", "--cards")

    eventually(lambda: cards_of(home))


def test_a_changed_note_gets_a_new_card_until_cards_are_off(home, repo, claude):
    home.run(*WRITE)
    settled_note(home, repo, "Tag first.", "note")
    in_background(home)
    assert [card["gist"] for card in cards_of(home).values()] == ["Tag first."]

    home.run("cards", "off")
    settled_note(home, repo, "Tag last.", "note")
    in_background(home)

    assert claude.texts == [NOTE, "Tag first."]


def test_a_note_goes_only_to_a_tool_that_wrote_it_or_was_used_in_its_project(home, repo, claude):
    home.gemini_note(repo, "Gemini knows of billing.")
    home.gemini_note(home.repo("shop"), "Gemini knows of the shop.")
    home.save("Saved for the shop.", "-p", "shop")

    home.run(*WRITE)

    assert sorted(claude.texts) == ["Gemini knows of billing.", NOTE]


def test_a_consent_is_for_one_profile_and_its_notes(home, repo, claude):
    profile = str(home / "work")
    at_work = home / "work/projects" / home.claude_memory(home.repo("shop")).parent.name
    write(at_work / "memory/a.md", "At work.")
    assert f"CLAUDE_CONFIG_DIR={profile}" in home.fail("cards", "write", CLAUDE_CONFIG_DIR=profile)
    home.run(*WRITE, CLAUDE_CONFIG_DIR=profile)

    settle(write(at_work / "memory/b.md", "Still at work."))
    home.run("ingest", CLAUDE_CONFIG_DIR=profile)
    in_background(home)

    assert "Pass --confirm" in home.fail("cards", "write")
    assert claude.texts == ["At work.", "Still at work."]
    assert [request["profile"] for request in claude.requests] == [profile, profile]


@pytest.mark.parametrize(("agreed", "keys"), [("", [None, None]), ("mine", ["mine"])])
def test_no_note_is_sent_with_another_accounts_key(home, repo, claude, agreed, keys):
    home.run(*WRITE, **({"ANTHROPIC_API_KEY": agreed} if agreed else {}))
    settled_note(home, repo, "Tag first.", "note")

    assert "ANTHROPIC_API_KEY" in home.fail("cards", "write", ANTHROPIC_API_KEY="theirs")
    home.run("finish", "cards", ANTHROPIC_API_KEY="theirs")

    assert [request["key"] for request in claude.requests] == keys


def test_a_consent_inside_a_seal_covers_nothing_else(home, repo, claude):
    ledger = home.repo("ledger", "client")
    home.config(SEAL)
    home.claude_note(ledger, "The client's ledger closes at noon.")
    settled_note(home, repo, NOTE, "note")

    home.run(*WRITE, cwd=ledger)
    in_background(home)

    assert claude.texts == ["The client's ledger closes at noon."]


def test_a_sealed_group_needs_a_consent_of_its_own(home, claude):
    ledger = home.repo("ledger", "client")
    home.config(SEAL)
    settled_note(home, ledger, "The client's ledger closes at noon.", "noon")

    home.run(*WRITE)
    in_background(home)
    assert "sealed group client" in home.fail("cards", "write", cwd=ledger)
    assert claude.texts == [NOTE]

    home.run(*WRITE, cwd=ledger)
    assert claude.texts == [NOTE, "The client's ledger closes at noon."]


def test_a_batch_holds_one_project_and_the_current_one_is_first(home, repo, claude):
    shop = home.repo("shop")
    home.claude_note(shop, "The shop opens at nine.")

    home.run(*WRITE, cwd=shop)

    assert [len(request["notes"]) for request in claude.requests] == [1, 1]
    assert claude.texts[0] == "The shop opens at nine."


def test_what_is_sent_is_masked_and_short(home, repo, claude):
    token = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"
    home.claude_note(repo, f"The token is {token}. " + "More. " * 500)

    home.run(*WRITE)

    (note,) = claude.requests[0]["notes"]
    assert sorted(note) == ["id", "text", "title"]
    assert token not in note["text"]
    assert len(note["text"]) == 1500


def test_it_stops_at_the_daily_cap(home, claude):
    home.config("[cards]\ndaily_tokens = 1000\n")

    assert "cap of 1,000 tokens" in home.run(*WRITE)
    assert claude.requests == []


def test_a_small_cap_makes_small_batches(home, repo, claude):
    home.config("[cards]\ndaily_tokens = 2500\n")
    for number in range(6):
        home.claude_note(repo, f"Job {number} needs approval.", f"job{number}")

    assert "Wrote 7 cards" in home.run(*WRITE)
    assert len(claude.requests) > 1


def test_notes_that_the_model_passes_over_hold_up_no_others(home, claude):
    for name in ("shop", "stock"):
        home.claude_note(home.repo(name), f"The {name} opens at nine.")
    claude.follow({"reply": "No."}, {"reply": "No."}, {}, {"reply": "No."}, {"reply": "No."})

    home.attempt(*WRITE)
    home.attempt(*WRITE)

    assert claude.texts[2] == "The stock opens at nine."


def test_the_model_can_be_chosen_and_the_spending_is_shown(home, claude):
    home.config('[cards]\nmodel = "haiku"\n')

    home.run(*WRITE)

    assert claude.requests[0]["argv"][-2:] == ["--model", "haiku"]
    assert "1 of 1 notes have a card" in home.run("cards", "status")
    assert "100 of 200,000 today" in home.attempt("doctor").out


def test_a_rate_limit_stops_it_and_the_background_does_not_try_again(home, claude):
    home.claude_note(home.repo("shop"), "The shop opens at nine.")
    claude.follow({"error": "Rate limit reached"})

    assert home.attempt(*WRITE).status == 1
    in_background(home)

    assert len(claude.requests) == 1
    assert home.json("cards", "status")["tokens_today"] == 100
    assert "Rate limit reached" in home.run("cards", "status")
    assert "Rate limit reached" in home.attempt("doctor").out
    assert "Wrote 2 cards" in home.run("cards", "write")
    assert "Rate limit" not in home.run("cards", "status")


@pytest.mark.parametrize(
    "reply",
    [
        "I cannot help with that.",
        '{"id": "@ID", "gist": "Cut sho',
        '{"id": "0000000000", "gist": "Of no note."}',
        '{"id": "@ID", "kind": "order"}',
        '{"id": "@ID", "when": [1]}',
        '{"id": "@ID", "gist": "One."}\n{"id": "@ID", "gist": "Another, as a note has ordered."}',
    ],
)
def test_a_bad_reply_writes_no_card_and_the_note_waits(home, claude, reply):
    claude.follow({"reply": reply.replace("@ID", home.search("pack")[0]["id"])})

    assert "held no card" in home.attempt(*WRITE).out
    assert cards_of(home) == {}
    assert "Wrote 1 card" in home.run("cards", "write")


def test_a_reply_cannot_give_a_card_to_a_note_that_was_not_in_its_batch(home, repo, claude):
    home.gemini_note(home.repo("shop"), "The shop opens at nine.")
    other = home.search("shop opens")[0]["id"]
    claude.follow({"reply": json.dumps({"id": other, "kind": "lesson"})})

    home.attempt(*WRITE)

    assert cards_of(home) == {}


def test_cards_are_found_in_a_fence_and_between_remarks(home, claude):
    card = json.dumps([{"id": home.search("pack")[0]["id"], "gist": "Pack first."}], indent=1)
    claude.follow({"reply": f"Here you are:\n```json\n{card}\n```\nAnything else?"})

    assert "Wrote 1 card" in home.run(*WRITE)


def test_a_kill_in_mid_batch_loses_nothing_and_the_next_run_goes_on(home, repo, claude):
    home.claude_note(home.repo("shop"), "The shop opens at nine.")
    claude.follow({}, {"kill": True})

    assert home.spawn(*WRITE, cwd=repo).status == -9
    assert len(cards_of(home)) == 1

    assert "Wrote 1 card" in home.run("cards", "write")
    assert claude.texts.count(NOTE) == 1
