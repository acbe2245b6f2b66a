"""The frame: the pair of tags around the text that crossmem injects into a conversation.

A note must not be able to close the frame, and injected text must not be read back as a note.
"""

import re

from crossmem.model import MADE_ID_PATTERN, MADE_ID_START_PATTERN
from crossmem.text import blocks

OPENING = "<crossmem-memory>"
CLOSING = "</crossmem-memory>"

# The markers around crossmem's frame and blocks, and around another tool's recall.
# Gemini CLI escapes the angle brackets.
_OPENS = (
    r"(?:<|&lt;)(?:crossmem-memory|claude-mem-context)(?:>|&gt;)|<!-- crossmem:(?!end)[^>]{0,200}>"
)
_CLOSES = r"(?:<|&lt;)/(?:crossmem-memory|claude-mem-context)(?:>|&gt;)|<!-- crossmem:end -->"
# After a backtick, a marker is only being quoted.
_MARKER = rf"(?<!`)(?:(?P<opening>{_OPENS})|{_CLOSES})"
# A recalled memory: `- [id] text`, and the indented lines below it. An id may spell a word, so
# the entry must also have a digit in its id, or end with a date in parentheses.
_ENTRY = (
    rf"(?m)^- \[(?=\w{{0,9}}\d|.*, \d{{4}}-\d\d-\d\d[^()\n]{{0,80}}\)$){MADE_ID_PATTERN}\] .*"
    r"(?:\n  .*)*+"
)
# A digest shortens its ids. One could be a user's tag, as in `- [x509]`, so they count only under a
# digest's heading, or in a long run.
_SHORT_ENTRIES = rf"(?:- \[{MADE_ID_START_PATTERN}\] .*(?:\n  .*)*+(?:\n|\Z))"
_HEADING = r"## (?:Saved by the user.*|The repository's .*|Notes .* \(the user's own\))\n"
_HEADED_ENTRIES = rf"(?m)^{_HEADING}{_SHORT_ENTRIES}+"
_RUN_OF_ENTRIES = rf"(?m)^{_SHORT_ENTRIES}{{8,}}"
# The `<` of a tag or comment that a model could take for crossmem's or the host's.
_FRAME_TAG = r"(?i)(?:<|&lt;)(?=[\s/!-]{0,9}(?:crossmem|system-reminder|hook_context))"
# Control characters other than tab and newline, line separators, and bidirectional controls.
_CONTROL = "[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]"


def printable(text: str) -> str:
    """Replace the characters that control a terminal or reorder a line with spaces."""
    if text.replace("\n", "").isprintable():
        return text
    return re.sub(_CONTROL, " ", text)


def with_escaped_controls(json_text: str) -> str:
    """Escape those same characters in JSON, which by itself escapes only the lowest."""
    return re.sub(_CONTROL, lambda found: f"\\u{ord(found[0]):04x}", json_text)


def inert(text: str) -> str:
    """Return `text` in a form that can neither close the frame nor open one."""
    text = printable(text)
    if "<" not in text and "&" not in text:
        return text
    return re.sub(_FRAME_TAG, "‹", text)


def without_generated(text: str) -> str:
    """Replace what memory tools injected with empty lines, so that line numbers stay."""
    if "crossmem" in text or "claude-mem-context" in text:
        text = _blank_frames(blocks.blanked(text))
    if "- [" in text:
        text = re.sub(_ENTRY, lambda entry: _line_breaks(entry[0]), text)
        text = re.sub(_HEADED_ENTRIES, lambda entries: _line_breaks(entries[0]), text)
        text = re.sub(_RUN_OF_ENTRIES, _blank_short_entries, text)
    return text


def _blank_short_entries(run: re.Match[str]) -> str:
    """Ids are random, so they have digits and do not repeat, unlike `- [task]` or `- [step1]`."""
    ids = re.findall(r"(?m)^- \[(\w+)\]", run[0])
    are_random = len({each[:3] for each in ids}) == len(ids) and len(set(map(len, ids))) == 1
    return _line_breaks(run[0]) if are_random and not "".join(ids).isalpha() else run[0]


def _blank_frames(text: str) -> str:
    """Blank the text from each opening marker to its closing one."""
    pieces = []
    position = 0
    frame_start = None
    for marker in re.finditer(_MARKER, text):
        if marker["opening"]:
            frame_start = marker.start()
        elif frame_start is not None:
            pieces.append(text[position:frame_start])
            pieces.append(_line_breaks(text[frame_start : marker.end()]))
            position = marker.end()
            frame_start = None
    pieces.append(text[position:])
    return "".join(pieces)


def _line_breaks(text: str) -> str:
    return "\n" * text.count("\n")
