"""What an agent needs of a repository's docs.

Of instruction files, that is what they demand. Of a README or a guide for contributors, it is the
commands to work with.
"""

import os
import posixpath
import re
from collections.abc import Iterator
from dataclasses import replace

from crossmem.model import Memory

README = "readme.md"
CONTRIBUTING = "contributing.md"

_MOST_COMMANDS = 6  # Of one section.
_LONGEST_COMMAND = 140

# A section that describes the repository changes little of what an agent does.
_DESCRIBING_HEADING = (
    r"(?i)overview|architecture|structure|layout|director(?:y|ies)|\babout\b|introduction|purpose"
    r"|what (?:is|this)|stack|key (?:files|concepts|components)|modules|packages|crates|links"
    r"|resources|glossary|contents|features|dependencies|references?$|documentation$|\bmap$"
    r"|contact|maintainers|licen[cs]e|^where .* lives?$|^what .* does"
)
_DEMANDING_HEADING = (
    r"(?i)negotiable|invariant|\brules?\b|constraint|\bgates?\b|warning|critical|important|never"
    r"|must|don['’]t|gotcha|workflow|commands|agreement"
)
_DEMAND = r"(?i)\b(?<!-)(?:must|never|always|do not|don['’]t|required|forbidden|avoid|only|no)\b"
_FIRM_DEMAND = r"(?i)\b(?:must|never|always|do not|don['’]t)\b"
# With demands so close together, a section does more than describe.
_CHARACTERS_PER_DEMAND = 300

# A heading on building, testing or developing the project. "Build status" is not one.
_WORK_HEADING = (
    r"(?i)\b(?:build(?:ing)?\b(?! (?:with|status|an?|your)\b)|compil|tests?\b|testing|lint|hacking"
    r"|develop(?:ment|ing)|contribut(?:e|ing)|from source|local(?:ly| setup)|code style|format"
    r"|pull request|commands|scripts|entwickl|développ|desarroll)"
    r"|开发|构建|测试|開発|ビルド|テスト|сборк|разработк"
)
# What is done under these is a maintainer's business, or a user's.
_OTHERS_HEADING = r"(?i)releas|publish|deploy|usage|example|tutorial|benchmark|translat|troublesh"
_FENCE = r"(?ms)^[ \t]*(?:```|~~~)[^\n]*\n(.*?)^[ \t]*(?:```|~~~)"
_CODE_SPAN = r"`([^`\n]+)`"
_PROGRAM = (
    r"(?:\w+=\S+ +)*(?:\./\S+|scripts?/\S+|make|just|task|mise|npm|npx|pnpm|yarn|bunx?|deno|cargo"
    r"|go|uvx?|poetry|pdm|hatch|tox|nox|pytest|python3?|pip3?|pre-commit|ruff|mypy|mvn"
    r"|cmake|ctest|meson|ninja|bazel|dotnet|bundle|rake|composer|mix|swift|zig"
    r"|golangci-lint)(?: |$)"
)
_JOBS = {
    "install": r"\bci$|\bsync\b|install(?: -[er] .*| \.| --frozen-lockfile)?$",
    "build": r"build|compile|generate|^make$",
    "test": r"(?<!la)test|spec\b|\b[tn]ox\b",
    "check": r"lint|check|fmt|format|clippy|\bvet\b|verify|validate|tsc|mypy|ruff|pre-commit",
}
# These install the product or a tool for the user, and not the project's dependencies.
_FOR_A_USER = r" -g\b|--global|^(?:sudo|make install|(?:go|cargo) install)"
# A lock file says as much.
_OBVIOUS = r"(?:npm|pnpm|yarn|bun|bundle|poetry|composer) (?:install|ci)$"
# A command is given without the text around it, so none that comes with a warning is.
_WARNS = (
    r"(?i)\b(?:never|not|avoid|instead of|deprecated|no longer|maintainers? only|careful)\b"
    r"|n['’]t\b|\b(?:wipe|destr[ou]|delet|drop|reset|danger|warning|caution)"
)


def kind_of(memory: Memory) -> str:
    """Return `README` or `CONTRIBUTING`, or "" for an instruction file or a note."""
    name = os.path.basename(memory.path).lower()
    return name if memory.place.is_doc and name in (README, CONTRIBUTING) else ""


def by_demands(sections: list[Memory]) -> list[Memory]:
    """Return the sections of instructions that do more than describe, the most demanding first."""
    parents = {
        (each.path, each.section.partition(" > ")[0]) for each in sections if " > " in each.section
    }

    def rank(memory: Memory) -> tuple[bool, bool, float]:
        is_demanding = re.search(_DEMANDING_HEADING, memory.title)
        return not memory.subfolder, not is_demanding, -_demands(memory) / len(memory.text)

    useful = [
        memory
        for memory in sections
        if not _is_overview(memory, is_opening=(memory.path, memory.section) in parents)
    ]
    return sorted(useful, key=rank)


def _is_overview(section: Memory, *, is_opening: bool) -> bool:
    """`is_opening` says that it stands right under a top heading, before the sections of that."""
    count = _demands(section)
    is_firm = count > 1 or re.search(_FIRM_DEMAND, section.text)
    if is_firm and count >= len(section.text) / _CHARACTERS_PER_DEMAND:
        return False
    if re.search(_DEMANDING_HEADING, section.title):
        return False
    if is_opening and not count and not _has_steps(section.text):
        return True
    return _is_under(_DESCRIBING_HEADING, section)


def _is_under(pattern: str, section: Memory) -> bool:
    # The first of several headings may be only the file's title.
    headings = section.section.split(" > ")
    return any(re.search(pattern, heading) for heading in headings[1:] or headings)


def _has_steps(text: str) -> bool:
    return bool(re.search(r"(?m)^(?:[-*] |\d+\. |```)", text)) or any(_commands(text))


def _demands(section: Memory) -> int:
    return len(re.findall(_DEMAND, section.text))


def with_only_commands(sections: list[Memory], instructions: str) -> list[Memory]:
    """Return the sections that have commands to work with, each cut down to those.

    No command comes twice. `instructions` are the authority on the jobs that they have one for.
    """
    settled = {job for command in _commands(instructions) for job in _jobs(command)}
    seen = set()
    found = []
    for memory in sections:
        if not _is_on_the_work(memory):
            continue

        new = []
        for command in _commands(memory.text):
            bare = command.partition(" #")[0].strip()
            if bare not in seen and not settled.issuperset(_jobs(bare)):
                seen.add(bare)
                new.append(command)
        if new:
            found.append(replace(memory, text=", ".join(map(_as_code, new[:_MOST_COMMANDS]))))
    return found


def _is_on_the_work(memory: Memory) -> bool:
    if _is_under(_OTHERS_HEADING, memory):
        return False
    return kind_of(memory) == CONTRIBUTING or bool(re.search(_WORK_HEADING, memory.section))


def _commands(text: str) -> Iterator[str]:
    # Splitting gives prose and the content of a fence in turns.
    pieces = re.split(_FENCE, text)
    for number, piece in enumerate(pieces):
        if number % 2:
            lead_in = pieces[number - 1].strip().rpartition("\n")[2].rpartition(". ")[2]
            lines = [] if re.search(_WARNS, lead_in) else _lines_of_a_fence(piece)
        else:
            lines = list(_spans_of_prose(piece))
        yield from filter(_is_needed, lines)


def _lines_of_a_fence(code: str) -> list[str]:
    """Return its commands. Those after a `cd` into a subfolder are of use only with it."""
    blocks = re.split(r"\n[ \t]*\n", code.replace("\\\n", " "))
    safe = [block for block in blocks if not re.search(_WARNS, _comments_above(block))]
    lines = [" ".join(line.split()).removeprefix("$ ") for line in "\n".join(safe).splitlines()]
    lines = [line for line in lines if line and not line.startswith("#")]
    if "mkdir " in code:  # Each step needs what the one before it has made.
        return [" && ".join(line.partition(" #")[0] for line in lines)]

    commands = []
    folder = "."
    is_cloning = False
    for line in lines:
        if moved := re.match(r"cd (\S+)(?: && |$| #.*)", line):
            folder = "." if is_cloning else posixpath.normpath(posixpath.join(folder, moved[1]))
            line = line[moved.end() :]
        is_cloning = line.startswith("git clone")
        commands.append(line if folder == "." else f"cd {folder} && {line}")
    return commands


def _comments_above(block: str) -> str:
    return " ".join(re.findall(r"(?m)^[ \t]*#.*", block))


def _spans_of_prose(prose: str) -> Iterator[str]:
    for sentence in re.split(r"\.\s|\n\n|\n[-*] ", prose):
        if not re.search(_WARNS, sentence):
            # A single word may be only a tool's name.
            yield from (span for span in re.findall(_CODE_SPAN, sentence) if " " in span)


def _is_needed(line: str) -> bool:
    command = line.partition(" #")[0].rpartition(" && ")[2].strip()
    if len(line) > _LONGEST_COMMAND or re.search(_WARNS, line):
        return False
    if re.search(_FOR_A_USER, command) or re.match(_OBVIOUS, command):
        return False
    return bool(re.match(_PROGRAM, command) and _jobs(command))


def _jobs(command: str) -> set[str]:
    return {job for job, pattern in _JOBS.items() if re.search(pattern, command)}


def _as_code(line: str) -> str:
    command, _, comment = line.partition(" #")
    return f"`{command.strip()}` ({comment.strip()})" if comment.strip() else f"`{command.strip()}`"
