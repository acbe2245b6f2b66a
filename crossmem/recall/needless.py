"""Rules that a host has no use for: on another host's tools, or loaded already in other words."""

import re
from collections.abc import Iterator
from dataclasses import replace

from crossmem.hosts.base import Host
from crossmem.hosts.table import HOSTS
from crossmem.model import Memory
from crossmem.recall import kinds, restated, summaries
from crossmem.recall.restated import BEFORE_ITEM, Loaded, Stems
from crossmem.text import sentences

_FEW_SENTENCES = 2
_OFTEN = 3  # A text that names a tool so often is about it.
# A host's notes mean its own slash commands and MCP servers.
_WRITERS_TOOLS = (
    r"(?i)\b(?:run|invoke) (?:the )?`?/[a-z][\w-]+(?![\w/.-]*[/.]\w)"
    r"|(?<![\w/])/[\w-]+`? (?:skill|slash)|\bmcp__"
)
# A tool that comes after one of these is only an example, and the rule holds without it.
_EXAMPLE = r"(?i)\b(?:or|even|including|such as|e\.g\.)\s[^.,;\n]{0,40}"
_POINTER = r"(?i)^\W*(?:[^.\n]{0,30}\W )?(?:see|read|refer to) \W{0,3}([\w./-]+\.md)"
_SKILL = r"(?i)\bskills?\b"
_REFERS_BACK = r"(?i)\W*(?:it|its|this|that|these|those|they|see|so|otherwise|then)\b"


class Needless:
    def __init__(self, host: Host | None, loaded: list[Memory], others: list[Memory]) -> None:
        """`others` are the memories that apply here and that the host has not loaded."""
        self._host = host
        self._loaded = Loaded(loaded)
        self._loaded_files = {memory.file_name for memory in loaded if memory.place.is_doc}
        tools = [each.own_tools for each in HOSTS.values() if each is not host and each.own_tools]
        self._others_tools = "|".join(tools)
        self._on_others_skills = {
            memory.path
            for memory in others
            if memory.place.is_doc and self._tool_names(memory.text).count("/skills") >= _OFTEN
        }

    def is_needless_note(self, note: Memory) -> bool:
        if note.place.is_saved:
            return False

        point = summaries.gist(note)
        if kinds.of(note) == kinds.RULE and self._is_on_others_tools(point):
            return True
        if self._is_by_another_host(note) and re.search(_WRITERS_TOOLS, point):
            return True

        is_known = self._loaded.has_each_sentence(point)
        if summaries.has_name(note):
            is_known = is_known or self._loaded.has_the_point(point)
        return is_known and not sentences.has_exception(note.text)

    def trimmed(self, section: Memory) -> Memory | None:
        """Return a section of instructions without its needless parts, unless all are."""
        text = section.text
        if section.path in self._on_others_skills and re.search(_SKILL, text):
            return None
        if self._is_all_on_others_tools(text) or self._loaded.has_each_sentence(text):
            return None
        if self._only_points_to_loaded(text):
            return None
        if "```" in text:
            return section

        opening, *items = re.split(BEFORE_ITEM, text)
        kept = [item for item in items if not self._is_needless_item(item)]
        if twin := self._loaded.twin_of(text):
            kept = [item for item in kept if restated.is_news(item, twin)]
            if not opening.rstrip().endswith(":"):
                opening = "".join(self._news_in_prose(opening, twin))

        if not kept and (not opening.strip() or opening.rstrip().endswith(":")):
            return None
        return replace(section, text="".join([opening, *kept]).strip())

    def _news_in_prose(self, prose: str, twin: Stems) -> Iterator[str]:
        """Yield the sentences that are news, and that can be understood without those left out."""
        is_previous_kept = True
        for sentence in sentences.split(" ".join(prose.split())):
            is_clear = is_previous_kept or not re.match(_REFERS_BACK, sentence)
            is_wanted = restated.is_news(sentence, twin) and not self._is_on_others_tools(sentence)
            is_previous_kept = is_clear and is_wanted
            if is_previous_kept:
                yield f"{sentence}\n"

    def _is_needless_item(self, item: str) -> bool:
        # A numbered step is part of a sequence, and the last item runs on into what follows it.
        if item[0].isdigit() or "\n\n" in item.strip():
            return False
        if self._is_on_others_tools(item) or self._only_points_to_loaded(item):
            return True
        return self._loaded.has_each_sentence(item)

    def _only_points_to_loaded(self, text: str) -> bool:
        pointer = re.search(_POINTER, text)
        if not pointer or pointer[1] not in self._loaded_files:
            return False
        return len(sentences.split(" ".join(text.split()))) == 1

    def _is_all_on_others_tools(self, text: str) -> bool:
        if re.search(BEFORE_ITEM, text) or not self._is_on_others_tools(text):
            return False
        if "```" not in text and len(sentences.split(text)) <= _FEW_SENTENCES:
            return True
        return len(re.findall(self._others_tools, text)) >= _OFTEN

    def _is_on_others_tools(self, text: str) -> bool:
        return bool(self._tool_names(text))

    def _tool_names(self, text: str) -> str:
        """Return the other hosts' tools that a text names, unless it names this host's too."""
        if not self._host or (self._host.own_tools and re.search(self._host.own_tools, text)):
            return ""
        return " ".join(re.findall(self._others_tools, re.sub(_EXAMPLE, "", text)))

    def _is_by_another_host(self, note: Memory) -> bool:
        writer = note.place.source
        return bool(self._host and writer in HOSTS and writer != self._host.name)
