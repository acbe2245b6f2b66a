"""Finding a conversation by what was run, beside notes, by meaning, and by a line that it wrote."""

import pytest

from tests.support.client import serving
from tests.support.home import write
from tests.support.leader import leading
from tests.support.transcripts import DAY, CodexTalk, CopilotTalk, GeminiTalk, Talk

pytestmark = pytest.mark.slow

KEY = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"
DECISION = ("How many ref updates may one push hold?", "We settled on 5,000, the Heron limit.")
LINE = "retries = min(attempts, MOST_RETRIES)"


@pytest.fixture(autouse=True)
def _on(home):
    home.run("history", "on")


def ids(home, query, *options, **more):
    return [hit["id"] for hit in home.json("history", "search", query, *options, **more)]


@pytest.mark.parametrize("query", ["kubectl quokka", "ECONNREFUSED zanzibar", "webhok"])
def test_by_a_command_an_error_or_a_typo(home, repo, query):
    talk = Talk(home, repo, "The webhook check fails")
    output = "Exit code 1\nerror: ECONNREFUSED zanzibar"
    talk.call("Bash", output, fails=True, command="kubectl rollout restart deploy/quokka")

    assert ids(home, query) == [talk.id]


def test_a_command_is_found_though_others_spoke_each_of_its_words(home, repo):
    ran = Talk(home, repo, "Try again.").call("Bash", command="docker compose restart redis")
    for word in ("docker", "compose", "restart", "redis"):
        Talk(home, repo, f"Tell me about {word}.")

    assert ids(home, "docker compose restart redis")[0] == ran.id


def test_commands_and_errors_are_masked_and_other_output_is_not_indexed(home, repo):
    talk = Talk(home, repo, "Push it.").call("Bash", "the narwhal file", command="cat notes")
    talk.call("Bash", command=f"aws configure set aws_secret_access_key {'wJal9/Xy' * 5}")
    talk.call("Bash", f"Exit code 1\nerror: bad token {KEY}", fails=True, command=f"gh -t {KEY}")

    shown = home.run("history", "show", talk.id)

    assert shown.count("[secret]") == 3
    assert not home.holding("ghp_")
    assert not home.holding("narwhal")


def test_a_search_of_notes_adds_the_conversations_that_match_well(home, repo):
    home.save("A push runs the hooks.", cwd=repo)
    Talk(home, repo, *DECISION)
    Talk(home, repo, "Push the kiln to the shed.")

    with serving(home, repo) as server:
        replies = [server.call("mem_search", query="push ref updates")]
    replies.append(home.run("search", "push ref updates", cwd=repo))
    with leading(home, repo):
        assert home.run("search", "push ref updates", cwd=repo) == replies[1]

    for reply in replies:
        notes, conversations = reply.split("Past conversations")
        assert "runs the hooks" in notes
        assert "ref updates" in conversations
        assert "kiln" not in reply
    assert home.found("push ref updates", cwd=repo) == ["A push runs the hooks."]


def test_beside_notes_they_stay_within_historys_walls(home, repo):
    Talk(home, home.repo("far", "globex"), *DECISION)
    Talk(home, home.repo("vault", "client"), DECISION[0], "It is the Zanzibar limit.")
    home.config('[groups.client]\nremotes = ["github.com/client"]\nsealed = true\n')

    with serving(home, repo) as server:
        for tool in ("mem_search", "mem_search_all"):
            assert "Past conv" not in server.call(tool, query="ref updates")
    found = home.run("search", "ref updates", cwd=repo)
    assert ("far" in found, "vault" in found) == (True, False)

    home.setup("--no-history")
    assert "Past conv" not in home.run("search", "ref updates", cwd=repo)


def test_the_asking_conversations_own_question_is_no_hit(home, repo):
    earlier = Talk(home, repo, *DECISION, age=DAY)
    asking = Talk(home, repo, "The kiln cools.", "ok", "What did we say of ref updates?", age=0)

    with serving(home, repo, client_name="claude-code") as server:
        for tool in ("mem_search", "mem_history"):
            found = server.call(tool, query="ref updates")
            assert (earlier.id in found, asking.id in found) == (True, False)
        assert asking.id in server.call("mem_history", query="kiln")
    assert ids(home, "ref updates", CLAUDE_CODE_SESSION_ID=asking.id) == [earlier.id]
    assert len(ids(home, "ref updates")) == 2


def test_since_and_host(home, repo):
    old = Talk(home, repo, *DECISION, age=10 * DAY)
    new = CodexTalk(home, repo, *DECISION)

    assert ids(home, "heron", "--since", "2d") == ids(home, "heron", "--host", "codex") == [new.id]
    assert ids(home, "heron", "--since", "2020-01-01", "--host", "claude") == [old.id]
    assert old.id not in home.run("search", "heron", "--since", "1w")
    assert new.id not in home.run("search", "heron", "--host", "claude")
    assert home.attempt("history", "search", "heron", "--since", "soon").status == 2


def test_by_meaning_a_paraphrase_is_found_and_a_seal_holds(home, repo, model):
    said = ("The doctor said that my dog needs to lose weight.", "Feed him smaller portions.")
    wanted = Talk(home, repo, *said)
    Talk(home, home.repo("vault", "client"), *said)
    Talk(home, repo, "The invoice totals are rounded wrongly.", "Use decimals.")
    config = '[groups.client]\nremotes = ["github.com/client"]\nsealed = true\n'
    home.config(config)
    assert ids(home, "overweight puppy diet") == []

    home.config(f'{config}[semantic]\nmodel = "{model}"\n')
    home.run("semantic", "on")
    home.run("history", "on")

    assert ids(home, "overweight puppy diet") == [wanted.id]
    assert ids(home, '"overweight puppy"') == []


def wrote_in_claude(home, repo, path):
    talk = Talk(home, repo, "Cap the retries.")
    return talk.call("Edit", file_path=str(path), old_string="pass", new_string=LINE)


def wrote_in_gemini(home, repo, path):
    talk = GeminiTalk(home, repo, "Cap the retries.")
    return talk.call("replace", "ok", file_path=str(path), old_string="pass", new_string=LINE)


def wrote_in_copilot(home, repo, path):
    talk = CopilotTalk(home, repo, "Cap the retries.")
    return talk.call(
        "edit", "File updated with changes.", path=str(path), old_str="pass", new_str=LINE
    )


def wrote_in_codex(home, repo, path):
    changes = {str(path): {"type": "update", "unified_diff": f"@@ -1 +1 @@\n-pass\n+{LINE}\n"}}
    talk = CodexTalk(home, repo, "Cap the retries.")
    return talk.event("patch_apply_end", success=True, changes=changes)


@pytest.mark.parametrize(
    "wrote", [wrote_in_claude, wrote_in_gemini, wrote_in_copilot, wrote_in_codex]
)
def test_a_line_leads_to_the_turn_that_wrote_it(home, repo, wrote):
    path = write(repo / "src/push.py", f"import os\n\n    {LINE}\n")
    author = wrote(home, repo, path)
    Talk(home, repo, "Tidy up.", age=0).call("Edit", file_path=str(path), new_string="import os")

    (hit,) = home.json("history", "search", "push.py:3", cwd=path.parent)
    with serving(home, repo) as server:
        reply = server.call("mem_history", query="src/push.py:3")

    assert (hit["reference"], hit["guess"]) == (f"{author.id}@2", False)
    assert "Cap the retries." in hit["excerpt"]
    assert hit["reference"] in reply
    assert "guess" not in reply


def test_it_says_so_when_it_only_guesses(home, repo):
    path = write(repo / "push.py", f"{LINE}\nwritten_by_a_person = True\n")
    editor = wrote_in_claude(home, repo, path)

    (hit,) = home.json("history", "search", "push.py:2", cwd=repo)

    assert (hit["id"], hit["guess"]) == (editor.id, True)
    assert "This is a guess" in home.run("history", "search", "push.py:2", cwd=repo)
    assert "push.py has no line 9" in home.fail("history", "search", "push.py:9", cwd=repo)


def test_blame_follows_a_rename_and_rules_out_a_later_conversation(home, repo):
    path = write(repo / "push.py", f"{LINE}\n")
    author = Talk(home, repo, "Cap it.", age=3 * DAY).call(
        "Write", file_path=str(path), content=LINE
    )
    home.commit(repo)
    home.git(repo, "mv", "push.py", "sending.py")
    home.commit(repo)
    later = Talk(home, repo, "Write it again.", age=-DAY)
    later.call("Write", file_path=str(repo / "sending.py"), content=LINE)

    assert ids(home, "sending.py:1", cwd=repo) == [author.id]


def test_neither_a_namesake_nor_a_later_rewrite_gets_the_credit(home, repo):
    text = f"a = 1\n{LINE}\nb = 2\n"
    path = write(repo / "push.py", f"{text}# The end.\n")
    Talk(home, repo, "Test.", age=900).call("Write", file_path=f"{repo}/t/push.py", content=text)
    author = Talk(home, repo, "Cap it.", age=600).call("Write", file_path=str(path), content=text)
    Talk(home, repo, "Add a footer.").call("Write", file_path=str(path), content=path.read_text())

    assert ids(home, "push.py:2", cwd=repo) == [author.id]


def test_a_line_outside_the_checkout_is_not_opened(home, repo):
    other = home.repo("far", "globex")
    path = write(other / "push.py", f"{LINE}\n")
    wrote_in_claude(home, other, path)

    with serving(home, repo) as server:
        for line in (1, 99):
            assert "No conversation" in server.call("mem_history", query=f"{path}:{line}")
