"""Telling whether an agent's tool call read a file or ran a command that failed.

Most calls did neither, so the hook asks here before it imports anything else. A hook that was
installed for one host may be run by another, so every host's shape is tried.
"""

import json

TYPE_CHECKING = False  # Importing `typing` would add a tenth to a hook that has nothing to do.
if TYPE_CHECKING:
    from crossmem.hosts.tool_shape import Payload, ToolShape


def _shapes() -> "list[ToolShape]":
    """Return every host's shape. They are imported late, as a prompt hook needs none."""
    from crossmem.hosts.claude.tool_calls import ClaudeShape
    from crossmem.hosts.codex.tool_calls import CodexShape
    from crossmem.hosts.copilot.tool_calls import CopilotShape
    from crossmem.hosts.gemini.tool_calls import GeminiShape

    return [GeminiShape(), CopilotShape(), CodexShape(), ClaudeShape()]


def eventful_payload(event: bytes, state: str) -> "Payload | None":
    """Parse a hook's input. Return None if it is cut short, or needs nothing of crossmem.

    Input that is empty or no JSON at all counts as the start of a conversation.
    """
    try:
        payload = dict(json.loads(event))
    except (ValueError, TypeError, RecursionError):
        return None if b"{" in event else {}

    if "tool_name" not in payload or file_read(payload) or failure(payload) is not None:
        return payload
    return payload if _may_be_on_a_card(command(payload), state) else None


def command(payload: "Payload") -> str:
    """Return the shell command that has run, if one has."""
    if "tool_name" not in payload:
        return ""

    shapes = _shapes()
    has_run = _is_after_call(payload, shapes) or any(s.announced_failure(payload) for s in shapes)
    for shape in shapes:
        if has_run and payload["tool_name"] in shape.shell_tools:
            return shape.command(payload)
    return ""


def _may_be_on_a_card(line: str, state: str) -> bool:
    from crossmem.system import programs

    named = programs.known(state) if line else None
    if not named:
        return False

    from crossmem.text import shell

    return not named.isdisjoint(programs.checksums(shell.programs(line)))


def file_read(payload: "Payload") -> str:
    """Return the path of the file that was read, if one was."""
    if "tool_name" not in payload:
        return ""

    shapes = _shapes()
    is_read = any(payload["tool_name"] in shape.read_tools for shape in shapes)
    if not is_read or not _is_after_call(payload, shapes):
        return ""

    for shape in shapes:
        if path := shape.path(payload):
            return path
    return ""


def failure(payload: "Payload") -> str | None:
    """Return the output of the shell command that failed, if one did."""
    if "tool_name" not in payload:
        return None

    shapes = _shapes()
    if not any(payload["tool_name"] in shape.shell_tools for shape in shapes):
        return None

    if _is_after_call(payload, shapes):
        return _output_if_failed(payload, shapes)

    for shape in shapes:
        output = shape.announced_failure(payload)
        if output is not None:
            return output
    return None


def _is_after_call(payload: "Payload", shapes: "list[ToolShape]") -> bool:
    return any(payload.get("hook_event_name") == shape.after_event for shape in shapes)


def _output_if_failed(payload: "Payload", shapes: "list[ToolShape]") -> str | None:
    from crossmem.hosts.pipes import has_failed_in_pipe

    for shape in shapes:
        if output := shape.output(payload):
            if shape.has_failed(payload) or has_failed_in_pipe(shape.command(payload), output):
                return output
            return None
    return None
