"""Full, read-only and limited file systems, as real as a test can make them."""

import os
import resource
import shlex
import shutil
import subprocess
import sys

import pytest

from tests.support.home import CROSSMEM, context_of, write

pytestmark = pytest.mark.slow

ISOLATED = ["unshare", "--mount", "--map-root-user"]


def can_mount():
    probe = [*ISOLATED, "mount", "-t", "tmpfs", "none", "/mnt"]
    return shutil.which("unshare") and subprocess.run(probe, capture_output=True).returncode == 0


needs_mounts = pytest.mark.skipif(not can_mount(), reason="this system has no mount namespaces")


def with_mounts(home, cwd, script):
    script = f'crossmem() {{ {shlex.join(CROSSMEM)} "$@"; }}\n{script}'
    return subprocess.run(
        [*ISOLATED, "sh", "-c", script],
        env=home.env,
        cwd=cwd,
        text=True,
        capture_output=True,
        input="",
    )


@needs_mounts
def test_a_full_disk_gives_a_clear_error_and_damages_nothing(home, repo):
    home.claude_note(repo, "From Claude.")
    home.state.mkdir()

    run = with_mounts(
        home,
        repo,
        """
        mount -t tmpfs -o size=2m none ~/.crossmem
        crossmem save "Saved before." >/dev/null
        cat /dev/zero > ~/.crossmem/filler 2>/dev/null
        crossmem save "Never acknowledged."
        crossmem hook claude
        rm ~/.crossmem/filler
        crossmem save "Saved after." >/dev/null
        crossmem list
    """,
    )

    reply, *listed = run.stdout.splitlines()
    assert "No space left on device" in run.stderr
    assert "unexpected" not in run.stderr
    assert "Saved before." in context_of(reply)
    assert sorted(row.split("\t")[-1] for row in listed) == [
        "From Claude.",
        "Saved after.",
        "Saved before.",
    ]


@needs_mounts
@pytest.mark.parametrize("was_used", [True, False])
def test_a_read_only_home_still_recalls(home, repo, was_used):
    if was_used:
        home.save("Saved before.", cwd=repo)
    home.claude_note(repo, "Not indexed yet.")

    run = with_mounts(
        home,
        repo,
        """
        mount --bind ~ ~ && mount -o remount,bind,ro ~
        crossmem hook claude; crossmem search indexed; crossmem save "New."; crossmem doctor
    """,
    )

    assert run.stdout.count("Not indexed yet.") == 2
    assert "cannot be written" in run.stdout
    assert run.stderr.count("\n") == 1
    assert "Read-only file system" in run.stderr


def test_a_file_system_that_cannot_share_memory_does_without_wal(home, repo, tmp_path):
    if not shutil.which("cc") or sys.platform != "linux":
        pytest.skip("no C compiler to imitate such a file system with")
    source = write(
        tmp_path / "no_mmap.c",
        """
        #include <errno.h>
        #include <sys/mman.h>
        #include <sys/syscall.h>
        #include <unistd.h>
        void *mmap64(void *at, size_t size, int protection, int flags, int file, off_t offset) {
            if (file >= 0 && (flags & MAP_SHARED)) { errno = ENODEV; return MAP_FAILED; }
            return (void *)syscall(SYS_mmap, at, size, protection, flags, file, offset);
        }
    """,
    )
    subprocess.run(["cc", "-shared", "-fPIC", "-o", tmp_path / "no_mmap.so", source], check=True)
    options = {"cwd": repo, "env": {"LD_PRELOAD": str(tmp_path / "no_mmap.so")}}

    assert home.spawn("save", "The kiln cools overnight.", **options).err == ""
    assert "kiln" in home.spawn("search", "kiln", **options).out
    assert (home.state / "index.db").read_bytes()[18] == 1  # the header's mark for "not WAL"


@pytest.mark.parametrize("levels_up", [0, 1, 2, 3, 4])
def test_what_is_briefly_unreadable_does_not_count_as_deleted(home, repo, levels_up):
    note = home.claude_note(repo, "The kiln cools overnight.")
    home.run("ingest")
    closed = [note, *note.parents][levels_up]
    # Root reads everything, unless it gives that right up.
    unprivileged = []
    if os.geteuid() == 0:
        unprivileged = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"]

    closed.chmod(0)
    run = subprocess.run(
        [*unprivileged, *CROSSMEM, "search", "kiln"],
        env=home.env,
        cwd=repo,
        text=True,
        capture_output=True,
    )
    closed.chmod(0o700)

    assert "cools overnight" in run.stdout
    assert "Permission denied" in run.stderr


def test_input_past_the_limits_is_refused_within_500_mb(home, repo):
    def capped():
        resource.setrlimit(resource.RLIMIT_AS, (500 * 2**20,) * 2)

    with open(write(home.claude_memory(repo) / "huge.md", ""), "r+b") as huge:
        huge.truncate(2 * 2**30)
    commands = (["ingest"], ["search", "a" * 100_000], ["save", "-"], ["import", huge.name])
    with open("/dev/zero", "rb") as endless:
        results = [
            home.popen(*arguments, cwd=repo, stdin=endless, preexec_fn=capped)
            .communicate()[1]
            .decode()
            for arguments in (*commands, ["hook", "claude"])
        ]

    assert ["over the limit" in said for said in results] == [True] * len(commands) + [False]
    assert results[-1] == ""
