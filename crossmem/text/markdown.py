"""Splitting a Markdown document into sections of cleaned blocks."""

import html
import re
from collections.abc import Iterator
from functools import cache, partial
from itertools import chain, pairwise
from typing import TYPE_CHECKING, Literal, NamedTuple

from crossmem.text import words

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

_CODE_SPAN = r"(`[^`\n]{1,500}`)"
_LAYOUT_TAG = (
    r"(?i)</?(?:a|b|br|center|details|div|em|h[1-6]|hr|i|img|kbd|li|ol|p|picture|samp|source|span"
    r"|strong|sub|summary|sup|table|tbody|td|th|thead|tr|ul|video)(?:\s[^<>]{0,1000})?/?>"
)
# In `cp <source> <dest>` it is a placeholder: it stands between words, and is never closed.
_BARE_TAG = r"(?<=[^>\s] )<(?!br|hr)(\w{1,8})>"
_BOLD = r"(?<![\w*/`])\*\*(?=[^\s/.])([^*]{1,300})(?<![\s/])\*\*(?![\w*/])"
_COMMANDS = r"(?i)(?:never|always|do not|don['’]t|no|use|avoid|prefer|only|must) \S"
_MINOR = ("a", "an", "and", "for", "in", "of", "on", "or", "the", "to", "vs", "with")
_TARGET = r"(?:\([^()\n]{0,1000}\)|\[[^\[\]\n]{0,200}\])"
_IMAGE = rf"!\[[^\[\]\n]{{0,300}}\]{_TARGET}"
_EMPTY_LINK = rf"(?<![\w\]])\[\]{_TARGET}"
_LINK_ROW = (
    rf"(?:\[[^\[\]\n]{{1,40}}\]{_TARGET}|[\w*-]{{1,20}})(?: ?[|·•] ?\[[^\[\]\n]+\]{_TARGET})++"
)
_EMOJI = "[\u2600-\u27bf\u2b50\ufe0f\u200d\U0001f000-\U0001faff]"
# Not `//host/share`, which Windows would fetch from the network.
_IMPORT = r"(?<!\S)@(?![/\\]{2})((?:~/|[A-Za-z]:)?[\w./\\-]{1,200}\.(?:md|mdc|txt))(?![\w/-])"
_WIKI_LINK = r"\[\[(\w[^\[\]|#\n]{0,120})(?:[|#][^\[\]\n]{0,120})?\]\]"
_PARSE_CHARACTERS = 50_000


class Block(NamedTuple):
    kind: Literal["text", "code", "table", "item"]
    text: str
    end_line: int


class Section(NamedTuple):
    headings: tuple[str, ...]
    blocks: list[Block]


class _RawBlock(NamedTuple):
    kind: str
    tag: str
    lines: list[str]
    end_line: int


_END = _RawBlock("heading_open", "h1", [], 0)


def sections(text: str, *, verbatim: bool = False) -> list[Section]:
    """Unless `verbatim`, images and layout HTML are taken out of the blocks."""
    found = [Section((), [])]
    trail: list[tuple[str, str]] = []
    for block, following in pairwise(chain(_top_level_blocks(text), [_END])):
        source = "\n".join(block.lines).rstrip()
        if block.kind == "heading_open":
            heading = _heading(block.lines)
            trail = [*(step for step in trail if step[0] < block.tag), (block.tag, heading)]
            found.append(Section(tuple(title for _, title in trail if title), []))
            has_no_body = following.kind == "heading_open" and following.tag <= block.tag
            if has_no_body and _is_statement(heading):
                found[-1].blocks.append(Block("text", heading, block.end_line))
        elif block.kind in ("fence", "code_block"):
            found[-1].blocks.append(Block("code", source, block.end_line))
        elif cleaned := _clean(source):
            shown = source.strip() if verbatim else cleaned
            if block.kind == "list_item_open":
                found[-1].blocks.append(Block("item", shown, block.end_line))
            elif block.kind == "table_open":
                found[-1].blocks.append(Block("table", shown, block.end_line))
            elif not re.fullmatch(_LINK_ROW, cleaned):
                found[-1].blocks.append(Block("text", shown, block.end_line))
    return [section for section in found if section.blocks]


def section_lines(text: str, first: int) -> list[range]:
    """The lines of each heading and its own body, if `text` starts at the line `first`."""
    headings = (block for block in _top_level_blocks(text) if block.kind == "heading_open")
    starts = [0, *(block.end_line - len(block.lines) for block in headings), text.count("\n") + 1]
    return [range(first + start, first + end) for start, end in pairwise(starts)]


def imports(block: Block) -> list[str]:
    """The files that a block pulls in with `@path`."""
    if block.kind == "code" or "@" not in block.text:
        return []
    return re.findall(_IMPORT, without_code(block.text))


def without_import_lines(text: str) -> str:
    return re.sub(rf"(?m)^(?:[-*] )?{_IMPORT}[ \t]*$\n?", "", text).strip()


def without_layout(text: str) -> str:
    return (
        re.sub(r"(?s)```.*?(?:```|\Z)|(?:(?!```).)++", _words_of, text)
        if _has_layout(text)
        else text
    )


def without_code(text: str) -> str:
    return re.sub(_CODE_SPAN, " ", without_fences(text))


def without_fences(text: str) -> str:
    return "".join(text.split("```")[::2])


def wiki_links(text: str) -> dict[str, str]:
    """The names in `[[name]]` and `[[name|label]]`, each with its slug; `[[ -f x ]]` is none."""
    names = re.findall(_WIKI_LINK, without_code(text)) if "[[" in text else []
    return {name: words.slug(name.removesuffix(".md")) for name in names}


def wiki_targets(text: str) -> set[str]:
    return set(wiki_links(text).values())


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    # Without the HTML rule, a heading or list right below a tag is still seen.
    return (
        MarkdownIt("commonmark", {"html": False}).enable("table").disable(["inline", "text_join"])
    )


def _top_level_blocks(text: str) -> Iterator[_RawBlock]:
    lines = _without_comments(text.replace("\r", " ")).split("\n")
    start = 0
    while start < len(lines):
        end = _window_end(lines, start)
        blocks = [
            _RawBlock(
                token.type, token.tag, lines[start + span[0] : start + span[1]], start + span[1]
            )
            for token in _parser().parse("\n".join(lines[start:end]))
            if (span := token.map) and _is_top_level(token.type, token.level)
        ]
        # The window may have cut its last block short; that one opens the next window.
        if end < len(lines) and len(blocks) > 1:
            last = blocks.pop()
            if (last_start := last.end_line - len(last.lines)) > (start + end) // 2:
                end = last_start
            else:
                blocks.append(last)
        yield from blocks
        start = end


def _window_end(lines: list[str], start: int) -> int:
    """The parser's time and memory grow faster than its input, so it gets a window at a time."""
    size = 0
    for end in range(start, len(lines)):
        size += len(lines[end]) + 25
        if size > _PARSE_CHARACTERS:
            return end + 1
    return len(lines)


def _is_top_level(kind: str, level: int) -> bool:
    if kind == "list_item_open":
        return level == 1
    return level == 0 and kind not in ("bullet_list_open", "ordered_list_open", "hr")


def _without_comments(text: str) -> str:
    """Comments give way to empty lines, so that line numbers hold. Code is left alone."""
    if "<!--" not in text:
        return text
    fence = r"^[ \t]{0,8}(?P<mark>```|~~~)(?s:.*?)(?:^[ \t]{0,8}(?P=mark)|\Z)"
    pattern = rf"(?m){fence}|{_CODE_SPAN}|(?P<comment><!--(?s:.*?)(?:-->|\Z))"

    def blank(found: re.Match[str]) -> str:
        is_comment = found["comment"] and found[0].endswith("-->")
        return "\n" * found[0].count("\n") if is_comment else found[0]

    return re.sub(pattern, blank, text)


def _heading(lines: list[str]) -> str:
    is_underlined = len(lines) > 1
    title = " ".join(lines[:-1]) if is_underlined else lines[0].strip().lstrip("#")
    if title.rstrip("#").endswith(" "):
        title = title.rstrip("#")
    title = re.sub(_BOLD, r"\1", _clean(title[:1000]))
    return " ".join((title if title.isascii() else re.sub(_EMOJI, "", title)).split())


def _is_statement(heading: str) -> bool:
    """`Never force-push to main` says something by itself; `Design Decisions` waits for a body."""
    parts = heading.split()
    is_sentence = len(parts) > 2 and any(p[0].islower() and p not in _MINOR for p in parts[1:])
    is_unspaced = sum(map(words.is_cjk, heading)) > 7
    return is_sentence or is_unspaced or bool(re.match(_COMMANDS, heading))


def _has_layout(text: str) -> bool:
    return any(mark in text for mark in ("<", "![", "&"))


def _clean(source: str, *, keeps_placeholders: bool = True) -> str:
    """Only the words: no images, layout HTML or entities, outside code."""
    if not _has_layout(source) or "```" in source:
        return source.strip()
    pieces, closed = re.split(_CODE_SPAN, source), set(re.findall(r"</(\w{1,8})>", source))
    for number in range(0, len(pieces), 2):
        piece = re.sub(_EMPTY_LINK, "", re.sub(_IMAGE, "", pieces[number]))
        if keeps_placeholders:
            piece = re.sub(_BARE_TAG, partial(_escaped_if_unclosed, closed), piece)
        piece = re.sub(_LAYOUT_TAG, "", re.sub(r"(?i)<br ?/?>|</t[dh]>", " ", piece))
        pieces[number] = re.sub(r"&#?\w{1,8};", lambda entity: html.unescape(entity[0]), piece)
    return "\n".join(line.rstrip() for line in "".join(pieces).split("\n") if line.strip()).strip()


def _words_of(piece: re.Match[str]) -> str:
    """The white space around it stays, as it parts the piece from a fence."""
    return piece[0].replace(piece[0].strip(), _clean(piece[0], keeps_placeholders=False), 1)


def _escaped_if_unclosed(closed: set[str], tag: re.Match[str]) -> str:
    return tag[0] if tag[1] in closed else html.escape(tag[0])
