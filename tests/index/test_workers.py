"""A large ingest is spread over several processes."""

import pytest

from crossmem.index import workers
from tests.support.home import write


@pytest.fixture
def shares(home, monkeypatch):
    """The shares that were handed to workers."""
    monkeypatch.setattr(workers, "_FILES_PER_PROCESS", 4)
    monkeypatch.setattr(workers, "_FILES_WHILE_STARTING", 0)
    monkeypatch.setattr("os.cpu_count", lambda: 3)
    handed = []
    start = workers._start  # noqa: SLF001
    monkeypatch.setattr(workers, "_start", lambda *given: handed.append(given[0]) or start(*given))

    for project in range(6):
        folder = home.repo(f"shop{project}")
        for number in range(4):
            home.claude_note(folder, f"Kiln {project}.{number} is hot.", f"note{number}")
        write(home.claude_memory(folder) / "binary.md", b"\0")
    return handed


def test_they_index_and_report_what_one_process_would(home, shares, monkeypatch):
    together = home.attempt("ingest"), home.json("list", "--all")
    assert len(shares) == 2

    monkeypatch.setattr("os.cpu_count", lambda: 1)
    alone = home.attempt("ingest", "--rebuild"), home.json("list", "--all")

    assert together[1] == alone[1]
    assert together[0].out == alone[0].out
    assert sorted(together[0].err.splitlines()) == sorted(alone[0].err.splitlines())


def test_none_brings_back_what_was_purged(home, shares):
    for hit in home.search("kiln", "-n", "50")[::2]:
        home.run("forget", hit["id"], "--purge", "--confirm")

    home.run("ingest", "--rebuild")

    assert len(home.search("kiln", "-n", "50")) == 12


def test_what_a_failed_one_leaves_is_indexed_all_the_same(home, shares, monkeypatch):
    monkeypatch.setattr("sys.executable", "/bin/false")

    assert len(home.search("kiln", "-n", "50")) == 24
    assert shares
