"""Splitting a Markdown document into sections of cleaned blocks."""

import html
import re
from collections.abc import Iterator
from functools import cache
from itertools import chain, pairwise
from typing import TYPE_CHECKING, Literal, NamedTuple

from crossmem.text import words

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

_CODE_SPAN = r"(`[^`\n]{1,500}`)"
_FENCED_CODE = r"^[ \t]{0,8}(?P<mark>```|~~~)(?s:.*?)(?:^[ \t]{0,8}(?P=mark)|\Z)"
# Code is matched too, so that a comment inside code is skipped.
_CODE_OR_COMMENT = rf"(?m){_FENCED_CODE}|{_CODE_SPAN}|(?P<comment><!--(?s:.*?)(?:-->|\Z))"
# A fenced block, or all the text up to the next one.
_FENCE_OR_PROSE = r"(?s)```.*?(?:```|\Z)|(?:(?!```).)++"

_LAYOUT_TAG = (
    r"(?i)</?(?:a|b|br|center|details|div|em|h[1-6]|hr|i|img|kbd|li|ol|p|picture|samp|source|span"
    r"|strong|sub|summary|sup|table|tbody|td|th|thead|tr|ul|video)(?:\s[^<>]{0,1000})?/?>"
)
# A tag after a word, as in `cp <source> <dest>`. If it is never closed, it is a placeholder.
_BARE_TAG = r"(?<=[^>\s] )<(?!br|hr)(\w{1,8})>"
_CLOSING_TAG = r"</(\w{1,8})>"
_SEPARATING_TAG = r"(?i)<br ?/?>|</t[dh]>"
_ENTITY = r"&#?\w{1,8};"

# `**bold**`, but not the stars of a glob such as `src/**/*.py`.
_BOLD = r"(?<![\w*/`])\*\*(?=[^\s/.])([^*]{1,300})(?<![\s/])\*\*(?![\w*/])"
_IMPERATIVE = r"(?i)(?:never|always|do not|don['’]t|no|use|avoid|prefer|only|must) \S"
# Words that stay in lower case in a title.
_MINOR_WORDS = ("a", "an", "and", "for", "in", "of", "on", "or", "the", "to", "vs", "with")

# The second half of a link: `(url)` or `[reference]`.
_TARGET = r"(?:\([^()\n]{0,1000}\)|\[[^\[\]\n]{0,200}\])"
_IMAGE = rf"!\[[^\[\]\n]{{0,300}}\]{_TARGET}"
_EMPTY_LINK = rf"(?<![\w\]])\[\]{_TARGET}"
# A navigation row, such as `[Docs](a) | [Blog](b)` or `English · [Deutsch](c)`.
_LINK_ROW = (
    rf"(?:\[[^\[\]\n]{{1,40}}\]{_TARGET}|[\w*-]{{1,20}})(?: ?[|·•] ?\[[^\[\]\n]+\]{_TARGET})++"
)
_EMOJI = "[\u2600-\u27bf\u2b50\ufe0f\u200d\U0001f000-\U0001faff]"
# `@docs/style.md`, but not `@//host/share`, which Windows would fetch from the network.
_IMPORT = r"(?<!\S)@(?![/\\]{2})((?:~/|[A-Za-z]:)?[\w./\\-]{1,200}\.(?:md|mdc|txt))(?![\w/-])"
_IMPORT_LINE = rf"(?m)^(?:[-*] )?{_IMPORT}[ \t]*$\n?"
# `[[name]]`, `[[name|label]]` or `[[name#heading]]`, but not the shell's `[[ -f x ]]`.
_WIKI_LINK = r"\[\[(\w[^\[\]|#\n]{0,120})(?:[|#][^\[\]\n]{0,120})?\]\]"

_WINDOW_CHARACTERS = 50_000
_LINE_COST_CHARACTERS = 25  # Even an empty line costs the parser time and memory.
_HEADING_CHARACTERS = 1000
_MIN_STATEMENT_WORDS = 3
_MIN_STATEMENT_CJK_CHARACTERS = 8


class Block(NamedTuple):
    kind: Literal["text", "code", "table", "item"]
    text: str
    end_line: int


class Section(NamedTuple):
    headings: tuple[str, ...]
    blocks: list[Block]


class _RawBlock(NamedTuple):
    kind: str  # markdown-it's token type
    tag: str  # for a heading, "h1" to "h6", which compare in the order of their depth
    lines: list[str]
    end_line: int

    @property
    def start_line(self) -> int:
        return self.end_line - len(self.lines)


class _Heading(NamedTuple):
    tag: str
    title: str


# The end of the text closes every section, as a top-level heading would.
_END = _RawBlock("heading_open", "h1", [], 0)


def sections(text: str, *, verbatim: bool = False) -> list[Section]:
    """Return the sections that have content. Unless `verbatim`, remove images and layout HTML."""
    found = [Section((), [])]
    trail: list[_Heading] = []  # the current heading and those above it
    for raw, following in pairwise(chain(_top_level_blocks(text), [_END])):
        if raw.kind == "heading_open":
            trail = [heading for heading in trail if heading.tag < raw.tag]
            trail.append(_Heading(raw.tag, _heading_title(raw.lines)))
            found.append(_start_section(trail, raw, following))
        elif block := _content_block(raw, verbatim):
            found[-1].blocks.append(block)
    return [section for section in found if section.blocks]


def section_lines(text: str, first: int) -> list[range]:
    """Return the line numbers from each heading to the next, if `text` starts at line `first`."""
    heading_starts = [
        block.start_line for block in _top_level_blocks(text) if block.kind == "heading_open"
    ]
    line_count = text.count("\n") + 1
    boundaries = [0, *heading_starts, line_count]
    return [range(first + start, first + end) for start, end in pairwise(boundaries)]


def imports(block: Block) -> list[str]:
    """Return the files that a block imports with `@path`."""
    if block.kind == "code" or "@" not in block.text:
        return []
    return re.findall(_IMPORT, without_code(block.text))


def without_import_lines(text: str) -> str:
    return re.sub(_IMPORT_LINE, "", text).strip()


def without_layout(text: str) -> str:
    """Remove images and layout HTML and decode entities, except in code."""

    def clean_piece(match: re.Match[str]) -> str:
        # The white space around the piece stays, because it separates the piece from a fence.
        piece = match[0]
        return piece.replace(piece.strip(), _clean(piece, keeps_placeholders=False), 1)

    if not _has_layout(text):
        return text
    return re.sub(_FENCE_OR_PROSE, clean_piece, text)


def without_code(text: str) -> str:
    return re.sub(_CODE_SPAN, " ", without_fences(text))


def without_fences(text: str) -> str:
    return "".join(text.split("```")[::2])


def wiki_links(text: str) -> dict[str, str]:
    """Return the name in each `[[name]]` or `[[name|label]]`, with its slug."""
    if "[[" not in text:
        return {}
    names = re.findall(_WIKI_LINK, without_code(text))
    return {name: words.slug(name.removesuffix(".md")) for name in names}


def wiki_targets(text: str) -> set[str]:
    return set(wiki_links(text).values())


def _start_section(trail: list[_Heading], raw: _RawBlock, following: _RawBlock) -> Section:
    """Return the section that a heading starts. A statement with no body is its own content."""
    titles = tuple(heading.title for heading in trail if heading.title)
    title = trail[-1].title
    has_no_body = following.kind == "heading_open" and following.tag <= raw.tag
    if has_no_body and _is_statement(title):
        return Section(titles, [Block("text", title, raw.end_line)])
    return Section(titles, [])


def _content_block(raw: _RawBlock, verbatim: bool) -> Block | None:
    """Return a block that is not a heading, or None if it holds only layout or navigation."""
    source = "\n".join(raw.lines).rstrip()
    if raw.kind in ("fence", "code_block"):
        return Block("code", source, raw.end_line)

    cleaned = _clean(source)
    if not cleaned:
        return None

    text = source.strip() if verbatim else cleaned
    if raw.kind == "list_item_open":
        return Block("item", text, raw.end_line)
    if raw.kind == "table_open":
        return Block("table", text, raw.end_line)
    if re.fullmatch(_LINK_ROW, cleaned):
        return None
    return Block("text", text, raw.end_line)


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    # With HTML turned off, a heading or list right below a tag is still recognised.
    parser = MarkdownIt("commonmark", {"html": False})
    parser.enable("table")
    parser.disable(["inline", "text_join"])
    return parser


def _top_level_blocks(text: str) -> Iterator[_RawBlock]:
    """Yield the blocks of a text, with each item of a top-level list as one block.

    The parser's time and memory grow faster than its input, so it gets a window at a time.
    """
    lines = _without_comments(text.replace("\r", " ")).split("\n")
    start = 0
    while start < len(lines):
        end = _window_end(lines, start)
        blocks = _parse_window(lines, start, end)

        # The window may have cut its last block short. If that block starts in the second half,
        # the next window starts with it.
        middle = (start + end) // 2
        if end < len(lines) and len(blocks) > 1 and blocks[-1].start_line > middle:
            end = blocks.pop().start_line

        yield from blocks
        start = end


def _window_end(lines: list[str], start: int) -> int:
    size = 0
    for end in range(start, len(lines)):
        size += len(lines[end]) + _LINE_COST_CHARACTERS
        if size > _WINDOW_CHARACTERS:
            return end + 1
    return len(lines)


def _parse_window(lines: list[str], start: int, end: int) -> list[_RawBlock]:
    blocks = []
    for token in _parser().parse("\n".join(lines[start:end])):
        if token.map and _is_top_level(token.type, token.level):
            block_start = start + token.map[0]
            block_end = start + token.map[1]
            blocks.append(_RawBlock(token.type, token.tag, lines[block_start:block_end], block_end))
    return blocks


def _is_top_level(kind: str, level: int) -> bool:
    if kind == "list_item_open":
        return level == 1
    return level == 0 and kind not in ("bullet_list_open", "ordered_list_open", "hr")


def _without_comments(text: str) -> str:
    """Replace HTML comments outside code with empty lines, so that line numbers stay."""

    def blank(match: re.Match[str]) -> str:
        if match["comment"] and match[0].endswith("-->"):
            return "\n" * match[0].count("\n")
        return match[0]

    if "<!--" not in text:
        return text
    return re.sub(_CODE_OR_COMMENT, blank, text)


def _heading_title(lines: list[str]) -> str:
    """Return a heading's words, without its markup and emoji."""
    is_underlined = len(lines) > 1
    title = " ".join(lines[:-1]) if is_underlined else lines[0].strip().lstrip("#")
    # Closing hashes come after a space, so `C#` keeps its hash.
    if title.rstrip("#").endswith(" "):
        title = title.rstrip("#")

    title = _clean(title[:_HEADING_CHARACTERS])
    title = re.sub(_BOLD, r"\1", title)
    if not title.isascii():
        title = re.sub(_EMOJI, "", title)
    return " ".join(title.split())


def _is_statement(heading: str) -> bool:
    """Return whether a heading says something by itself.

    `Never force-push to main` does. `Design Decisions` needs a body.
    """
    parts = heading.split()
    is_sentence_case = any(word[0].islower() and word not in _MINOR_WORDS for word in parts[1:])
    if len(parts) >= _MIN_STATEMENT_WORDS and is_sentence_case:
        return True
    # These scripts put no spaces between words, so their characters are counted instead.
    if sum(map(words.is_cjk, heading)) >= _MIN_STATEMENT_CJK_CHARACTERS:
        return True
    return bool(re.match(_IMPERATIVE, heading))


def _has_layout(text: str) -> bool:
    return any(mark in text for mark in ("<", "![", "&"))


def _clean(source: str, *, keeps_placeholders: bool = True) -> str:
    """Remove images and layout HTML and decode entities. Code is left alone."""
    if not _has_layout(source) or "```" in source:
        return source.strip()

    closed_tags = set(re.findall(_CLOSING_TAG, source))
    pieces = re.split(_CODE_SPAN, source)
    for number in range(0, len(pieces), 2):  # The odd pieces are the code spans.
        piece = re.sub(_IMAGE, "", pieces[number])
        piece = re.sub(_EMPTY_LINK, "", piece)
        if keeps_placeholders:
            piece = _escape_placeholders(piece, closed_tags)
        piece = re.sub(_SEPARATING_TAG, " ", piece)
        piece = re.sub(_LAYOUT_TAG, "", piece)
        pieces[number] = re.sub(_ENTITY, lambda entity: html.unescape(entity[0]), piece)

    lines = "".join(pieces).split("\n")
    return "\n".join(line.rstrip() for line in lines if line.strip()).strip()


def _escape_placeholders(text: str, closed_tags: set[str]) -> str:
    """Escape the tags that are never closed, so that they are not removed as layout."""

    def escape(tag: re.Match[str]) -> str:
        return tag[0] if tag[1] in closed_tags else html.escape(tag[0])

    return re.sub(_BARE_TAG, escape, text)
