"""Does any parser's time grow faster than its input? Each is fed hostile repetitions.

    python -m benchmarks.growth

It prints the worst case of each, and fails if 4 times the input takes over 8 times as long.
"""

import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from benchmarks import homes
from crossmem.access import PERSON
from crossmem.caller.opening import opened
from crossmem.editors.entries import JsonServer, MarkdownBlock
from crossmem.editors.toml_text import TomlServer
from crossmem.index.scratch import ScratchIndex
from crossmem.ingesters import File, read_notes
from crossmem.search import query as queries
from crossmem.search.results import Filters, search
from crossmem.system import limits
from crossmem.system.errors import CrossmemError
from crossmem.text import frame, front_matter, markdown, secrets, words

UNITS = (
    *(
        "a",
        " ",
        "\n",
        "a ",
        "`",
        "``` ",
        "[",
        "[[",
        "[a](",
        "![",
        "<",
        "<a ",
        "<!--",
        "&",
        "#",
        "> ",
        "@a",
    ),
    *("- ", "- a\n", "# a\n", "a: b\n", "  a\n", "|a", '"', "\\", "/*", "//", "茶", "aB", "c++"),
    *(
        "://",
        "://a:",
        "token ",
        "token=",
        "password=",
        "sk-",
        "eyJ",
        "bearer ",
        "curl ",
        "password for ",
        "key: a",
        "-----BEGIN PRIVATE KEY-----",
    ),
    *("- [aaaaaaaaaa] 2020-01-01", frame.OPENING, "<!-- crossmem:sync (\n"),
)
_NOTICEABLE_SECONDS = 0.2


def query(text):
    index = ScratchIndex([])
    queries.parse(text, index, index.vocabulary)


def searched(text):
    """Search a note that repeats the query, so that ranking and excerpts have work too."""
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder).resolve()
        (homes.add_project(home, "newcomer") / "a.md").write_text(
            f"---\nname: a\n---\na {text * 5}"
        )
        with opened(homes.machine(home), None, PERSON) as caller:
            caller.indexer.refresh()
            for hit in search(caller, text, 10, Filters()):
                hit.excerpter.excerpt(hit.memory.text, 300)


def notes(text):
    list(read_notes(File("a.md", "a.md", text), bullets=True))
    markdown.wiki_targets(text)


def configs(text):
    for entry, around in (
        (JsonServer("", "comments and trailing commas", ("a", "b"), {}), '{{"k": 1 {}}}'),
        (TomlServer("", ("a", "b"), {}), "k = '''{}'''\n"),
        (MarkdownBlock("", "block", "sync"), "{}"),
    ):
        with suppress(CrossmemError):
            entry.remove(entry.add(around.format(text)), "")


PARSERS = {
    "front matter": (lambda text: front_matter.parse(f"---\nname: a\n{text}"), limits.FILE_BYTES),
    "Markdown": (notes, limits.FILE_BYTES),
    "secret rules": (secrets.mask, limits.FILE_BYTES),
    "words": (lambda text: (words.spelt_out([text]), words.passages(text)), limits.FILE_BYTES),
    "config edits": (configs, limits.FILE_BYTES),
    "queries": (query, limits.QUERY_BYTES),
    "searches": (searched, limits.QUERY_BYTES),
}


def seconds(parse, unit, size, share):
    repeats = min(size // limits.size(unit), limits.FILE_LINES if "\n" in unit else size)
    text = unit * int(repeats * share)
    started = time.process_time()
    parse(text)
    return time.process_time() - started


def main():
    is_linear = True
    for name, (parse, size) in PARSERS.items():
        times = {
            unit: (seconds(parse, unit, size, 0.25), seconds(parse, unit, size, 1))
            for unit in UNITS
        }
        steep = [
            unit
            for unit, (part, whole) in times.items()
            if whole > max(8 * part, _NOTICEABLE_SECONDS)
        ]
        slowest = max(times, key=lambda unit: times[unit][1])
        print(
            f"{name}: at most {times[slowest][1]:.2f} s, on {slowest!r};",
            f"too steep on {steep or 'none'}",
            flush=True,
        )
        is_linear &= not steep
    sys.exit(0 if is_linear else 1)


if __name__ == "__main__":
    main()
