"""What only Windows can show. CI runs this under Wine; see `run`."""

import json
import os
import stat
import subprocess
import threading

from crossmem.system import files
from tests.support.client import serving
from tests.support.home import context_of, write
from tests.support.transcripts import Talk
from tests.support.waiting import eventually

TEXT = "The kiln → 茶叶 cools overnight."


def test_the_main_job_from_setup_to_hook_search_and_server(home):
    project = home.repo("my billing")
    home.claude_note(project, TEXT)
    Talk(home, project, "Rename the ledger.", "Half done.")
    settings = write(home / ".gemini/settings.json", '{\r\n  "theme": "dark"\r\n}\r\n')
    original = settings.read_bytes()

    assert home.spawn("setup", "--no-semantic").status == 0

    event = json.dumps({"hook_event_name": "SessionStart", "cwd": str(project)}).encode()
    given = context_of(home.spawn("hook", "gemini", stdin=event).out)
    assert TEXT in given and "Claude Code worked in this checkout" in given
    assert TEXT in home.spawn("search", "kiln").out
    with serving(home, roots=[project]) as server:
        server.call("mem_save", content="The shed is cold.")
        assert "The shed is cold." in server.call("mem_recall")
        assert "Rename the ledger." in server.call("mem_history")
    eventually(lambda: "Rename" in home.spawn("history", "search", "ledger").out)
    assert home.spawn("setup", "--uninstall").status == 0
    assert settings.read_bytes() == original


def test_nul_is_no_terminal(home):
    with home.popen("list", "--unseal", stdin=subprocess.DEVNULL) as process:
        assert b"needs a terminal" in process.communicate()[1]


def test_a_file_is_replaced_once_its_reader_has_closed_it(tmp_path):
    path = write(tmp_path / "state.json", "old")
    with open(path, "rb") as reader:
        threading.Timer(0.3, reader.close).start()

        files.replace(str(path), b"new")

    assert path.read_bytes() == b"new"


def test_a_folder_with_read_only_files_is_removed(tmp_path):
    os.chmod(write(tmp_path / "store/.git/objects/ab/cdef", "blob"), stat.S_IREAD)

    files.remove_tree(str(tmp_path / "store"))

    assert not (tmp_path / "store").exists()


def test_gemini_is_not_given_its_own_notes_though_it_writes_paths_in_lower_case(home):
    project = home.repo("Billing")
    folder = home.gemini_note(project, TEXT, "MEMORY").parents[1]
    write(folder / ".project_root", str(project).lower())
    write(home / ".gemini/projects.json", {"projects": {str(project).lower(): folder.name}})

    assert TEXT in home.start("claude", project)
    assert home.start("gemini", project) == ""
