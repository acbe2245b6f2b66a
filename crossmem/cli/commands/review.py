"""`review`."""

import sys

import click

from crossmem import phrases
from crossmem.cli import common, output
from crossmem.cli.output import Styled
from crossmem.editing import forgetting, saving
from crossmem.model import Memory
from crossmem.recall.entries import gist
from crossmem.review.findings import Finding
from crossmem.review.reviewing import keep, review

_TITLES = {
    "stale": "Stale",
    "duplicate": "Near-duplicates",
    "conflict": "Likely conflict",
    "recurring": "Recurring lesson",
}
_SHOWN = 6


@click.command("review")
@common.project_option
@click.option("--list", "only_list", is_flag=True, help="List the findings, and ask nothing.")
@common.json_option
@common.unseal_option
def command(project: str | None, only_list: bool, as_json: bool) -> None:
    """Find stale, repeated and conflicting notes.

    In a terminal it walks you through them. It changes nothing unasked.

    \b
    Example:
      crossmem review -p billing
    """
    findings = common.run(review, project)
    if as_json:
        output.as_json([finding.as_json() for finding in findings])
        return
    is_walk = common.is_interactive() and sys.stdout.isatty() and not only_list
    changed: set[str] = set()
    for number, finding in enumerate(findings, 1):
        if changed.isdisjoint(memory.id for memory in finding.memories):
            _show(finding, f"{number}/{len(findings)}")
            if not is_walk:
                output.line(Styled(f"→ {finding.command}\n", "cyan"))
            elif not _settle(finding, changed):
                break
    if not findings:
        output.line("Nothing needs your attention.")


def _show(finding: Finding, position: str) -> None:
    output.line(Styled(f"{position} {_TITLES[finding.kind]}: ", "bold yellow"), finding.evidence)
    for number, memory in enumerate(finding.memories[:_SHOWN], 1):
        output.line(f"  {number}. ", *common.headline(memory))
        output.line(gist(memory), indent=5)


def _settle(finding: Finding, changed: set[str]) -> bool:
    """Ask what to do, and do it. False to stop."""
    question = "(k)eep, (f)orget, (e)dit, (a)pply to the group, (s)kip or (q)uit"
    choice = click.prompt(question, "s", type=click.Choice(list("kfeasq")), show_choices=False)
    if choice == "k":
        common.run(keep, finding)
    elif choice in "fea":
        memories = finding.memories[:_SHOWN]
        number = (
            click.prompt("Which", 1, type=click.IntRange(1, len(memories))) if memories[1:] else 1
        )
        if said := _change(memories[number - 1], choice):
            changed.add(memories[number - 1].id)
            output.line(said)
    output.line()
    return bool(choice != "q")


def _change(memory: Memory, choice: str) -> str | None:
    if memory.place.is_team and not click.confirm("This affects everyone in the team. Go on?"):
        return None
    if choice == "f":
        result = common.run(forgetting.forget, [memory])
        return "\n".join(phrases.forgotten(result, [memory]))
    text = click.edit(memory.text, extension=".md") if choice == "e" else None
    if choice == "e" and (text or "").strip() in ("", memory.text):
        return None
    saved = common.run(saving.update, memory.id, text, for_group=choice == "a")
    return phrases.saved(saved, "Updated")
