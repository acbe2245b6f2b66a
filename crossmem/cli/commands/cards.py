"""`cards`, and the question that `setup` asks about them."""

import shutil
import sys

import click

from crossmem import jobs, phrases
from crossmem.caller.caller import Caller
from crossmem.cards import choosing, consent, exchange, status, writing
from crossmem.cards.consent import Consent
from crossmem.cli import common, options, output, terminal
from crossmem.hosts.table import HOSTS
from crossmem.model import Memory
from crossmem.startup import current_machine
from crossmem.system import files
from crossmem.system.errors import CrossmemError

_WRITERS = [host.name for host in HOSTS.values() if host.writes_cards]
_OUT_OF_REACH = (
    "The notes that still lack one are from projects where this tool has not been used."
    " An agent there can write theirs from `crossmem cards export --missing`."
)
_NO_WRITER = (
    "Cards need Claude Code or Codex on the PATH."
    " Any other agent can write them from `crossmem cards export --missing`."
)


@click.group("cards")
def command() -> None:
    """Give notes the index cards by which they arrive at the right moment.

    \b
    Example:
      crossmem cards write
    """


@command.command("write")
@click.option("--host", type=click.Choice(_WRITERS), help="The tool that writes them.")
@click.option("--confirm", "--cards", is_flag=True, help="Agree without being asked.")
def write(host: str | None, confirm: bool) -> None:
    """Have your own Claude Code or Codex write the missing cards.

    It asks first. Run inside a sealed project, it asks for that group alone.

    \b
    Example:
      crossmem cards write --host codex
    """

    def work(caller: Caller) -> writing.Outcome:
        wanted = _offer(caller, host, caller.view.own_seal)
        memories = choosing.waiting(caller, wanted)
        if wanted != consent.given(caller.machine):
            _require_agreement(caller, wanted, memories, is_confirmed=confirm)
            consent.give(caller.machine, wanted)

        try:
            with output.progress("Writing cards", least=1) as advance:
                return writing.write(caller, memories, advance)
        except files.BusyError as error:
            message = "Cards are being written already. `crossmem cards status` shows how far."
            raise CrossmemError(message) from error

    outcome = common.run(work)
    output.line(f"Wrote {phrases.count(outcome.written, 'card', 'cards')}.")
    if not outcome.written and not outcome.left and common.run(status.of).lacking:
        output.line(_OUT_OF_REACH)
    if outcome.left:
        reason = outcome.stopped_by or "the model gave them none"
        output.line(f"Left {phrases.count(outcome.left, 'note', 'notes')} without: {reason}.")
    sys.exit(1 if outcome.is_error else 0)


@command.command("export")
@options.project
@click.option("--missing", is_flag=True, help="Print the instruction and the notes that lack one.")
@options.unseal
def export(project: str | None, missing: bool) -> None:
    """Print the cards as JSON Lines.

    With --missing, it prints what any agent needs to write this project's.

    \b
    Example:
      crossmem cards export --missing
    """
    lines = common.run(exchange.missing if missing else exchange.export, project)
    sys.stdout.writelines(lines)
    if not lines:
        output.note("No note here lacks a card." if missing else "No note has a card.")


@command.command("import")
@click.argument("path", metavar="FILE")
@options.unseal
def import_(path: str) -> None:
    """Add cards from JSON Lines of id, kind, gist, when, commands and errors.

    \b
    Example:
      crossmem cards import cards.jsonl
    """
    imported = common.run(exchange.import_file, path)
    message = f"Imported {phrases.count(imported.added, 'card', 'cards')}."
    if imported.unknown:
        message += f" Skipped {imported.unknown:,} whose id no note has."
    if imported.outdated:
        message += f" Skipped {imported.outdated:,} whose note has changed since `cards export`."
    output.line(message)
    common.run_as_is(_embed_later)


@command.command("status")
@options.as_json
@options.unseal
def show_status(as_json: bool) -> None:
    """Show how many notes have cards, what they have cost, and the last error.

    \b
    Example:
      crossmem cards status
    """
    found = common.run(status.of)
    if as_json:
        output.as_json(found._asdict())
        return
    for line in filter(None, [*found.lines(), found.error_line()]):
        output.line(f"{line[0].upper()}{line[1:]}.")


@command.command("off")
def off() -> None:
    """Send no more notes to a model. The cards that exist stay in use.

    \b
    Example:
      crossmem cards off
    """
    consent.withdraw(current_machine())
    output.line("No more cards are written. Those that exist stay in use.")


def set_up(caller: Caller, *, is_wanted: bool | None) -> str:
    """Settle the matter for `setup`, and say how it stands. None asks, unless that was done."""
    machine = caller.machine
    caller = caller.unrestricted()  # The question counts all that the background would send.
    if is_wanted is None and not consent.given(machine):
        is_wanted = _ask_in_setup(caller)
    if is_wanted is False:
        consent.withdraw(machine)
    elif is_wanted and not consent.given(machine):
        if not _installed_writers(caller):
            return _NO_WRITER
        consent.give(machine, _offer(caller, None, seal=None))

    agreed = consent.given(machine)
    if agreed is None:
        return "No cards are written. With `crossmem cards write`, more notes arrive when needed."
    jobs.start(machine, "cards", caller.project)
    return f"{agreed.writer_title} writes cards in the background; `crossmem cards off` ends that."


def _ask_in_setup(caller: Caller) -> bool | None:
    can_ask = terminal.is_interactive() and _installed_writers(caller)
    if not can_ask or consent.was_declined(caller.machine):
        return None
    offer = _offer(caller, None, seal=None)
    return _agrees(caller, offer, choosing.waiting(caller, offer))


def _offer(caller: Caller, host: str | None, seal: str | None) -> Consent:
    """Return a consent that covers a sealed group, or without one all that is unsealed.

    It adds to the present consent, unless the tool or its account is another.
    """
    agreed = consent.given(caller.machine)
    host = host or (agreed.host if agreed else None)
    names = [name for name in _installed_writers(caller) if host in (None, name)]
    if not names:
        raise CrossmemError(f"{HOSTS[host].title} is not on the PATH." if host else _NO_WRITER)

    offers = []
    for name in names:
        offer = consent.offered(caller.machine, HOSTS[name])
        if agreed and agreed.account == offer.account:
            offer = agreed
        if seal is None:
            offer = offer._replace(covers_unsealed=True)
        elif seal not in offer.seals:
            offer = offer._replace(seals=[*offer.seals, seal])
        offers.append(offer)
    return max(offers, key=lambda offer: len(choosing.waiting(caller, offer)))


def _installed_writers(caller: Caller) -> list[str]:
    path = caller.machine.environment.get("PATH")
    return [name for name in _WRITERS if shutil.which(HOSTS[name].programs[0], path=path)]


def _require_agreement(
    caller: Caller, offer: Consent, memories: list[Memory], *, is_confirmed: bool
) -> None:
    if is_confirmed:
        return
    if not terminal.is_interactive():
        raise CrossmemError(f"{_terms(caller, offer, memories)} Pass --confirm to agree.")
    if not _agrees(caller, offer, memories):
        raise click.Abort


def _agrees(caller: Caller, offer: Consent, memories: list[Memory]) -> bool:
    output.line(_terms(caller, offer, memories))
    return click.confirm("Write cards?", default=False)


def _terms(caller: Caller, offer: Consent, memories: list[Memory]) -> str:
    notes = phrases.count(len(memories), "note", "notes")
    if (seal := caller.view.own_seal) in offer.seals:
        notes += f", those of the sealed group {seal} included,"
    return (
        "A card says when its note matters, so that the note arrives then."
        f" {offer.writer_title} would be sent {notes} under your account, for about"
        f" {choosing.estimated_tokens(memories):,} tokens. New and changed notes would follow"
        f" in the background. It spends at most {caller.config.daily_tokens:,} tokens a day."
    )


def _embed_later(caller: Caller) -> None:
    if caller.machine.bookkeeping.get("semantic", "model"):
        jobs.start(caller.machine, "vectors", caller.project)
