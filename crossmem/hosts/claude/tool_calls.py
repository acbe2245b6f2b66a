"""How Claude Code reports a tool call to a hook."""

from crossmem.hosts.tool_shape import Payload, ToolShape, text_at


class ClaudeShape(ToolShape):
    """It sends `PostToolUse` only for a status of 0, and has another event for failures."""

    shell_tools = ("Bash", "PowerShell")
    output_keys = ("tool_response", "stdout")

    def announced_failure(self, payload: Payload) -> str | None:
        if payload.get("hook_event_name") != "PostToolUseFailure" or payload.get("is_interrupt"):
            return None
        return text_at(payload, "error")
