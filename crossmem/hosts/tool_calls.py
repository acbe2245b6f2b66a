"""What became of an agent's tool call, in each host's words.

Most calls need nothing of crossmem, so the hook asks here before it imports any host.
"""

import os
import re
from collections.abc import Mapping
from contextlib import suppress

Payload = Mapping[str, object]

_SHELLS = ("Bash", "PowerShell", "run_shell_command")
_READERS = ("Read", "read_file")
_AFTER = ("PostToolUse", "AfterTool")
_GEMINI_FAILURE = (
    r"\nExit Code: -?[1-9]\d*(?:\n(?:Signal|Background|Process Group|</untrusted).*)*\s*\Z"
)
_COPILOT_FAILURE = r"exit code -?[1-9]\d*>\s*\Z"
# A command whose errors go into a pipe, unless it only shows text, which may quote an error.
_ERRORS_PIPED = (
    r"(?:^|[;&|\n])[ \t]*+(?!(?:cat|grep|rg|sed|git (?:log|show|diff|grep))\b)"
    r"[^;&|\n]*(?:2>&1[\s\\]*\|(?!\|)|\|& )"
)
_COLOUR = r"\x1b\[[\d;]*m"
# How programs report an error: at the start of a line, or after a task's name or a place in a file.
_VERDICT = (
    r"(?m)(?:^[^\w\n]{0,6}(?:npm |E +)?|[:\]] +|:\d+ +)"
    r"(?:FAIL(?:ED|URE)?\b|ERR(?:OR\b|[!_])|[\w.]{0,80}(?:Error|Exception)(?::| \[)"
    r"|(?:fatal )?error[:\[ ]|Error |Exception in |(?:fatal|panic|undefined|E):|\*\*\* "
    r"|(?:command )?not found$|Permission denied|No module named|No such file)"
)
_TRAILER_CHARACTERS, _VERDICT_CHARACTERS = 300, 20_000
_TRANSCRIPT_BYTES = 2_000_000


def is_uneventful(payload: Payload) -> bool:
    return "tool_name" in payload and not file_read(payload) and failure(payload) is None


def file_read(payload: Payload) -> str:
    if payload.get("hook_event_name") in _AFTER and payload.get("tool_name") in _READERS:
        return _text(payload, "tool_input", "file_path") or _text(payload, "tool_input", "path")
    return ""


def failure(payload: Payload) -> str | None:
    """The output of a shell command that failed."""
    event = payload.get("hook_event_name")
    if payload.get("tool_name") not in _SHELLS:
        return None
    if event == "PostToolUseFailure":  # Claude Code
        return None if payload.get("is_interrupt") else _text(payload, "error")
    if event not in _AFTER:
        return None
    if output := _text(payload, "tool_response", "llmContent"):  # Gemini CLI
        has_failed = has_failed_in_gemini(output)
    elif output := _text(payload, "tool_result", "text_result_for_llm"):  # Copilot CLI
        has_failed = _ends_with(_COPILOT_FAILURE, output)
    elif output := _text(payload, "tool_response"):  # Codex
        has_failed = _has_failed_in_transcript(payload)
    else:  # Claude Code, for a status of 0
        output, has_failed = _text(payload, "tool_response", "stdout"), False
    command = _text(payload, "tool_input", "command")
    return output if has_failed or _has_failed_in_pipe(command, output) else None


def has_failed_in_gemini(output: str) -> bool:
    return _ends_with(_GEMINI_FAILURE, output)


def _ends_with(pattern: str, output: str) -> bool:
    trailer = output[-_TRAILER_CHARACTERS:]
    return "xit " in trailer and bool(re.search(pattern, trailer))


def _has_failed_in_pipe(command: str, output: str) -> bool:
    """`make 2>&1 | tail` has the status of `tail`, so only the output can tell."""
    if "|" not in command or not re.search(_ERRORS_PIPED, command):
        return False
    return bool(re.search(_VERDICT, re.sub(_COLOUR, "", output[-_VERDICT_CHARACTERS:])))


def _has_failed_in_transcript(payload: Payload) -> bool:
    """Codex tells the hook no exit code, but has just written it to its transcript."""
    call, path = _text(payload, "tool_use_id"), _text(payload, "transcript_path")
    with suppress(OSError, ValueError), open(path, "rb") as file:
        file.seek(max(file.seek(0, os.SEEK_END) - _TRANSCRIPT_BYTES, 0))
        for line in reversed(file.read().split(b"\n")):
            if b'"CommandExecution"' in line and f'"{call}"'.encode() in line:
                code = line.partition(b'"exit_code":')[2].lstrip()[:1]
                if code.isdigit() or code == b"-":
                    return code != b"0"
    return False


def _text(payload: object, *keys: str) -> str:
    for key in keys:
        payload = payload.get(key) if isinstance(payload, Mapping) else None
    return payload if isinstance(payload, str) else ""
