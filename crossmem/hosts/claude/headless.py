"""Having Claude Code's model answer one request, with nothing else in its context."""

import json
from contextlib import suppress

from crossmem.hosts import headless
from crossmem.hosts.headless import RefusedError, Reply, Request
from crossmem.system.machine import Machine

_OPTIONS = (
    "--print",
    "--tools=",
    "--no-session-persistence",
    "--strict-mcp-config",
    "--disable-slash-commands",
    '--settings={"disableAllHooks":true}',
    "--output-format=json",
)
_VARIABLES = {
    "CLAUDE_CODE_DISABLE_AUTO_MEMORY": "1",
    "CLAUDE_CODE_DISABLE_CLAUDE_MDS": "1",
    "CLAUDE_CODE_MAX_RETRIES": "2",
}
# A server inherits these from its conversation, of which this run is no part.
_OF_A_CONVERSATION = (
    "CLAUDECODE",
    "CLAUDE_PROJECT_DIR",
    "CLAUDE_CODE_SESSION",
    "CLAUDE_CODE_CHILD",
    "CLAUDE_CODE_ENTRYPOINT",
    "CLAUDE_CODE_MESSAGING",
)
_COUNTED = (
    "input_tokens",
    "cache_creation_input_tokens",
    "cache_read_input_tokens",
    "output_tokens",
)


def ask(machine: Machine, request: Request) -> Reply:
    argv = ["claude", *_OPTIONS, "--system-prompt", request.instruction]
    if request.model:
        argv += ["--model", request.model]

    inherited = machine.environment.items()
    environment = {k: v for k, v in inherited if not k.startswith(_OF_A_CONVERSATION)}
    finished = headless.run(argv, machine._replace(environment=environment), request, _VARIABLES)

    with suppress(ValueError, LookupError, TypeError, AttributeError):
        result = json.loads(finished.stdout)
        if isinstance(result, list):  # With `verbose` set, it prints every message.
            result = result[-1]
        tokens = sum(result.get("usage", {}).get(key, 0) for key in _COUNTED)
        if result["is_error"]:
            raise RefusedError(str(result.get("result") or result["subtype"]), tokens)
        return Reply(str(result["result"]), tokens)
    raise headless.failure(finished)
