"""`edit`."""

import os
import tempfile
from pathlib import Path

import click

from crossmem import phrases
from crossmem.browse import lookup
from crossmem.caller.caller import Caller
from crossmem.cli import common, completing, options, output, terminal
from crossmem.editing import saving
from crossmem.model import Memory
from crossmem.system import files
from crossmem.system.errors import EXPECTED, CrossmemError, describe


@click.command("edit")
@click.argument("memory_id", metavar="ID", shell_complete=completing.memory_id)
@options.unseal
def edit(memory_id: str) -> None:
    """Change a memory's text in your editor.

    It opens $VISUAL or $EDITOR. A tool's own note is never edited: your text stands in for it.

    \b
    Example:
      crossmem edit k3v9
    """
    has_editor = os.environ.get("VISUAL") or os.environ.get("EDITOR")
    if not (has_editor or terminal.is_interactive()):
        raise CrossmemError("There is no terminal to edit in. Set EDITOR, or use `update ID TEXT`.")

    memory = common.run(lookup.by_id, memory_id)
    descriptor, draft = tempfile.mkstemp(prefix=f"crossmem-{memory.id}-", suffix=".md")
    original = f"{memory.text}\n".encode()
    with open(descriptor, "wb") as file:
        file.write(original)

    try:
        _open_editor(draft)
        output.line(common.run(_save, memory, draft))
    except EXPECTED as error:
        if os.path.exists(draft) and Path(draft).read_bytes() != original:
            raise CrossmemError(f"{describe(error)} Your text is in {draft}") from error
        files.remove(draft)
        raise
    files.remove(draft)


def _open_editor(path: str) -> None:
    try:
        click.edit(filename=path)
    except (click.ClickException, ValueError) as error:  # ValueError: an unclosed quote in $EDITOR
        raise CrossmemError(f"The editor failed, so nothing was changed ({error}).") from error


def _save(caller: Caller, memory: Memory, draft: str) -> str:
    text = files.with_plain_line_ends(files.read_text(draft)).strip("\n")
    if not text.strip():
        return "The text is empty, so nothing was changed. `crossmem forget` removes a memory."
    if text.strip() == memory.text.strip():
        return (
            "Nothing was changed. An editor with its own window must wait, as `code --wait` does."
        )
    if lookup.by_id(caller, memory.id).text != memory.text:
        raise CrossmemError(f"{memory.id} changed while you were editing it, so it is left alone.")
    return phrases.saved(saving.update(caller, memory.id, text), "Updated")
