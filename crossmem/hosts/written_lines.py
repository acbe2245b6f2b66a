"""The lines that an edit added, as checksums. They tell later which edit wrote a line."""

import zlib

_NEW_TEXT = ("new_string", "new_str", "content", "file_text", "new_source")
_OLD_TEXT = ("old_string", "old_str")
_MOST_LINES = 5000


def checksum(line: str) -> str:
    """White space does not count, since a formatter may have changed it."""
    data = "".join(line.split()).encode(errors="replace")
    return f"{zlib.crc32(data):08x}" if data else ""


def of_edit(arguments: object) -> str:
    """Return the checksums, joined by spaces, for the arguments of any host's edit tool."""
    checksums = dict.fromkeys(map(checksum, _added(arguments)[:_MOST_LINES]))
    return " ".join(filter(None, checksums))


def of_texts(new: object, old: object = "") -> str:
    """Return the same for a text that took the place of another."""
    return of_edit({"new_string": new, "old_string": old})


def _added(arguments: object) -> list[str]:
    if isinstance(arguments, str):  # A patch.
        return [line[1:] for line in arguments.splitlines() if line.startswith("+")]
    if not isinstance(arguments, dict):
        return []
    if isinstance(arguments.get("edits"), list):
        return [line for edit in arguments["edits"] for line in _added(edit)]
    if "unified_diff" in arguments:
        return _added(arguments["unified_diff"])

    old = set(map(str.strip, _lines(arguments, _OLD_TEXT)))
    return [line for line in _lines(arguments, _NEW_TEXT) if line.strip() not in old]


def _lines(arguments: dict[str, object], keys: tuple[str, ...]) -> list[str]:
    texts = (arguments.get(key) for key in keys)
    return [line for text in texts if isinstance(text, str) for line in text.splitlines()]
