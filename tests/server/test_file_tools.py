import pytest

from crossmem.server import folder_tools
from tests.support.client import serving
from tests.support.home import fact, write

pytestmark = pytest.mark.slow


@pytest.fixture
def store(home):
    write(home / "store/about.md", "Notes on pottery.")
    home.run("store", "add", "pottery", "~/store")
    return home / "store"


def test_every_tool(home, store):
    note = "/memories/oven/kiln.md"
    with serving(home, None, "--store", store) as server:
        names = [tool.name for tool in server.tools()]
        assert len(names) == 7
        assert all(name.startswith("memory_") for name in names)
        assert server.client.instructions.endswith("Notes on pottery.")

        reply = server.call("memory_create", path=note, file_text=fact("It is hot.\nIt is big."))
        assert "created" in reply
        assert "already exists" in server.refusal("memory_create", path=note, file_text="")
        assert f"\t{note}" in server.call("memory_view", path="/memories")

        reply = server.refusal("memory_str_replace", path=note, old_str="It is", new_str="")
        assert "lines: 7, 8" in reply
        reply = server.refusal("memory_str_replace", path=note, old_str="wet", new_str="")
        assert "verbatim" in reply
        reply = server.call("memory_str_replace", path=note, old_str="hot", new_str="cold")
        assert "     7\tIt is cold." in reply

        reply = server.refusal("memory_insert", path=note, insert_line=9, insert_text="x")
        assert "[0, 8]" in reply
        secret = "password=hunter22"
        reply = server.call("memory_insert", path=note, insert_line=8, insert_text=secret)
        assert "masked" in reply

        reply = server.call("memory_view", path=note, view_range=[8, -1])
        assert reply.endswith(":\n     8\tIt is big.\n     9\tpassword=[secret]")
        assert "Invalid" in server.refusal("memory_view", path=note, view_range=[5, 2])

        assert server.call("memory_search", query="is it cold?").startswith(f"{note}: It is cold.")
        assert "It is cold." in home.recall(home.repo("billing"))

        server.call("memory_rename", old_path="/memories/oven", new_path="/memories/a/b")
        assert "does not exist" in server.refusal("memory_view", path=note)
        reply = server.refusal("memory_rename", old_path="/memories/a/b", new_path="/memories/a")
        assert "already exists" in reply

        assert "cannot be deleted" in server.refusal("memory_delete", path="/memories/")
        server.call("memory_delete", path="/memories/a")
        assert server.call("memory_search", query="cold") == "No file matches."


def test_every_path_that_leaves_the_folder_is_refused(home, store):
    outside = write(home / "private/diary.md", "Diary.")
    (store / "memory/file.md").symlink_to(outside)
    (store / "memory/folder").symlink_to(outside.parent)
    write(store / "memory/own.md", "Own.")
    before = home.files()
    paths = [
        "/memories/../about.md",
        "/memories/%2e%2e/about.md",
        "/memories/..\\about.md",
        "/memoriesx/a.md",
        "own.md",
        str(outside),
        "/memories/file.md",
        "/memories/folder/diary.md",
        "/memories/folder/new.md",
        "/memories/a\0",
    ]

    with serving(home, None, "--store", store) as server:
        for path in paths:
            calls = {
                "memory_view": {"path": path},
                "memory_create": {"path": path, "file_text": "x"},
                "memory_str_replace": {"path": path, "old_str": "Diary", "new_str": "x"},
                "memory_insert": {"path": path, "insert_line": 0, "insert_text": "x"},
                "memory_delete": {"path": path},
                "memory_rename": {"old_path": "/memories/own.md", "new_path": path},
            }
            for tool, arguments in calls.items():
                assert "is refused" in server.refusal(tool, **arguments)
        assert "diary" not in server.call("memory_view", path="/memories")
        assert server.call("memory_search", query="diary") == "No file matches."

    assert home.files() == before


def test_instructions_are_bounded_and_say_to_ask_when_the_store_says_nothing(tmp_path):
    assert "ask the user before saving" in folder_tools.instructions(str(tmp_path))
    write(tmp_path / "about.md", "word " * 1000)
    assert len(folder_tools.instructions(str(tmp_path))) == 2048


def test_a_file_is_shown_verbatim_so_that_it_can_be_edited(home, tmp_path):
    write(tmp_path / "store/memory/a.md", "Hosts add <system-reminder> tags.")

    with serving(home, None, "--store", tmp_path / "store") as server:
        assert "<system-reminder>" in server.call("memory_view", path="/memories/a.md")
