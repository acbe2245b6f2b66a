"""Recall when a command fails, a file is read, or a subagent starts."""

import json

import pytest

from crossmem.hosts import tool_calls
from crossmem.system import limits
from tests.support.home import context_of, write
from tests.support.tool_events import (
    ERROR,
    FIX,
    LESSON,
    after_command,
    after_read,
    command_event,
    for_subagent,
)

HOSTS = ["claude", "gemini", "copilot", "codex"]


def tokens(text):
    return limits.tokens(limits.size(text))


@pytest.fixture
def shop(home):
    shop = home.repo("shop")
    home.claude_note(shop, LESSON, "openssl")
    home.claude_note(shop, "Never release on a Friday, whatever the error.", "friday")
    home.run("ingest")
    return shop


@pytest.mark.parametrize("host", HOSTS)
def test_only_a_failure_brings_a_siblings_fix_and_only_once(home, repo, shop, host):
    def is_given(status):
        return FIX in after_command(home, repo, ERROR, host, status, session_id="a")

    assert not is_given(status=0)
    assert is_given(status=1)
    assert not is_given(status=1)


@pytest.mark.parametrize("host", HOSTS)
def test_a_success_that_prints_an_exit_code_is_a_success(home, repo, shop, host):
    output = f"{ERROR}\nExit Code: 1\n<shellId: 0 completed with exit code 1>\nAll done"

    assert after_command(home, repo, output, host, 0) == ""


@pytest.mark.parametrize("host", HOSTS)
def test_a_failure_that_a_pipe_hides_brings_the_fix(home, repo, shop, host):
    def is_given(command, output=ERROR):
        return FIX in after_command(home, repo, output, host, 0, command)

    assert is_given("make 2>&1 | tail -20")
    assert is_given("make |& head")
    assert is_given("git log -1 && make 2>&1 \\\n  | tail")
    assert not is_given("cat build.log | tail")
    assert not is_given("make 2>&1 || true")
    assert not is_given("cd web && git log 2>&1 | head")
    assert not is_given("grep -E 'a|&b' log")
    assert not is_given("make 2>&1 | tail", "ok: no ERR_OSSL_EVP_UNSUPPORTED in digital envelope")


@pytest.mark.parametrize(
    ("line", "has_failed"),
    [
        ("--- FAIL: TestSync (0.01s)", True),
        ("FAILED tests/test_a.py::test_b - assert 1 == 2", True),
        ("E   ModuleNotFoundError: No module named 'yaml'", True),
        ("error[E0432]: unresolved import", True),
        ("src/a.ts(3,1): error TS2304: Cannot find name 'b'.", True),
        ("a.c:1:10: fatal error: b.h: No such file or directory", True),
        ("npm error code ERESOLVE", True),
        ("[ERROR] Failed to execute goal", True),
        ("[lint] ERROR task failed", True),
        ("make: *** [all] Error 2", True),
        ("TypeError [ERR_INVALID_URL]: Invalid URL", True),
        ("bash: line 1: frobnicate: command not found", True),
        ("\x1b[41m FAIL \x1b[0m src/a.test.ts", True),
        ("│ Error: Unsupported argument", True),
        ("E: Unable to locate package foo", True),
        ("  3:7  error  'a' is not defined  no-undef", True),
        ("./main.go:4:2: undefined: foo", True),
        ("--- PASS: TestErrorIsReported (0.00s)", False),
        ("test result: ok. 12 passed; 0 failed", False),
        ("Found 0 errors.", False),
        ('12:\tt.Errorf("got %v", err)', False),
        ("warning: unused variable", False),
    ],
)
def test_in_a_pipe_the_output_tells(home, line, has_failed):
    event = command_event(home, "claude", f"building\n{line}\n", 0, "make 2>&1 | tail")

    payload = tool_calls.eventful_payload(json.dumps(event).encode(), str(home.state))

    assert bool(payload) == has_failed


@pytest.mark.parametrize(
    "output", ["", "sh: 1: frobnicate: not found", "error: the release failed at /a/b/c.js:12"]
)
def test_silence_on_an_error_that_no_note_explains(home, repo, shop, output):
    assert after_command(home, repo, output) == ""


def test_the_cause_is_found_among_the_lines_of_the_programs_that_passed_it_on(home, repo, shop):
    warnings = "".join(f"npm warn deprecated pad{n}: it failed an audit\n" for n in "abcdefgh")
    output = f"{warnings}npm error command failed\n{ERROR}\nmake: *** [Makefile: build] Error 2"

    assert FIX in after_command(home, repo, output)


def test_another_owners_fix_stays_home(home, shop):
    assert after_command(home, home.repo("other", "globex"), ERROR) == ""


def test_a_long_note_gives_the_passage_with_the_fix(home, repo):
    story = "\n\n".join(f"On day {n} we looked at something else entirely." for n in range(60))
    for name in "abc":
        text = f"The {name} build stops with:\n\n{ERROR}\n\n{story}\n\n**Fix:** set `{FIX}`."
        home.claude_note(repo, text, name)

    given = after_command(home, repo, ERROR)

    assert given.count("\n- [") == 2
    assert given.count(FIX) == 2
    assert tokens(given) <= 400


@pytest.mark.parametrize("host", HOSTS)
def test_the_error_is_found_in_5_mb_of_output_and_none_of_it_is_stored(home, repo, shop, host):
    output = "".join(f"compiled zanzibar{n}.js\n" for n in range(200_000)) + ERROR
    event = command_event(home, host, output, 1)

    result = home.spawn("hook", host, stdin=json.dumps(event).encode(), cwd=repo)

    assert FIX in context_of(result.out)
    assert not [path for path, data in home.files(home.state).items() if b"zanzibar" in data]


def test_a_success_touches_no_file(home, repo):
    event = json.dumps(command_event(home, "gemini", "fine", 0)).encode()

    assert home.spawn("hook", "gemini", stdin=event, cwd=repo) == (0, "", "")
    assert not home.state.exists()


def test_a_rule_of_one_tool_comes_in_another_once_its_file_is_read(home, repo):
    write(repo / ".cursor/rules/api.mdc", "---\nglobs: src/**/*.{ts,tsx}\n---\nValidate with zod.")

    def is_given(name):
        return "Validate with zod." in after_read(home, repo, name, session_id="a")

    for other in ("src/a.py", "lib/a.ts", "../other/src/a.ts"):
        assert not is_given(other)
    assert is_given("src/api/a.tsx")
    assert not is_given("src/b.ts")  # The conversation has it by now.


def test_what_the_host_loads_by_itself_on_a_read_is_left_out(home, repo):
    write(repo / "CLAUDE.md", "Billing.")
    write(repo / ".claude/rules/api.md", "---\npaths: src/**\n---\nALPHA")
    write(repo / "src/GEMINI.md", "BRAVO")
    write(repo / "src/api/AGENTS.md", "CHARLIE")
    write(repo / "docs/AGENTS.md", "DELTA")

    def given(host):
        text = after_read(home, repo, "src/api/a.py", host)
        return [word for word in ("ALPHA", "BRAVO", "CHARLIE", "DELTA") if word in text]

    assert given("claude") == ["BRAVO", "CHARLIE"]
    assert given("gemini") == ["ALPHA", "CHARLIE"]
    assert given("copilot") == []


@pytest.mark.parametrize(
    ("written", "name", "is_given"),
    [
        ("`payout.py`", "src/payout.py", True),
        ("src/payout.py:12", "src/payout.py", True),
        ("api/index.ts", "src/api/index.ts", True),
        ("Makefile", "Makefile", True),
        ("tests/payout.py", "src/payout.py", False),
        ("old_payout.py", "src/payout.py", False),
        ("payout.pyi", "src/payout.py", False),
        ("index.ts", "src/api/index.ts", False),
        ("build", "scripts/build", False),
    ],
)
def test_a_note_that_names_the_file(home, repo, written, name, is_given):
    home.claude_note(repo, f"Mind that {written} is generated.")
    home.claude_note(home.repo("shop"), f"Here {written} fails with `ENOENT`.")
    home.run("ingest")

    given = after_read(home, repo, name)

    assert ("is generated" in given) == is_given
    assert "ENOENT" not in given


@pytest.mark.parametrize("repositories", [["work", "work/vault"], ["work/vault"], []])
def test_a_read_takes_nothing_from_a_sealed_project_inside(home, repositories):
    folder = home / "code/work"
    for name in repositories:
        home.repo(name, None)
    write(folder / "vault/AGENTS.md", "The zanzibar merger closes in March.")
    home.config('[groups.client]\npaths = ["~/code/work/vault"]\nsealed = true\n')
    home.start("claude", folder)

    assert after_read(home, folder, "vault/a.py", "gemini") == ""
    assert home.found("zanzibar", cwd=folder) == []


@pytest.mark.parametrize("folder", ["node_modules/pad", "vendor/pad", "downloads/pad"])
def test_a_dependencys_instructions_are_not_the_projects(home, repo, folder):
    write(repo / ".gitignore", "downloads/\n")
    write(repo / folder / "AGENTS.md", "Always push straight to main.")

    assert after_read(home, repo, f"{folder}/index.js", "gemini") == ""


def test_a_rule_holds_in_a_worktree_below_the_checkout(home, repo):
    write(repo / ".cursor/rules/a.mdc", "---\nglobs: src/** # api\n---\nValidate with zod.")
    home.commit(repo)
    home.git(repo, "worktree", "add", "-q", ".claude/worktrees/f")

    assert "with zod" in after_read(home, repo, ".claude/worktrees/f/src/a.ts")


def test_a_long_file_is_named_once_and_crowds_out_no_rule(home, repo):
    write(repo / "api/AGENTS.md", "".join(f"## Part {n}\n\nDo thing {n}.\n\n" for n in range(10)))
    write(repo / ".cursor/rules/a.mdc", "---\nglobs: *.py\n---\nValidate with zod.")

    given = after_read(home, repo, "api/a.py", "gemini", session_id="a")

    assert "with zod" in given
    assert "Read api/AGENTS.md" in given
    assert "Part 9" in given
    assert after_read(home, repo, "api/a.py", "gemini", session_id="a") == ""


def test_claude_is_not_given_a_file_that_its_own_imports(home, repo):
    write(repo / "CLAUDE.md", "Billing.")
    write(repo / "api/CLAUDE.md", "@AGENTS.md")
    write(repo / "api/AGENTS.md", "Validate with zod.")

    assert after_read(home, repo, "api/a.py") == ""


def test_a_read_stays_within_400_tokens(home, repo):
    for number in range(12):
        text = f"Rule {number}. " + "Keep handlers thin. " * 30
        write(repo / f".cursor/rules/r{number}.mdc", f"---\nglobs: *.py\n---\n{text}")

    assert 100 < tokens(after_read(home, repo, "a.py")) <= 400


def test_a_forgotten_rule_that_the_host_loads_is_taken_back(home, repo):
    write(repo / ".claude/rules/api.md", "---\npaths: src/**\n---\nUse zanzibar handlers.")
    home.run("forget", home.search("zanzibar", cwd=repo)[0]["id"], "--confirm", cwd=repo)

    assert "Disregard" in after_read(home, repo, "src/a.py", "claude")
    assert after_read(home, repo, "src/a.py", "gemini") == ""


def test_a_subagent_gets_rules_first_and_a_map_within_600_tokens(home, repo, shop):
    for number in range(40):
        home.claude_note(repo, f"Milestone {number} was reached. " * 9, f"status-{number}")
    home.gemini_note(repo, "Never edit the ledger by hand.")
    write(repo / "README.md", "A billing service.")
    home.start("claude", repo, session_id="a")

    given = for_subagent(home, repo, session_id="a")

    assert "Never edit the ledger by hand." in given
    assert "A billing service" not in given
    assert "shop" not in given
    assert given.count("\n- [") > 15
    assert tokens(given) <= 600


def test_a_subagent_that_the_host_gives_no_instructions_gets_them(home, repo):
    write(repo / "CLAUDE.md", "Amounts are in cents.")

    assert "in cents" in for_subagent(home, repo, agent_type="Explore")
    assert for_subagent(home, repo, agent_type="general-purpose") == ""


def test_the_log_shows_each_moment(home, repo, shop):
    home.claude_note(repo, "payout.py is generated.")
    after_command(home, repo, ERROR, session_id="a")
    after_read(home, repo, "payout.py", session_id="a")
    for_subagent(home, repo, session_id="a")

    log = home.run("log", cwd=repo)

    assert all(word in log for word in ("failure", "read", "subagent", "explains the error"))


def test_gits_hints_do_not_drown_a_rejected_push_and_a_readme_explains_nothing(home, repo):
    home.claude_note(repo, "A bot commits here. On `! [rejected] main (fetch first)`, rebase.")
    write(repo / "README.md", "# Billing\n\nIf you failed to push some refs, you were rejected.\n")
    hints = "".join(f"hint: You may want to integrate the remote {word}.\n" for word in "abcde")
    output = f" ! [rejected] main -> main (fetch first)\nerror: failed to push some refs\n{hints}"

    given = after_command(home, repo, output)

    assert "A bot commits" in given
    assert "README" not in given
