"""What Antigravity records about its conversations outside their transcripts."""

import json
import os
import re
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

from crossmem.hosts.base import path_from_uri, paths_in, read_settings, rows_in

ID = r"[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}"

_FILES = (
    "conversation_summaries.db",
    "conversation_summaries.db-wal",
    "history.jsonl",
    "cache/last_conversations.json",
)
_MISSHAPEN = (ValueError, LookupError, TypeError, AttributeError)


class Summary(NamedTuple):
    folders: tuple[str, ...] = ()
    title: str = ""
    parent: str | None = None  # None if that is not recorded.


class Catalogue(NamedTuple):
    summaries: dict[str, Summary]  # By a conversation's id.
    # The prompts that were recorded without an id, each with its times and folders.
    prompts: dict[str, list[tuple[float, str]]]


def catalogue(data: str) -> Catalogue:
    """`data` is the folder of one of its products."""
    times = [os.path.getmtime(path) for path in paths_in(data, *_FILES) if os.path.exists(path)]
    return _catalogue(data, tuple(times))


def summary_of(data: str, conversation: str) -> Summary:
    return catalogue(data).summaries.get(conversation, Summary())


def folder_from(uri: str) -> str:
    return path_from_uri(uri) if re.match(r"[\w-]{2,}://", uri) else uri


@lru_cache(maxsize=4)
def _catalogue(data: str, _times: tuple[float, ...]) -> Catalogue:
    database, _, history, latest = paths_in(data, *_FILES)
    found = Catalogue({}, {})
    for folder, conversation in read_settings(latest).items():
        _add_folders(found, str(conversation), [folder])

    with suppress(OSError), open(history, "rb") as lines:
        for line in lines:
            with suppress(*_MISSHAPEN):
                _add_prompt(found, line)

    for row in map(dict, rows_in(database, "SELECT * FROM conversation_summaries")):
        with suppress(*_MISSHAPEN):
            conversation = row["conversation_id"]
            uris = json.loads(row["workspace_uris"] or "[]")
            _add_folders(found, conversation, map(folder_from, uris))
            found.summaries[conversation] = found.summaries[conversation]._replace(
                title=row.get("title") or "", parent=row.get("parent_conversation_id") or ""
            )
    return found


def _add_folders(found: Catalogue, conversation: str, folders: Iterable[str]) -> None:
    """Every folder counts, since any of them may be sealed."""
    earlier = found.summaries.get(conversation, Summary()).folders
    found.summaries[conversation] = Summary(tuple(dict.fromkeys([*earlier, *folders])))


def _add_prompt(found: Catalogue, line: bytes) -> None:
    prompt = json.loads(line)
    folder = folder_from(prompt["workspace"])
    if conversation := prompt.get("conversationId"):
        _add_folders(found, conversation, [folder])
    else:
        times = found.prompts.setdefault(prompt["display"].strip(), [])
        times.append((prompt["timestamp"] / 1000, folder))
