"""A hand-off cuts nothing so that it says the opposite, and no long text crowds out the rest."""

import random

import pytest

from crossmem.history.handoff import excerpts
from crossmem.system import limits
from tests.support.transcripts import Talk

CHAT = "I talked to the team this morning and they were fine with the plan in general. "
ORDERS = [
    "Run it against the database, but do NOT run it on production.",
    "Run it against the database. But not on production.",
    "Run it against the database, and do not\nrun it on production.",
    "Run it against the database. I mean the local copy, you can't touch production.",
    "Run it against the database. Production is out of bounds; that is production.",
    "Things you must not do:\nThe ledger.\nAnything in production.\nThe rest:",
    "Run it everywhere. Do not touch:\n- the ledger\n- production",
    f"{CHAT.replace('.', ',') * 9}so run it, but never on production, {'and tell me, ' * 40}ok.",
]


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize("position", [0, 20, 40])
def test_a_constraint_is_kept_whole_among_many_prompts(home, repo, order, position):
    prompts = [f"Rename helper {number} and update its callers. {CHAT}" for number in range(40)]
    prompts.insert(position, f"{CHAT * 12}{order}\n{CHAT * 12}")
    talk = Talk(home, repo)
    for prompt in prompts:
        talk.say(prompt, "I did it. " * 99)

    brief = home.run("handoff", cwd=repo)

    assert "production" in brief
    assert limits.tokens(limits.size(brief)) <= 1500


def test_an_order_that_was_lifted_does_not_come_alone(home, repo):
    talk = Talk(home, repo, "Begin.", "Yes.", "Do not touch the schema.", "Yes.")
    talk.say("You can change the schema now.", "Yes.")
    for number in range(80):
        talk.say(f"Rename helper {number} and update its callers. {CHAT}", "Yes.")

    assert "the schema.\n- You can change the schema now." in home.run("handoff", cwd=repo)


def test_a_pasted_issue_leaves_room_for_the_files_and_the_plan(home, repo):
    talk = Talk(home, repo, "The export must never time out. " + CHAT * 200)
    for number in range(14):
        talk.call("Edit", file_path=str(repo / f"src/exports/writers/module_{number}.py"))
    todos = [
        {"content": f"Port writer {n} to the streaming API", "status": "pending"} for n in range(12)
    ]
    talk.call("TodoWrite", todos=todos).say(f"And this one: {CHAT * 200}", CHAT * 50)

    brief = home.run("handoff", cwd=repo)

    assert brief.count("/module_") == 14
    assert brief.count("- Port writer") == 12


@pytest.mark.parametrize("seed", range(20))
def test_an_excerpt_fits_and_never_has_an_order_without_what_limits_it(seed):
    rng = random.Random(seed)
    pieces = [CHAT, "詳細です。", "```\nx = 1\n```\n", "- an item\n", "\n", "e.g. this. "]
    before, after = ("".join(rng.choices(pieces, k=rng.randrange(30))) for _ in range(2))
    text = f"{before}\n{rng.choice(ORDERS[:5])}\n{after}"

    for room in range(0, 900, 37):
        for shorten in (excerpts.of_prompt, excerpts.of_answer):
            excerpt = shorten(text, room)
            assert limits.size(excerpt) <= room
            assert "the database" not in excerpt or "production" in excerpt


def test_the_constraints_of_a_conversation_that_was_carried_on_are_kept_too(home, repo):
    first = Talk(home, repo, CHAT * 30, "Begun.", age=3600)
    for number in range(5):
        first.say(f"{CHAT * 2}Never touch table_{number}.", "Yes.", f"{number} {CHAT * 4}", "Yes.")
    Talk(home, repo, "carry on", CHAT * 80)

    assert home.run("handoff", cwd=repo).count("Never touch table_") == 5
