"""`review`."""

import sys
from collections.abc import Sequence

import click

from crossmem import phrases
from crossmem.cli import common, options, output, terminal
from crossmem.cli.output import Styled
from crossmem.editing import forgetting, saving
from crossmem.model import Memory
from crossmem.recall.summaries import gist
from crossmem.review.findings import Finding
from crossmem.review.reviewing import keep, review

_TITLES = {
    "stale": "Stale",
    "duplicate": "Near-duplicates",
    "conflict": "Likely conflict",
    "recurring": "Recurring lesson",
}
_MOST_SHOWN = 6

_QUESTION = "(k)eep, (f)orget, (e)dit, (a)pply to the group, (s)kip or (q)uit"
_ACTIONS = {"k": "keep", "f": "forget", "e": "edit", "a": "apply", "s": "skip", "q": "quit"}


@click.command("review")
@options.project
@click.option("--list", "only_list", is_flag=True, help="List the findings, and ask nothing.")
@options.as_json
@options.unseal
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
    elif not findings:
        output.line("Nothing needs your attention.")
    elif terminal.is_interactive() and sys.stdout.isatty() and not only_list:
        _walk_through(findings)
    else:
        _list(findings)


def _list(findings: list[Finding]) -> None:
    for number, finding in enumerate(findings, 1):
        _show(finding, f"{number}/{len(findings)}")
        output.line(Styled(f"→ {finding.command}\n", "cyan"))


def _walk_through(findings: list[Finding]) -> None:
    """Ask what to do about each finding, and do it."""
    changed_ids: set[str] = set()
    for number, finding in enumerate(findings, 1):
        if any(memory.id in changed_ids for memory in finding.memories):
            continue

        _show(finding, f"{number}/{len(findings)}")
        action = _ask_action()
        if action == "keep":
            common.run(keep, finding)
        elif action in ("forget", "edit", "apply"):
            memory = _ask_which(finding.memories[:_MOST_SHOWN])
            if message := _change(memory, action):
                changed_ids.add(memory.id)
                output.line(message)

        output.line()
        if action == "quit":
            break


def _show(finding: Finding, position: str) -> None:
    output.line(Styled(f"{position} {_TITLES[finding.kind]}: ", "bold yellow"), finding.evidence)
    for number, memory in enumerate(finding.memories[:_MOST_SHOWN], 1):
        output.line(f"  {number}. ", *common.headline(memory))
        output.line(gist(memory), indent=5)


def _ask_action() -> str:
    letter = click.prompt(_QUESTION, "s", type=click.Choice(list(_ACTIONS)), show_choices=False)
    return _ACTIONS[letter]


def _ask_which(memories: Sequence[Memory]) -> Memory:
    if len(memories) == 1:
        return memories[0]
    number: int = click.prompt("Which", default=1, type=click.IntRange(1, len(memories)))
    return memories[number - 1]


def _change(memory: Memory, action: str) -> str | None:
    """Change a memory and return what to tell the user, or None if they backed out."""
    if memory.place.is_team and not click.confirm("This affects everyone in the team. Go on?"):
        return None

    if action == "forget":
        result = common.run(forgetting.forget, [memory])
        return "\n".join(phrases.forgotten(result, [memory]))

    if action == "edit":
        text = click.edit(memory.text, extension=".md")
        if text is None or text.strip() in ("", memory.text):
            return None
        saved = common.run(saving.update, memory.id, text)
    else:
        saved = common.run(saving.update, memory.id, text=None, for_group=True)
    return phrases.saved(saved, "Updated")
