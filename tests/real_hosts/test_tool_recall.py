"""What the real hosts send their models after a command, a read and a subagent's start."""

import pytest

from tests.real_hosts.asking import WITH_COMMANDS, ask, command, needs_hosts, read, subagent
from tests.support.home import write
from tests.support.tool_events import ERROR, FIX, LESSON

pytestmark = needs_hosts


@pytest.mark.parametrize("host", WITH_COMMANDS)
def test_a_failing_command_brings_a_siblings_fix_and_a_successful_one_nothing(home, repo, host):
    home.claude_note(home.repo("shop"), LESSON, "openssl")
    write(repo / "build.sh", f"cat >&2 <<END\n{ERROR}\nEND\nexit $1\n")
    home.setup("--host", host)
    calls = [command(host, f"sh build.sh {status}") for status in (0, 1, 1)]

    sent = ask(home, host, repo, tool_call=calls, allow_commands=True).texts

    after = [text for text in sent if "ERR_OSSL_EVP_UNSUPPORTED" in text]
    assert [text.count(FIX) for text in after] == [0, 1, 1]


@pytest.mark.parametrize("host", WITH_COMMANDS)
def test_so_does_a_failure_that_a_pipe_hides(home, repo, host):
    home.claude_note(home.repo("shop"), LESSON, "openssl")
    write(repo / "build.sh", f"cat >&2 <<END\n{ERROR}\nEND\nexit 1\n")
    home.setup("--host", host)
    call = command(host, "sh build.sh 2>&1 | tail -20")

    assert FIX in ask(home, host, repo, tool_call=[call], allow_commands=True).texts[-1]


@pytest.mark.parametrize("host", ["claude", "gemini", "copilot", "opencode"])
def test_on_a_read_every_hosts_rule_for_the_file_reaches_the_model_once(home, repo, host):
    rules = {
        ".claude/rules/api.md": "---\npaths: src/api/**\n---\n",
        ".cursor/rules/api.mdc": "---\nglobs: src/api/*.py\n---\n",
        ".github/instructions/api.instructions.md": "---\napplyTo: src/**/*.py\n---\n",
        "src/api/CLAUDE.md": "",
        "src/api/GEMINI.md": "",
        "src/AGENTS.md": "",
    }
    texts = {name: f"Handlers follow RULE-{number}-KILN." for number, name in enumerate(rules)}
    for name, head in rules.items():
        write(repo / name, head + texts[name])
    write(repo / "CLAUDE.md", "Billing.")
    file = write(repo / "src/api/orders.py", "HOTEL = 1\n")
    home.setup("--host", host)

    # Turn the start hook off, or its digest would hold these rules already.
    for path, data in home.files().items():
        if b'"SessionStart"' in data:
            write(path, data.replace(b'"SessionStart"', b'"SessionEnd"'))
    (home / ".config/opencode/plugins/crossmem-digest.js").unlink(missing_ok=True)

    run = ask(home, host, repo, tool_call=[read(host, file)] * 2)

    for name, text in texts.items():
        assert run.texts[-1].count(text) == 1, name


@pytest.mark.parametrize(
    ("host", "kind"),
    [
        ("claude", "general-purpose"),
        ("claude", "Explore"),
        ("copilot", "general-purpose"),
        ("copilot", "explore"),
        ("codex", ""),
    ],
)
def test_a_subagent_is_given_the_projects_rules_once(home, repo, host, kind):
    home.gemini_note(repo, "Never edit the INDIA-LEDGER by hand.")
    write(repo / "CLAUDE.md", "JULIET-RULE")
    write(repo / "AGENTS.md", "KILO-RULE")
    home.setup("--host", host)

    run = ask(
        home,
        host,
        repo,
        "PARENT-PROMPT",
        tool_call=subagent(host, "CHILD-TASK", kind),
        allow_commands=True,
    )

    child = next(text for text in run.texts if "CHILD-TASK" in text and "PARENT-PROMPT" not in text)
    for rule in ("INDIA-LEDGER", "JULIET-RULE", "KILO-RULE"):
        assert child.count(rule) == 1, rule


def test_opencodes_request_for_a_title_gets_no_digest(home, repo):
    home.claude_note(repo, "Never edit the INDIA-LEDGER by hand.")
    write(home / ".config/opencode/AGENTS.md", "Subjects start with a KILO ticket.")
    home.setup("--host", "opencode")

    texts = ask(home, "opencode", repo).texts

    (for_title,) = [text for text in texts if "title generator" in text]
    (main,) = [text for text in texts if "title generator" not in text]
    assert "INDIA-LEDGER" not in for_title
    assert (main.count("INDIA-LEDGER"), main.count("KILO ticket")) == (1, 1)
