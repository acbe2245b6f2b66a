"""A server that its host starts in the home folder, or keeps when the user moves."""

import pytest

from tests.support.client import serving

pytestmark = pytest.mark.slow


@pytest.fixture
def vault(home, repo):
    vault = home.repo("the vault", "client")
    home.claude_note(repo, "The kiln of billing.")
    home.claude_note(vault, "The kiln of the merger.")
    home.claude_note(home.repo("mine", None), "The kiln of my own.")
    home.config('[groups.client]\nremotes = ["github.com/client"]\nsealed = true\n')
    return vault


@pytest.mark.parametrize("mode", ["legacy", "auto"])
def test_it_recalls_saves_and_seals_as_the_clients_roots(home, repo, vault, mode):
    roots = [repo]
    with serving(home, roots=roots, mode=mode) as server:
        assert "of billing" in server.call("mem_recall")
        assert "for github.com/acme/billing" in server.call("mem_save", content="It is hot.")
        assert "merger" not in server.call("mem_search", query="kiln")

        roots.append(vault)

        found = server.call("mem_search", query="kiln")
        assert "merger" in found
        assert "billing" not in found
        assert "my own" not in found
        assert "sealed" in server.refusal("mem_save", content="A leak.", project="everywhere")


def test_a_host_that_does_not_answer_is_served_only_where_there_is_no_seal(home, repo, vault):
    with serving(home, roots=[None], mode="legacy") as server:
        assert "may be sealed" in server.refusal("mem_search", query="kiln")

        home.config("")

        assert "my own" in server.call("mem_search_all", query="kiln")


def test_the_first_root_that_is_a_project_decides(home, repo, vault):
    with serving(home, roots=[home.path, repo]) as server:
        assert "of billing" in server.call("mem_recall")


def test_the_hosts_variable_serves_too(home, repo, vault):
    with serving(home, env={"WORKSPACE_FOLDER_PATHS": f"{repo},/gone"}, roots=[]) as server:
        assert "of billing" in server.call("mem_recall")


def test_a_server_that_was_started_in_a_repository_stays_there(home, repo, vault):
    with serving(home, repo, roots=[vault], env={"CLAUDE_PROJECT_DIR": str(vault)}) as server:
        assert "merger" not in server.call("mem_search", query="kiln")


@pytest.mark.parametrize("mode", ["legacy", "auto"])
def test_claude_codes_server_follows_the_user_to_another_folder(home, repo, vault, mode):
    roots = [vault]
    env = {"CLAUDE_PROJECT_DIR": str(vault)}
    with serving(home, vault, client_name="claude-code", roots=roots, env=env, mode=mode) as server:
        assert "merger" in server.call("mem_search", query="kiln")

        roots[0] = repo

        assert "merger" not in server.call("mem_search", query="kiln")
        assert "for github.com/acme/billing" in server.call("mem_save", content="It is hot.")


def test_claude_codes_hook_follows_the_user_and_not_the_agent(home, repo, vault):
    def digest(started_in, moved_to, agent_in):
        transcript = home.claude_memory(moved_to).with_name("1.jsonl")
        env = {"CLAUDE_PROJECT_DIR": str(started_in)}
        return home.start("claude", agent_in, env, transcript_path=str(transcript))

    for agent_in in (repo, repo / "src", vault):
        for started_in in (repo, vault):
            said = digest(started_in, repo, agent_in)
            assert ("of billing" in said, "merger" in said) == (True, False)
    assert "merger" in digest(repo, vault, repo)
