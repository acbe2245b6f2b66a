"""The page in a home with several hosts, a team store and a seal."""

import itertools
import shlex

import pytest

from tests.browser.pages import choose, expect, heading, listed, names, on_map

pytestmark = pytest.mark.slow

# The least room that a label takes on the map, in pixels.
LABEL_HEIGHT = 10
CHARACTER_WIDTH = 5

LONG = "\n\n".join(
    [
        "# Steps\n\n1. Run `make` on src/**/*.ts and lib/**/x, then __init__.py.\n2. **Wait**.",
        "| Port | Use |\n|---|---|\n| 1 | <b>web</b> |",
        "[Docs](https://example.com/a), [bad](javascript:ran=1) and ![a picture](x.png).",
        *(f"Paragraph {number}." for number in range(60)),
        "See [[stash|the stash]] and [[vanished]].",
    ]
)


@pytest.fixture
def page(home, repo, visit, tmp_path):
    shop = home.repo("shop")
    vault = home.repo("zanzibar", "client")
    home.git(tmp_path, "init", "-q", "--bare", "team.git")
    home.run("store", "join", tmp_path / "team.git", cwd=repo)
    home.claude_note(vault, "The merger closes in March.")
    home.run("seal", "github.com/client")

    home.claude_note(repo, LONG, "runbook")
    home.claude_note(repo, "Use git stash before a PR. CI checks each PR.", "stash")
    home.claude_note(shop, "It takes discipline: stash it in git. One PR, a small PR.", "habits")
    home.gemini_note(shop, "The Café closes at noon.", "opening_hours")
    home.codex_note(shop, "Run git checkout main first.")
    home.save("The preview server listens on port 5433.", "--shared", cwd=repo)
    home.save("The preview server listens on port 6432.", cwd=repo)
    home.run("link", "Checkout", "calls", "Ledger", cwd=repo)
    home.run("link", "Ledger", "notifies", "Checkout", cwd=repo)

    for session in ("a", "b"):
        home.start("gemini", repo, session_id=session)
    return visit()


def search(page, query):
    page.get_by_label("Search").fill(query)
    page.wait_for_function("query => document.title.startsWith(query)", arg=query)


def command_after(page, action):
    return page.locator(f".action:has-text('{action}') + .command code").first.inner_text()


def scroll(page):
    return page.locator("#panel").evaluate("panel => panel.scrollTop")


def test_a_note_says_how_often_it_was_given_and_its_commands_work(home, repo, page):
    search(page, "5433")
    choose(page, "Memories", "5433")
    expect(page.locator(".facts")).to_contain_text("2 conversations in the last 30 days, 2 in full")
    expect(page.locator(".finding .action")).to_have_count(2)

    forget = command_after(page, "forget the other, “The preview server listens on port 6432")
    correct = command_after(page, "Correct it, for the whole team")
    for command in (f"{forget} --confirm", correct):
        home.run(*shlex.split(command)[1:], cwd=repo, VISUAL="sed -i s/preview/staging/")

    assert home.found("preview") == []
    assert home.found("staging", "--exact") == ["The staging server listens on port 5433."]


def test_markdown_is_rendered_and_links_lead_to_notes(page):
    choose(page, "Projects", "billing")
    choose(page, "Memories", "runbook")
    text = page.locator(".text")

    expect(text.locator("ol li").first).to_have_text(
        "Run make on src/**/*.ts and lib/**/x, then __init__.py."
    )
    expect(text.locator("h4, code, strong, td")).to_have_text(
        ["Steps", "make", "Wait", "1", "<b>web</b>"]
    )
    expect(text.locator("a, img")).to_have_text(["Docs", "the stash"])
    expect(text.locator(".gone")).to_have_text("vanished (no such note here)")
    text.get_by_role("link", name="the stash").click()
    expect(page).to_have_title("stash · crossmem")


def test_the_address_holds_the_whole_place(home, repo, page):
    page.get_by_label("Host").select_option(label="Claude")
    search(page, "paragraph")
    choose(page, "Memories", "runbook")
    page.reload()
    expect(heading(page)).to_have_text("runbook")
    expect(page.get_by_label("Search")).to_have_value("paragraph")
    expect(page.get_by_label("Host")).to_have_value("host:claude")

    link = page.get_by_role("link", name="the stash")
    link.scroll_into_view_if_needed()
    before = scroll(page)
    link.click()
    expect(heading(page)).to_have_text("stash")
    # Fire the scroll timer at its worst moment, when the address has changed and the panel has not.
    page.evaluate("addEventListener('popstate', rememberScroll)")
    page.go_back()
    expect(heading(page)).to_have_text("runbook")
    assert scroll(page) == pytest.approx(before, abs=1)
    assert before > 500

    for query in ("st", "stash"):
        search(page, query)
    page.go_back()
    expect(heading(page)).to_have_text("runbook")
    expect(page.get_by_label("Search")).to_have_value("paragraph")


def test_an_expanded_list_stays_so(home, repo, visit):
    for number in range(60):
        home.claude_note(repo, f"Fact {number}.", f"note-{number}")
    page = visit()
    choose(page, "Projects", "billing")
    page.get_by_role("button", name="10 more").click()
    listed(page, "Memories").last.click()
    expect(page.locator(".text")).to_be_visible()

    page.go_back()

    expect(listed(page, "Memories")).to_have_count(60)
    expect(listed(page, "Memories").last).to_be_in_viewport()


def test_what_a_search_hides_is_counted(page):
    search(page, "noon")
    page.locator("#review").click()
    expect(page.locator(".lead")).to_contain_text("0 of 2 match")
    page.evaluate("location.hash = 'query=discipline&at=project:github.com/acme/billing'")
    expect(page.locator(".lead")).to_contain_text("0 of 8 match")


def test_search_knows_topics_phrases_files_accents_and_short_words(page):
    expected = {
        "pull requests": {"stash", "habits"},
        '"git stash"': {"stash"},
        "opening_hours.md": {"opening hours"},
        "cafe": {"opening hours"},
        "CI": {"stash"},
        "merger": set(),
    }
    for query, found in expected.items():
        search(page, query)
        assert set(names(page, "Memories").all_inner_texts()) == found, query


def test_relations_are_all_drawn_and_link_to_their_entities(page):
    choose(page, "Entities", "Checkout")
    # The note that says `git checkout` is not among them.
    expect(names(page, "Connections")).to_have_text(["Ledger", "Ledger"])
    assert on_map(page).keys() >= {"calls", "notifies"}

    search(page, "notifies")
    choose(page, "Memories", "notifies")
    page.locator(".facts").get_by_role("link", name="Checkout").click()

    expect(heading(page)).to_have_text("Checkout")


def test_a_small_screen_folds_the_map_for_a_note(page):
    page.set_viewport_size({"width": 400, "height": 760})
    page.reload()
    places = on_map(page)
    for one, other in itertools.combinations(places, 2):
        across = abs(places[one][0] - places[other][0])
        down = abs(places[one][1] - places[other][1])
        mean_width = CHARACTER_WIDTH * (len(one) + len(other)) / 2
        assert down > LABEL_HEIGHT or across > mean_width, (one, other)

    search(page, "paragraph")
    choose(page, "Memories", "runbook")

    expect(page.locator(".text").get_by_text("Paragraph 3.")).to_be_in_viewport()
    page.get_by_role("button", name="Show map").click()
    assert "runbook" in on_map(page)


def test_a_note_that_is_gone_is_named_and_copied_resets(page):
    page.context.grant_permissions(["clipboard-write"])
    page.locator("#review").click()
    button = page.locator(".command button").first
    button.click()
    expect(button).to_have_text("Copied")
    expect(button).to_have_text("Copy")

    page.evaluate("location.hash = 'memory=a123456789'")

    expect(page.locator(".lead")).to_contain_text("a123456789 is not on this map")
