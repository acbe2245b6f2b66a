"""A hook's answer to an event, by the leader or by the hook's own process."""

import os
from collections.abc import Callable
from contextlib import suppress

from crossmem.hosts.base import Payload
from crossmem.hosts.table import HOSTS
from crossmem.recall import events
from crossmem.startup import prepared
from crossmem.system.errors import EXPECTED, explain
from crossmem.system.machine import Machine


def reply(
    host: str, payload: Payload, machine: Machine, attempt: events.Attempt
) -> tuple[str, str]:
    """Return what the hook prints, and what it says on standard error."""
    if host not in HOSTS:
        return "", f"name a host, one of: {', '.join(HOSTS)}"

    output = events.answer(HOSTS[host], payload, prepared(machine), attempt)
    return output, events.PROBE_ANSWER if events.PROBE in machine.environment else ""


def answer_alone(
    host: str,
    payload: Payload,
    environment: dict[str, str],
    abandoned: str,
    show: Callable[[str, str], None],
) -> None:
    """`abandoned` names the leader's attempt, whose reply has not arrived, if there was one."""
    machine = Machine.from_environment(**environment)
    attempt = events.Attempt(os.urandom(8).hex())
    try:
        if abandoned:
            machine.bookkeeping.drop_deliveries_of(abandoned)
        show(*reply(host, payload, machine, attempt))
    except Exception as error:
        with suppress(*EXPECTED):
            machine.bookkeeping.drop_deliveries_of(attempt.id)
        show("", explain(error, machine.state))
