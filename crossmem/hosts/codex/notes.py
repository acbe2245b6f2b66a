"""Where Codex keeps its notes, and how to read its one file for all projects."""

import os
import re
from collections.abc import Iterable, Iterator

from crossmem.hosts.base import paths_in, text_if_present
from crossmem.ingesters.notes import read_document, read_notes
from crossmem.ingesters.protocol import File, Folder, Item, Record
from crossmem.system.machine import Machine
from crossmem.text import words

SUMMARY = "memory_summary.md"

_GROUP_HEADING = "# Task Group:"
_TASK_HEADING = r"Task \d"
_TASK_REFERENCE = r" ?\[Task \d[\d, ]{0,30}\]"  # As in `[Task 1, 2]`.
_FINAL_REMARK = r" [(\[][^()\[\]]*[)\]]$"  # As in `~/shop (main checkout)`.
_BULLET = r"(?m)^ *[-*] .*"
_WINDOWS_LONG_PATH_PREFIX = "\\\\?\\"
_KEYWORD_CHARACTERS = 500
_FOLDER_CHARACTERS = 2000

_GLOBAL_HEADINGS = ("user preferences", "general tips")
_RESTATED_SHARE = 0.8  # A bullet restates another that has this share of its words.


def profile(machine: Machine) -> str:
    return machine.folder("CODEX_HOME", ".codex")


def config_file(machine: Machine) -> str:
    return os.path.join(profile(machine), "config.toml")


def instruction_file(folder: str) -> str:
    """Return the one instruction file that Codex loads from a folder."""
    override, usual = paths_in(folder, "AGENTS.override.md", "AGENTS.md")
    if os.path.isfile(override) and os.path.getsize(override):
        return override
    return usual


class CodexMemory:
    name = "codex"

    def roots(self, machine: Machine) -> Iterable[str]:
        return [profile(machine)]

    def folders(self, root: str, machine: Machine) -> Iterator[Folder]:
        memories = os.path.join(root, "memories")
        # The raw memories and the rollouts beside these two files only restate them.
        yield Folder(memories, "project", only=("MEMORY.md", SUMMARY), label="codex")

        ad_hoc_notes = os.path.join(memories, "extensions", "ad_hoc", "notes")
        yield Folder(ad_hoc_notes, "everywhere", moved_by_name="file")

        yield Folder(root, "everywhere", only=(os.path.basename(instruction_file(root)),))

    def read(self, file: File) -> Iterable[Item]:
        if file.name.startswith("AGENTS"):
            return read_document(file)
        if file.name.lower() == SUMMARY:
            return _read_summary(file)
        return _read_blocks(file)


def _read_blocks(file: File) -> Iterator[Item]:
    for text in re.split(f"(?m)^(?={_GROUP_HEADING})", file.text):
        block = file._replace(text=text)
        if text.startswith(_GROUP_HEADING):
            yield from _read_task_group(block)
        else:
            yield from read_notes(block, bullets=True)


def _read_task_group(block: File) -> Iterator[Record]:
    """Yield the lessons in one project's block of `MEMORY.md`, but not the log of its tasks."""
    group = block.text.partition("\n")[0].removeprefix(_GROUP_HEADING).strip()
    folders = " and ".join(_working_folders(block.text))
    records = _bullets(block)
    keywords = " ".join(record.text for record in records if record.title.lower() == "keywords")

    for record in records:
        headings = record.section.split(" > ")
        if len(headings) > 1 and not re.match(_TASK_HEADING, headings[1]):
            yield record._replace(
                title=f"{group}: {record.title}",
                text=re.sub(_TASK_REFERENCE, "", record.text),
                keywords=keywords[:_KEYWORD_CHARACTERS],
                written_in=(group, folders),
            )


def _working_folders(block: str) -> list[str]:
    """Return the folders in a line such as `applies_to: cwd=~/shop; reuse_rule=safe`."""
    line = re.search(r"(?m)^applies_to:.*", block)
    if not line:
        return []
    return [_folder_named(value) for value in re.findall("cwd=([^;]*)", line[0])]


def _folder_named(value: str) -> str:
    """Clean a `cwd=` value, which may be quoted, end with a remark, or not be a path at all."""
    value = value[:_FOLDER_CHARACTERS].strip()
    if not os.path.isdir(value):
        value = re.sub(_FINAL_REMARK, "", value)
    return value.strip("`\"' ").removeprefix(_WINDOWS_LONG_PATH_PREFIX)


def _read_summary(file: File) -> Iterator[Record]:
    """Yield the preferences and tips that do not restate one project's in `MEMORY.md`."""
    full_text = text_if_present(os.path.join(os.path.dirname(file.path), "MEMORY.md"))
    stated = [set(words.content_words(bullet)) for bullet in re.findall(_BULLET, full_text)]

    for record in _bullets(file):
        if record.title.lower() in _GLOBAL_HEADINGS and not _is_restated(record.text, stated):
            yield record._replace(is_global=True)


def _is_restated(text: str, stated: list[set[str]]) -> bool:
    its_words = set(words.content_words(text))
    return any(len(its_words & bullet) >= _RESTATED_SHARE * len(its_words) for bullet in stated)


def _bullets(file: File) -> list[Record]:
    return [item for item in read_notes(file, bullets=True) if isinstance(item, Record)]
