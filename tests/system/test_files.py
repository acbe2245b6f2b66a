import os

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
