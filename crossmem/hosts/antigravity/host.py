"""Antigravity's hook, and what it loads by itself. Both are known only second-hand."""

import os
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from crossmem.hosts.antigravity import notes, steps
from crossmem.hosts.base import (
    Event,
    Host,
    Payload,
    Wiring,
    all_lines_at_root,
    all_lines_of,
    text_of,
)
from crossmem.hosts.pipes import has_failed_in_pipe
from crossmem.model import Memory
from crossmem.projects.repository import Checkout
from crossmem.system.machine import Machine

if TYPE_CHECKING:
    from crossmem.hosts.launcher import Launcher
    from crossmem.hosts.transcript_reader import Reader

_RULES = (".agents/rules", ".agent/rules", "_agents/rules", "_agent/rules")
_TAIL_BYTES = 500_000


class Antigravity(Host):
    name = "antigravity"
    title = "Antigravity"
    programs = ("agy", "antigravity")
    clients = ("antigravity",)
    own_tools = r"\b(?:replace_file_content|view_file|invoke_subagent)\b"
    memory = notes.Knowledge()
    documents = tuple(f"{folder}/" for folder in _RULES)
    has_one_hook = True
    empty_output = "{}\n"

    def memory_trees(self, machine: Machine) -> list[str]:
        return [os.path.join(data, "knowledge") for data in notes.data_folders(machine)]

    def transcript_reader(self) -> "type[Reader]":
        from crossmem.hosts.antigravity.transcript import AntigravityReader

        return AntigravityReader

    def wiring(self, machine: Machine, launcher: "Launcher") -> Wiring:
        from crossmem.hosts.antigravity.wiring import entries

        return entries(machine, launcher)

    def preloads(self, machine: Machine, checkout: Checkout | None) -> dict[str, int]:
        loaded = all_lines_of(notes.shared_folder(machine), "GEMINI.md")
        return loaded | all_lines_at_root(checkout, "GEMINI.md", "AGENTS.md", *_RULES)

    def always_loads(self, memory: Memory) -> bool:
        is_rule = any(f"/{folder}/" in memory.path.replace(os.sep, "/") for folder in _RULES)
        return not is_rule or memory.condition.always_apply == "true"

    def starts_on_prompt(self, machine: Machine) -> bool:
        return True

    def event(self, payload: Payload, machine: Machine) -> Event:
        """The hook runs before each call of the model. Only the transcript tells what is new."""
        if "conversationId" not in payload:
            return super().event(payload, machine)

        event = Event("other", _workspace(payload, machine), text_of(payload, "conversationId"))
        if payload.get("hookEventName", "PreInvocation") != "PreInvocation":
            return event

        wired = machine.bookkeeping.get("hosts", self.name, {}).get("parts")
        latest = _latest_steps(text_of(payload, "transcriptPath"))
        prompt = _new_prompt(payload, latest)
        if not prompt and (command := _after_command(event, latest)):
            return command if not wired or "tool hook" in wired else event

        # Sources differ on the first number. A prompt with no text brings at most the digest.
        if prompt or payload.get("invocationNum", 0) in (0, 1):
            is_wanted = not wired or "prompt hook" in wired
            return event._replace(kind="prompt", text=prompt if is_wanted else "")
        return event

    def reply(self, event: Event, text: str, machine: Machine) -> dict[str, Any]:
        return {"injectSteps": [{"ephemeralMessage": text}]}


def _workspace(payload: Payload, machine: Machine) -> str:
    """The hook's own folder is that of its settings."""
    from crossmem.hosts.antigravity.conversations import folder_from

    folders = payload.get("workspacePaths")
    if isinstance(folders, list) and folders:
        return folder_from(str(folders[0]))
    return machine.home


def _latest_steps(transcript: str) -> list[steps.Step]:
    with suppress(OSError, ValueError):
        if os.path.isfile(transcript):
            with open(transcript, "rb") as file:
                file.seek(max(os.path.getsize(transcript) - _TAIL_BYTES, 0))
                return steps.in_order(file)
    return []


def _after_command(event: Event, latest: list[steps.Step]) -> Event | None:
    """Return the event for a command of the last reply, if one has ended. A failure comes first."""
    turns = [n for n, step in enumerate(latest) if steps.is_reply(step) or steps.is_prompt(step)]
    found = None
    for call in steps.calls_of(latest, turns[-1]) if turns else ():
        if outcome := steps.outcome_of(call):
            command = text_of(call.arguments, "CommandLine")
            if outcome.has_failed or has_failed_in_pipe(command, outcome.output):
                return event._replace(kind="failure", command=command, text=outcome.output)
            found = event._replace(kind="command", command=command)
    return found


def _new_prompt(payload: Payload, latest: list[steps.Step]) -> str:
    """Return the prompt that no reply has followed yet. The transcript may lag behind it."""
    turns = [step for step in latest if steps.is_reply(step) or steps.is_prompt(step)]
    written = [
        steps.typed_text(text_of(step, "content")) for step in turns if steps.is_prompt(step)
    ]
    if turns and steps.is_prompt(turns[-1]):
        return written[-1]

    told = steps.typed_text(text_of(payload, "lastUserInput"))
    is_first_call = payload.get("invocationNum", 0) == 0
    return told if is_first_call and [told] != written[-1:] else ""
