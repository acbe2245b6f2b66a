"""How Copilot CLI reports a tool call to a hook."""

from crossmem.hosts.tool_shape import Payload, ToolShape, ends_with_exit_code

# It ends a command's output with a line such as `<shellId: 0 completed with exit code 1>`.
_FAILURE_TRAILER = r"exit code -?[1-9]\d*>\s*\Z"


class CopilotShape(ToolShape):
    path_argument = "path"
    output_keys = ("tool_result", "text_result_for_llm")

    def has_failed(self, payload: Payload) -> bool:
        return ends_with_exit_code(self.output(payload), _FAILURE_TRAILER)
