"""Messages for a model. Each one passes through `deliver`, which escapes, frames and logs it."""

import zlib
from collections.abc import Sequence
from typing import Literal, NamedTuple

from crossmem.delivery.conversation import Conversation, Delivery, checksum_of
from crossmem.model import Memory
from crossmem.system import limits
from crossmem.text import frame

Form = Literal["in full", "shortened"]


class Sent(NamedTuple):
    """A memory as it appears in a message."""

    memory: Memory
    form: Form
    why: str
    entry: str  # The text that stands for the memory.
    once: str = ""  # A moment, such as "read", at which no other part of it is to be sent later.
    is_name: bool = False  # The entry names the memory, and has nothing of its text.

    @property
    def mark(self) -> str:
        """The key that keeps this memory, or this part of it, from being sent twice."""
        if self.form == "in full":
            return self.memory.hash
        if self.once:
            return part_mark(self.memory, self.once)
        checksum = zlib.crc32(self.entry.encode(errors="replace"))
        return part_mark(self.memory, str(checksum))


class Message(NamedTuple):
    text: str
    lead: str = ""  # Says what the text is. A message that has a lead is put in the frame.
    sent: Sequence[Sent] = ()
    notice: str = ""  # A line for the user.
    verbatim: bool = False  # The model edits a file by quoting it, so that must not be escaped.


def deliver(message: Message, conversation: Conversation | None = None, moment: str = "") -> str:
    """Return the text as a model gets it. Nothing in it can close or imitate the frame."""
    text = message.text.encode(errors="replace").decode()
    if not message.verbatim:
        text = frame.inert(text)
    if not (message.lead and text):
        return text

    text = _framed(message.lead, text)
    if conversation:
        memories = [_log_entry(sent) for sent in message.sent]
        marks = [sent.mark for sent in message.sent]
        marks += [part_mark(sent.memory, sent.once) for sent in message.sent if sent.once]
        marks = list(dict.fromkeys(marks))
        conversation.add(moment, Delivery(tokens(text), memories, marks, checksum_of(text)))
    return text


def part_mark(memory: Memory, part: str) -> str:
    """Return the mark of a memory that was sent only in part."""
    return f"{memory.hash}:{part}"


def frame_size(lead: str) -> int:
    """Return the bytes that `deliver` adds to a message with this lead."""
    return limits.size(_framed(lead, ""))


def tokens(text: str) -> int:
    return limits.tokens(limits.size(text))


def _framed(lead: str, text: str) -> str:
    return f"{frame.OPENING}\n{lead}\n{text}{frame.CLOSING}\n"


def _log_entry(sent: Sent) -> dict[str, object]:
    return {
        "id": sent.memory.id,
        "form": sent.form,
        "named": sent.is_name,
        "why": sent.why,
        "tokens": tokens(sent.entry),
    }
