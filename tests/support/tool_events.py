"""The hosts' hook inputs around a tool call, as they were observed."""

import json
import uuid

from tests.support.home import context_of, write

ERROR = (
    "Error: error:0308010C:digital envelope routines::unsupported\n"
    "    at new Hash (node:internal/crypto/hash:71:19)\n"
    "  code: 'ERR_OSSL_EVP_UNSUPPORTED'"
)
FIX = "NODE_OPTIONS=--openssl-legacy-provider"
LESSON = (
    "webpack 4 fails on Node 17 and later with `ERR_OSSL_EVP_UNSUPPORTED` (digital envelope"
    f" routines::unsupported), because OpenSSL 3 dropped MD4. Fix: set `{FIX}`."
)


def command_event(home, host, output, status, command="make"):
    call = {
        "hook_event_name": "PostToolUse",
        "tool_name": "Bash",
        "tool_input": {"command": command},
    }
    if host == "claude":
        failed = {"hook_event_name": "PostToolUseFailure", "error": f"Exit code {status}\n{output}"}
        return call | (failed if status else {"tool_response": {"stdout": output}})
    if host == "gemini":
        code = f"Exit Code: {status}\n" if status else ""
        text = f"<untrusted_context>\nOutput: {output}\n{code}Process Group PGID: 7\n"
        return call | {
            "hook_event_name": "AfterTool",
            "tool_name": "run_shell_command",
            "tool_response": {"llmContent": text + "</untrusted_context>"},
        }
    if host == "copilot":
        text = f"{output}\n<shellId: 0 completed with exit code {status}>"
        return call | {"tool_result": {"result_type": "success", "text_result_for_llm": text}}
    item = {"type": "CommandExecution", "id": f"exec-{uuid.uuid4()}", "exit_code": status}
    record = {"type": "event_msg", "payload": {"type": "item_completed", "item": item}}
    transcript = write(home / "rollout.jsonl", json.dumps(record, separators=(",", ":")) + "\n")
    result = {
        "tool_response": output,
        "tool_use_id": item["id"],
        "transcript_path": str(transcript),
    }
    return call | result


def read_event(host, path):
    if host == "gemini":
        event = {"hook_event_name": "AfterTool", "tool_name": "read_file"}
    else:
        event = {"hook_event_name": "PostToolUse", "tool_name": "Read"}
    return event | {"tool_input": {"path" if host == "copilot" else "file_path": str(path)}}


def subagent_event(host, agent="child"):
    if host == "copilot":
        return {"agentName": "explore", "agentId": agent}
    return {"hook_event_name": "SubagentStart", "agent_id": agent}


def after_command(home, cwd, output, host="claude", status=1, command="make", **fields):
    return _context(home, host, cwd, command_event(home, host, output, status, command) | fields)


def after_read(home, cwd, name, host="claude", **fields):
    return _context(home, host, cwd, read_event(host, cwd / name) | fields)


def for_subagent(home, cwd, host="claude", **fields):
    return _context(home, host, cwd, subagent_event(host) | fields)


def _context(home, host, cwd, event):
    return context_of(home.event(host, {"cwd": str(cwd)} | event))
