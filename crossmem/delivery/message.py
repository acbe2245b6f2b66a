"""The one way out to a model."""

import zlib
from collections.abc import Sequence
from typing import Literal, NamedTuple

from crossmem.delivery.conversation import Conversation
from crossmem.model import Memory
from crossmem.system import limits
from crossmem.text import frame

Form = Literal["in full", "shortened"]


class Sent(NamedTuple):
    memory: Memory
    form: Form
    why: str
    entry: str  # the text that stands for it
    once: str = ""  # a moment at which no other part of it is to come either

    @property
    def mark(self) -> str:
        """What is not to be sent to the same conversation again: the memory, or this part of it."""
        part = f":{self.once or zlib.crc32(self.entry.encode(errors='replace'))}"
        return self.memory.hash + part * (self.form != "in full")


class Message(NamedTuple):
    text: str
    lead: str = ""  # says what the text is, if it quotes memories; that puts it in the frame
    sent: Sequence[Sent] = ()
    notice: str = ""  # a line for the user
    verbatim: bool = False  # a file that the model edits by quoting it


def deliver(message: Message, conversation: Conversation | None = None, moment: str = "") -> str:
    """The text as a model gets it. Nothing in it can close or imitate the frame."""
    text = message.text.encode(errors="replace").decode()
    text = text if message.verbatim else frame.inert(text)
    if message.lead and text:
        text = _framed(message.lead, text)
        if conversation:
            entries = [
                {"id": s.memory.id, "form": s.form, "why": s.why, "tokens": tokens(s.entry)}
                for s in message.sent
            ]
            conversation.add(moment, tokens(text), entries, [sent.mark for sent in message.sent])
    return text


def frame_size(lead: str) -> int:
    return limits.size(_framed(lead, ""))


def tokens(text: str) -> int:
    return limits.tokens(limits.size(text))


def _framed(lead: str, text: str) -> str:
    return f"{frame.OPENING}\n{lead}\n{text}{frame.CLOSING}\n"
