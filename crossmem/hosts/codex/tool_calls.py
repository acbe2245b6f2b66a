"""How Codex reports a tool call to a hook."""

import os
from contextlib import suppress

from crossmem.hosts.tool_shape import Payload, ToolShape, text_at

_TRANSCRIPT_END_BYTES = 2_000_000


class CodexShape(ToolShape):
    output_keys = ("tool_response",)

    def has_failed(self, payload: Payload) -> bool:
        # Codex tells the hook no exit code, but has just written it to its transcript.
        with suppress(OSError, ValueError):
            call_id = f'"{text_at(payload, "tool_use_id")}"'.encode()
            for line in reversed(_last_lines(text_at(payload, "transcript_path"))):
                if b'"CommandExecution"' in line and call_id in line:
                    first_character = line.partition(b'"exit_code":')[2].lstrip()[:1]
                    if first_character.isdigit() or first_character == b"-":
                        return first_character != b"0"
        return False


def _last_lines(path: str) -> list[bytes]:
    with open(path, "rb") as file:
        size = file.seek(0, os.SEEK_END)
        file.seek(max(size - _TRANSCRIPT_END_BYTES, 0))
        return file.read().split(b"\n")
