"""Finding the paths in a tool's arguments. A conversation is sealed if any of them is."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress

from crossmem.hosts.transcript import Record

_COMMAND_KEYS = ("command", "cmd")
_FOLDER_KEYS = ("workdir", "cwd", "dir_path", "directory")
_PATH_KEY = r"(?i)path|file|dir|pattern|glob|include"
_COMMAND_CHARACTERS = 20_000
_PATH_CHARACTERS = 1000
_MOST_NESTING = 2
_REMOTE = r"(?:https?|ssh|git)://|[\w.-]+@[\w.-]+:"
_CHANGES_FOLDER = ("cd", "pushd", "-C", "Set-Location")

_HOME = r"(?i)\$\{?HOME\b\}?|\$env:(?:USERPROFILE|HOME)\b|%USERPROFILE%"
_BARE_CD = r"\bcd(?= *(?:;|&&|\n))"
_WORKING_FOLDER = r"\$\{?PWD\b\}?|\$\(pwd\)"
# What starts like `/a`, `~/a`, `../a` or `C:\a`, even inside a script that is one quoted word.
_OUTWARD_PATH = r"(?<![^\s=\"'(,\[])(?:~|\.\.|[A-Za-z]:)?[/\\][\w.@/\\-]{2,300}"
# One word of a shell's, with its quoted parts and escaped spaces.
_WORD = r"""(?:"[^"\n]*"|'[^'\n]*'|\\.|[^\s"'\\;&|()<>`])+"""
_QUOTING = r"""["']|\\(?=[ ()&'])"""
_BEFORE_VALUE = r"^[\w-]+="  # As in `--file=a` and `DIR=a`.
_STRING = r""""(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|`[^`]*`"""  # In JavaScript.
_MENTION = r'(?<!\S)@("[^"\n]+"|(?:\\ |\S)*/(?:\\ |\S)*)'  # `@../a/b` in a prompt.


def paths_given(arguments: object) -> Iterator[Record]:
    """Yield the paths in a tool's arguments: an object, that as JSON, or a script."""
    if isinstance(arguments, str):
        with suppress(ValueError):
            arguments = json.loads(arguments)

    if isinstance(arguments, str):
        yield from _in_script(arguments[:_COMMAND_CHARACTERS])
    elif isinstance(arguments, dict):
        # A command's folder comes first, as its relative paths start there.
        for key in sorted(arguments, key=lambda key: key not in _FOLDER_KEYS):
            yield from _in_argument(key, arguments[key])


def paths_mentioned(prompt: str) -> Iterator[Record]:
    """Yield the files that a prompt attaches."""
    if "@" in prompt:
        for mention in re.findall(_MENTION, prompt[:_COMMAND_CHARACTERS]):
            yield Record("path", re.sub(_QUOTING, "", mention))


def _in_argument(key: str, value: object) -> Iterator[Record]:
    for text in value if isinstance(value, list) else [value]:
        if not isinstance(text, str):
            continue
        if key in _COMMAND_KEYS:
            if isinstance(value, list) and "/" in text and _may_be_path(text):
                yield Record("path", text)  # No shell splits an item of a list.
            yield from _in_command(text[:_COMMAND_CHARACTERS])
        elif key in _FOLDER_KEYS:
            yield Record("cd", _expanded(text[:_PATH_CHARACTERS]))
        elif text.startswith("file://"):
            from urllib.parse import unquote

            yield Record("path", unquote(text[:_PATH_CHARACTERS].removeprefix("file://")))
        elif re.search(_PATH_KEY, key) and _may_be_path(text):
            yield Record("path", _expanded(text))


def _in_script(script: str) -> Iterator[Record]:
    """Any string in a script may be a command, a folder or a file."""
    strings = [_unquoted(string) for string in re.findall(_STRING, script)]
    for text in strings:
        if re.match(_OUTWARD_PATH, text) and _may_be_path(text):
            yield Record("cd", text)
    for text in strings:
        yield from _in_command(text)


def _unquoted(string: str) -> str:
    with suppress(ValueError):
        return str(json.loads(string))
    return re.sub(r"""\\(["'\\])""", r"\1", string[1:-1]).replace("\\n", "\n")


def _in_command(command: str, depth: int = 0) -> Iterator[Record]:
    command = re.sub(_BARE_CD, "cd ~", _expanded(command))
    previous = ""
    has_moved = False
    for written in re.findall(_WORD, command):
        word = re.sub(_BEFORE_VALUE, "", re.sub(_QUOTING, "", written))
        if previous in _CHANGES_FOLDER:
            has_moved = True
            yield Record("cd", word[:_PATH_CHARACTERS])
        elif (has_moved or "/" in word or "\\" in word) and _may_be_path(word):
            yield Record("path", word)

        if "clone" in command and re.match(_REMOTE, word):
            yield Record("clone", word[:_PATH_CHARACTERS])
        # A quoted word may be a command in its turn, as after `bash -c` or `python -c`.
        is_quoted = written[0] == written[-1] and written[0] in "\"'"
        if is_quoted and " " in written and "/" in written and depth < _MOST_NESTING:
            yield from _in_command(written[1:-1], depth + 1)
        previous = written

    for path in re.findall(_OUTWARD_PATH, command):
        yield Record("path", path)


def _expanded(text: str) -> str:
    if "$" not in text and "%" not in text:
        return text
    return re.sub(_WORKING_FOLDER, ".", re.sub(_HOME, "~", text))


def _may_be_path(text: str) -> bool:
    is_other = text.startswith("-") or "://" in text or "\n" in text
    return not is_other and len(text) <= _PATH_CHARACTERS
