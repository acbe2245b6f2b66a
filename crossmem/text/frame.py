"""The frame around injected text: making it, keeping notes inside it, and knowing it again."""

import re

from crossmem.model import MADE_ID_PATTERN
from crossmem.text import blocks

OPENING = "<crossmem-memory>"
CLOSING = "</crossmem-memory>"

# crossmem's frame (Gemini CLI escapes it), and other tools' blocks and recall.
_OPENS = (
    r"(?:<|&lt;)(?:crossmem-memory|claude-mem-context)(?:>|&gt;)|<!-- crossmem:(?!end)[^>]{0,200}>"
)
_CLOSES = r"(?:<|&lt;)/(?:crossmem-memory|claude-mem-context)(?:>|&gt;)|<!-- crossmem:end -->"
# An id may spell a word, so an entry is known by a digit in its id, or else by its date.
_ENTRY = (
    rf"(?m)^- \[(?=\w{{0,9}}\d|.*, \d{{4}}-\d\d-\d\d[^()\n]{{0,80}}\)$){MADE_ID_PATTERN}\] .*"
    r"(?:\n  .*)*+"
)
_FRAME_TAG = r"(?i)(?:<|&lt;)(?=[\s/!-]{0,9}(?:crossmem|system-reminder|hook_context))"
_CONTROL = "[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]"


def printable(text: str) -> str:
    """`text` without the characters that steer a terminal or reorder a line."""
    return text if text.replace("\n", "").isprintable() else re.sub(_CONTROL, " ", text)


def inert(text: str) -> str:
    """`text` in a form that can neither close the frame nor open one."""
    text = printable(text)
    return re.sub(_FRAME_TAG, "‹", text) if "<" in text or "&" in text else text


def without_generated(text: str) -> str:
    """`text` with what memory tools injected replaced by as many empty lines."""
    if "crossmem" in text or "claude-mem-context" in text:
        text, kept, position, opened = blocks.blanked(text), [], 0, None
        for marker in re.finditer(rf"(?<!`)(?:({_OPENS})|{_CLOSES})", text):
            if marker[1]:
                opened = marker.start()
            elif opened is not None:
                kept += [text[position:opened], "\n" * text.count("\n", opened, marker.end())]
                position, opened = marker.end(), None
        text = "".join([*kept, text[position:]])
    if "- [" in text:
        text = re.sub(_ENTRY, lambda entry: "\n" * entry[0].count("\n"), text)
    return text
