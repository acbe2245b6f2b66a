"""A home folder in which four tools have each kept notes on some invented projects."""

import json
import os
import subprocess
import sys
import time
import tomllib
import uuid
from pathlib import Path

from crossmem.hosts.claude.notes import folder_name
from crossmem.model import timestamp

_VSCODE_NOTES = "GitHub.copilot-chat/memory-tool/memories/repo/notes.md"
_CONVERSATION_AGE_SECONDS = 600


def environment(home):
    """Return an environment with no variable that would point a tool at the user's real files."""
    kept = {name: os.environ[name] for name in ("TERM", "LANG", "SYSTEMROOT") if name in os.environ}
    path = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])
    settings = str(home / ".config")
    folders = {"HOME": str(home), "USERPROFILE": str(home), "APPDATA": settings}
    return kept | folders | {"PATH": path, "VSCODE_APPDATA": settings}


def build(path):
    home = Path(path).resolve()
    _write(home / ".gitconfig", "[user]\nname = Demo\nemail = demo@example.com\n")
    _write(
        home / ".gemini/GEMINI.md",
        "## Gemini Added Memories\n- I like commit subjects under 50 characters.\n",
    )

    projects = tomllib.loads(Path(__file__).with_name("notes.toml").read_text("utf-8"))
    codex_memory = ""  # Codex keeps the notes of all projects in one file.
    for name, notes in projects.items():
        project = _repository(home, name, notes["readme"])
        if "claude" in notes:
            _write_claude_notes(home, project, notes["claude"])
        if "gemini" in notes:
            _write_gemini_notes(home, project, notes["gemini"])
        if "copilot" in notes:
            _write_copilot_notes(home, project, notes["copilot"])
        if "codex" in notes:
            codex_memory += _codex_section(project, notes["codex"])
    _write(home / ".codex/memories/MEMORY.md", codex_memory)

    _unfinished_conversation(home, home / "code/checkout")
    return home


def _claude_folder(home, project):
    return home / ".claude/projects" / folder_name(str(project))


def _write_claude_notes(home, project, notes):
    folder = _claude_folder(home, project) / "memory"
    for note in notes:
        title, description, body = note.split(" | ")
        text = f"---\nname: {title}\ndescription: {description}\n---\n\n{body}\n"
        _write(folder / f"{title}.md", text)


def _write_gemini_notes(home, project, facts):
    folder = home / ".gemini/tmp" / project.name
    _write(folder / ".project_root", str(project))
    _write(folder / "memory/notes.md", _bullets(facts))


def _write_copilot_notes(home, project, facts):
    folder = home / ".config/Code/User/workspaceStorage" / project.name
    _write(folder / "workspace.json", json.dumps({"folder": project.as_uri()}))
    _write(folder / _VSCODE_NOTES, _bullets(facts))


def _codex_section(project, facts):
    return (
        f"# Task Group: {project.name}\napplies_to: cwd={project}; reuse_rule=any\n\n"
        f"## Reusable knowledge\n{_bullets(facts)}\n"
    )


def _unfinished_conversation(home, project):
    """Write a transcript in which Claude Code has just stopped in the middle of a task."""
    edit = {"file_path": str(project / "src/gift_cards.ts")}
    turns = [
        ("user", "Add gift cards to the checkout. Never change the orders table."),
        ("assistant", [{"type": "tool_use", "id": "1", "name": "Write", "input": edit}]),
        ("user", [{"type": "tool_result", "tool_use_id": "1", "content": "Done."}]),
        ("assistant", [{"type": "text", "text": "Redeeming works. Next: refunds to a gift card."}]),
    ]
    when = timestamp(time.time() - _CONVERSATION_AGE_SECONDS)

    transcript = ""
    for number, (role, content) in enumerate(turns):
        record = {
            "type": role,
            "uuid": str(number),
            "message": {"role": role, "content": content},
            "cwd": str(project),
            "gitBranch": "main",
            "timestamp": when,
        }
        transcript += json.dumps(record) + "\n"

    _write(_claude_folder(home, project) / f"{uuid.uuid4()}.jsonl", transcript)
    _write(project / "src/gift_cards.ts", "export {}\n")


def _repository(home, name, readme):
    project = home / "code" / name

    def git(*arguments):
        subprocess.run(["git", "-C", project, *arguments], env=environment(home), check=True)

    _write(project / "README.md", f"# {name}\n\n{readme}\n")
    _write(project / "src/cart_sessions.ts", "export {}\n")
    git("init", "-q", "--initial-branch", "main")
    git("remote", "add", "origin", f"git@github.com:example/{name}.git")
    git("add", ".")
    git("commit", "-qm", "Start")
    git("mv", "src/cart_sessions.ts", "src/carts.ts")  # This makes one note stale.
    git("commit", "-qm", "Rename")
    return project


def _bullets(facts):
    return "".join(f"- {fact}\n" for fact in facts)


def _write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, "utf-8")
