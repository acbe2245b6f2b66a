import json
import re
import shutil
import sqlite3

import pytest

from tests.support.home import write

HOMES = [
    ".claude",
    ".gemini",
    ".copilot",
    ".codex",
    ".cursor",
    ".config/Code/User",
    ".config/opencode",
    ".config/devin",
    ".codeium/windsurf",
    ".config/Claude",
]
USERS_HOOK = {
    "matcher": "startup|resume|clear|compact",
    "hooks": [{"type": "command", "command": "mine"}],
}


@pytest.fixture
def every_host(home):
    for folder in HOMES:
        (home / folder).mkdir(parents=True)


def test_setup_twice_changes_nothing_and_uninstall_leaves_no_trace(home, repo, every_host):
    home.save("Kept.", cwd=repo)
    before = sorted(path for path in home.path.rglob("*") if home.state not in path.parents)

    assert home.setup(cwd=repo).count("wrote") >= 18
    once = home.files()
    assert "wrote" not in home.setup(cwd=repo)
    assert home.files() == once
    assert home.git(repo, "status", "--porcelain") == ""

    home.run("setup", "--uninstall")
    assert sorted(path for path in home.path.rglob("*") if home.state not in path.parents) == before
    assert home.found("kept") == ["Kept."]


def test_only_hosts_that_are_present_are_touched(home):
    (home / ".config/Code/User").mkdir(parents=True)
    home.setup()
    once = home.files()
    home.setup()

    assert home.files() == once
    assert not (home / ".claude").exists()


def test_the_users_own_settings_survive_with_a_backup(home):
    real = write(
        home / "dotfiles/claude.json", {"hooks": {"SessionStart": [USERS_HOOK]}, "model": "x"}
    )
    real.chmod(0o640)
    original = real.read_bytes()
    (home / ".claude").mkdir()
    link = home / ".claude/settings.json"
    link.symlink_to(real)

    home.setup()

    settings = json.loads(real.read_text())
    assert settings["hooks"]["SessionStart"][0] == USERS_HOOK
    assert settings["model"] == "x"
    assert settings["permissions"]["allow"] == [
        f"mcp__crossmem__mem_{tool}" for tool in ("recall", "search", "get", "history")
    ]
    assert link.is_symlink()
    assert real.stat().st_mode & 0o777 == 0o640
    assert original in home.files(home.state / "backups").values()


@pytest.mark.parametrize("text", ['{"a": 1,', "// a comment\n{}", "[]", '{"hooks": 3}'])
def test_a_file_that_does_not_parse_is_left_alone_and_the_rest_goes_on(home, text):
    broken = write(home / ".claude/settings.json", text)
    (home / ".gemini").mkdir()

    result = home.attempt("setup", "--no-semantic")

    assert result.status == 1
    assert broken.read_text() == text
    assert "left alone ~/.claude/settings.json" in result.out
    assert "crossmem" in (home / ".gemini/settings.json").read_text()


def test_a_dry_run_shows_diffs_and_writes_nothing(home, every_host):
    before = sorted(home.path.rglob("*"))

    assert '+    "SessionStart": [' in home.run("setup", "--dry-run")
    assert sorted(home.path.rglob("*")) == before


def test_prompt_recall_can_be_left_out(home, every_host):
    home.setup()
    home.setup("--no-prompt-recall")

    assert not [
        path
        for path, data in home.files().items()
        if path.suffix == ".json" and (b"UserPromptSubmit" in data or b"BeforeAgent" in data)
    ]
    plugins = {path.name for path in home.path.rglob("*.js")}
    assert plugins == {"crossmem-digest.js", "crossmem-tools.js"}


def test_a_hook_stays_out_until_it_is_asked_for(home):
    def has_prompt_hook(name):
        return "UserPromptSubmit" in (home / name).read_text()

    home.setup("--host", "claude", "--no-prompt-recall")
    home.run("install-instructions", "--host", "claude")
    home.run("install-hook", "--host", "codex")
    assert not has_prompt_hook(".codex/hooks.json")

    home.run("install-hook", "--host", "codex", "--prompt-recall")
    home.setup()
    assert has_prompt_hook(".codex/hooks.json") and not has_prompt_hook(".claude/settings.json")
    assert 'no_prompt_recall = ["claude"]' in (home.state / "config.toml").read_text()

    home.setup("--prompt-recall")
    assert has_prompt_hook(".claude/settings.json")
    assert "[setup]" not in (home.state / "config.toml").read_text()


@pytest.mark.slow
def test_tool_recall_can_be_left_out_and_added_beside_approved_hooks(home, every_host):
    def with_tool_hooks():
        events = rb"PostToolUse|AfterTool|[Ss]ubagentStart"
        settings = {path: data for path, data in home.files().items() if path.suffix == ".json"}
        found = [path for path, data in settings.items() if re.search(events, data)]
        return {path.parts[-2] for path in [*found, *home.path.rglob("crossmem-tools.js")]}

    home.setup("--no-tool-recall")
    approved = (home / ".codex/hooks.json").read_text().rstrip(" \n}")
    assert with_tool_hooks() == set()
    assert "tool hook" not in home.attempt("doctor").out

    assert "type /hooks" in home.setup("--tool-recall")
    assert with_tool_hooks() == {".claude", ".gemini", ".codex", "hooks", "plugins"}
    assert (home / ".codex/hooks.json").read_text().startswith(approved)

    home.setup("--no-tool-recall")
    assert with_tool_hooks() == set()


def test_single_parts_can_be_installed(home, repo, every_host):
    home.run("install-hook", "--host", "claude")
    assert list(json.loads((home / ".claude/settings.json").read_text())) == ["hooks"]

    home.run("install-instructions", "--repo", cwd=repo)
    assert "mem_recall" in (repo / ".github/copilot-instructions.md").read_text()
    home.run("install-instructions", "--repo", "--uninstall", cwd=repo)
    assert not (repo / ".github").exists()


def test_uninstalling_one_host_keeps_what_another_shares(home, every_host):
    home.setup()
    home.run("setup", "--uninstall", "--host", "copilot")

    assert (home / ".copilot/hooks/crossmem.json").exists()
    assert not (home / ".copilot/mcp-config.json").exists()


def test_uninstall_reaches_every_profile(home):
    before = home.files()
    for profile in ("work", "play"):
        home.setup("--host", "claude", CLAUDE_CONFIG_DIR=str(home / profile))

    home.run("setup", "--uninstall")

    assert home.files() == before


def test_codex_approvals_are_neither_forged_nor_voided(home):
    hooks = write(home / ".codex/hooks.json", {"hooks": {"SessionStart": [USERS_HOOK]}})

    assert "/hooks" in home.setup()
    settings = (home / ".codex/config.toml").read_text()
    assert "trusted_hash" not in settings
    assert "required" not in settings

    later = json.loads(hooks.read_text())
    later["hooks"]["SessionStart"].append(USERS_HOOK)
    write(hooks, later)
    home.run("setup", "--uninstall")
    assert json.loads(hooks.read_text())["hooks"]["SessionStart"] == [
        USERS_HOOK,
        {"hooks": []},
        USERS_HOOK,
    ]


def test_the_namesakes_hooks_are_pointed_out_and_never_block(home):
    old = {"hooks": [{"type": "command", "command": "lint.sh && /bin/crossmem prompt-search"}]}
    settings = write(
        home / ".claude/settings.json", {"hooks": {"UserPromptSubmit": [old], "Stop": [USERS_HOOK]}}
    )

    assert "--remove-old-hooks" in home.setup()
    assert home.attempt("prompt-search", stdin="{}")[:2] == (1, "")  # Only 2 would block.
    home.setup("--remove-old-hooks")

    assert "prompt-search" not in settings.read_text()
    assert '"lint.sh"' in settings.read_text()


def test_the_namesakes_saved_rows_are_imported_once(home, repo):
    home.run("init", cwd=repo)
    path = home.state / "crossmem.db"
    database = sqlite3.connect(path)
    database.execute("PRAGMA journal_mode = WAL")
    database.execute(
        "CREATE TABLE memories"
        " (id INTEGER PRIMARY KEY, content, source_file, project, section, created_at)"
    )
    for source in ("cli:save", "mcp:mem_save", "/h/.crossmem/memories/a.md", "/h/.claude/a.md"):
        database.execute(
            "INSERT INTO memories VALUES (NULL, ?, ?, 'billing', 'S', '2025-03-04 05:06:07')",
            (f"Via {source}", source),
        )
    database.commit()
    database.close()
    before = path.read_bytes()

    assert "crossmem import" in home.setup()
    assert "Imported 3 memories" in home.run("import")
    assert "Imported 0 memories" in home.run("import", path)

    assert {(m["section"], m["updated"]) for m in home.json("list", cwd=repo)} == {
        ("S", "2025-03-04T05:06:07Z")
    }
    assert path.read_bytes() == before
    assert list(home.state.glob("crossmem.db?*")) == []


def test_what_the_user_adds_to_our_entries_survives_another_setup(home):
    home.setup("--host", "gemini")
    path = home / ".gemini/settings.json"
    settings = json.loads(path.read_text())
    settings["mcpServers"]["crossmem"]["env"] = {"SSH_AUTH_SOCK": "/agent"}
    settings["hooks"]["SessionStart"][0]["hooks"][0]["timeout"] = 99_000
    write(path, settings)

    home.setup()

    assert json.loads(path.read_text()) == settings


def test_uninstall_finds_entries_that_a_hosts_settings_have_since_moved(home, every_host):
    home.setup()
    write(home / ".codex/AGENTS.override.md", "Mine.")
    write(home / ".config/opencode/opencode.jsonc", {"instructions": ["mine.md"]})

    home.run("setup", "--uninstall")

    assert not [path for path, data in home.files().items() if b"crossmem" in data]


def test_uninstall_without_the_state_folder_leaves_no_empty_file(home, every_host):
    before = home.files()
    home.setup()
    shutil.rmtree(home.state)

    home.run("setup", "--uninstall")

    assert home.files() == before


def add_fact_as_gemini_does(path, fact):
    """Put a fact before the next heading, wherever that stands, as older versions of it do."""
    before, heading, rest = path.read_text().partition("## Gemini Added Memories")
    facts, next_heading, after = rest.partition("\n## ")
    write(path, f"{before}{heading}{facts.rstrip()}\n- {fact}{next_heading}{after}")


@pytest.mark.parametrize("command", [["setup", "--no-semantic"], ["sync"]])
def test_what_others_write_inside_a_block_is_indexed_and_survives(home, command):
    path = write(home / ".gemini/GEMINI.md", "## Gemini Added Memories\n- Tabs, please.\n")
    home.save("The shed is cold.", "--everywhere")
    home.run(*command)
    add_fact_as_gemini_does(path, "The kiln cools\n  overnight.")
    assert path.read_text().index("kiln") > path.read_text().index("<!-- crossmem:")

    assert sorted(memory["text"] for memory in home.json("list", "--all")) == [
        "Tabs, please.",
        "The kiln cools\novernight.",
        "The shed is cold.",
    ]
    assert "outdated" not in home.attempt("doctor").out
    home.save("The door is red.", "--everywhere")
    home.run(*command)
    home.run("setup", "--uninstall")

    facts = "## Gemini Added Memories\n- Tabs, please.\n\n- The kiln cools\n  overnight.\n"
    assert path.read_text() == facts


def test_comments_survive_beside_and_inside_codexs_tables(home):
    config = write(home / ".codex/config.toml", 'model = "x"\n')
    home.setup()
    others = '\n# About the screen\n[tui]\nnote = """\n[mcp_servers.crossmem]\n"""\n'
    tool = '\n[mcp_servers.crossmem.tools.mem_save] # Trusted\napproval_mode = "approve"\n'
    ending = "\n# The end\n[last]\nkeys = [\n  [1], # One\n]\n"
    text = config.read_text().replace('command = "', '# Mine\ncommand = "/moved')
    write(config, text + others + tool + ending)

    home.setup()
    assert config.read_text() == text.replace("/moved", "") + others + tool + ending
    home.run("setup", "--uninstall")

    assert config.read_text() == f'model = "x"\n# Mine\n{others}# Trusted\n{ending}'


def test_each_change_has_a_backup_and_only_the_latest_are_kept(home):
    settings = write(home / ".claude/settings.json", {"model": "first"})
    for number in range(8):
        home.setup()
        write(settings, json.loads(settings.read_text()) | {"model": number})
        edited = settings.read_bytes()

        home.run("setup", "--uninstall")

        assert edited in home.files(home.state / "backups").values()
    assert len(list(home.state.glob("backups/*-settings.json*"))) <= 11


def test_a_plain_setup_keeps_every_opt_out_and_each_has_its_opposite(home, model):
    (home / ".claude").mkdir()
    home.config(f'[semantic]\nmodel = "{model}"\n')
    options = ("history", "semantic", "prompt-recall", "tool-recall")

    def features(said):
        hooks = (home / ".claude/settings.json").read_text()
        return [
            "History is on" in said,
            "by words and meaning" in said,
            "UserPromptSubmit" in hooks,
            "PostToolUse" in hooks,
        ]

    home.run("setup", *(f"--no-{option}" for option in options))
    assert features(home.run("setup")) == [False] * 4

    home.run("setup", *(f"--{option}" for option in options))
    assert features(home.run("setup")) == [True] * 4
