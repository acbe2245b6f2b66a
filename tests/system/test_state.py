import json
from fnmatch import fnmatch

import pytest

from crossmem import config
from crossmem.system import layout
from tests.support.client import serving
from tests.support.home import write

pytestmark = pytest.mark.slow

MARKERS = (b"zanzibar", b"quetzal")


@pytest.fixture
def used(home, repo, model, tmp_path):
    """A home in which every kind of state has been written. Returns the ids of two notes."""
    write(home / ".gemini/GEMINI.md", "- Be brief.\n- The quetzal nests here.")
    home.gemini_note(repo, "The kiln cools overnight.")
    home.config(f'[semantic]\nmodel = "{model}"\n')
    home.setup()
    ids = [home.save("The zanzibar office closes.", cwd=repo), home.search("quetzal")[0]["id"]]
    home.git(tmp_path, "init", "-q", "--bare", "team.git")
    index = home.state / "index.db"
    index.write_bytes(b"damaged" + index.read_bytes())
    for command in (
        ["store", "join", tmp_path / "team.git"],
        ["store", "sync"],
        ["semantic", "on"],
    ):
        home.run(*command, cwd=repo)
    for command in (["sync"], ["review"], ["graph", "--no-open"]):
        home.run(*command, cwd=repo)
    home.spawn("hook", "claude", stdin=json.dumps({"session_id": "s"}).encode(), cwd=repo)
    with serving(home, repo) as server:
        server.call("mem_search", query="zanzibar")
    for killed in (".graph.html.0a1b.tmp", "stores/personal/memory/.a.md.0a1b.tmp"):
        write(home.state / killed, "The zanzibar office closes.")
    return ids


def holders(home):
    found = home.files(home.state).items()
    return {str(p.relative_to(home.state)) for p, data in found if any(m in data for m in MARKERS)}


def entries_for(name):
    return [file for file in layout.FILES if fnmatch(name.removeprefix("."), f"{file.pattern}*")]


def test_the_table_names_every_file_and_knows_which_hold_text(home, used):
    names = [str(path.relative_to(home.state)) for path in home.files(home.state)]

    assert [name for name in names if not entries_for(name)] == []
    assert {file for name in holders(home) for file in entries_for(name)} == {
        layout.STORES,
        layout.BACKUPS,
        layout.INDEX,
        layout.DAMAGED,
        layout.GRAPH,
    }


def test_a_purge_reaches_each_of_them(home, used):
    others = [write(home.state / name, "Mine.") for name in ("tmp/draft.md", "photo.damaged")]

    said = [home.run("forget", memory_id, "--purge", "--confirm") for memory_id in used]

    assert holders(home) == set()
    assert "is now blank" in said[1]
    assert all(path.exists() for path in others)
    home.run("setup", "--uninstall")
    assert (home / ".gemini/GEMINI.md").read_text() == "- Be brief.\n- The quetzal nests here."


def test_doctor_says_where_text_is(home, repo):
    home.save("The kiln cools overnight.", cwd=repo)
    home.run("graph", "--no-open")
    assert "forgot; the search index; the page that `graph` wrote\n" in home.run("doctor")


def misshapen(value):
    """`value` with one part of it, at any depth, of the wrong kind or missing."""
    yield 7 if isinstance(value, str) else "text"
    if isinstance(value, dict):
        for key in value:
            yield {other: value[other] for other in value if other != key}
            yield from (value | {key: wrong} for wrong in misshapen(value[key]))
    elif isinstance(value, list) and value:
        yield from ([wrong, *value[1:]] for wrong in misshapen(value[0]))


@pytest.mark.parametrize("is_emptied", [False, True])
def test_damaged_bookkeeping_is_named_and_never_replaced(home, repo, tmp_path, is_emptied):
    home.spawn("store", "add", "work", tmp_path / "work")
    home.spawn("save", "The kiln cools overnight.", cwd=repo)
    path = home.state / "state.db"
    damaged = b"" if is_emptied else b"damaged" + path.read_bytes()
    path.write_bytes(damaged)

    for command in (["recall"], ["ingest", "--rebuild"], ["store", "list"]):
        result = home.spawn(*command, cwd=repo)
        assert (result.status, result.out) == (1, "")
        assert f"{path} is damaged" in result.err
    assert home.spawn("hook", "claude", stdin=b"{}", cwd=repo)[:2] == (0, "")
    assert path.read_bytes() == damaged


def test_bookkeeping_outlasts_the_indexes(home, repo, tmp_path):
    home.run("store", "add", "work", tmp_path / "work")
    home.claude_note(repo, "The kiln cools overnight.")
    home.start("codex", repo, session_id="first")

    home.run("ingest", "--rebuild")
    for path in home.state.glob("index.db*"):
        path.unlink()

    assert [store["name"] for store in home.json("store", "list")] == ["personal", "work"]
    assert [logged["conversation"] for logged in home.json("log")] == ["first"]


def test_hooks_keep_the_write_ahead_log_short(home, repo):
    home.claude_note(repo, "The kiln cools overnight.")
    for number in range(100):
        home.start("codex", repo, session_id=str(number))

    assert (home.state / "state.db-wal").stat().st_size < 300_000


def test_a_default_setup_writes_no_setting(home):
    home.run("setup", "--host", "claude", HF_HUB_OFFLINE="1")
    home.run("history", "on")

    assert not (home.state / "config.toml").exists()


@pytest.mark.parametrize(
    "text",
    [
        "# Mine\n[recall]\nbudget = 3000  # more\n",
        "[history]\n# Think twice.\n\n[recall]\nbudget = 3000\n",
        "# Mine\r\nrecall.budget = 3000\r\n",
        "recall = { budget = 3000 }",
    ],
)
def test_a_switch_leaves_the_rest_of_the_settings_alone(home, text):
    home.config(text)
    before = config.load(home.machine())

    home.run("history", "off")
    assert config.load(home.machine()) == before._replace(history=False)

    home.run("history", "on")
    assert (home.state / "config.toml").read_text().split() == text.split()
