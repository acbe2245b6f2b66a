"""A task that is begun in one real host reaches another's model through one call."""

import pytest

from tests.real_hosts import rig
from tests.real_hosts.asking import WITH_COMMANDS, ask, command, crossmem_tool, edit, needs_hosts
from tests.support.home import write

pytestmark = needs_hosts

RESUME = {
    "claude": ["--continue"],
    "gemini": ["--resume", "latest"],
    "copilot": ["--continue"],
    "codex": ["resume", "--last"],
    "opencode": ["--continue"],
}


@pytest.mark.parametrize("first", WITH_COMMANDS)
def test_every_host_can_carry_on(home, repo, first):
    home.setup(*(f"--host={host}" for host in rig.HOSTS))
    write(repo / "check.sh", "echo error: $((6 * 7))-MIKE; exit 3\n")
    ask(home, first, repo, "Add the NOVEMBER payout.")
    calls = [edit(first, repo / "oscar.py"), command(first, "sh check.sh")]
    constraint = "Never touch the PAPA schema."
    ask(home, first, repo, constraint, tool_call=calls, allow_commands=True, args=RESUME[first])
    home.commit(repo)  # Now only the transcript can name the file.
    before = set(home.path.rglob("*.jsonl"))
    known = {listed["id"] for listed in home.json("history", "list")}

    for second in rig.HOSTS:
        run = ask(home, second, repo, "carry on", tool_call=crossmem_tool(second, "mem_history"))

        unasked, briefed = run.texts[-2:]
        for wanted in ("NOVEMBER payout", constraint, "oscar.py", "42-MIKE"):
            assert wanted in briefed, second
        assert "NOVEMBER" not in unasked
        assert "PAPA" not in unasked
        assert "worked in this checkout" in unasked

        # The next host must find the first conversation to be the latest.
        for path in set(home.path.rglob("*.jsonl")) - before:
            path.unlink()
        for listed in home.json("history", "list", "--host", "opencode"):
            if listed["id"] not in known:
                home.run("forget", listed["id"], "--confirm")
