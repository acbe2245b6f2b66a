import json
from fnmatch import fnmatch

import pytest

from crossmem.system import layout
from tests.support.client import serving
from tests.support.home import write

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


@pytest.mark.slow
def test_a_state_file_of_the_wrong_shape_is_named_or_done_without(home, repo, tmp_path):
    home.config('[groups.acme]\nremotes = ["github.com/acme"]\n')
    home.gemini_note(repo, "The kiln cools overnight.")
    home.claude_note(repo, "The shed is cold.")
    home.setup("--host", "claude")
    home.run("store", "add", "work", tmp_path / "work")
    home.run("sync", cwd=repo)
    home.start("gemini", repo, session_id="s")
    sound = {path: path.read_bytes() for path in home.state.rglob("*.json")}

    for path, data in sound.items():
        for wrong in [[1], *misshapen(json.loads(data))]:
            for other in sound.items():
                write(*other)
            write(path, json.dumps(wrong))
            for command in (["recall"], ["setup", "--uninstall", "--dry-run"]):
                said = home.attempt(*command, cwd=repo).err
                assert not said or f"{path} is damaged" in said, (path, wrong)
