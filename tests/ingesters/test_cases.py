"""The irregular forms that real memory files take; `tests/cases` has one of each."""

import json
from pathlib import Path

import pytest

from tests.support.home import VSCODE, write

CASES = Path(__file__).parent.parent / "cases"
VSCODE_NOTES = f"{VSCODE}/globalStorage/github.copilot-chat/memory-tool/memories"


@pytest.mark.parametrize(
    "case", json.loads((CASES / "expected.json").read_bytes()), ids=lambda c: c["file"]
)
def test_case(home, repo, case):
    folder = {
        "claude-memory": home.claude_memory(repo),
        "gemini-global": home / ".gemini",
        "copilot-user": home / VSCODE_NOTES,
        "project-doc": repo,
    }[case["kind"]]
    write(folder / case["install_as"], (CASES / case["file"]).read_bytes())

    best = home.search(case["query"], cwd=repo)[0]

    shown = f"{best['title']}\n{best['text']}"
    assert case["must_contain"] in shown
    assert not [text for text in case.get("must_not_contain", []) if text in shown]
