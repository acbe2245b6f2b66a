"""What the shell is offered for a project or an id. It reads the index as it is."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Literal

import click
from click.shell_completion import CompletionItem

from crossmem.system.errors import EXPECTED
from crossmem.text.frame import printable

if TYPE_CHECKING:
    from crossmem.caller.caller import Caller
    from crossmem.hosts.transcript import Transcript
    from crossmem.model import Memory

_MOST_IDS = 200


def project(_context: click.Context, _option: click.Parameter, start: str) -> list[CompletionItem]:
    from crossmem.model import EVERYWHERE

    def names(caller: "Caller") -> list[CompletionItem]:
        known = sorted({EVERYWHERE, *caller.projects.names()})
        return [CompletionItem(name) for name in known if name.startswith(start.lower())]

    return _offered(names, look="nowhere")


def memory_id(_context: click.Context, _given: click.Parameter, start: str) -> list[CompletionItem]:
    """With nothing typed, only this project's are offered."""
    from crossmem.browse import lookup

    def memories(caller: "Caller") -> list["Memory"]:
        return caller.index.with_id_start(start) if start else lookup.listing(caller, None)

    return _offered(lambda caller: _items(memories(caller), start))


def forgotten_id(
    _context: click.Context, _given: click.Parameter, start: str
) -> list[CompletionItem]:
    from crossmem.editing import forgetting
    from crossmem.history import forgotten

    def items(caller: "Caller") -> list[CompletionItem]:
        conversations = [found.transcript for found in forgotten.restorable(caller)]
        return _items([*forgetting.restorable(caller, None), *conversations], start)

    return _offered(items)


def _items(found: "Sequence[Memory | Transcript]", start: str) -> list[CompletionItem]:
    titles = {each.id: " ".join(printable(each.title).split()) for each in found}
    items = [CompletionItem(key, help=titles[key]) for key in titles if key.startswith(start)]
    return items[:_MOST_IDS]


def _offered(
    work: Callable[["Caller"], list[CompletionItem]], look: Literal["here", "nowhere"] = "here"
) -> list[CompletionItem]:
    from crossmem.access import PERSON
    from crossmem.caller.opening import opened
    from crossmem.startup import current_machine

    with suppress(*EXPECTED), opened(current_machine(), None, PERSON, look=look) as caller:
        return work(caller)
    return []
