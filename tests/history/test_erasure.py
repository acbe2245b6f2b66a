"""What must not be kept of a conversation: purged texts, deleted transcripts and secrets."""

import pytest

from tests.support.client import serving
from tests.support.home import Home
from tests.support.transcripts import Talk

pytestmark = pytest.mark.slow

TEXT = "A colleague is on the Narwhal plan until March."


@pytest.fixture(autouse=True)
def _on(home):
    home.run("history", "on")


def everything_given(home, repo, query):
    with serving(home, repo) as server:
        said = server.reply("mem_history", query=query) + server.reply("mem_history")
    for listed in home.json("history", "list", cwd=repo):
        said += home.run("history", "show", listed["id"], cwd=repo)
    return said


def purge(home, repo, *options, text=TEXT):
    memory_id = home.save(text, *options, cwd=repo)
    return home.run("forget", memory_id, "--purge", "--confirm", cwd=repo)


@pytest.mark.parametrize(
    ("said", "saved"),
    [
        (f"Remember this: {TEXT} Then fix the kiln.", TEXT),
        ("Mind the kiln, and that a colleague is on the\n**NARWHAL** plan until march!", TEXT),
        (f"{'A long opening on the kiln. ' * 2}{TEXT}", f"For the record, {TEXT} Tell nobody."),
        (
            "kiln note: door code for office is narwhal77",
            "The door code for the office is narwhal77",
        ),
        ("The kiln's word is narwhal77.", "narwhal77"),
        ("kiln 请记住同事在narwhal计划上直到三月好吗", "同事在narwhal计划上直到三月。"),
    ],
)
def test_a_purge_takes_its_text_out_of_history_for_good(home, repo, said, saved):
    talk = Talk(home, repo, said, "Saved.")
    assert "narwhal" in everything_given(home, repo, "kiln").lower()

    assert f"still in the transcript {talk.path}" in purge(home, repo, text=saved)

    assert not home.holding("narw")
    for _ in range(2):
        given = everything_given(home, repo, "kiln")
        assert ("narw" in given.lower(), "kiln" in given, "[purged]" in given) == (
            False,
            True,
            True,
        )
        assert not home.holding("narw")
        for path in [*home.state.glob("history.db*"), *home.state.glob("index.db*")]:
            path.unlink()


def test_it_names_a_transcript_that_has_the_text_only_in_a_tool_call(home, repo):
    holder = Talk(home, repo, "Save that.").call("mcp__crossmem__mem_save", content=TEXT)
    other = Talk(home, repo, "The kiln.")
    sealed = Talk(home, home.repo("vault", "client"), TEXT)
    home.config('[groups.c]\nremotes = ["github.com/client"]\nsealed = true\n')

    said = purge(home, repo)

    assert [talk.id in said for talk in (holder, other, sealed)] == [True, False, False]


def test_a_purge_reaches_the_history_of_the_users_other_machine(home, repo, tmp_path):
    laptop = Home(tmp_path / "laptop")
    Talk(laptop, laptop.repo("billing"), f"Note that {TEXT}")
    laptop.run("history", "on")
    home.git(tmp_path, "init", "-q", "--bare", "mine.git")
    purge(home, repo)

    for machine in (home, laptop):
        machine.run("store", "join", tmp_path / "mine.git", "--personal")

    assert not laptop.holding("narwhal")


def test_purging_a_teams_memory_reaches_only_ones_own_history(home, repo, tmp_path):
    mate = Home(tmp_path / "mate", "Bo")
    home.git(tmp_path, "init", "-q", "--bare", "team.git")
    for member in (home, mate):
        project = member / "code/billing" if member is home else mate.repo("billing")
        Talk(member, project, f"Note that {TEXT}")
        member.run("history", "on")
        member.run("store", "join", tmp_path / "team.git", cwd=project)

    purge(home, repo, "--shared")
    for member in (home, mate):
        member.run("store", "sync")

    assert not home.holding("narwhal")
    assert mate.holding("narwhal")


def test_a_deleted_transcripts_words_leave_the_databases_bytes(home, repo):
    talk = Talk(home, repo, TEXT)
    Talk(home, repo, "The kiln.")
    home.run("history", "list")
    assert home.holding("narwhal")

    talk.path.unlink()
    home.run("history", "search", "kiln")

    assert not home.holding("narwhal")


@pytest.mark.parametrize(
    "said",
    [
        ["Which login?", "Username: admin\nPassword: letmein\nthen check the page"],
        ["I cannot log in. What is the password?", "letmein"],
        ["Please enter the passphrase for the key:", "it's `letmein`, then go on"],
        ["What are the credentials?", "here you go: admin / letmein42, but do not store it"],
        ["What is the password for staging? " + "I read the schema. " * 40, "letmein"],
        ["Which file?", "User name,Password,Console sign-in URL\nbo,letmein,https://example.com"],
    ],
)
def test_a_secret_is_masked_before_a_turn_is_reshaped(home, repo, said):
    question, answer = said
    talk = Talk(home, repo, "Fix the kiln.", question)
    home.run("history", "list")  # The answer comes in a later batch than its question.
    talk.say(answer, "Fine.", "Run the tests again.", "Half done.")

    given = everything_given(home, repo, "kiln")

    assert ("letmein" in given, "[secret]" in given) == (False, True)
    assert not home.holding("letmein")


def test_and_before_a_command_or_a_plan_is(home, repo):
    script = "login <<END\nPassword: letmein\nthen more\nEND"
    talk = Talk(home, repo, "Fix the kiln.")
    talk.call("TodoWrite", todos=[{"content": script, "status": "pending"}])
    talk.call("Bash", "Exit code 1", fails=True, command=script)

    handoff = home.run("handoff", cwd=repo)

    assert ("letmein" in handoff, handoff.count("[secret]")) == (False, 3)


def test_an_answer_is_masked_in_the_early_part_of_a_long_transcript(home, repo, monkeypatch):
    monkeypatch.setattr("crossmem.history.handoff.reading._RECENT_BYTES", 300)
    Talk(home, repo, "Fix the kiln.", "What is the password?", "letmein", *["Ok.", "Go on."] * 5)

    handoff = home.run("handoff", cwd=repo)

    assert ("letmein" in handoff, "[secret]" in handoff) == (False, True)


@pytest.mark.parametrize(
    "said",
    [
        ["Do you need me to pin the version?", "2.4.1"],
        ["What should the token limit be?", "8192"],
        ["I need to know which branch has the token refresh fix.", "release/3.2"],
    ],
)
def test_an_answer_to_another_question_is_not_masked(home, repo, said):
    Talk(home, repo, "Fix the kiln.", *said, "Fine.")

    assert said[1] in home.run("handoff", cwd=repo)


def test_another_machines_purge_reaches_a_text_that_was_replaced_here(home, repo, tmp_path):
    laptop = Home(tmp_path / "laptop")
    home.git(tmp_path, "init", "-q", "--bare", "mine.git")
    Talk(home, repo, f"Note that {TEXT}")
    home.run("history", "list")
    memory_id = home.json("save", TEXT, cwd=repo)["id"]
    home.run("update", memory_id, "The kiln is cold.", cwd=repo)
    for machine in (home, laptop):
        machine.run("store", "join", tmp_path / "mine.git", "--personal")

    laptop.run("forget", memory_id, "--purge", "--confirm")
    for machine in (laptop, home):
        machine.run("store", "sync")

    assert not home.holding("narwhal")
