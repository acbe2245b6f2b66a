"""How a host's hook input describes a tool call.

The hook loads this module and its subclasses after every shell command, so they must import
neither `typing` nor the rest of crossmem.
"""

import re
from collections.abc import Mapping

Payload = Mapping[str, object]

_TRAILER_CHARACTERS = 300


class ToolShape:
    """The defaults are the names that most hosts use."""

    after_event = "PostToolUse"
    shell_tools: tuple[str, ...] = ("Bash",)
    read_tools: tuple[str, ...] = ("Read",)
    path_argument = "file_path"
    output_keys: tuple[str, ...]  # The nested keys that lead to a command's output.

    def path(self, payload: Payload) -> str:
        return text_at(payload, "tool_input", self.path_argument)

    def command(self, payload: Payload) -> str:
        return text_at(payload, "tool_input", "command")

    def output(self, payload: Payload) -> str:
        """Return a command's output, or nothing if the payload has another shape."""
        return text_at(payload, *self.output_keys)

    def has_failed(self, payload: Payload) -> bool:
        """Whether the command in an `after_event` ended with a status other than 0."""
        return False

    def announced_failure(self, payload: Payload) -> str | None:
        """Return a command's output if the event is one that is sent only for failures."""
        return None


def text_at(payload: Payload, *keys: str) -> str:
    """Return the text under some nested keys, or nothing if there is no text there."""
    value: object = payload
    for key in keys:
        if not isinstance(value, Mapping):
            return ""
        value = value.get(key)
    return value if isinstance(value, str) else ""


def ends_with_exit_code(output: str, pattern: str) -> bool:
    """Whether the end of an output matches a pattern, which holds "exit " or "Exit "."""
    trailer = output[-_TRAILER_CHARACTERS:]
    # The first test often spares the hook the time that compiling the pattern takes.
    return "xit " in trailer and bool(re.search(pattern, trailer))
