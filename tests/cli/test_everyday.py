"""The habits of a terminal tool."""

import json
import platform
import re
from pathlib import Path

import pytest

from tests.cli.test_cli import COMMANDS, completions
from tests.support.client import serving
from tests.support.home import write
from tests.support.transcripts import Talk

LONG = "More on it. " * 300


def test_help_lists_at_most_fourteen_commands_and_the_way_to_the_rest(home):
    def listed(option):
        return re.findall(r"(?m)^  ([a-z][\w-]+)  ", home.run(option))

    assert 0 < len(listed("--help")) <= 14
    assert "--help-all" in home.run("--help")
    assert listed("--help-all") == COMMANDS


def test_save_and_update_take_bare_words(home, repo):
    memory_id = home.json("save", "The", "kiln", "is", "hot", cwd=repo)["id"]
    assert home.found("kiln") == ["The kiln is hot"]

    home.run("update", memory_id, "The", "kiln", "is", "cold")
    assert home.found("kiln") == ["The kiln is cold"]


@pytest.mark.parametrize(
    "text", ["Use mkdir -p build before make", "Run pytest -s or df -h --total when stuck"]
)
def test_an_option_amid_bare_words_is_text(home, repo, text):
    saved = json.loads(
        home.run("save", "--json", *text.split(), "--importance", "80", "-s", "Tips", cwd=repo)
    )
    assert (saved["text"], saved["importance"], saved["section"]) == (text, 80, "Tips")
    assert saved["project"] == "github.com/acme/billing"

    assert home.json("update", saved["id"], "Never", *text.split())["text"] == f"Never {text}"


def test_an_option_at_the_end_of_bare_words_does_not_cut_them_silently(home, repo):
    cut = home.attempt("save", "Use", "pytest", "-s", "always", cwd=repo)
    unfinished = home.attempt("save", "Use", "pytest", "-s", cwd=repo)

    assert 'The text is "Use pytest"' in cut.err
    assert "requires an argument" in unfinished.err


@pytest.mark.parametrize(("name", "stays"), [("staging-rules", True), ("port-5433", False)])
def test_an_edited_note_keeps_its_name_unless_that_is_now_wrong(home, repo, name, stays):
    home.claude_note(repo, "It listens on 5433.", name, description="How to reach staging")

    home.run("edit", home.search("listens")[0]["id"], VISUAL="sed -i s/5433/6432/")

    (edited,) = home.search("6432")
    assert (edited["title"] == name, edited["description"] == "How to reach staging") == (
        stays,
    ) * 2


def test_edit_changes_a_save_and_corrects_a_hosts_note(home, repo):
    home.save("The kiln is hot.", cwd=repo)
    note = home.claude_note(repo, "The shed is hot.")

    for word in ("kiln", "shed"):
        memory_id = home.search(word)[0]["id"]
        assert "Nothing was changed" in home.run("edit", memory_id, VISUAL="true")
        assert "is empty" in home.run("edit", memory_id, VISUAL="sed -i d")
        home.run("edit", memory_id[:4], VISUAL="sed -i s/hot/cold/")
        assert home.found(word) == [f"The {word} is cold."]
    assert "hot" in note.read_text()
    assert "Set EDITOR" in home.fail("edit", memory_id)
    assert "The editor failed" in home.fail("edit", memory_id, VISUAL='vim "x')


@pytest.mark.parametrize("command", ['seq 90000 >> "$1"', "sed -i s/hot/warm/ {note}", "exit 1"])
def test_an_edit_that_is_refused_keeps_the_text(home, repo, tmp_path, command):
    note = home.claude_note(repo, "The kiln is hot.")
    command = command.format(note=note)
    editor = write(home / "editor", f'#!/bin/sh\necho Mine >> "$1"\n{command}\n')
    editor.chmod(0o755)
    env = {"VISUAL": str(editor), "TMPDIR": str(tmp_path)}

    result = home.spawn("edit", home.search("kiln")[0]["id"], env=env)

    assert result.status == 1
    assert "Mine" in Path(result.err.split()[-1]).read_text()
    assert "Mine" not in home.found("kiln")[0]


def test_several_are_forgotten_listed_completed_and_restored(home, repo):
    saved = home.save("The kiln is hot.", "--everywhere")
    home.claude_note(repo, "The kiln is in the shed.")
    hosts = home.search("shed")[0]["id"]
    purged = home.save("The kiln's code is narwhal.", cwd=repo)
    talk = Talk(home, repo, "The kiln.")
    assert hosts in str(completions(home, "crossmem get ", cwd=repo))
    assert saved in str(completions(home, f"crossmem forget {hosts} {saved[:2]}", cwd=repo))

    home.fail("forget", talk.id, saved, "zzzzzzzzzz", "--confirm")
    assert home.run("list", "--forgotten") == ""
    home.run("forget", saved, talk.id, hosts[:6], "--confirm")
    home.run("forget", purged, "--purge", "--confirm")

    listed = home.run("list", "--forgotten", cwd=repo)
    assert {line.split()[0] for line in listed.splitlines()} == {saved, hosts, talk.id}
    assert "in the shed" in listed
    assert f"{talk.id}  The kiln.  (claude, billing" in home.run("list", "--forgotten", "-p", repo)
    assert home.run("list", "--forgotten", "-p", home.repo("shop")) == ""
    assert [each["id"] for each in home.json("list", "--forgotten", "-p", "billing")] == [hosts]
    assert all(each in str(completions(home, "crossmem restore ")) for each in (saved, talk.id))
    assert "zzzzzzzzzz" in home.fail("restore", saved, "zzzzzzzzzz", hosts, talk.id)
    assert home.run("list", "--forgotten") == ""


def test_a_seal_holds_for_what_is_forgotten_completed_and_logged(home, repo):
    vault = home.repo("vault", "client")
    kept, gone = (home.save(f"The merger is in {month}.", cwd=vault) for month in ("May", "June"))
    home.start("codex", vault, session_id="sealed")
    home.run("forget", gone, "--confirm", cwd=vault)
    home.run("seal", "client")

    def shown(cwd):
        lines = (f"crossmem get {kept[:3]}", "crossmem restore ")
        offered = [completions(home, line, cwd=cwd) for line in lines]
        printed = [home.run(*each, cwd=cwd) for each in (["list", "--forgotten"], ["log"])]
        return [bool(each) for each in offered + printed]

    assert (shown(repo), shown(vault)) == ([False] * 4, [True] * 4)


def test_a_forgotten_conversation_is_listed_and_restored_only_on_its_side_of_a_seal(home, repo):
    vault = home.repo("vault", "client")
    talks = {folder: Talk(home, folder, "The kiln.") for folder in (repo, vault)}
    home.run("forget", *(talk.id for talk in talks.values()), "--confirm")
    home.run("seal", "client")

    for here, there in ((repo, vault), (vault, repo)):
        listed = home.run("list", "--forgotten", cwd=here).splitlines()
        assert [line.split()[0] for line in listed] == [talks[here].id]
        home.fail("restore", talks[there].id, cwd=here)
        home.fail("forget", talks[there].id, "--purge", "--confirm", cwd=here)
    home.run("restore", talks[vault].id, cwd=vault)


def test_a_note_that_was_only_named_is_unused_until_it_is_fetched(home, repo):
    home.save("The kiln is hot.", cwd=repo)
    for number in range(150):
        home.claude_note(repo, f"Shed {number}. {LONG}", f"shed-{number}", description=LONG[:99])
    home.start("codex", repo, session_id="one")
    (logged,) = home.json("log")
    named = {entry["id"] for entry in logged["events"][0]["memories"] if entry["named"]}

    def unused():
        return {memory["id"] for memory in home.json("list", "--unused", cwd=repo)}

    assert named
    assert named <= unused()
    assert home.search("kiln")[0]["id"] not in unused()

    with serving(home, repo) as server:
        server.call("mem_get", memory_id=min(named))
    assert named - unused() == {min(named)}


def test_the_log_has_titles_the_latest_first_and_fetches_with_their_conversation(home, repo):
    shop = home.repo("shop")
    home.claude_note(repo, LONG, "kiln-rules", description="How to fire the kiln")
    home.save("The shop shuts at noon.", cwd=shop)
    home.start("codex", repo, session_id="first")
    home.start("gemini", repo, session_id="second")
    home.start("codex", shop, session_id="third")
    with serving(home, repo, client_name="codex-mcp-client") as server:
        server.call("mem_get", memory_id=home.search("kiln")[0]["id"])

    def listed(*options):
        return [logged["conversation"] for logged in home.json("log", *options)]

    assert listed() == ["first", "third", "second"]
    assert listed("-p", "shop") == ["third"]
    latest = home.run("log", "-n", "1")
    assert "kiln-rules  in full, fetched" in latest
    assert "noon" not in latest


def test_long_output_goes_to_the_pager(home, repo):
    home.save("\n\n".join(f"Step {number}." for number in range(40)), cwd=repo)
    (memory,) = home.json("list", cwd=repo)
    pager = "sed s/Step/Paged/"

    assert "Paged 39." in home.in_terminal("get", memory["id"], pager=pager)
    assert "Step 0." in home.in_terminal("list", cwd=repo, pager=pager)
    home.save("A second note makes the JSON longer than the screen.", cwd=repo)
    assert "Paged 0." in home.in_terminal("list", "--json", cwd=repo, pager=pager)


def test_less_is_told_to_show_colours_and_another_pager_gets_none(home, repo):
    memory_id = home.save("\n\n".join(f"Step {number}." for number in range(40)), cwd=repo)
    less = write(home / "less", '#!/bin/sh\necho "LESS=$LESS"\ncat -v\n')
    less.chmod(0o755)

    by_less = home.in_terminal("get", memory_id, pager=str(less))

    assert ("LESS=-R" in by_less, "^[[" in by_less) == (True, True)
    assert "^[[" not in home.in_terminal("get", memory_id, pager="cat -v")


def test_json_escapes_control_characters(home, repo):
    text = "A \x9b31m kiln \u202e \x7f in 茶."
    home.claude_note(repo, text)

    printed = home.run("list", "--json", cwd=repo)

    assert printed.strip().isprintable()
    assert "茶" in printed
    assert json.loads(printed)[0]["text"] == text


def test_a_wrong_argument_to_a_tool_gets_a_sentence(home, repo):
    with serving(home, repo) as server:
        refusals = [
            server.refusal("mem_search"),
            server.refusal("mem_search", query="kiln", limit="many"),
            server.refusal("mem_get", memory_id=5, page=0),
        ]

    assert refusals == [
        "mem_search needs `query`.",
        "In mem_search, `limit` should be a valid integer.",
        (
            "In mem_get, `memory_id` should be a valid string."
            " In mem_get, `page` should be greater than or equal to 1."
        ),
    ]


def test_a_stores_commit_says_how_many_notes_changed_and_where(home, tmp_path):
    home.git(tmp_path, "init", "--bare", "remote.git")
    home.run("store", "join", tmp_path / "remote.git", "--personal")
    machine = platform.node().partition(".")[0]

    def subject():
        home.run("store", "sync")
        return home.git(tmp_path / "remote.git", "log", "--all", "-1", "--format=%s").strip()

    ids = [home.save(f"The {word} is hot.", "--everywhere") for word in ("kiln", "shed")]
    assert subject() == f"Change 2 notes on {machine}"
    home.run("forget", ids[0], "--confirm")
    assert subject() == f"Change 1 note on {machine}"
