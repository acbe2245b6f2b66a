"""Antigravity's settings, hook and notes, by the formats that its sources agree on."""

import json
import subprocess

import pytest

from tests.support.editors import AntigravityTalk
from tests.support.home import write
from tests.support.tool_events import ERROR, FIX, LESSON

OTHERS = {
    ".gemini/config/hooks.json": '{\r\n\t"lint": {"PreToolUse": [{"hooks": []}]}\r\n}',
    ".gemini/config/mcp_config.json": '{"mcpServers":{"db":{"serverUrl":"https://db.example"}}}',
    ".gemini/antigravity-cli/settings.json": '{ "permissions": { "allow": [ "command(git)" ] } }\n',
    ".gemini/GEMINI.md": "# Mine\n\nPrefer early returns.",
}


def invoke(home, talk, repo, number=0, **fields):
    """Run the installed hook as Antigravity does, and return the text that it injects."""
    path = home / ".gemini/config/hooks.json"
    (handler,) = json.loads(path.read_text())["crossmem"]["PreInvocation"]
    payload = {"conversationId": talk.id, "workspacePaths": [str(repo)], "invocationNum": number}
    payload |= {"transcriptPath": str(talk.path), **fields}
    options = {"cwd": path.parent, "env": home.env, "capture_output": True, "text": True}

    run = subprocess.run(["sh", "-c", handler["command"]], input=json.dumps(payload), **options)

    return "".join(
        step["ephemeralMessage"] for step in json.loads(run.stdout).get("injectSteps", ())
    )


@pytest.mark.parametrize(
    ("folders", "titles"),
    [
        ([".gemini"], {"Gemini CLI"}),
        ([".gemini/antigravity-cli"], {"Antigravity"}),
        ([".gemini/antigravity-ide", ".gemini/tmp"], {"Antigravity", "Gemini CLI"}),
    ],
)
def test_each_is_found_by_its_own_folders(home, folders, titles):
    for folder in folders:
        (home / folder).mkdir(parents=True)

    for _ in range(2):
        assert {"Antigravity", "Gemini CLI"} & set(home.setup().splitlines()) == titles
    assert (home / ".gemini/antigravity-cli").exists() == (titles == {"Antigravity"})


def test_its_files_come_back_byte_for_byte(home):
    for name, text in OTHERS.items():
        write(home / name, text.encode())
    before = home.files()

    home.setup()

    hooks, servers, settings = (json.loads((home / name).read_text()) for name in list(OTHERS)[:3])
    assert (list(hooks), list(hooks["crossmem"])) == (["lint", "crossmem"], ["PreInvocation"])
    assert hooks["crossmem"]["PreInvocation"][0]["timeout"] == 10
    assert list(servers["mcpServers"]) == ["db", "crossmem"]
    assert "mcp(crossmem/mem_search)" in settings["permissions"]["allow"]
    assert "mem_search_all" not in str(settings)
    assert "mem_recall" in (home / ".gemini/GEMINI.md").read_text()

    home.setup("--uninstall")
    assert home.files() == before


def test_the_digest_comes_once_and_a_failure_brings_its_fix(home, repo):
    home.claude_note(repo, "Staging listens on port 5433.")
    home.claude_note(home.repo("shop"), LESSON, "openssl")
    talk = AntigravityTalk(home, repo, "Hello.")
    home.setup("--host", "antigravity")
    assert "no hook has fired yet" in home.run("doctor")

    assert "5433" in invoke(home, talk, repo)
    assert invoke(home, talk.run("ls"), repo, 1) == ""
    assert FIX in invoke(home, talk.run("npm run build", ERROR, 1), repo, 2)
    talk.answer("Done.")
    assert invoke(home, talk, repo) == ""  # Background work has woken the agent.
    assert "a hook last fired" in home.run("doctor")


@pytest.mark.parametrize("is_written", [True, False])
@pytest.mark.parametrize("is_wanted", [True, False])
def test_a_prompt_brings_its_notes_unless_that_was_declined(home, repo, is_written, is_wanted):
    talk = AntigravityTalk(home, repo, "Hello.")
    home.setup("--host", "antigravity", "--prompt-recall" if is_wanted else "--no-prompt-recall")
    invoke(home, talk, repo)
    talk.answer("Hi.")
    home.claude_note(repo, "The kiln's glaze cracks unless it cools overnight.")
    prompt = "Why does the kiln glaze crack when it cools?"

    if is_written:
        injected = invoke(home, talk.say(prompt), repo)
    else:
        injected = invoke(home, talk, repo, lastUserInput=prompt)

    assert ("overnight" in injected) == is_wanted


def test_its_rules_and_knowledge_are_read(home, repo):
    write(repo / ".agents/rules/a.md", "---\ntrigger: always_on\n---\nAlways fire the kiln slowly.")
    talk = AntigravityTalk(home, repo, "Hello.")
    for topic, source in (("glaze", talk.id), ("shed", "unknown")):
        folder = talk.data / "knowledge" / topic
        write(folder / "metadata.json", {"summary": f"On the {topic}.", "references": [source]})
        write(folder / "artifacts/notes.md", f"The {topic} needs a day.")
    home.setup("--host", "antigravity")

    for_claude = home.start("claude", repo)

    assert "fire the kiln" in for_claude
    assert "fire the kiln" not in invoke(home, talk, repo)
    assert ("glaze needs" in for_claude, "shed" in for_claude) == (True, False)
    assert {hit["scope"] for hit in home.search("shed")} == {"unplaced"}
