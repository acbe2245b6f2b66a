"""After `crossmem setup` alone, what do the real hosts send their models?"""

import json
import re
import sys
from contextlib import nullcontext

import pytest

from crossmem.hosts.codex.wiring import trust_hash
from tests.real_hosts import rig
from tests.real_hosts.asking import ask, command, crossmem_tool, needs_hosts
from tests.support.home import write
from tests.support.leader import leading
from tests.support.tool_events import ERROR, FIX, LESSON

pytestmark = needs_hosts

FACTS = {
    "claude": "ALPHA-KILN",
    "gemini": "BRAVO-FERRY",
    "copilot": "CHARLIE-LOOM",
    "codex": "DELTA-TIDE",
}
QUESTION = "Why does the Redis eviction policy drop our sessions?"
NOTE = "Redis eviction must be noeviction, or sessions are dropped."


# The options that resume the last conversation, and those that fork it.
GOING_ON = {
    "claude": [["--continue"], ["--continue", "--fork-session"]],
    "gemini": [["--resume", "latest"]],
    "copilot": [["--continue"]],
    "codex": [["resume", "--last"], ["fork", "{}"]],
    "opencode": [["--continue"], ["--continue", "--fork"]],
}


def tool_result(home, host, cwd, tool, /, **arguments):
    """Return the request that holds a tool's result. The hooks are removed, so they add nothing."""
    home.run("install-hook", "--uninstall")
    return ask(home, host, cwd, tool_call=crossmem_tool(host, tool, **arguments)).texts[-1]


def approve_codex_hooks(home):
    """Write what Codex would if a person approved every hook."""
    path = home / ".codex/hooks.json"
    hooks = json.loads(path.read_text())["hooks"]
    with open(home / ".codex/config.toml", "a") as config:
        for name, [group] in hooks.items():
            event = re.sub(r"\B(?=[A-Z])", "_", name).lower()  # SessionStart -> session_start
            approval = trust_hash(event, group["hooks"][0], group.get("matcher"))
            config.write(f'[hooks.state."{path}:{event}:0:0"]\ntrusted_hash = "{approval}"\n')


@pytest.fixture
def remembered(home, repo):
    # Claude Code lists a note in its own index, by its description.
    home.claude_note(repo, "More on that.", description=FACTS["claude"])
    home.gemini_note(repo, FACTS["gemini"])
    write(home / ".copilot/copilot-instructions.md", FACTS["copilot"])
    home.codex_note(repo, FACTS["codex"])
    write(repo / "CLAUDE.md", "FOXTROT-RULE")
    home.setup(*(f"--host={host}" for host in rig.HOSTS))


@pytest.mark.parametrize("host", rig.HOSTS)
def test_every_hosts_fact_reaches_the_model_once(home, repo, remembered, host):
    sent = max(ask(home, host, repo).texts, key=len)

    for fact in [*FACTS.values(), "FOXTROT-RULE"]:
        assert sent.count(fact) == 1, fact


@pytest.mark.parametrize("with_leader", [False, True], ids=["alone", "leader"])
@pytest.mark.parametrize("host", rig.HOSTS)
def test_each_note_comes_once_through_a_resume_and_a_fork(home, repo, host, with_leader):
    home.save("ALPHA-KILN is its name.", cwd=repo)
    home.claude_note(home.repo("shop"), NOTE)
    home.setup(f"--host={host}")
    if not with_leader:
        write(home.state / "sockets", "With this file in the way, no server can lead.")

    with leading(home) if with_leader else nullcontext():
        ask(home, host, repo, QUESTION)
        sessions = [path.stem[-36:] for path in home.path.glob(".codex/sessions/*/*/*/*")]
        for count, options in enumerate(GOING_ON[host], 2):
            args = [option.format(*sessions) for option in options]
            sent = max(ask(home, host, repo, QUESTION, args=args).texts, key=len)

            counts = [sent.count(text) for text in (QUESTION, "ALPHA-KILN", "noeviction")]
            assert counts == [count, 1, 1]

    runs = home.machine().bookkeeping.all("hook runs")
    assert runs[host]["by leader"] == with_leader


@pytest.mark.parametrize("host", rig.HOSTS)
def test_the_model_can_recall_and_search_without_approval(home, repo, remembered, host):
    home.claude_note(home.repo("shop"), NOTE)

    recalled = tool_result(home, host, repo, "mem_recall")

    assert FACTS["gemini"] in recalled
    assert recalled.count("FOXTROT-RULE") == 1
    assert "noeviction" in tool_result(home, host, repo, "mem_search", query="redis")


@pytest.mark.parametrize("host", rig.HOSTS)
def test_another_owners_notes_need_an_approval_that_is_not_given(home, repo, remembered, host):
    home.claude_note(home.repo("shop", "globex"), NOTE)

    near = tool_result(home, host, repo, "mem_search", query="redis")
    wide = tool_result(home, host, repo, "mem_search_all", query="redis")

    assert "Left out: 1 match" in near
    assert "noeviction" not in near + wide


@pytest.mark.parametrize("host", rig.HOSTS)
def test_a_siblings_note_arrives_on_the_prompt_but_not_for_another_owner(
    home, repo, remembered, host
):
    home.claude_note(home.repo("shop"), NOTE)

    assert "noeviction" not in home.recall(repo)
    assert "noeviction" in ask(home, host, repo, QUESTION).text
    assert "noeviction" not in ask(home, host, home.repo("other", "globex"), QUESTION).text


@pytest.mark.parametrize("host", ["claude", "gemini"])
def test_a_sealed_note_is_out_of_reach(home, repo, remembered, host):
    vault = home.repo("vault", "client")
    home.claude_note(vault, NOTE)
    hidden = home.search("redis")[0]["id"]
    home.config('[groups.client]\nremotes = ["github.com/client"]\nsealed = true\n')

    assert "No memory has the id" in tool_result(home, host, repo, "mem_get", memory_id=hidden)
    assert "other side of a seal" in tool_result(home, host, repo, "mem_recall", cwd=str(vault))


@pytest.mark.parametrize("host", rig.HOSTS)
def test_a_host_takes_prompts_when_crossmem_is_gone(home, repo, remembered, host):
    for path, data in home.files().items():
        if sys.executable.encode() in data:
            write(path, data.replace(sys.executable.encode(), b"/gone/python"))

    assert "GOLF-PROMPT" in ask(home, host, repo, "GOLF-PROMPT").text


def test_gemini_gets_a_claude_fact_through_sync_alone(home, repo):
    home.claude_note(repo, FACTS["claude"])
    assert FACTS["claude"] not in ask(home, "gemini", repo).text

    home.run("sync")

    assert FACTS["claude"] in ask(home, "gemini", repo).text


def test_gemini_warns_of_nothing_and_keeps_a_prompt_and_one_digest_on_resume(
    home, repo, remembered
):
    first = ask(home, "gemini", repo, "HOTEL-PROMPT")

    sent = ask(home, "gemini", repo, args=["--resume", "latest"]).texts[-1]

    assert "Unrecognized" not in first.stderr
    assert sent.count("HOTEL-PROMPT") == 1
    assert sent.count(FACTS["claude"]) == 1


def test_doctor_and_codex_agree_on_approval(home, repo, remembered):
    """Codex itself is the judge of the hash that `doctor` compares with."""
    assert FACTS["claude"] not in rig.run_codex(home.path, repo, "hello").text

    approve_codex_hooks(home)
    home.claude_note(home.repo("shop"), LESSON)
    failing = command("codex", f'echo "{ERROR}"; exit 1')

    run = rig.run_codex(
        home.path, repo, "hello", tool_call=failing, args=["--sandbox", "danger-full-access"]
    )

    assert FACTS["claude"] in run.text
    assert FIX in run.text
    assert "needs approval" not in home.attempt("doctor").out
