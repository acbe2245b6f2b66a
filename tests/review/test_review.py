import pytest

from tests.support.home import write


def kinds(home):
    return [finding["kind"] for finding in home.json("review")]


@pytest.fixture
def renamed(home, repo):
    for name in ("src/cart.py", "src/tax.py", "src/kept.py"):
        write(repo / name, name * 20)
    home.commit(repo)
    home.git(repo, "mv", "src/cart.py", "src/basket.py")
    home.git(repo, "rm", "-q", "src/tax.py")
    home.commit(repo)
    return repo


def test_a_note_that_names_a_departed_file_is_stale_and_recall_marks_it(home, renamed):
    home.claude_note(renamed, "Totals are in `src/cart.py`; rates in src/tax.py.")
    home.claude_note(renamed, "See src/kept.py and src/never_existed.py.", "fine")
    home.claude_note(renamed, "We removed src/tax.py last week.", "knows")
    before = home.files()
    home.run("graph", "--no-open")
    assert "stale" not in home.recall(renamed)

    (finding,) = home.json("review")

    assert "src/cart.py was renamed to src/basket.py" in finding["evidence"]
    assert "src/tax.py was deleted" in finding["evidence"]
    assert home.recall(renamed).count("stale") == 1
    assert home.files() == before


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (
            "The staging database listens on port 5433.",
            "The staging database listens on port 6432.",
        ),
        ("Builds need Node v20.1 or newer.", "Builds need Node v22.0 or newer."),
        ("Install packages with pnpm here.", "Install packages with yarn here."),
        ("Always squash commits before merging.", "Never squash commits before merging."),
    ],
)
def test_conflicts(home, repo, one, other):
    home.claude_note(repo, one)
    home.gemini_note(repo, other)

    assert kinds(home) == ["conflict"]


def test_different_subjects_and_projects_do_not_conflict(home, repo):
    home.claude_note(repo, "Redis listens on port 6379.")
    home.gemini_note(repo, "Postgres listens on port 5432.")
    home.claude_note(repo, "Never import from lodash directly.", "a")
    home.claude_note(repo, "Never import from axios directly.", "b")
    home.claude_note(home.repo("shop"), "Redis listens on port 7000.")

    assert "conflict" not in kinds(home)


def test_near_duplicates_across_hosts(home, repo):
    home.claude_note(repo, "Run the database migrations before starting the integration tests.")
    home.gemini_note(
        repo, "Database migrations must run before the integration tests start locally."
    )

    assert kinds(home) == ["duplicate"]


def test_a_recurring_lesson_is_settled_by_its_command(home):
    for name, end in (("a", "."), ("b", "!"), ("c", " please.")):
        home.claude_note(
            home.repo(name), f"Delete the local branch after its pull request is merged{end}"
        )

    (finding,) = home.json("review")
    home.run(*finding["command"].split()[1:])

    assert len(finding["memories"]) == 3
    assert kinds(home) == []


def test_opposite_rules_are_no_recurring_lesson(home):
    rule = "push the branch and open a pull request after each commit."
    home.claude_note(home.repo("a"), f"Always {rule}")
    home.claude_note(home.repo("b"), f"Do not {rule}")
    assert kinds(home) == []

    home.claude_note(home.repo("c"), f"Never {rule}")

    (finding,) = home.json("review")
    assert {memory["text"] for memory in finding["memories"]} == {f"Do not {rule}", f"Never {rule}"}


def test_no_lesson_recurs_across_owners(home):
    for owner in ("acme", "globex"):
        home.claude_note(home.repo(f"{owner}-api", owner), "Pin the base image by its digest.")

    assert kinds(home) == []


def test_the_same_words_in_several_projects_are_a_recurring_lesson(home):
    for name in "ab":
        home.claude_note(
            home.repo(name), "Delete the local branch after its pull request is merged."
        )

    assert kinds(home) == ["recurring"]


def test_the_walk_remembers_what_was_kept_and_does_what_was_asked(home, renamed):
    home.claude_note(renamed, "Totals are in src/cart.py.", "a")
    home.claude_note(renamed, "The staging database listens on port 5433.", "b")
    home.gemini_note(renamed, "The staging database listens on port 6432.")

    home.in_terminal("review", typed="k\nf\n1\n")

    assert kinds(home) == []
    assert len(home.found("staging")) == len(home.found("totals")) == 1
    assert "stale" not in home.recall(renamed)
