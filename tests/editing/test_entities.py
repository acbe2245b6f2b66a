import pytest


@pytest.fixture
def ledger(home, repo):
    home.save("Retries three times.", "--about", "Ledger", "--entity-type", "service", cwd=repo)
    home.run("link", "Checkout", "depends on", "ledger", "--property", "via=grpc", cwd=repo)
    home.run("link", "Ledger", "is owned by", "Payments", "--importance", "10", cwd=repo)
    home.claude_note(repo, "The ledger is slow on Mondays.")
    return home.json("list", "--entity-type", "service", cwd=repo)[0]["id"]


def test_about_gives_observations_relations_both_ways_and_mentions(home, ledger):
    summary = home.json("about", "ledger")

    assert [memory["text"] for memory in summary["observations"]] == ["Retries three times."]
    assert [(r["direction"], r["other"], r["properties"]) for r in summary["relations"]] == [
        ("in", "Checkout", {"via": "grpc"}),
        ("out", "Payments", {}),
    ]
    assert [memory["text"] for memory in summary["mentions"]] == ["The ledger is slow on Mondays."]


def test_an_observation_names_its_entity_in_recall(home, repo, ledger):
    assert "Ledger: Retries three times." in home.recall(repo)


def test_cascade_takes_observations_and_relations_along(home, repo, ledger):
    home.run("forget", ledger, "--cascade", "--confirm")

    left = sorted(memory["text"] for memory in home.json("list", cwd=repo))
    assert left == ["Checkout (concept)", "Payments (concept)", "The ledger is slow on Mondays."]


def test_importance_can_be_changed_filtered_and_forgotten_by(home, repo, ledger):
    home.run("update", ledger, "--importance", "95")
    assert [m["id"] for m in home.json("list", "--min-importance", "90", cwd=repo)] == [ledger]

    assert "--confirm" in home.fail("forget", "--max-importance", "20", cwd=repo)
    home.run("forget", "--max-importance", "20", "--confirm", cwd=repo)
    assert home.found("owned") == []


def test_an_ordinary_word_is_a_mention_only_where_it_is_meant(home, repo):
    shop = home.repo("shop")
    home.run("link", "Checkout", "calls", "Ledger", cwd=repo)
    meant = {"The checkout is slow.": repo, "Ask Checkout for the total.": shop}
    others = {
        "Run git checkout main.": repo,
        "`checkout` is a job.": repo,
        "Use a new checkout.": shop,
    }
    for text, project in (meant | others).items():
        home.save(text, cwd=project)

    summary = home.json("about", "Checkout", cwd=repo)

    assert {memory["text"] for memory in summary["mentions"]} == meant.keys()


def test_wiki_links_become_relations(home, repo):
    home.claude_note(repo, "See [[kiln-cooling]], not `[[ -f x ]]`.", "glaze")
    home.claude_note(repo, "It takes a night.", "kiln-cooling")

    summary = home.json("about", home.search("night")[0]["id"])

    assert [(r["direction"], r["other"]) for r in summary["relations"]] == [("in", "glaze")]


def test_a_property_that_is_a_secret_is_masked(home, repo):
    linked = home.json(
        "link", "Shop", "uses", "Database", "--property", "password=S3cretPass99", cwd=repo
    )

    assert "S3cret" not in str(linked)
