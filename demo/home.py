"""A home folder in which four tools have each kept notes on some invented projects."""

import json
import os
import subprocess
import sys
import time
import tomllib
import uuid
from pathlib import Path

from crossmem.hosts.claude.host import folder_name
from crossmem.model import timestamp

_VSCODE_NOTES = "GitHub.copilot-chat/memory-tool/memories/repo/notes.md"


def environment(home):
    """Nothing of the user's: no variable that would point a tool at their own files."""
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
    codex = ""
    for name, notes in projects.items():
        project = _repository(home, name, notes["readme"])
        for note in notes.get("claude", ()):
            title, description, body = note.split(" | ")
            folder = home / ".claude/projects" / folder_name(str(project)) / "memory"
            _write(
                folder / f"{title}.md",
                f"---\nname: {title}\ndescription: {description}\n---\n\n{body}\n",
            )
        if "gemini" in notes:
            _write(home / ".gemini/tmp" / name / ".project_root", str(project))
            _write(home / ".gemini/tmp" / name / "memory/notes.md", _bullets(notes["gemini"]))
        if "copilot" in notes:
            storage = home / ".config/Code/User/workspaceStorage" / name
            _write(storage / "workspace.json", json.dumps({"folder": project.as_uri()}))
            _write(storage / _VSCODE_NOTES, _bullets(notes["copilot"]))
        if "codex" in notes:
            codex += f"# Task Group: {name}\napplies_to: cwd={project}; reuse_rule=any\n\n"
            codex += f"## Reusable knowledge\n{_bullets(notes['codex'])}\n"
    _write(home / ".codex/memories/MEMORY.md", codex)
    _unfinished_conversation(home, home / "code/checkout")
    return home


def _unfinished_conversation(home, project):
    """As Claude Code would have recorded it, ten minutes ago."""
    edit = {"file_path": str(project / "src/gift_cards.ts")}
    said = [
        ("user", "Add gift cards to the checkout. Never change the orders table."),
        ("assistant", [{"type": "tool_use", "id": "1", "name": "Write", "input": edit}]),
        ("user", [{"type": "tool_result", "tool_use_id": "1", "content": "Done."}]),
        ("assistant", [{"type": "text", "text": "Redeeming works. Next: refunds to a gift card."}]),
    ]
    context = {"cwd": str(project), "gitBranch": "main", "timestamp": timestamp(time.time() - 600)}
    records = (
        {"type": role, "uuid": str(n), "message": {"role": role, "content": content}, **context}
        for n, (role, content) in enumerate(said)
    )
    folder = home / ".claude/projects" / folder_name(str(project))
    _write(folder / f"{uuid.uuid4()}.jsonl", "".join(f"{json.dumps(r)}\n" for r in records))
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
    git("mv", "src/cart_sessions.ts", "src/carts.ts")  # leaves one note stale
    git("commit", "-qm", "Rename")
    return project


def _bullets(facts):
    return "".join(f"- {fact}\n" for fact in facts)


def _write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, "utf-8")
