"""Whose a conversation is, and when it is sealed. Each test asks the index and the hand-off."""

import json
import shutil

import pytest

from tests.support.client import serving
from tests.support.home import write
from tests.support.transcripts import CodexTalk, Talk

pytestmark = pytest.mark.slow

SEAL = '[groups.client]\nremotes = ["github.com/client"]\nsealed = true\n'
SAID = ("Compare the prices.", "They charge nine for a kiln.")


@pytest.fixture
def vault(home):
    """A clone that crossmem has never seen."""
    home.run("history", "on")
    return write(home.repo("Client Wörk/vault", "client") / "plan.md", "").parent


def shown(home, folder):
    """Whether a search and a hand-off give the conversation to a person in `folder`."""
    found = home.run("history", "search", "charge", cwd=folder)
    return "nine" in found, "nine" in home.attempt("handoff", cwd=folder).out


def given(home, folder):
    """Whether they give it to an agent there."""
    with serving(home, folder) as server:
        return "nine" in server.reply("mem_history", query="charge") + server.reply("mem_history")


def assert_sealed_by_the_seal(home, repo):
    assert shown(home, repo) == (True, True)
    home.config(SEAL)
    assert shown(home, repo) == (False, False)


@pytest.mark.parametrize(
    "commands",
    [
        ["cat '{vault}/plan.md'"],
        ['cat "$HOME/code/Client Wörk/vault/plan.md" | head'],
        ["cat ${{HOME}}/code/Client\\ Wörk/vault/plan.md"],
        ["grep -r price --include=*.md ~/code/'Client Wörk'/vault"],
        ["cd .. && cat 'Client Wörk/vault/plan.md'"],
        ["cd '../Client Wörk'; ls vault"],
        ["cd ~/code", "cat Client\\ Wörk/vault/plan.md"],
        ["git -C '../Client Wörk/vault' log"],
        ['tar c --directory="{vault}" .'],
        ["bash -lc \"cat '{vault}/plan.md'\""],
        ["python -c \"print(open('{vault}/plan.md').read())\""],
        ["cat ../Client*/vault/plan.md"],
        ["cd; cat 'code/Client Wörk/vault/plan.md'"],
        ["git clone git@github.com:client/new.git /nowhere"],
        ["echo " + "filler " * 500 + "; cat '{vault}/plan.md'"],
    ],
)
def test_a_command_with_a_sealed_path_seals_its_conversation(home, repo, vault, commands):
    talk = Talk(home, repo, *SAID)
    for command in commands:
        talk.call("Bash", command=command.format(vault=vault))

    assert_sealed_by_the_seal(home, repo)


@pytest.mark.parametrize("through", ["Read", "Glob", "a mention", "an attachment"])
def test_so_does_any_other_way_of_giving_one(home, repo, vault, through):
    talk = Talk(home, repo, *SAID)
    if through == "Read":
        talk.call("Read", file_path=str(vault / "plan.md"))
    elif through == "Glob":
        talk.call("Glob", pattern="../Client Wörk/vault/**/*.md")
    elif through == "a mention":
        talk.say('See @"../Client Wörk/vault/plan.md" too.')
    else:
        talk.add("attachment", "", attachment={"type": "file", "filename": f"{vault}/plan.md"})

    assert_sealed_by_the_seal(home, repo)


def test_it_stays_sealed_when_the_clone_is_deleted(home, repo, vault):
    Talk(home, repo, *SAID).call("Read", file_path=str(vault / "plan.md"))
    home.run("history", "list")
    shutil.rmtree(vault)

    home.config(SEAL)

    assert shown(home, repo) == (False, False)


@pytest.mark.parametrize("host", ["claude", "codex"])
def test_the_users_own_command_counts_too(home, repo, vault, host):
    command = f"cat '{vault}/plan.md'"
    if host == "claude":
        Talk(home, repo, *SAID).say(f"<bash-input>{command}</bash-input>")
    else:
        run = {"command": ["bash", "-lc", command], "source": "user_shell", "exit_code": 0}
        item = {"type": "CommandExecution", **run}
        CodexTalk(home, repo, *SAID).add("event_msg", type="item_completed", item=item)

    assert_sealed_by_the_seal(home, repo)


def test_a_path_that_is_gone_is_sealed_by_a_pattern(home, repo, vault):
    Talk(home, repo, *SAID).call("Read", file_path=str(home / "clients/old/plan.md"))

    home.config('[groups.c]\npaths = ["~/clients"]\nsealed = true\n')

    assert shown(home, repo) == (False, False)


def test_looking_at_the_folder_above_a_sealed_clone_seals_nothing(home, repo, vault):
    home.config(SEAL)
    home.claude_note(repo.parent, "All my code is here.")
    Talk(home, repo, *SAID).call("Bash", command=f"ls {repo.parent}; cat {repo}/a.py /api/users")

    assert shown(home, repo) == (True, True)


@pytest.mark.parametrize("as_script", [False, True])
def test_codexs_commands_count_with_their_folder(home, repo, vault, as_script):
    arguments = json.dumps({"cmd": "cat vault/plan.md", "workdir": str(vault.parent)})
    call = {"type": "function_call", "name": "exec_command", "arguments": arguments}
    if as_script:
        call = {
            "type": "custom_tool_call",
            "name": "exec",
            "input": f"tools.exec_command({arguments})",
        }
    CodexTalk(home, repo, *SAID).add("response_item", call_id="1", **call)

    assert_sealed_by_the_seal(home, repo)


def test_a_workflows_agent_seals_its_conversation(home, repo, vault):
    talk = Talk(home, repo, *SAID)
    agent = Talk(home, repo, "Look.").call("Edit", file_path=str(vault / "plan.md"))
    path = talk.path.with_suffix("") / "subagents/workflows/wf_1/agent-a1b2c3d4e5.jsonl"
    write(path, agent.path.read_bytes())
    agent.path.unlink()

    assert_sealed_by_the_seal(home, repo)


def test_so_does_an_agent_of_an_agent(home, repo, vault):
    CodexTalk(home, repo, *SAID).start_agent(home, repo).start_agent(home, vault)

    assert_sealed_by_the_seal(home, repo)


def test_a_fork_is_sealed_with_its_original(home, repo, vault):
    original = CodexTalk(home, repo, "Look there.")
    original.event("patch_apply_end", success=True, changes={f"{vault}/plan.md": {"type": "add"}})
    later = {"timestamp": "2099-01-01T00:00:00Z", "history_base": {}}
    CodexTalk(home, repo, *SAID, forked_from_id=original.id, **later)

    home.config(SEAL)

    assert shown(home, repo) == (False, False)


def test_the_recorded_remote_outranks_whoever_has_the_folder_now(home, repo, vault):
    git = {"repository_url": "git@github.com:globex/shop.git", "branch": "merger"}
    CodexTalk(home, repo, *SAID, git=git)

    assert not given(home, repo)
    assert "merger" not in home.start("claude", repo)
    assert given(home, home.repo("site", "globex"))


@pytest.mark.parametrize("start", ["the home folder", "a plain folder", "a repository"])
def test_editing_one_file_does_not_hand_a_conversation_over(home, repo, vault, start):
    folder = {
        "the home folder": home.path,
        "a plain folder": write(home / "taxes/a.txt", "").parent,
        "a repository": home.repo("diary", None),
    }[start]
    Talk(home, folder, *SAID).call("Edit", file_path=str(repo / "a.py"))

    assert not given(home, repo)
    assert given(home, folder) == (folder != home.path)


def test_a_scratch_file_does_not_take_one_away(home, repo, vault, tmp_path):
    Talk(home, repo, *SAID).call("Write", file_path=str(tmp_path / "try.py"))

    assert given(home, repo)


def test_one_that_began_above_a_repository_stays_with_that_folder(home, repo, vault):
    talk = Talk(home, repo.parent, *SAID)
    talk.cwd = repo
    talk.call("Bash", command="ls")

    assert (given(home, repo), given(home, repo.parent)) == (False, True)
