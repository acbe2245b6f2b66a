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
# These ask to carry on, whatever topic follows them.
_CARRY_ON = _POLITE_START + (
    r"(?:carry on|keep going|(?:continue|resume|go on) (?:with|from|where|what|work(?:ing)?)"
    r"|continue (?:the|my|our|this|that)|(?:resume|finish) the (?:\w+ )?(?:work|task|session)"
    r"|pick (?:it |this )?up(?: where| from|\W*$)|take over(?: from|\W*$)"
    r"|finish (?:up )?what)(?!\w)"
)
# But "Continue with Google is broken" names a feature.
_REPORTS_A_FAULT = r"(?i)\b(?:button|link|broken|fails|crashes|throws|does ?n[o'’]?t)\b"
# These do only if nothing of a topic follows.
_VERB = (
    r"(?i)\b(?:continue|resume|go on|finish|proceed|weiter(?:machen)?|continuez|continú?a)\b"
    r"|продолж\w+|继续|続けて|계속"
)
_CLAUSE_BREAK = r"[.,;!?]\s| [-—] |\n"
_MOST_CLAUSES = 3  # Such as "It hit its limit, please continue".

_ASKS_TO_BE_TOLD = _POLITE_START + (
    r"(?:what|why|how|where|when|which|who|is|are|does|do (?:i|we|you)|did|should|explain|describe"
    r"|define|tell me|show me|give me|remind me|translate|summari[sz]e|quick question"
    r"|(?:write|draft|suggest) (?:me )?a commit message)\b"
)
_ASKS_FOR_A_CHANGE = _POLITE_START + (
    r"(?:add|fix|implement|refactor|move|rename|remove|delete|migrate|build|create|update|upgrade"
    r"|change|make|port|plan|debug|investigate|review|replace|write|set up|convert|finish)\b"
    r"|/goal "
)


class Weight(IntEnum):
    """How good a claim a conversation has to be the one that is carried on."""

    COPY = 0  # An import from another tool, to which nothing was added.
    SCRIPT = 1  # A headless run that only answered, as with a commit message.
    QUESTION = 2
    SCRIPTED_WORK = 3
    TALK = 4  # A turn or two with no tool, which may or may not be the start of a task.
    REQUEST = 5  # A task of which little is done.
    WORK = 6


def weight(handoff: Handoff) -> Weight:
    if _is_copy(handoff):
        return Weight.COPY

    prompts = [each for each in _prompts(handoff) if _asks_to_carry_on(each) or _has_topic(each)]
    commands = handoff.of_kind("success", "failure")
    is_long = len(prompts) > _FEW_PROMPTS or len(commands) > _FEW_COMMANDS
    has_worked = is_long or bool(handoff.of_kind("edit") or handoff.plan)
    if handoff.has_event(HEADLESS):
        return Weight.SCRIPTED_WORK if has_worked else Weight.SCRIPT
    if has_worked:
        return Weight.WORK

    if all(map(_is_question, prompts)):
        return Weight.QUESTION
    is_under_way = commands or not handoff.of_kind("assistant")
    if is_under_way or any(map(_sets_a_task, prompts)):
        return Weight.REQUEST
    return Weight.TALK


def carries_on(handoff: Handoff) -> bool:
    """Whether a conversation began without a task of its own, as with "carry on" or "go ahead"."""
    for prompt in _prompts(handoff):
        if _asks_to_carry_on(prompt):
            return True
        if _has_topic(prompt):
            return False
    return True


def _prompts(handoff: Handoff) -> list[str]:
    """An answer to the agent's question is no prompt of its own."""
    return [each.text[:_OPENING_CHARACTERS] for each in handoff.of_kind("user") if not each.detail]


def _is_copy(handoff: Handoff) -> bool:
    records = handoff.of_kind("user", "event")
    return bool(records) and records[-1].kind == "event" and records[-1].text == IMPORTED


def _has_topic(prompt: str) -> bool:
    return not typed.is_filler(prompt)


def _asks_to_carry_on(prompt: str) -> bool:
    for clause in re.split(_CLAUSE_BREAK, prompt)[:_MOST_CLAUSES]:
        if re.match(_CARRY_ON, clause) and not re.search(_REPORTS_A_FAULT, clause):
            return True
        rest, count = re.subn(_VERB, " ", clause)
        if count and not _has_topic(rest):
            return True
        if re.match(_ASKS_FOR_A_CHANGE, clause):
            break
    return False


def _is_question(prompt: str) -> bool:
    if re.match(_ASKS_TO_BE_TOLD, prompt):
        return not _asks_to_carry_on(prompt)
    return prompt.rstrip().endswith(("?", "？")) and not _sets_a_task(prompt)


def _sets_a_task(prompt: str) -> bool:
    return _asks_to_carry_on(prompt) or bool(re.match(_ASKS_FOR_A_CHANGE, prompt))
