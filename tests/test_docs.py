"""The manual's examples are run, and its links and generated page are checked."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from crossmem import config
from demo import home as demo_home
from tests.support import reference
from tests.support.home import Home

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text("utf-8"), re.DOTALL)


def test_the_reference_is_current():
    assert reference.PAGE.read_text("utf-8") == reference.render(), reference.__doc__
    assert reference.state_table() in reference.PRIVACY.read_text("utf-8"), reference.__doc__


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"(?s)```.*?```|`[^`\n]*`", "", page.read_text("utf-8"))

    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)", prose):
        target = page.parent / name if name else page
        assert target.exists(), name
        assert not anchor or anchor in anchors(target), (name, anchor)


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.+)", page.read_text("utf-8"))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page, "console")], ids=lambda page: page.name
)
def test_examples_run_and_print_what_is_shown(tmp_path, page):
    """The examples run in the demo's home.

    An id in one stands for the last id that was printed, and a URL for an empty remote.
    """
    home = Home(demo_home.build(tmp_path / "home"))
    last_id = None
    for example in "".join(blocks(page, "console")).split("$ ")[1:]:
        command, _, shown = example.partition("\n")
        program, *arguments = shlex.split(command, comments=True)
        for number, argument in enumerate(arguments):
            if argument.startswith("git@"):
                arguments[number] = tmp_path / argument.partition(":")[2]
                home.git(tmp_path, "init", "-q", "--bare", arguments[number])
        arguments = [last_id if argument == "ID" else argument for argument in arguments]

        if arguments == ["setup"]:
            arguments.append("--no-semantic")  # It would download the model.

        printed = home.run(*arguments, cwd=home / "code/checkout")

        assert program == "crossmem"
        assert all(
            line in without_varying(printed) for line in without_varying(shown).split("\n")
        ), printed
        last_id = next(iter(re.findall(r"(?m)^(?:Saved )?(\w{10}) (?: |for)", printed)), last_id)


def without_varying(text):
    text = re.sub(
        r"(?m)(?:(?<=\[)|(?<=Saved )|(?<=Shared )|(?<=Corrected )|^)[a-z][a-z0-9]{9}\b", "ID", text
    )
    text = re.sub(r"\[[a-z][a-z0-9]{3}\]", "[ID]", text)
    return re.sub(r"\d{4}-\d\d-\d\d", "DATE", text)


@pytest.mark.parametrize(
    "text", [text for page in PAGES if page.stem != "plugins" for text in blocks(page, "toml")]
)
def test_example_configs_are_valid(home, text):
    default = config.load(home.machine())
    home.config(text)

    assert config.load(home.machine()) != default


def test_the_demo_runs_and_touches_nothing_of_the_users(home):
    before = sorted(home.path.rglob("*"))
    env = home.env | {"CLAUDE_CONFIG_DIR": str(home / "mine"), "CROSSMEM_HOME": str(home / "mine")}

    run = subprocess.run(
        [sys.executable, "-m", "demo"], cwd=ROOT, env=env, text=True, capture_output=True
    )

    assert (run.returncode, run.stderr, run.stdout.count("<crossmem-memory>")) == (0, "", 3)
    assert sorted(home.path.rglob("*")) == before
