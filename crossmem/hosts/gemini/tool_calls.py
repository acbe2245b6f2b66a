"""How Gemini CLI reports a tool call to a hook."""

from crossmem.hosts.tool_shape import Payload, ToolShape, ends_with_exit_code

# A line such as `Exit Code: 1`, followed only by the other lines that it adds to an output.
_FAILURE_TRAILER = (
    r"\nExit Code: -?[1-9]\d*(?:\n(?:Signal|Background|Process Group|</untrusted).*)*\s*\Z"
)


class GeminiShape(ToolShape):
    after_event = "AfterTool"
    shell_tools = ("run_shell_command",)
    read_tools = ("read_file",)
    output_keys = ("tool_response", "llmContent")

    def has_failed(self, payload: Payload) -> bool:
        return shows_failure(self.output(payload))


def shows_failure(output: str) -> bool:
    return ends_with_exit_code(output, _FAILURE_TRAILER)
