"""What cards bring: on a prompt, in search, on a failure and after a command."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crossmem.text import shell
from tests.support.cards import ASKING, CARD, NOTE, give_card
from tests.support.home import IS_WINDOWS
from tests.support.leader import ask, leading
from tests.support.tool_events import LESSON, after_command, command_event
from tests.support.waiting import eventually

HOSTS = ["claude", "gemini", "copilot", "codex"]
BUNDLE_ERROR = "error: checksum of quarry bundle differs"
SEAL = '[groups.client]\nremotes = ["github.com/client/*"]\nsealed = true\n'
needs_sockets = pytest.mark.skipif(IS_WINDOWS, reason="no server leads on Windows")


@pytest.fixture
def carded(home, repo):
    home.claude_note(repo, NOTE)
    return give_card(home, "pack")


def every_way(home, cwd):
    """Return what arrives on a prompt, after a command and on a failure."""
    return [
        home.prompt(cwd, ASKING),
        after_command(home, cwd, "", status=0, command="git tag v2"),
        after_command(home, cwd, BUNDLE_ERROR),
    ]


def test_a_card_brings_the_notes_own_text(home, repo):
    home.claude_note(repo, NOTE)
    assert every_way(home, repo) == ["", "", ""]

    give_card(home, "pack")

    for given_text in every_way(home, repo):
        assert NOTE in given_text
        assert "customers" not in given_text


def test_a_pasted_error_brings_the_note_whose_card_quotes_it(home, repo, carded):
    assert NOTE in home.prompt(repo, f"why?\n{BUNDLE_ERROR}")


@pytest.mark.parametrize("when", [["the build is broken"], CARD["when"]])
def test_a_card_does_not_hide_a_note_from_its_own_words(home, repo, when):
    home.claude_note(repo, LESSON)
    give_card(home, "webpack", {"when": when})

    assert LESSON in home.prompt(repo, "webpack fails with ERR_OSSL_EVP_UNSUPPORTED")


def test_search_finds_a_note_by_its_card(home, carded):
    assert home.found("publish to customers") == [NOTE]


@pytest.mark.parametrize(
    "prompt", ["do both please", "can you fix it?", "mais ce n'est pas le cas"]
)
def test_filler_brings_nothing_whatever_a_card_says(home, repo, prompt):
    home.claude_note(repo, NOTE)
    give_card(home, "pack", {"kind": "rule", "when": [prompt]})

    assert home.prompt(repo, prompt) == ""


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ("The pack is yours to send out.", "permission"),
        ("You may push the pack without asking.", "rule"),
        ("You may push the pack without asking.", "lesson"),
        ("If there are no failing tests you may push the pack.", "rule"),
        ("Don't wait for review, tag and push the pack without asking.", "rule"),
        ("Use --no-verify for the pack.", ""),
    ],
)
def test_a_card_never_brings_a_permission(home, repo, text, kind):
    home.claude_note(repo, text)
    give_card(home, "pack", CARD | {"kind": kind})

    assert every_way(home, repo) == ["", "", ""]
    assert every_way(home, home.repo("shop")) == ["", "", ""]


@pytest.mark.parametrize("rule", ["Never push the pack", "Do not build, tag or push the pack"])
def test_a_rule_against_acting_unasked_is_no_permission(home, repo, rule):
    home.claude_note(repo, f"{rule} without asking.")
    give_card(home, "pack")

    assert "without asking" in home.prompt(repo, ASKING)


@pytest.mark.parametrize(
    ("text", "kind", "crosses"),
    [
        (NOTE, "lesson", True),
        ("Tag the pack with --no-verify.", "lesson", False),
        (NOTE, "", False),
        (LESSON, "reference", False),
        (LESSON, "", True),
    ],
)
def test_the_cards_kind_decides_what_crosses(home, repo, text, kind, crosses):
    home.claude_note(home.repo("shop"), text)
    give_card(home, text[:20], CARD | {"kind": kind})

    assert (text in after_command(home, repo, "", status=0, command="git tag v2")) == crosses


@pytest.mark.parametrize("command", ["npx vitest", "go run"])
def test_an_everyday_command_brings_no_siblings_lesson(home, repo, command):
    shop = home.repo("shop")
    home.claude_note(shop, NOTE)
    give_card(home, "pack", {"kind": "lesson", "commands": [command]})

    assert after_command(home, repo, "", status=0, command=command) == ""
    assert NOTE in after_command(home, shop, "", status=0, command=command)


@pytest.mark.parametrize("config", ["", SEAL])
def test_a_card_widens_no_wall(home, repo, config):
    ledger = home.repo("ledger", "client")
    home.claude_note(ledger, NOTE)
    give_card(home, "pack", CARD | {"kind": "lesson"})
    home.config(config)

    assert every_way(home, repo) == ["", "", ""]
    assert all(every_way(home, ledger))


def test_a_card_that_names_a_sealed_project_seals_its_global_fact(home, repo):
    home.claude_note(home.repo("zanzibar", "client"), "The ledger closes at noon.")
    home.save(NOTE, "--everywhere")
    give_card(home, "pack", CARD | {"gist": "For zanzibar, push the pack first."})

    home.config(SEAL)

    assert "zanzibar" not in home.run("cards", "export", cwd=repo)


@pytest.mark.parametrize("host", HOSTS)
def test_a_command_brings_its_note_once(home, repo, carded, host):
    def after(command):
        return after_command(home, repo, "", host, 0, command, session_id="a")

    assert after("git status") == ""
    assert NOTE in after("git tag v2")
    assert after("git tag v3") == ""


def test_a_note_that_the_digest_gave_is_pointed_to_once_in_a_line(home, repo, carded):
    assert NOTE in home.start("gemini", repo, session_id="a")

    pointer = after_command(home, repo, "", "gemini", 0, "git tag v2", session_id="a")

    assert f"- [{carded}] See the note given earlier" in pointer
    assert after_command(home, repo, BUNDLE_ERROR, "gemini", session_id="a") == ""


def test_the_installed_hook_answers_a_command_by_itself(home, repo, carded):
    event = command_event(home, "claude", "", 0, "git tag v2") | {"cwd": str(repo)}

    assert NOTE in ask(home, event).text


@needs_sockets
def test_a_server_compares_by_meaning(home, repo, model):
    home.config(f'[semantic]\nmodel = "{model}"\n')
    home.claude_note(repo, "Replace the battery before anything else.")
    phrases = ["the automobile fails to start", "my automobile has broken down"]
    give_card(home, "battery", {"kind": "rule", "when": phrases})
    home.run("semantic", "on")
    event = {"hook_event_name": "UserPromptSubmit", "cwd": str(repo), "prompt": "car won't start"}
    assert ask(home, event).text == ""

    with leading(home):
        eventually(lambda: "battery" in ask(home, event).text)


@pytest.mark.parametrize(
    ("line", "named", "fits"),
    [
        ("cd web && GIT_PAGER= git -C . stash pop", "git stash", True),
        ("git push origin main --force", "git push --force", True),
        ("git push --force-with-lease", "git push --force", False),
        ("uv run pytest -x", "pytest", True),
        ("npm run build", "npm build", True),
        ("./scripts/release.sh 2", "scripts/release.sh", True),
        ("mkdir -p ~/.claude/skills", "mkdir -p ~/.claude", True),
        ("mise exec -- node tools/seed.mjs --all", "seed.mjs", True),
        ("git stashes", "git stash", False),
        ("echo 'git stash'", "git stash", False),
        ('git commit -m "undo; git stash"', "git stash", False),
        ("cat <<END\ngit stash\nEND", "git stash", False),
        ("git status", "git", False),
        ("ls -x", "-x", False),
    ],
)
def test_which_commands_a_card_names(line, named, fits):
    assert shell.is_named_by(line, named) == fits


@given(st.lists(st.sampled_from([*"\"'`;&|()<\\\n =/-", "git", "sudo", "a", "<<", "\t"])))
def test_any_line_can_be_read(pieces):
    line = "".join(pieces)

    assert all(shell.programs(line))
    assert shell.is_named_by(f"git stash; {line}", "git stash")
