"""For any config: setup twice equals setup once, and uninstall gives the bytes back."""

import json
import tempfile
import tomllib
from contextlib import closing, contextmanager

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crossmem.editors.json_text import JsonText
from crossmem.setup import wiring
from tests.support.home import VSCODE, Home, write

names = st.text('abc é/"\\#', min_size=1, max_size=6)
values = st.recursive(
    st.none() | st.booleans() | st.integers() | names,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(names, inner, max_size=3),
    max_leaves=6,
)
groups = st.lists(st.just({"matcher": "startup", "hooks": [{"command": "mine // x"}]}), max_size=2)
settings = st.fixed_dictionaries(
    {},
    optional={
        "theme": values,
        "hooks": st.none() | st.dictionaries(st.sampled_from(["SessionStart", "Stop"]), groups),
        "permissions": st.fixed_dictionaries({}, optional={"allow": st.lists(names, max_size=2)}),
        "mcpServers": st.dictionaries(names, values, max_size=2),
        "servers": st.dictionaries(names, values, max_size=2),
        "last": values,
    },
)
savings = st.tuples(
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]), st.sampled_from(["\n", "\r\n"])
)


@st.composite
def json_texts(draw, comments=False, trailing_commas=False):
    text = json.dumps(
        draw(settings), indent=draw(st.sampled_from([None, 2, 4, "\t"])), ensure_ascii=False
    )
    lines = text.split("\n")
    for number, line in enumerate(lines):
        closes_next = lines[number + 1 : number + 2] and lines[number + 1].strip()[0] in "]}"
        if trailing_commas and closes_next and draw(st.booleans()):
            line += ","
        lines[number] = line + (
            draw(st.sampled_from(["", "", ' // "a", }', " /* ] */"])) if comments else ""
        )
    return draw(st.sampled_from(["\n".join(lines), "\n".join(lines) + "\n", ""]))


def lines_of(*choices):
    chosen = st.lists(st.sampled_from(choices), unique=True).map("\n".join)
    return st.tuples(chosen, st.sampled_from(["", "\n", "\n\n"])).map("".join)


toml_texts = st.tuples(
    lines_of('model = "x"', "# top", "a.b = 1", ""),
    lines_of(
        '\n[mcp_servers.mine]\ncommand = "x" # why', "\n[tui]\nwide = true", "\n# end", "\n[[p]]"
    ),
).map("".join) | st.sampled_from(
    ['mcp_servers = { mine = { command = "x" } }\n', 'mcp_servers.a.command = "x"\n']
)

FILES = {
    "json": ("claude", ".claude/settings.json", json_texts()),
    "jsonc": ("gemini", ".gemini/settings.json", json_texts(comments=True)),
    "jsonc with commas": ("vscode", f"{VSCODE}/mcp.json", json_texts(True, True)),
    "toml": ("codex", ".codex/config.toml", toml_texts),
    "markdown": (
        "gemini",
        ".gemini/GEMINI.md",
        lines_of("# Me", "- tabs é", "", "<!-- x -->", "```"),
    ),
}


@contextmanager
def fresh_home():
    with tempfile.TemporaryDirectory() as folder:
        home = Home(folder)
        # Windows cannot delete a database that is open.
        with closing(home.machine().bookkeeping):
            yield home


@pytest.mark.parametrize("kind", FILES)
@given(data=st.data(), saving=savings)
def test_setup_is_idempotent_and_uninstall_restores_every_byte(kind, data, saving):
    host, name, texts = FILES[kind]
    original = data.draw(texts).replace("\n", saving[1]).encode(saving[0])
    with fresh_home() as home:
        path = write(home / name, original)
        before = home.files()

        (outcome,) = wiring.install(home.machine(), [host], wiring.ALL_PARTS, {})
        once = home.files()
        wiring.install(home.machine(), [host], wiring.ALL_PARTS, {})
        twice = home.files()
        wiring.uninstall(home.machine(), [host], wiring.ALL_PARTS)

        assert [change.problem for change in outcome.changes if change.problem] == []
        assert "crossmem" in once[path].decode(saving[0])
        assert twice == once
        assert home.files() == before


@pytest.mark.parametrize("kind", FILES)
@given(data=st.data())
def test_edits_made_in_between_survive(kind, data):
    host, name, texts = FILES[kind]
    original = data.draw(texts)
    with fresh_home() as home:
        path = write(home / name, original)
        wiring.install(home.machine(), [host], wiring.ALL_PARTS, {})
        write(path, edited(kind, path.read_text("utf-8")))

        wiring.uninstall(home.machine(), [host], wiring.ALL_PARTS)

        assert meaning(kind, path.read_text("utf-8")) == meaning(kind, edited(kind, original))


def edited(kind, text):
    if kind == "toml":
        return text + "\n[added]\nkey = 1\n"
    if kind == "markdown":
        return f"Above.\n{text}\nBelow.\n"
    return JsonText(text, "comments and trailing commas").put(("added",), [1]).text


def meaning(kind, text):
    if kind == "markdown":
        return text.split()
    return (
        tomllib.loads(text)
        if kind == "toml"
        else JsonText(text, "comments and trailing commas").data
    )
