"""Shortening a message by whole thoughts, so that no cut turns an order into its opposite."""

import re
from bisect import bisect
from collections.abc import Iterable, Iterator
from functools import lru_cache

from crossmem.system import limits
from crossmem.text import sentences

# Words that forbid something, or that lift such an order. Neither may be lost.
_FIRM = (
    r"(?i)\b(?:never|must ?n[o'’]?t|do not|don['’]?t|should ?n[o'’]?t|(?:you|we) can['’]?(?:no)?t"
    r"|may not|under no|not (?:allowed|permitted|to)|forbidden|prohibited|off.limits|hands off"
    r"|out of (?:bounds|scope)|(?:ask|check with) me|leave \S+(?: \S+){0,3} (?:alone|untouched)"
    r"|(?:but|and) not|scratch that|(?:ignore|forget) (?:that|what|the last|my)|changed my mind"
    r"|you (?:can|may) (?:\S+ ){0,8}(?:now|again|after all)|(?:ok|fine|allowed) now"
    r"|nicht|niemals|jamais|nunca|не|нельзя|никогда)\b|, not \w|不要|不能|禁止|别|ないで"
    r"|(?-i:\bNOT?\b)"
)
_RESTRICTS = (
    r"(?i)\b(?:always|must|only|avoid|without|instead|keep|leave|stop|prefer|rather|make sure"
    r"|no need|from now|except|unless|until|stay|skip|wait for|has to|needs? to)\b"
    r"|(?:^|[.,;] )no \w"
)
# "I don't know" and "the tests do not pass" forbid nothing.
_REPORTS = (
    r"(?i)\b(?:I|they|that|which|tests|still) (?:\w+ly )?(?:do not|don['’]?t|never)\b(?! want)"
)
# A sentence with one of these may take back the one before it.
_QUALIFIES = r"(?i)\b(?:not|no|never|cannot|only|actually|wait|I mean|instead|sorry)\b|n['’]t\b"
_BREAK = r"(?<=[.!?])(?<!\.\w\.)(?<!\d\.)(?:\s+)|(?<=[。！？])|\n\s*"
_CLAUSE_BREAK = r"[,;:] | — | (?=but |and )"
_LIST_ITEM = r"(?:[-*+]|\d+[.)]) "

_HEADING = r"#{2,6} "
_POINT = rf"{_HEADING}|{_LIST_ITEM}|\*\*"
_BEFORE_A_POINT = r"\n {0,2}\Z"  # A deeper indent is a point's detail.

_END_CHARACTERS = 160
_PASTED_CHARACTERS = 2500
_NEAR_AN_END = 4
_FENCE = "```"
_GAP = " … "
_FEW_CLAUSES = 3
_LEAST_BYTES = 40
_ORDER_BYTES = 600  # Of one prompt, so much is sure to be kept of what it forbids.


def is_firm(text: str) -> bool:
    return bool(re.search(_FIRM, re.sub(_REPORTS, "", text)))


def constrains(text: str) -> bool:
    return is_firm(text) or bool(re.search(_RESTRICTS, text))


def room_for_orders(prompt: str) -> int:
    """Return the bytes with which `of_prompt` keeps all that a prompt forbids."""
    if limits.size(prompt) <= _ORDER_BYTES:
        return limits.size(prompt) if is_firm(prompt) else 0

    thoughts = _thoughts(prompt)
    orders = sum(limits.size(_GAP + thought + _GAP) for thought in thoughts if is_firm(thought))
    if not orders:
        return 0
    framing = sum(limits.size(thoughts[number] + _GAP) for number in _short_ends(thoughts))
    return min(orders, _ORDER_BYTES) + framing


def of_prompt(text: str, room: int) -> str:
    """Keep the constraints and the two ends, and then as much as fits from the start."""
    if limits.size(text) <= room:
        return text

    thoughts = _thoughts(text)
    numbers = range(len(thoughts))
    firm = [number for number in numbers if is_firm(thoughts[number])]
    # "Do not run it there" needs the sentence before it.
    leading_up = [number - 1 for number in firm if number]

    # Around a pasted text, the user's own words stand at its ends.
    wanted = _short_ends(thoughts) if room >= room_for_orders(text) else []
    wanted += [*firm, numbers[-1], 0, *leading_up]
    # Such words are all over a pasted text, so there only those near its ends count.
    near_an_end = [*numbers[:_NEAR_AN_END], *numbers[-_NEAR_AN_END:]]
    softly = numbers if len(text) < _PASTED_CHARACTERS else near_an_end
    wanted += [number for number in softly if constrains(thoughts[number])]
    return _joined(thoughts, _under_headings(thoughts, wanted), room)


def of_answer(text: str, room: int) -> str:
    """Keep the two ends, where a result or a question stands, and the start of each point."""
    if limits.size(text) <= room:
        return text

    thoughts = _thoughts(text)
    ending: list[int] = []
    size = 0
    for number in reversed(range(len(thoughts))):
        size += limits.size(thoughts[number])
        if ending and size > room // 4:
            break
        ending.append(number)

    points = [
        number
        for number, thought in enumerate(thoughts[1:], 1)
        if re.match(_POINT, thought) and re.search(_BEFORE_A_POINT, thoughts[number - 1])
    ]
    return _joined(thoughts, _under_headings(thoughts, [0, *ending, *points]), room)


def ends(text: str, room: int) -> str:
    """Cut the middle out of a text that has no sentences to go by, such as a command."""
    if limits.size(text) <= room:
        return text
    if room < _LEAST_BYTES:
        return ""

    # Clipping the reversed text keeps its end.
    end = limits.clip(text[::-1], room // 3)[::-1].removeprefix("…")
    start = limits.clip(text, room - limits.size(f" {end}"))
    return f"{start} {end}"


def _short_ends(thoughts: list[str]) -> list[int]:
    return [number for number in {0, len(thoughts) - 1} if len(thoughts[number]) <= _END_CHARACTERS]


def _under_headings(thoughts: list[str], wanted: list[int]) -> Iterator[int]:
    """Put its heading before each thought, which would otherwise seem to be under another."""
    headings = [number for number, thought in enumerate(thoughts) if re.match(_HEADING, thought)]
    for number in wanted:
        if position := bisect(headings, number):
            yield headings[position - 1]
        yield number


def _joined(thoughts: list[str], wanted: Iterable[int], room: int) -> str:
    """Return those of the `wanted` thoughts that fit, and then a run from the start."""
    chosen: dict[int, str] = {}

    def free() -> int:
        return room - limits.size(_text(chosen, len(thoughts)))

    def add(number: int, thought: str) -> bool:
        chosen[number] = thought
        if not thought or free() < 0:
            del chosen[number]
        return number in chosen

    for number in dict.fromkeys(wanted):
        thought = thoughts[number]
        if free() < _LEAST_BYTES:
            break
        if not add(number, thought) and (not chosen or is_firm(thought)):
            add(number, _part_of(thought, free() - 2 * limits.size(_GAP)))

    for number, thought in enumerate(thoughts):
        if number not in chosen and not add(number, thought) and _FENCE not in thought:
            break
    return _text(chosen, len(thoughts))


def _text(chosen: dict[int, str], count: int) -> str:
    """Each thought ends in the white space that followed it."""
    text = ""
    expected = 0
    for number in sorted(chosen):
        if number != expected:
            # Between lines, the gap has a line to itself.
            text += f"…{text[len(text.rstrip()) :]}" if re.search(r"\n *\Z", text[-40:]) else _GAP
        text += chosen[number]
        expected = number + 1
    if chosen and expected < count:
        text = text.rstrip() + _GAP
    return re.sub(r"(?:… +)+…", "…", text.replace(f" {_GAP}", _GAP).strip())


def _part_of(thought: str, room: int) -> str:
    """Of a thought that is too long, keep its two ends, or all from its first constraint on."""
    if not constrains(thought):
        return ends(thought, room)

    starts = [0, *(gap.end() for gap in re.finditer(_CLAUSE_BREAK, thought))]
    clauses = [thought[start:end] for start, end in zip(starts, [*starts[1:], None], strict=True)]
    binding = [number for number, clause in enumerate(clauses) if constrains(clause)] or [0]

    # The earliest clause from which the rest fits. What follows the last constraint goes first.
    for stop in (len(clauses), binding[-1] + 1):
        for start in range(max(binding[0] - _FEW_CLAUSES, 0), binding[0] + 1):
            part = "".join(clauses[start:stop])
            if limits.size(part) + 2 * limits.size("… ") <= room:
                return f"{'… ' if start else ''}{part}{'… ' if stop < len(clauses) else ''}"
    return ""


@lru_cache(maxsize=500)
def _thoughts(text: str) -> list[str]:
    """Split a text into sentences and lines, but keep together what is misleading apart."""
    starts = sorted({0, *(gap.end() for gap in re.finditer(_BREAK, text))} - {len(text)})
    pieces = [text[start:end] for start, end in zip(starts, [*starts[1:], None], strict=True)]

    thoughts = pieces[:1]
    is_in_code = pieces[0].count(_FENCE) % 2 == 1
    for piece in pieces[1:]:
        if is_in_code or (len(thoughts[-1]) < _ORDER_BYTES and _goes_on(thoughts[-1], piece)):
            thoughts[-1] += piece
        else:
            thoughts.append(piece)
        is_in_code ^= piece.count(_FENCE) % 2 == 1
    return thoughts


def _goes_on(thought: str, piece: str) -> bool:
    lead_in = thought.partition("\n")[0].rstrip("*_ ")
    if (lead_in.endswith(":") or re.match(_HEADING, lead_in)) and constrains(lead_in):
        # As after "Do not touch:", all goes together up to the next such line.
        return not (piece.rstrip("*_ \n").endswith(":") or re.match(_HEADING, piece))
    if re.match(_POINT, piece):
        return False

    is_open = not re.search(r"[.!?。！？:]\W*$", thought)
    if is_open and (piece[0].islower() or thought.rstrip().endswith(",")):
        return True  # The line was wrapped.

    is_same_paragraph = "\n" not in thought[len(thought.rstrip()) :]
    is_qualified = is_same_paragraph and (re.search(_QUALIFIES, piece) or is_firm(piece))
    return bool(is_qualified) or sentences.limits_the_one_before(piece)
