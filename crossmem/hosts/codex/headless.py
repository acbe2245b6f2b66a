"""Having Codex's model answer one request, with no tool on offer."""

import json
import os
import tempfile
from contextlib import suppress
from typing import Any

from crossmem.hosts import headless
from crossmem.hosts.headless import RefusedError, Reply, Request
from crossmem.system.machine import Machine

_OPTIONS = ("--ephemeral", "--skip-git-repo-check", "--json", "--sandbox=read-only")
_FEATURES_OFF = (
    "apps browser_use computer_use goals hooks image_generation memories multi_agent plugins"
    " shell_tool sleep_tool tool_suggest unbounded_connection_retries view_image"
)
_SETTINGS = (
    'web_search="disabled"',
    "notify=[]",
    "include_environment_context=false",
    "include_permissions_instructions=false",
    "skills.include_instructions=false",
    "tools.experimental_request_user_input.enabled=false",
)
# A model's entry in the catalogue brings tools that no setting turns off.
_WITHOUT_TOOLS: dict[str, object] = {
    "tool_mode": None,
    "multi_agent_version": None,
    "experimental_supported_tools": [],
    "apply_patch_tool_type": None,
    "shell_type": "disabled",
    "supports_search_tool": False,
}


def ask(machine: Machine, request: Request) -> Reply:
    catalogue = _json_from(["debug", "models"], machine, request)
    for model in catalogue["models"]:
        model.update(_WITHOUT_TOOLS)
    servers = _json_from(["mcp", "list", "--json"], machine, request)
    disabled = ", ".join(
        f"{json.dumps(server['name'])} = {{enabled = false}}" for server in servers
    )

    with tempfile.TemporaryDirectory() as folder:
        settings = [
            *_SETTINGS,
            *(f"features.{name}=false" for name in _FEATURES_OFF.split()),
            f"mcp_servers={{{disabled}}}",
            _file_setting("model_catalog_json", json.dumps(catalogue), folder),
            _file_setting("model_instructions_file", request.instruction, folder),
        ]
        argv = ["codex", "exec", *_OPTIONS, *(f"--config={setting}" for setting in settings)]
        if request.model:
            argv += ["--model", request.model]
        finished = headless.run([*argv, "-"], machine, request)

    with suppress(ValueError, LookupError, TypeError):
        return _reply([json.loads(line) for line in finished.stdout.splitlines()])
    raise headless.failure(finished)


def _json_from(arguments: list[str], machine: Machine, request: Request) -> Any:
    finished = headless.run(["codex", *arguments], machine, request._replace(text=""))
    with suppress(ValueError):
        return json.loads(finished.stdout)
    raise headless.failure(finished)


def _file_setting(name: str, content: str, folder: str) -> str:
    path = os.path.join(folder, name)
    with open(path, "w", encoding="utf-8") as file:
        file.write(content)
    return f"{name}={json.dumps(path)}"


def _reply(events: list[Any]) -> Reply:
    last = events[-1]
    if last["type"] != "turn.completed":
        raise RefusedError(str(last.get("error", last)["message"]))

    items = [event["item"] for event in events if event["type"] == "item.completed"]
    texts = [item["text"] for item in items if item["type"] == "agent_message"]
    return Reply("\n".join(texts), last["usage"]["input_tokens"] + last["usage"]["output_tokens"])
