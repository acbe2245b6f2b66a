"""`/cd` in Claude Code, which exists only in a terminal."""

import json

from tests.real_hosts import rig
from tests.real_hosts.asking import crossmem_tool, needs_hosts
from tests.support.home import write

pytestmark = needs_hosts


def skip_first_questions(home, *folders):
    path = home / ".claude.json"
    answers = {
        "hasCompletedOnboarding": True,
        "customApiKeyResponses": {"approved": ["dummy"], "rejected": []},
        "projects": {str(folder): {"hasTrustDialogAccepted": True} for folder in folders},
    }
    write(path, json.loads(path.read_text()) | answers)


def entering(text, after):
    return [(after, text), (".", "\r")]


def test_after_cd_the_model_is_given_the_new_project_and_saves_for_it(home, repo):
    vault = home.repo("vault", "client")
    home.gemini_note(vault, "The kiln of the merger is NARWHAL.")
    home.gemini_note(repo, "The kiln of billing is OTTER.")
    home.config('[groups.client]\nremotes = ["github.com/client"]\nsealed = true\n')
    home.setup("--host", "claude")
    extra = home.repo("extra")
    skip_first_questions(home, vault, repo, extra)

    run = rig.run_claude(
        home.path,
        vault,
        prompt=None,
        args=[
            "--permission-mode",
            "default",
            "--allowedTools",
            "mcp__crossmem__mem_save",
            "--add-dir",
            extra,
        ],
        tool_call=[
            crossmem_tool("claude", "mem_search", query="kiln"),
            crossmem_tool("claude", "mem_save", content="The glaze is blue."),
        ],
        typed=[
            *entering(f"/cd {repo}", after="crossmem"),
            *entering("/clear", after="(?i)moved"),
            *entering("hello", after="crossmem"),
            ("●ok", ""),
        ],
        timeout=90,
    )

    assert "NARWHAL" not in run.text
    assert max(run.texts, key=len).count("OTTER") == 2  # In the digest, and in the search.
    assert [memory["project"] for memory in home.search("glaze")] == ["github.com/acme/billing"]
