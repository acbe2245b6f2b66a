import pytest

from crossmem import cli
from tests.support.home import write

COMMANDS = [name for section in cli.SECTIONS.values() for name in section]


def completions(home, line, cwd=None):
    """Return what bash is offered at the end of a command line."""
    env = {
        "_CROSSMEM_COMPLETE": "bash_complete",
        "COMP_WORDS": line,
        "COMP_CWORD": str(line.count(" ")),
    }
    return home.run(cwd=cwd, **env).split()


@pytest.mark.parametrize("command", COMMANDS)
def test_help_has_an_example(home, command):
    examples = home.run(command, "--help").partition("Example")[2]

    assert f"crossmem {command}" in examples


def test_a_terminal_gets_highlights_and_a_pipe_gets_plain_text(home, repo):
    home.save("The [bold]kiln[/x] :key: \x1b]0;title\x07 cools.", cwd=repo)

    styled = home.in_terminal("search", "kiln")
    plain = home.run("search", "kiln")

    assert "\x1b[1;33mkiln" in styled
    assert "[/x] :key:" in styled
    assert "\x1b]" not in styled
    assert "\x1b" not in plain
    assert "(personal, billing, 20" in plain


def test_text_passes_whatever_the_locale(home, repo):
    env = {"PYTHONIOENCODING": "cp1252", "LC_ALL": "C"}
    home.spawn("save", "Argument → 茶 🚀", cwd=repo, env=env)
    home.spawn("save", "-", stdin="Input → 茶 🚀".encode(), cwd=repo, env=env)

    assert home.spawn("list", cwd=repo, env=env).out.count("→ 茶 🚀") == 2


def test_a_closed_pipe_is_no_error_message(home, repo):
    home.save("word " * 19_000, cwd=repo)

    with home.popen("list", "--all", "--json") as process:
        process.stdout.close()
        assert process.stderr.read() == b""


def test_completion_of_commands_and_projects(home, repo):
    home.run("init", cwd=repo)

    assert completions(home, "crossmem rec") == ["plain,recall"]
    assert completions(home, "crossmem list -p bi") == ["plain,billing"]
    assert "_CROSSMEM_COMPLETE" in home.run("completion", "zsh")


def test_an_unknown_command_exits_1_as_2_would_block_a_hosts_prompt(home):
    assert "No such command 'prompt-search'" in home.fail("prompt-search", "--anything")
    assert home.attempt("search", "--anything").status == 2


def test_completing_a_name_or_filtering_by_a_project_records_nothing(home, repo):
    write(repo / "AGENTS.md", "Never send invoices twice.")

    assert completions(home, "crossmem list -p ", cwd=repo) == ["plain,everywhere"]
    assert not home.state.exists()

    assert home.json("list", "-p", repo) == home.json("projects") == []
    assert "invoices" in home.run("recall", "-p", repo)


def test_a_first_run_with_nothing_says_what_to_do(home):
    said = home.setup()

    assert "No coding tool" in said
    assert "Restart" not in said
    assert "crossmem save" in said
