"""Typing into a host that runs in a terminal, as a person would."""

import os
import re
import select
import subprocess
import termios
import time

_ESCAPE = r"\x1b\[[0-9;?<>=]*[A-Za-z]"
_QUIET_SECONDS = 0.7  # A host takes keys that come sooner for pasted text, or drops them.
_ROWS_AND_COLUMNS = (50, 200)


def run(argv, env, cwd, typed, timeout):
    """Wait for each pattern and then type its keys. The patterns see the screen without spaces."""
    screen, terminal = os.openpty()
    termios.tcsetwinsize(terminal, _ROWS_AND_COLUMNS)
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), terminal)
    subprocess.Popen(argv, env=env | {"TERM": "xterm"}, cwd=cwd, start_new_session=True, **streams)

    deadline = time.monotonic() + timeout
    shown = ""
    for pattern, keys in typed:
        latest = ""
        while time.monotonic() < deadline and not re.search(pattern, latest):
            latest += _read_until_quiet(screen)
        shown += f"{latest}\n"
        if not re.search(pattern, latest):
            return {"returncode": None, "stdout": shown, "stderr": f"Waited for {pattern}"}
        os.write(screen, keys.encode())
    return {"returncode": 0, "stdout": shown, "stderr": ""}


def _read_until_quiet(screen):
    data = b""
    while select.select([screen], [], [], _QUIET_SECONDS)[0]:
        data += os.read(screen, 65536)
    return re.sub(rf"{_ESCAPE}|\s", "", data.decode(errors="replace"))
