"""An edit of a section or a bullet outlasts a small change by its host."""

import pytest

from tests.support.home import write

MERGER = "The merger with Initech closes in May"
SEAL = '[groups.client]\nremotes = ["github.com/client"]\nsealed = true\n'


def facts(home, *bullets):
    listed = "".join(f"- {bullet}\n" for bullet in bullets)
    write(home / ".gemini/GEMINI.md", f"## Gemini Added Memories\n{listed}")


def id_of(home, query, cwd=None):
    return home.search(query, cwd=cwd)[0]["id"]


def test_a_fact_stays_behind_the_seal_as_it_drifts_and_the_index_is_rebuilt(home, repo):
    vault = home.repo("vault", "client")
    home.config(SEAL)
    facts(home, MERGER, "I like tabs")
    memory_id = id_of(home, "merger", vault)
    home.run("update", memory_id, "-p", "client/vault", cwd=vault)

    for text in (
        "The merger with Initech closes in June",
        "The merger with Initech may close in June, if the board and both banks agree by then",
        "The deal with Initech may close in June, if the board and both banks agree by then",
    ):
        facts(home, "I like tabs", text)
        for path in home.state.glob("index.db*"):
            path.unlink()

        assert "Initech" not in home.start("claude", repo)
        assert home.json("get", memory_id, cwd=vault)["text"] == text


@pytest.mark.parametrize("heading", ["Staging", "Test servers"])
def test_a_corrected_section_does_not_return_beside_its_correction(home, repo, heading):
    path = write(repo / "CLAUDE.md", "## Staging\n\nThe database listens on port 5433 since May.\n")
    memory_id = id_of(home, "port", repo)
    home.run("update", memory_id, "The database listens on port 6000.", cwd=repo)

    write(path, f"## {heading}\n\nThe database listens on port 5433 since June.\n")

    (found,) = home.search("port", cwd=repo)
    assert (found["text"], found["original_changed"]) == (
        "The database listens on port 6000.",
        True,
    )
    assert "since June" in home.json("restore", memory_id, cwd=repo)["text"]


@pytest.mark.parametrize("options", [[], ["--purge"]])
def test_a_forgotten_bullet_stays_forgotten(home, options):
    facts(home, MERGER)
    memory_id = id_of(home, "merger")
    home.run("forget", memory_id, "--confirm", *options)

    facts(home, MERGER.replace("May", "June"))

    assert home.found("merger") == []
    assert "June" in home.json("restore", memory_id)["text"]


def test_a_neighbour_or_another_fact_does_not_inherit_an_edit(home):
    production = "The production database listens on port 5433"
    facts(home, production.replace("production", "staging"), production)
    home.run("forget", id_of(home, "staging"), "--confirm")

    facts(home, production, "The database is backed up at night")

    assert len(home.found("database")) == 2


def test_a_purge_leaves_no_word_in_what_it_is_followed_by(home):
    facts(home, MERGER)

    home.run("forget", id_of(home, "merger"), "--confirm", "--purge")

    assert not any(b"initech" in data.lower() for data in home.files(home.state).values())


def test_a_renamed_file_stays_behind_the_seal(home, repo):
    vault = home.repo("vault", "client")
    path = home.claude_note(repo, MERGER)
    home.run("init", cwd=vault)
    home.run("update", id_of(home, "merger"), "-p", "client/vault")
    home.config(SEAL)

    path.rename(path.with_name("merger.md"))

    assert home.found("merger", cwd=repo) == []
    assert home.found("merger", cwd=vault) == [MERGER]


def test_a_later_fact_is_not_taken_for_a_forgotten_one_that_has_gone(home):
    facts(home, "The staging database listens on port 5433", "I like tabs")
    home.run("forget", id_of(home, "staging"), "--confirm")
    facts(home, "I like tabs")
    home.run("ingest")

    facts(home, "I like tabs", "The production database listens on port 6432")

    assert home.found("database") == ["The production database listens on port 6432"]
