import pytest

from crossmem import config
from tests.support.home import write

SEALED = '[groups.client]\nremotes = ["github.com/client"]\nsealed = true\n'


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ("[recall]\nbudget = \n", 2),
        ('[groups.a]\nremotes = ["x"]\nseald = true\n', 3),
        ('\n[groups.a]\nremotes = ["x"]\nsealed = "yes"\n', 4),
        ("# none\n[groups.a]\nsealed = true\n", 2),
        ('[groups.a]\npaths = ["relative"]\n', 2),
        ("[recall]\nbudget = 5\n", 2),
    ],
)
def test_a_broken_config_fails_closed_and_gives_the_line(home, repo, text, line):
    home.claude_note(repo, "The kiln cools overnight.")
    home.config(text)

    result = home.attempt("search", "kiln", cwd=repo)

    assert (result.status, result.out) == (1, "")
    assert f"line {line}" in result.err


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_config_reads_the_same_however_it_was_saved(home, encoding, newline):
    write(home.state / "config.toml", f"# café\n{SEALED}".replace("\n", newline).encode(encoding))

    assert config.load(home.machine()).groups == (
        config.Group("client", ("github.com/client",), (), True),
    )


def test_an_edit_takes_effect_at_once(home):
    for budget in (500, 600):
        home.config(f"[recall]\nbudget = {budget}\n")
        assert config.load(home.machine()).budget == budget
