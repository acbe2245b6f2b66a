"""One refresh gives the final index, whatever order things are found in, and writes no store."""

import json

from tests.support.home import write


def test_the_first_refresh_places_what_names_a_project_that_it_finds_later(home):
    by_claude = home.repo("zanzibar")
    by_codex = home.repo("quetzalco")
    relocated = home.repo("okavango")
    facts = "".join(f"- {name} is on port 80\n" for name in ("zanzibar", "quetzalco", "okavango"))
    write(home / ".gemini/GEMINI.md", f"## Gemini Added Memories\n{facts}")
    home.claude_note(by_claude, "From Claude.")
    home.codex_note(by_codex, "From Codex.")
    home.gemini_note(relocated, "From Gemini.")
    write(relocated / ".claude/settings.local.json", {"autoMemoryDirectory": "~/elsewhere"})
    write(home / "elsewhere/note.md", "Kept elsewhere.\n")
    note = "---\nid: a123456789\nproject: quetzalco\n---\n\nSaved by name.\n"
    write(home.state / "stores/personal/memory/a123456789.md", note)

    first = json.loads(home.run("list", "--all", "--json"))

    assert {memory["text"]: memory["project"].rpartition("/")[2] for memory in first} == {
        "zanzibar is on port 80": "zanzibar",
        "quetzalco is on port 80": "quetzalco",
        "okavango is on port 80": "okavango",
        "From Claude.": "zanzibar",
        "From Codex.": "quetzalco",
        "From Gemini.": "okavango",
        "Kept elsewhere.": "okavango",
        "Saved by name.": "quetzalco",
    }
    assert home.run("ingest").startswith("Read 0 ")


def test_a_first_ingest_reads_each_file_once(home, repo):
    home.claude_note(repo, "Forgotten.", "one")
    home.claude_note(repo, "Adjusted.", "two")
    write(home / ".claude/CLAUDE.md", "Be brief.\n")
    home.run("forget", home.search("forgotten")[0]["id"], "--confirm")
    home.run("update", home.search("adjusted")[0]["id"], "--importance", "90")

    assert home.run("ingest", "--rebuild").startswith("Read 5 ")


def test_reading_changes_no_store(home, repo):
    memory_id = home.save("The kiln cools overnight.", cwd=repo)
    original = home.state / f"stores/personal/memory/{memory_id}.md"
    write(original.with_name("copy.md"), original.read_text().replace("cools", "heats"))
    home.git(repo, "remote", "set-url", "origin", "git@github.com:acme/renamed.git")
    before = home.files(home.state / "stores")

    home.run("ingest", "--rebuild", cwd=repo)

    assert len(home.found("kiln", cwd=repo)) == 2
    assert home.files(home.state / "stores") == before


def test_forgetting_holds_before_the_notes_file_is_read_again(home, repo):
    profile = {"CLAUDE_CONFIG_DIR": str(home / "work-profile")}
    write(home / "work-profile/CLAUDE.md", "The kiln cools overnight.\n")
    memory_id = home.search("kiln", **profile)[0]["id"]

    home.run("forget", memory_id, "--confirm")  # This process does not know that profile.
    assert home.found("kiln") == []

    home.run("restore", memory_id)
    assert home.found("kiln") == ["The kiln cools overnight."]
