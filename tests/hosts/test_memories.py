"""Where each host keeps its notes, on each system."""

import pytest

from crossmem.access import PERSON
from crossmem.caller.opening import opened
from crossmem.hosts.base import path_from_uri
from crossmem.hosts.claude.notes import folder_name
from tests.support.home import fact, write

VSCODE_NOTES = "GitHub.copilot-chat/memory-tool/memories"


def placed(home, **options):
    """Return the source and the owner of every memory, by its text."""
    with opened(home.machine(**options), None, PERSON) as caller:
        caller.indexer.refresh()
        memories = caller.index.everything()
        return {memory.text: (memory.place.source, memory.place.owner) for memory in memories}


def test_claude_code(home, repo):
    home.claude_note(repo, "Project.")
    write(home / ".claude/CLAUDE.md", "User.")
    write(home / ".claude/rules/style.md", "Rule.")
    write(home / ".claude/agent-memory/reviewer/a.md", "Agent.")
    write(home / ".claude/settings.json", {"autoMemoryDirectory": "~/pool"})
    write(home / "pool/a.md", fact("Pooled."))

    assert placed(home) == {
        "Project.": ("claude", "github.com/acme/billing"),
        "User.": ("claude", "everywhere"),
        "Rule.": ("claude", "everywhere"),
        "Agent.": ("claude", "unplaced"),
        "Pooled.": ("claude", "unplaced"),
    }


def test_claude_codes_folder_names():
    assert folder_name("/a/b_c.d") == "-a-b-c-d"
    assert folder_name("C:\\code\\🚀") == "C--code---"
    assert len(folder_name("/" + "x" * 300).split("-")[1]) == 199


def test_gemini_cli_with_its_home_moved(home, repo):
    home.gemini_note(repo, "Project.")
    write(home / ".gemini/GEMINI.md", "## Gemini Added Memories\n- One.\n- Two.\n")
    (home / "moved").mkdir()
    (home / ".gemini").rename(home / "moved/.gemini")

    assert placed(home, GEMINI_CLI_HOME=str(home / "moved")) == {
        "Project.": ("gemini", "github.com/acme/billing"),
        "One.": ("gemini", "everywhere"),
        "Two.": ("gemini", "everywhere"),
    }


@pytest.mark.parametrize(
    ("platform", "user"),
    [
        ("linux", ".config/Code/User"),
        ("linux", ".config/Code - OSS/User"),
        ("linux", ".vscode-server/data/User"),
        ("darwin", "Library/Application Support/Code - Insiders/User"),
        ("win32", "AppData/Roaming/Code/User"),
    ],
)
def test_copilot_in_vs_code(home, repo, platform, user):
    workspace = home / user / "workspaceStorage/1f"
    write(workspace / "workspace.json", {"folder": repo.as_uri()})
    write(workspace / VSCODE_NOTES / "repo/a.md", "- Project.")
    write(workspace / VSCODE_NOTES / "session-1/a.md", "- Session.")
    write(home / user / "globalStorage" / VSCODE_NOTES.lower() / "a.md", "- User.")
    write(home / ".copilot/instructions/a.instructions.md", "Instruction.")

    assert placed(home, platform=platform) == {
        "Project.": ("copilot", "github.com/acme/billing"),
        "User.": ("copilot", "everywhere"),
        "Instruction.": ("copilot", "everywhere"),
    }


def test_a_windows_workspace_uri():
    assert path_from_uri("file:///c%3A/My%20Code/shop") == "c:/My Code/shop"


def test_one_codex_file_covers_many_projects(home, repo):
    shop = home.repo("my shop", "git@github.com:acme/shop.git")
    blocks = [
        f"# Task Group: G{n}\napplies_to: cwd={cwd}; reuse_rule=a; b\n\n## Task 1: x\n\n"
        f"### rollout_summary_files\n- a.md\n\n## Reusable knowledge\n- Fact {n}. [Task 1]\n"
        for n, cwd in enumerate([repo, f"{shop} (main checkout)", "various folders"])
    ]
    write(home / ".codex/memories/MEMORY.md", "\n".join(blocks))
    write(home / ".codex/memories/memory_summary.md", "v1\nRestated.")

    assert placed(home) == {
        "Fact 0.": ("codex", "github.com/acme/billing"),
        "Fact 1.": ("codex", "github.com/acme/shop"),
        "Fact 2.": ("codex", "unplaced"),
    }


def test_recall_holds_nothing_from_another_claude_profile(home, repo):
    home.claude_note(repo, "Of the usual profile.")
    work = {"CLAUDE_CONFIG_DIR": str(home / "work")}
    write(
        home / "work/projects" / folder_name(str(repo)) / "memory/a.md",
        fact("Of the work profile."),
    )
    home.run("ingest")
    home.setup(**work)

    assert (home / "work/settings.json").exists()
    assert not (home / ".claude/settings.json").exists()
    assert "usual" not in home.start("claude", repo, work)
    assert "work profile" in home.start("codex", repo)  # Codex drops the variable.
    assert "work profile" not in home.start("claude", repo)
    assert len(home.found("profile")) == 2
