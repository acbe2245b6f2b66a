import json
import os
import re
import stat
from unittest import mock

import pytest

from tests.support.home import write


def draw(home, *arguments, **options):
    """Run `graph`, and return the data in its page."""
    home.run("graph", "--no-open", *arguments, **options)
    page = (home.state / "graph.html").read_text("utf-8")
    return json.loads(re.search(r'<script id="data"[^>]*>(.*?)</script>', page)[1])


def topics(home, **notes):
    """The topics of these notes, given for each project."""
    for name, texts in notes.items():
        project = home.repo(name)
        for number, text in enumerate(texts):
            home.claude_note(project, f"Note {number}.", f"note-{number}", description=text)
    return [topic["label"] for topic in draw(home)["topics"]]


def links(graph):
    titles = [memory["title"] for memory in graph["memories"]]
    return {(titles[link["start"]], link["label"], titles[link["end"]]) for link in graph["links"]}


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


@pytest.mark.parametrize(
    ("one", "other", "expected"),
    [
        ("Vacuum postgres weekly", "PostgreSQL needs a restart", ["Postgres"]),
        ("Keep each PR small", "Pull requests need two approvals", ["pull requests"]),
        ("Invoicing goes through Zentrix", "The sandbox of Zentrix is slow", ["Zentrix"]),
        ("先启动Redis再测试", "Redis evicts guests first", ["Redis"]),
        ("The user wants a fix, silently", "Fix it silently for the user", []),
        ("It is VERBOTEN to push", "Merging is VERBOTEN too", []),
        ("See lib/redis/pool.py", "Edit redis_url by hand", []),
    ],
)
def test_topics_are_telling_words(home, one, other, expected):
    assert topics(home, billing=[one], shop=[other]) == expected


def test_a_word_that_notes_keep_being_about_is_a_topic(home):
    billing = ["A voucher expires", "Void each voucher"]
    assert topics(home, billing=billing, shop=["Show the voucher", "One voucher each"]) == [
        "voucher"
    ]


def test_a_topic_takes_two_projects(home):
    assert topics(home, billing=["Kafka is slow", "Restart Kafka"], shop=["Use tabs"]) == []


def test_a_lone_project_has_the_topics_that_its_notes_share(home):
    assert topics(home, billing=["Kafka is slow", "Restart Kafka", "Redis is fine"]) == ["Kafka"]


def test_an_entity_stands_in_for_the_topic_of_its_name(home):
    home.save("Takes card payments.", "--about", "Stripe", "--everywhere")
    assert topics(home, billing=["Stripe is down"], shop=["Mock Stripe"]) == []


def test_links(home, repo):
    home.claude_note(repo, "See [[rounding]] and [[missing]].", "totals")
    home.claude_note(repo, "Ask Mara Lind before changing it.", "rounding")
    home.claude_note(home.repo("shop"), "Mara is not the whole name.", "rounding")
    home.run("link", "Mara Lind", "owns", "Ledger", cwd=repo)
    observation = home.json("save", "Closes at noon.", "--about", "Ledger", cwd=repo)
    graph = draw(home)
    assert len(graph["links"]) == 4
    assert links(graph) == {
        ("totals", "links to", "rounding"),
        ("rounding", "mentions", "Mara Lind"),
        ("Mara Lind", "owns", "Ledger"),
        (observation["title"], "is about", "Ledger"),
    }


def test_copies_are_one_memory_with_each_host(home, repo):
    home.gemini_note(repo, "Invoices are numbered without gaps.")
    home.codex_note(repo, "Invoices are numbered without gaps.")
    [memory] = draw(home)["memories"]
    assert sorted(memory["hosts"]) == ["codex", "gemini"]
    assert [path[0] for path in memory["paths"]] == ["~", "~"]


def test_projects_of_one_name_are_told_apart(home):
    home.save("One.", cwd=home.repo("acme/api", "acme"))
    home.save("Two.", cwd=home.repo("zenith/api", "zenith"))
    home.save("Three.", cwd=home.repo("shop"))
    names = {project["name"] for project in draw(home)["projects"]}
    assert names == {"github.com/acme/api", "github.com/zenith/api", "shop"}


def test_findings_are_those_of_review(home, repo):
    home.gemini_note(repo, "The staging database listens on port 5433.")
    home.codex_note(repo, "The staging database listens on port 6432.")
    graph = draw(home)
    [drawn] = graph["findings"]
    [reviewed] = home.json("review")
    assert drawn["command"] == reviewed["command"]
    ids = [graph["memories"][position]["id"] for position in drawn["memories"]]
    assert ids == [memory["id"] for memory in reviewed["memories"]]


def test_one_project_leaves_the_others_out(home, repo):
    home.claude_note(repo, "Keep pull requests small, and ask before a large refactoring.")
    home.claude_note(
        home.repo("shop"), "Keep pull requests small; ask before any large refactoring."
    )
    assert draw(home)["findings"]
    graph = draw(home, "-p", "billing")
    assert len(graph["memories"]) == 1
    assert "shop" not in json.dumps(graph)


def test_nothing_crosses_a_seal(home, repo):
    vault = home.repo("vault", "client")
    home.claude_note(repo, "Postgres is vacuumed nightly by the scheduler.")
    home.claude_note(vault, "Postgres is vacuumed nightly by the Zentrix scheduler.")
    home.config('[groups.client]\nremotes = ["github.com/client/*"]\nsealed = true\n')
    outside = json.dumps(draw(home, cwd=repo))
    assert "billing" in outside
    assert not re.search("vault|client|Zentrix", outside)
    inside = json.dumps(draw(home, cwd=vault))
    assert "Zentrix" in inside
    assert "billing" not in inside


def test_the_page_is_private_and_says_where_it_is(home):
    assert str(home.state / "graph.html") in home.run("graph", "--no-open")
    assert mode(home.state / "graph.html") == 0o600


def test_a_file_that_others_could_read_becomes_private(home):
    path = write(home / "map.html", "old")
    path.chmod(0o644)
    home.run("graph", "--no-open", "-o", "map.html")
    assert mode(path) == 0o600
    assert path.read_text("utf-8").startswith("<!doctype html>")


def test_only_a_regular_file_is_replaced(home):
    os.mkfifo(home / "pipe")
    assert "not a regular file" in home.fail("graph", "--no-open", "-o", "pipe")


def test_the_page_is_opened_unless_told_not_to(home):
    with mock.patch("webbrowser.open", return_value=False) as opener:
        home.run("graph", "--no-open")
        assert "no browser" in home.attempt("graph").err
    opener.assert_called_once_with((home.state / "graph.html").as_uri())


def test_the_page_carries_the_licences(home):
    home.run("graph", "--no-open")
    page = (home.state / "graph.html").read_text("utf-8")
    for notice in ("Vasco Asturiano", "Mike Bostock", "Apache License"):
        assert notice in page
