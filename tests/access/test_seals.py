import json
import os
import re
import shutil

import pytest

from tests.support.client import patched, serving
from tests.support.home import write

SECRET = "The merger closes in March."


@pytest.fixture
def vault(home, repo):
    vault = home.repo("vault", "client")
    home.claude_note(vault, SECRET)
    home.claude_note(repo, "The kiln cools in March.")
    home.config('[groups.client]\nremotes = ["github.com/client/*"]\nsealed = true\n')
    return vault


def saved_before_the_seal(home, vault, text):
    """Save before sealing, so that the memory is in the personal store with other projects'."""
    config = (home.state / "config.toml").read_text()
    home.config("")
    memory_id = home.save(text, cwd=vault)
    home.config(config)
    return memory_id


@pytest.mark.slow
def test_no_command_sees_into_a_sealed_group(home, repo, vault):
    hidden = home.search("merger", cwd=vault)[0]["id"]
    home.save("The merger is secret.", "--about", "Merger", cwd=vault)
    answered = [
        ["search", "merger"],
        ["list", "--all"],
        ["recall", "-q", "merger"],
        ["projects"],
        ["export", "--include-hosts"],
        ["review"],
        ["doctor"],
        ["stats"],
        ["store", "list"],
        ["sync"],
        ["graph", "--no-open"],
    ]
    refused = [
        ["search", "march", "-p", "vault"],
        ["get", hidden],
        ["list", "-p", vault],
        ["recall", "-p", "client/vault"],
        ["about", "Merger", "--json"],
        ["update", hidden, "x"],
        ["forget", hidden, "--confirm"],
        ["promote", hidden],
    ]
    home.setup()

    for command in answered + refused:
        status, out, err = home.spawn(*command, cwd=repo)
        said = (out + err).replace(f"`{command[1 if 'about' in command else -1]}`", "").lower()
        assert status == (command in refused), (command, err)
        assert not re.search("merger|vault", said.replace(str(home.path).lower(), "")), command
    assert "merger" not in (home.state / "graph.html").read_text().lower()
    assert "kiln" in home.run("list", "--all", cwd=repo)
    assert home.json("stats", cwd=repo)["memories"] == 1
    assert home.json("get", hidden, cwd=vault)["text"] == SECRET


@pytest.mark.parametrize("folder", ["host", "checkout", "store"])
def test_a_warning_does_not_name_a_sealed_file(home, repo, vault, folder):
    saved_before_the_seal(home, vault, SECRET)
    path = {
        "host": home.claude_memory(vault) / "merger.md",
        "checkout": vault / ".claude/rules/merger.md",
        "store": home.state / "stores/personal/memory/merger.md",
    }[folder]

    def warnings(ask):
        write(path, os.urandom(8).hex().encode() + b"\0 is binary")
        return ask()

    assert "merger.md" in warnings(lambda: home.in_terminal("list", "--unseal", cwd=repo))
    with serving(home, repo, env=patched(home, "upkeep._START_DELAY_SECONDS = 1e6")) as server:
        for said in (
            warnings(lambda: server.call("mem_ingest")),
            warnings(lambda: home.attempt("list", cwd=repo).err),
            warnings(lambda: home.attempt("doctor", cwd=repo).out),
        ):
            assert "behind a seal" in said
            assert not re.search("merger|vault", said)


def test_a_folder_that_was_never_readable_is_not_named_either(home, repo, vault):
    shutil.rmtree(home.claude_memory(vault))
    home.claude_memory(vault).symlink_to("memory")  # a loop, which root cannot read either

    said = home.attempt("list", cwd=repo).err

    assert ("behind a seal" in said, "vault" in said) == (True, False)
    assert "vault" in home.attempt("list", cwd=vault).err


def test_an_error_does_not_name_a_sealed_store(home, repo, vault):
    home.run("store", "add", "merger", home / "notes/merger")
    home.config('[groups.c]\nremotes = ["github.com/client"]\nsealed = true\nstore = "merger"\n')

    assert "merger" not in home.fail("store", "add", "all", home / "notes", cwd=repo)
    assert "merger" in home.fail("store", "add", "all", home / "notes", cwd=vault)


def test_an_import_does_not_overwrite_a_sealed_memory_with_its_id(home, repo, vault):
    hidden = saved_before_the_seal(home, vault, "The zanzibar plan.")
    lines = [
        {"id": hidden, "text": "Other.", "project": "billing"},
        {"text": "x", "project": "vault"},
    ]
    write(home / "in.jsonl", "\n".join(map(json.dumps, lines)))

    assert "Imported 0" in home.run("import", home / "in.jsonl", cwd=repo)
    assert home.json("get", hidden, cwd=vault)["text"] == "The zanzibar plan."


def test_no_tool_sees_into_a_sealed_group(home, repo, vault):
    hidden = home.search("merger", cwd=vault)[0]["id"]

    with serving(home, repo) as server:
        assert "closes" not in server.call("mem_search", query="merger March")
        for tool in ("mem_get", "mem_forget", "mem_promote"):
            assert "No memory has" in server.refusal(tool, memory_id=hidden)
        server.refusal("mem_update", memory_id=hidden, content="x")
        for place in ({"project": "vault"}, {"project": str(vault)}, {"cwd": str(vault)}):
            server.refusal("mem_recall", **place)
        server.refusal("mem_search", query="merger", project="github.com/client/vault")
        server.refusal("mem_save", content="x", cwd=str(vault))
        server.refusal("mem_init", cwd=str(vault))
        assert "note" not in server.call("mem_link", source=hidden, relation="is", target="x")


def test_from_inside_only_the_group_and_notes_for_everywhere_are_seen(home, vault):
    home.save("In March I am away.", "--everywhere")
    write(home / ".gemini/GEMINI.md", "- March is busy.\n")

    assert sorted(home.found("March", cwd=vault)) == [
        "In March I am away.",
        "March is busy.",
        SECRET,
    ]


def test_export_says_what_it_withheld(home, repo, vault):
    assert "Withheld 1 memory" in home.attempt("export", "--include-hosts", cwd=repo).err


@pytest.mark.parametrize("earlier", [None, "acme"])
def test_a_project_that_moves_to_a_sealed_remote_is_hidden_at_once(home, repo, vault, earlier):
    moved = home.repo("pottery", earlier)
    home.claude_note(moved, "The glaze is hot.")
    home.save("The glaze is new.", cwd=moved)
    assert len(home.found("glaze", cwd=repo)) == 2

    home.git(moved, "config", "remote.origin.url", "git@github.com:client/pottery.git")

    assert home.found("glaze", cwd=repo) == []
    assert len(home.found("glaze", cwd=moved)) == (0 if earlier else 2)
    if earlier:  # another owner's notes follow only when the user says so
        assert "doctor --unseal" in home.attempt("doctor", cwd=moved).out
        home.in_terminal("projects", "link", "acme/pottery", "--unseal", cwd=moved)
        assert len(home.found("glaze", cwd=moved)) == 2


def test_a_running_server_notices_that_too(home, repo, vault):
    moved = home.repo("pottery", None)
    saved = home.save("The glaze is hot.", cwd=moved)
    with serving(home, repo) as server:
        server.call("mem_search_all", query="glaze")
        assert "glaze" in server.call("mem_get", memory_id=saved)

        home.git(moved, "remote", "add", "origin", "git@github.com:client/pottery.git")

        assert "No memory has" in server.refusal("mem_get", memory_id=saved)
        assert "No memory" in server.call("mem_search", query="glaze")


def test_a_running_server_follows_seals_and_the_projects_behind_them(home, repo):
    pottery = home.repo("zanzibar")
    home.claude_note(pottery, "The glaze is hot.")
    home.claude_note(repo, "The glaze of quetzalware is blue.")
    home.claude_note(repo, "The glaze from zanzibar is hot too.", "import")
    home.config('[groups.c]\nremotes = ["github.com/client"]\nsealed = true\n')
    home.run("ingest", cwd=repo)
    with serving(home, repo) as server:
        assert "is hot too" in server.call("mem_search", query="glaze")

        home.config('[groups.c]\nremotes = ["*/zanzibar", "github.com/client"]\nsealed = true\n')
        found = server.call("mem_search", query="glaze")
        assert "is hot" not in found and "is blue" in found

        home.save("The kiln is new.", cwd=home.repo("quetzalware", "client"))
        assert "is blue" not in server.call("mem_search", query="glaze")

        home.config("")
        found = server.call("mem_search", query="glaze")
        assert "is hot" in found and "is blue" in found


@pytest.mark.slow
def test_doctor_hides_a_path_but_not_that_something_is_broken(home, vault):
    home.git(write(home / ".claude/CLAUDE.md", "Be brief.").parent, "init", "-q")
    home.setup(cwd=home / ".claude")
    write(home / ".claude/settings.json", "{")

    status, out, _ = home.spawn("doctor", cwd=vault)

    assert (status, "behind a seal" in out, ".claude/" in out) == (1, True, False)


def test_unseal_needs_a_terminal(home, repo, vault):
    assert "needs a terminal" in home.fail("search", "merger", "--unseal", cwd=repo)
    assert "closes" in home.in_terminal("search", "merger", "--unseal", cwd=repo)


def test_a_note_of_a_sealed_path_stays_sealed_while_unplaced(home, repo):
    home.claude_note(home / "clients/gone", SECRET)
    home.config('[groups.client]\npaths = ["~/clients"]\nsealed = true\n')

    assert home.found("merger", cwd=repo) == []


def test_a_configured_group_joins_projects_of_different_owners(home, repo):
    other = home.repo("shop", "globex")
    home.claude_note(other, "The kiln cools overnight.")
    assert "kiln" not in home.recall(repo, "-q", "kiln")

    home.config('[groups.work]\npaths = ["~/code"]\n')

    assert "kiln" in home.recall(repo, "-q", "kiln")
    assert {row["group"] for row in home.json("projects")} == {"work"}


def test_notes_from_a_removed_subfolder_stay_sealed(home, repo, vault):
    home.claude_note(vault / "gone", "The zanzibar plan.")
    home.gemini_note(vault / "lost", "The zanzibar plot.")

    assert home.found("zanzibar", cwd=repo) == []


def test_an_agents_cd_does_not_take_the_hook_past_a_seal(home, repo, vault):
    assert "merger" not in home.start("claude", vault, {"CLAUDE_PROJECT_DIR": str(repo)})


def test_the_file_tools_do_not_serve_a_store_with_sealed_memories(home, repo, vault):
    saved_before_the_seal(home, vault, SECRET)

    assert "seal" in home.spawn("serve", "--store", home.state / "stores/personal", cwd=repo).err
