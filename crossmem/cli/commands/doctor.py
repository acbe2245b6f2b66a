"""`doctor`."""

import sys
from itertools import groupby

import click

from crossmem import phrases
from crossmem.cli import common, options, output, terminal
from crossmem.cli.commands import setup
from crossmem.cli.output import Styled
from crossmem.setup.doctor import examine
from crossmem.startup import current_machine

_COLOURS = {"ok": "green", "note": "yellow", "broken": "bold red"}


@click.command("doctor")
@options.as_json
@options.unseal
def command(as_json: bool) -> None:
    """Check that every tool really gets its memories.

    It runs the installed commands, and exits 1 if anything is broken.

    \b
    Example:
      crossmem doctor
    """
    findings = examine(current_machine(), common.access())
    broken = sum(finding.status == "broken" for finding in findings)
    exit_status = 1 if broken else 0
    if as_json:
        output.as_json({"ok": not broken, "findings": [finding._asdict() for finding in findings]})
        sys.exit(exit_status)

    for area, in_area in groupby(findings, key=lambda finding: finding.area):
        output.line(Styled(area, "bold"))
        for finding in in_area:
            output.line(Styled(f"  {finding.status:<8}", _COLOURS[finding.status]), finding.message)
            if finding.remedy:
                output.line(Styled(f"          → {finding.remedy}", "cyan"))

    count = phrases.count(broken, "thing is", "things are") if broken else "Nothing is"
    output.line(f"\n{count} broken.")
    if terminal.is_interactive():
        setup.offer_to_remove_old_hooks(current_machine())
    sys.exit(exit_status)
