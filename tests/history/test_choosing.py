"""Which conversation is handed off, and from where."""

import json
import os
import shutil
import time

import pytest

from tests.support.client import serving
from tests.support.home import write
from tests.support.transcripts import CodexTalk, GeminiTalk, Talk

pytestmark = pytest.mark.slow

TASK = "Move the invoices to the outbox."
HOUR = 3600
SEAL = '[groups.client]\nremotes = ["github.com/client"]\nsealed = true\n'


def lead_and_others(home, folder):
    lead, _, others = home.run("handoff", cwd=folder).partition("## Other recent conversations")
    return lead, others


def as_a_model(home, folder, **arguments):
    with serving(home, folder) as server:
        return server.call("mem_history", **arguments)


def headless(home, repo, prompt, age=60):
    return Talk(home, repo, age=age).add("user", prompt, entrypoint="sdk-cli")


def test_scripts_and_side_questions_are_listed_after_the_real_work(home, repo):
    Talk(home, repo, TASK, "Half done.", age=HOUR)
    scripts = [headless(home, repo, "Write a commit message.", age=100 + n) for n in range(20)]
    question = GeminiTalk(home, repo, "What does HTTP 418 mean?", "It is a joke.", age=30)

    lead, others = lead_and_others(home, repo)

    assert TASK in lead
    assert f"- {question.id} (Gemini CLI, just now) What does HTTP 418 mean?" in others
    assert scripts[0].id in others
    assert scripts[1].id not in others
    assert "Claude Code" not in home.start("codex", repo).replace("Gemini", "")


@pytest.mark.parametrize("prompt", ["Add gift cards.", "Can you add gift cards?"])
def test_a_new_task_leads_before_it_has_edited_anything(home, repo, prompt):
    Talk(home, repo, TASK, age=HOUR).call("Write", file_path=str(repo / "outbox.py"))
    Talk(home, repo, prompt, "Let me look.")

    assert "gift cards" in lead_and_others(home, repo)[0]


@pytest.mark.parametrize(
    "prompts",
    [
        ["git command to undo last commit"],
        ["write a commit message for this diff"],
        ["What is a CTE?", "Is it slow?", "thanks"],
    ],
)
def test_talk_does_not_displace_work(home, repo, prompts):
    Talk(home, repo, TASK, age=HOUR).call("Write", file_path=str(repo / "outbox.py"))
    aside = GeminiTalk(home, repo)
    for prompt in prompts:
        aside.say(prompt, "So.")

    assert TASK in lead_and_others(home, repo)[0]


def test_a_lone_headless_run_counts(home, repo):
    Talk(home, repo, "Rename the ledger.", "Done.", age=30 * 24 * HOUR)
    headless(home, repo, TASK)

    assert TASK in lead_and_others(home, repo)[0]
    assert "mem_history" in home.start("codex", repo)


@pytest.mark.parametrize(
    ("prompts", "carries_on"),
    [
        (["Fix the Continue button"], False),
        (["Continue button is broken"], False),
        (["Finish the login page"], False),
        (["Resume upload fails"], False),
        (["Continue with Google button is broken"], False),
        (["Make the player resume where the user left off"], False),
        (["Claude hit its limit, please continue"], True),
        (["Continue the migration"], True),
        (["hi", "Add gift cards."], False),
        (["hi", "please continue"], True),
        (["Pick up where Codex left off"], True),
        ([f"Carry on, but leave the schema alone. {'It is in use. ' * 9}"], True),
    ],
)
def test_only_a_request_to_carry_on_brings_the_earlier_task(home, repo, prompts, carries_on):
    Talk(home, repo, TASK, "Half done.", age=72 * HOUR)
    Talk(home, repo, "What is an outbox?", "A table.", age=HOUR)
    talk = Talk(home, repo)
    for prompt in prompts:
        talk.say(prompt, "Yes.")

    lead, _ = lead_and_others(home, repo)

    assert (TASK in lead) == carries_on
    assert "What is an outbox" not in lead


def test_a_worktree_is_found_from_either_side_and_named(home, repo):
    home.commit(repo)
    tree = home / "code/queue"
    home.git(repo, "worktree", "add", "-q", tree)
    talk = Talk(home, repo, TASK)
    talk.cwd = tree
    talk.call("Write", file_path=str(write(tree / "outbox.py", "")))

    inside, outside = home.run("handoff", cwd=tree), home.run("handoff", cwd=repo)

    assert "The work is in" not in inside
    assert f"The work is in {tree}, not here." in outside
    for brief in (inside, outside):
        assert "latest first\noutbox.py\n" in brief
        assert "uncommitted: outbox.py" in brief
    assert "worked in this checkout" in home.start("codex", tree)


def test_this_checkout_is_preferred_to_a_worktree(home, repo):
    home.commit(repo)
    tree = home / "code/queue"
    home.git(repo, "worktree", "add", "-q", tree)
    other = Talk(home, tree, "Add gift cards.", "Begun.")
    assert "gift cards" in lead_and_others(home, repo)[0]
    assert "another checkout" in home.start("codex", repo)

    Talk(home, repo, TASK, "Half done.", age=HOUR)

    lead, others = lead_and_others(home, repo)
    assert TASK in lead
    assert f"{other.id} (Claude Code, just now, in queue)" in others


def test_a_removed_worktrees_work_is_still_the_projects(home, repo):
    home.commit(repo)
    tree = home / "code/queue"
    home.git(repo, "worktree", "add", "-q", tree)
    home.start("claude", tree)
    Talk(home, tree, TASK, "Half done.")
    home.git(repo, "worktree", "remove", tree)

    brief = as_a_model(home, repo)

    assert TASK in brief
    assert f"It worked in {tree}, which has moved, is gone" in brief


def test_a_moved_folder_keeps_its_conversations(home, repo):
    Talk(home, repo, TASK, "Half done.")
    home.start("claude", repo)
    moved = repo.rename(repo.with_name("storefront"))

    assert "mem_history" in home.start("codex", moved)
    assert TASK in as_a_model(home, moved)


def test_another_owners_clone_at_a_former_path_is_not_the_projects(home, repo):
    home.start("claude", repo)
    moved = repo.rename(repo.with_name("storefront"))
    home.start("claude", moved)
    Talk(home, home.repo(repo.name, "globex"), TASK, "Half done.")

    assert "mem_history" not in home.start("codex", moved)
    assert "No conversation" in home.fail("handoff", cwd=moved)


@pytest.mark.parametrize("is_sealed", [False, True])
def test_one_cd_into_a_nested_repository_costs_nothing_unless_it_is_sealed(home, repo, is_sealed):
    talk = Talk(home, repo, TASK)
    talk.cwd = home.repo(f"{repo.name}/third_party/fmt", "client")
    talk.call("Bash", command="git log -1")
    talk.cwd = repo
    talk.say("Go on.", "Half done.")
    home.config(SEAL if is_sealed else "")
    home.run("history", "on")

    assert (TASK in as_a_model(home, repo)) != is_sealed
    assert (TASK in as_a_model(home, repo, query="outbox")) != is_sealed


@pytest.mark.parametrize(("commands", "returns"), [(1, False), (9, True)])
def test_work_in_another_owners_nested_clone_is_no_agents(home, repo, commands, returns):
    talk = Talk(home, repo, TASK)
    talk.cwd = home.repo(f"{repo.name}/secret", "globex")
    for _ in range(commands):
        talk.call("Bash", command="make")
    if returns:
        talk.cwd = repo
    talk.say("Go on.", "Half done.")
    home.run("history", "on")

    assert TASK not in as_a_model(home, repo)
    assert TASK not in as_a_model(home, home.repo("shop"), query="outbox")


def test_the_line_at_start_tells_nothing_of_a_folders_earlier_owner(home):
    sealed = home.repo("shop", "client")
    home.config(SEAL)
    home.start("claude", sealed)
    talk = Talk(home, sealed, TASK, "Half done.")
    os.utime(talk.path, (time.time() - 60,) * 2)
    shutil.rmtree(sealed)

    assert "worked in" not in home.start("codex", home.repo("shop"))


@pytest.mark.parametrize("has_notes", [True, False])
def test_a_containers_conversations_follow_a_link(home, repo, has_notes):
    inside = type(repo)("/workspaces/billing")
    Talk(home, inside, TASK, "Half done.")
    if has_notes:
        home.claude_note(inside, "Staging is on port 5433.")
    home.run("history", "on")
    assert TASK not in as_a_model(home, repo, query="outbox")

    home.run("projects", "link", "--", "-workspaces-billing" if has_notes else inside, cwd=repo)

    assert TASK in as_a_model(home, repo)
    assert TASK in as_a_model(home, repo, query="outbox")
    assert TASK not in as_a_model(home, home.repo("shop", "globex"), query="outbox")
    assert json.loads(home.run("history", "list", "--json", "-p", repo))


def test_a_recorded_remote_needs_no_link(home, repo):
    remote = {"repository_url": "git@github.com:acme/billing.git"}
    CodexTalk(home, "/workspaces/billing", TASK, "Half done.", git=remote)

    assert TASK in as_a_model(home, repo)


def test_a_path_as_windows_spells_it_in_wsl_is_this_checkout(home, repo):
    share = type(repo)("\\\\wsl.localhost\\Ubuntu" + str(repo).replace("/", "\\"))
    Talk(home, share, TASK).call("Write", file_path=f"{share}\\src\\outbox.py")

    assert "latest first\nsrc/outbox.py\n" in as_a_model(home, repo)
