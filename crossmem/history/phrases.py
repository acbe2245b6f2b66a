"""Wording on past conversations that the command line and the server share."""

import time

from crossmem.history.finding import Found
from crossmem.hosts.transcript import Turn
from crossmem.projects.addresses import short_name

_SPEAKERS = {"user": "User", "assistant": "Assistant", "summary": "Summary", "edit": "Edited"}


def origin(found: Found) -> str:
    own = found.transcript
    project = short_name(found.project) if found.project else "no one project"
    parent = [f"a subagent of {own.parent}"] if own.parent else []
    date = time.strftime("%Y-%m-%d", time.localtime(own.updated))
    return ", ".join([own.host, project, date, *parent])


def label(turn: Turn) -> str:
    return f"@{turn.number} {_SPEAKERS[turn.kind]}:"
