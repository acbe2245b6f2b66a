"""`export` and `import`."""

import sys

import click

from crossmem import phrases
from crossmem.cli import common, options, output
from crossmem.setup import namesake
from crossmem.sharing import transfer
from crossmem.startup import current_machine
from crossmem.system import files
from crossmem.system.errors import CrossmemError

_SKIPPED: dict[transfer.Outcome, str] = {
    "not personal": "of a team or of a project's own docs",
    "present": "whose id or text is already here",
    "forgotten": "forgotten",
    "sealed": "behind a seal",
}


@click.command("export")
@options.project
@click.option("--include-hosts", is_flag=True, help="The tools' own memories too.")
@click.option("-o", "--output", "path", metavar="FILE", help="Write to this file.")
@options.unseal
def export(project: str | None, include_hosts: bool, path: str | None) -> None:
    """Print your saved memories as JSON Lines.

    \b
    Example:
      crossmem export --include-hosts -o memories.jsonl
    """
    exported = common.run(transfer.export, project, hosts_too=include_hosts)
    text = "".join(f"{line}\n" for line in exported.lines)
    if path and path != "-":
        files.write_output(path, text.encode())
    else:
        sys.stdout.write(text)

    message = f"Exported {phrases.count(len(exported.lines))}."
    if exported.withheld:
        message += f" Withheld {phrases.count(exported.withheld)} behind a seal."
    output.note(message)


@click.command("import")
@click.argument("path", metavar="[FILE]", required=False)
@options.unseal
def import_(path: str | None) -> None:
    """Add the memories in an export.

    FILE may also be the crossmem.db of the PyPI package of this name, which is the default.
    Nothing is added twice, and nothing forgotten comes back.

    \b
    Example:
      crossmem import memories.jsonl
    """
    path = path or namesake.database(current_machine())
    if path is None:
        raise CrossmemError("Name the file to import.")
    import_from(path)


def import_from(path: str) -> None:
    outcomes, seals = common.run(transfer.import_file, path)

    message = f"Imported {phrases.count(outcomes['added'])}."
    for outcome, reason in _SKIPPED.items():
        if outcomes[outcome]:
            message += f" Skipped {outcomes[outcome]:,} {reason}."
    output.line(message)
    if seals:
        output.line(f"Sealed here too, as they were where the file was made: {', '.join(seals)}.")
