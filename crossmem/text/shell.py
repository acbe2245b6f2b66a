"""Telling whether a shell command is one that a card names.

The hook asks after every command, so this imports nothing slow.
"""

import re
from functools import lru_cache

_READ_CHARACTERS = 5000
_HEREDOC = r"""(?s)<<-?\s*['"]?(\w+)['"]?.*?(?:\n\s*\1\b|\Z)"""
# A word with its quoted parts, or what stands between two commands.
_TOKEN = r"""(?:"[^"]*"|'[^']*'|[^\s"';&|()`])+|[;&|()`\n]"""
_SEPARATORS = ";&|()`\n"
# These only run the command that follows them.
_RUNNERS = (
    "sudo|env|time|nohup|command|exec|if|while|until|do|then|npx|bunx|uvx|bash|sh|python -m|uv run"
    r"|poetry run|pnpm dlx|(?:pnpm|npm|bundle|mise) exec(?: --)?|timeout \d+\w?"
    r"|(?:python|node|ruby)(?= [^- ]\S*\.\w+(?: |$))"
)
_PREAMBLE = rf"^(?:(?:\w+=\S*|{_RUNNERS})(?: -y| --yes)? )+"
_GLOBAL_OPTIONS = r"^(git|pnpm|npm|make|kubectl) (?:(?:-C|-c|-n|--filter|--prefix|--context) \S+ )+"
# A note cannot bear on every use of these, whatever its card says.
_EVERYDAY = (
    "bash cargo cat cd cp curl docker echo find gh git go grep head kubectl ls make mkdir mv node"
    " npm pnpm python rg sed sh tail uv yarn"
)
_EVERYDAY_ACTIONS = "add build check commit diff install lint log pull push run start status test"


def programs(line: str) -> set[str]:
    """Return the names of the programs that a command line runs."""
    return {words[0] for words in _commands(line)}


def is_specific(named: str) -> bool:
    """Whether a command says more than a program's name and an everyday action, as `go run`."""
    _, *arguments = next(iter(_commands(named)), [""])
    return len(arguments) > 1 or not set(arguments).issubset(_EVERYDAY_ACTIONS.split())


def is_named_by(line: str, named: str) -> bool:
    """Whether a line runs the command `named`, with any further arguments.

    The words of `named` must start the command, and its options may stand anywhere in it.
    """
    wanted = next(iter(_commands(named)), [])
    if not wanted or wanted[0].startswith("-"):
        return False
    if len(wanted) == 1 and wanted[0] in _EVERYDAY.split():
        return False
    return any(_fits(words, wanted) for words in _commands(line))


def _fits(words: list[str], wanted: list[str]) -> bool:
    first_option = next((n for n, word in enumerate(wanted) if word[0] == "-"), len(wanted))
    start = wanted[:first_option]
    operands = [word for word in words if word[0] != "-"]
    if not _starts_with(words, start) and not _starts_with(operands, start):
        return False

    return all(any(_is(word, each) for word in words) for each in wanted[first_option:])


def _starts_with(words: list[str], start: list[str]) -> bool:
    return len(words) >= len(start) and all(map(_is, words, start))


def _is(word: str, wanted: str) -> bool:
    """An option may have a value, a package a version, and a folder stands for its content."""
    return word == wanted or word.startswith((f"{wanted}=", f"{wanted}@", f"{wanted.rstrip('/')}/"))


@lru_cache(maxsize=2000)
def _commands(line: str) -> list[list[str]]:
    """Return the words of each command in a line, from the program's bare name on."""
    line = re.sub(_HEREDOC, "", line[:_READ_CHARACTERS].replace("\\\n", " "))

    commands: list[list[str]] = [[]]
    for token in re.findall(_TOKEN, line):
        if token in _SEPARATORS:
            commands.append([])
        elif word := re.sub(r"\s", "_", token.strip("\"'")):
            commands[-1].append(word)
    return [_from_the_program(words) for words in commands if words]


def _from_the_program(words: list[str]) -> list[str]:
    text = re.sub(r"\bpython3[\d.]*(?= |$)", "python", " ".join(words))
    program, *arguments = re.sub(_PREAMBLE, "", text).split()
    text = " ".join([program.rstrip("/").rpartition("/")[2] or program, *arguments])
    text = re.sub(_GLOBAL_OPTIONS, r"\1 ", text)
    return re.sub(r"^(npm|pnpm|yarn|bun) run ", r"\1 ", text).split()
