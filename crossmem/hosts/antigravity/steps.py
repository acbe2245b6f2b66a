"""The steps of an Antigravity transcript, which both its hook and its reader need."""

import json
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from crossmem.hosts.base import text_of

Step = dict[str, Any]

_REQUEST = r"(?s)<USER_REQUEST>(.*)</USER_REQUEST>"
_OUTPUT_FOLLOWS = r"(?m)^\s*(?:Output|Stdout):"
_EXIT_CODE = r"The command (?:failed with exit code:|exited with code) (-?\d+)"
_SUCCESS = "The command completed successfully"


class Call(NamedTuple):
    name: str
    arguments: dict[str, Any]
    result: Step | None = None


class Outcome(NamedTuple):
    output: str
    has_failed: bool


def transcript_in(conversation: str) -> str:
    """Return the whole transcript in a conversation's folder, or else the shortened one."""
    logs = os.path.join(conversation, ".system_generated", "logs")
    whole = os.path.join(logs, "transcript_full.jsonl")
    return whole if os.path.exists(whole) else os.path.join(logs, "transcript.jsonl")


def in_order(lines: Iterable[bytes]) -> list[Step]:
    """Lines are written out of order, and a step may be written again."""
    steps = {}
    for line in lines:
        with suppress(ValueError, LookupError, TypeError, RecursionError, OverflowError):
            step = json.loads(line)
            steps[int(step["step_index"])] = step
    return [steps[index] for index in sorted(steps)]


def is_prompt(step: Step) -> bool:
    return (step.get("source"), step.get("type")) == ("USER_EXPLICIT", "USER_INPUT")


def is_reply(step: Step) -> bool:
    return step.get("type") == "PLANNER_RESPONSE"


def typed_text(content: str) -> str:
    request = re.search(_REQUEST, content)
    return (request[1] if request else content.partition("<ADDITIONAL_METADATA>")[0]).strip()


def calls_of(steps: list[Step], position: int) -> Iterator[Call]:
    """Yield the calls of the reply at a position. Results have no ids, but follow in order."""
    results = []
    for index in range(position + 1, len(steps)):
        if is_reply(steps[index]) or is_prompt(steps[index]):
            break
        if steps[index].get("source") == "MODEL":
            results.append(steps[index])
        elif steps[index].get("type") == "ERROR_MESSAGE":  # It stands in a result's place.
            results.append({"status": "ERROR"})

    calls = steps[position].get("tool_calls")
    for call in calls if isinstance(calls, list) else ():
        result = results.pop(0) if results else None
        if isinstance(call, dict) and isinstance(call.get("args"), dict):
            arguments = {key: _decoded(value) for key, value in call["args"].items()}
            yield Call(text_of(call, "name"), arguments, result)


def outcome_of(call: Call) -> Outcome | None:
    """Return how a command ended, if that is known. Its status is `DONE` either way."""
    if call.name != "run_command" or call.result is None:
        return None

    header, *output = re.split(_OUTPUT_FOLLOWS, text_of(call.result, "content"), maxsplit=1)
    exit_code = re.search(_EXIT_CODE, header)
    if not exit_code and _SUCCESS not in header:
        return None
    text = re.sub(r"(?m)^\t+(?:Stderr:)?", "", "".join(output)).strip()
    return Outcome(text, has_failed=bool(exit_code and int(exit_code[1])))


def _decoded(value: object) -> object:
    """The shortened transcript holds each argument as JSON in a string, and may have cut that."""
    if isinstance(value, str) and value.startswith(('"', "[")):
        with suppress(ValueError, RecursionError):
            return json.loads(value)
        return value.removeprefix('"').removesuffix('"')
    return value
