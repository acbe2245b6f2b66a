"""What a conversation was for, going by the user's prompts and by what the agent did."""

import re
from enum import IntEnum

from crossmem.history.handoff.reading import Handoff
from crossmem.hosts.transcript import HEADLESS, IMPORTED
from crossmem.text import typed

_OPENING_CHARACTERS = 300
_FEW_PROMPTS = 2
_FEW_COMMANDS = 2

_POLITE_START = r"(?i)\W*(?:(?:ok(?:ay)?|so|now|hi|hey|please|let['’]?s|(?:can|could) you)\W+)*"
# These ask to carry on, whatever follows them.
_CARRY_ON = _POLITE_START + (
    r"(?:carry on|keep going|(?:continue|resume|go on) (?:with|from|where|what|work(?:ing)?)"
    r"|continue,|(?:continue|resume|finish) the (?:\w+ )?(?:work|task|session|conversation)"
    r"|pick (?:it |this )?up(?: where| from|\W*$)|take over(?: from|\W*$)"
    r"|finish (?:up )?what)(?!\w)"
)
# These do only if nothing of a topic follows: "Continue button is broken" does not.
_VERB = (
    r"(?i)\b(?:continue|resume|go on|finish|proceed|weiter(?:machen)?|continuez|continú?a)\b"
    r"|продолж\w+|继续|続けて|계속"
)
_LEFT_OFF = r"(?i)\bwhere (?:\w+ ){1,3}(?:left off|stopped)\b"

_ASKS_TO_BE_TOLD = _POLITE_START + (
    r"(?:what|why|how|where|when|which|who|is|are|does|do (?:i|we|you)|did|should|explain|describe"
    r"|define|tell me|show me|remind me|translate|summari[sz]e|quick question)\b"
)
_ASKS_FOR_WORK = r"(?i)\b(?:can|could|would|will) (?:you|we)\b"


class Weight(IntEnum):
    """How good a claim a conversation has to be the one that is carried on."""

    COPY = 0  # An import from another tool, to which nothing was added.
    SCRIPT = 1  # A headless run that only answered, as with a commit message.
    QUESTION = 2
    SCRIPTED_WORK = 3
    WORK = 4


def weight(handoff: Handoff) -> Weight:
    if _is_copy(handoff):
        return Weight.COPY

    prompts = _prompts(handoff)
    commands = handoff.of_kind("success", "failure")
    is_long = len(prompts) > _FEW_PROMPTS or len(commands) > _FEW_COMMANDS
    has_worked = is_long or bool(handoff.of_kind("edit") or handoff.plan)

    if handoff.has_event(HEADLESS):
        return Weight.SCRIPTED_WORK if has_worked else Weight.SCRIPT
    if has_worked or not all(map(_is_aside, prompts)):
        return Weight.WORK
    return Weight.QUESTION


def carries_on(handoff: Handoff) -> bool:
    """Whether a conversation began without a task of its own, as with "carry on" or "go ahead"."""
    for prompt in _prompts(handoff):
        if _asks_to_carry_on(prompt):
            return True
        if not typed.is_filler(prompt):
            return False
    return True


def _prompts(handoff: Handoff) -> list[str]:
    """An answer to the agent's question is no prompt of its own."""
    return [each.text[:_OPENING_CHARACTERS] for each in handoff.of_kind("user") if not each.detail]


def _is_copy(handoff: Handoff) -> bool:
    records = handoff.of_kind("user", "event")
    return bool(records) and records[-1].kind == "event" and records[-1].text == IMPORTED


def _asks_to_carry_on(prompt: str) -> bool:
    if re.match(_CARRY_ON, prompt) or re.search(_LEFT_OFF, prompt):
        return True
    rest, count = re.subn(_VERB, " ", prompt)
    return count > 0 and typed.is_filler(rest)


def _is_aside(prompt: str) -> bool:
    if _asks_to_carry_on(prompt):
        return False
    if typed.is_filler(prompt) or re.match(_ASKS_TO_BE_TOLD, prompt):
        return True
    return prompt.rstrip().endswith(("?", "？")) and not re.search(_ASKS_FOR_WORK, prompt)
