import os
from pathlib import Path

import pytest

from crossmem.system import files
from crossmem.system.errors import CrossmemError
from tests.support.home import write


def test_replacing_keeps_a_symlink_and_the_mode(tmp_path):
    real = write(tmp_path / "real", "old")
    real.chmod(0o640)
    (link := tmp_path / "link").symlink_to(real)

    files.replace(str(link), b"new")

    assert link.is_symlink()
    assert (real.read_text(), real.stat().st_mode & 0o777) == ("new", 0o640)
    assert sorted(os.listdir(tmp_path)) == ["link", "real"]


def test_a_save_syncs_its_file_before_the_rename_and_its_folder_after(home, repo, monkeypatch):
    """A power cut cannot be staged, so this watches the calls that let a file survive one."""
    real_fsync = os.fsync
    real_replace = os.replace
    calls = []

    def fsync(descriptor):
        status = os.fstat(descriptor)
        calls.append(("fsync", status.st_ino, status.st_size))
        real_fsync(descriptor)

    def replace(source, target):
        calls.append(("replace", target))
        real_replace(source, target)

    monkeypatch.setattr(os, "fsync", fsync)
    monkeypatch.setattr(os, "replace", replace)

    path = Path(home.json("save", "The kiln cools overnight.", cwd=repo)["path"])

    # A rename keeps the inode, and the size shows that the whole text had been written.
    file = path.stat()
    rename = calls.index(("replace", str(path)))
    assert ("fsync", file.st_ino, file.st_size) in calls[:rename]
    assert ("fsync", path.parent.stat().st_ino) in [call[:2] for call in calls[rename:]]


def test_a_fifo_is_refused_without_waiting(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(CrossmemError, match="not a regular file"):
        files.read_text(str(tmp_path / "pipe"))


def test_all_state_is_private(home, repo):
    home.save("The kiln cools overnight.", cwd=repo)
    home.setup("--host", "claude")

    modes = {
        (path.is_dir(), path.stat().st_mode & 0o777)
        for path in [home.state, *home.state.rglob("*")]
    }

    assert modes == {(True, 0o700), (False, 0o600)}
