import re

import pytest

from tests.browser.pages import choose, expect, heading, listed, names, on_map

pytestmark = pytest.mark.slow

MARKUP = (
    '</script><script>window.ran = 1</script><img src="x.png" onerror="window.ran = 1">'
    "<style>body { display: none }</style><!-- <b>bold</b> &amp; $data"
)


@pytest.fixture
def page(home, repo, visit):
    shop = home.repo("shop")
    home.claude_note(repo, "Build Postgres indexes concurrently.", "index-locks")
    home.claude_note(repo, "Round half to even. See [[index-locks]].", "rounding")
    home.claude_note(shop, "Postgres holds the carts.", "carts")
    home.gemini_note(shop, "The preview server listens on port 5433.")
    home.codex_note(shop, "The preview server listens on port 6432.")
    home.save("Never refund twice.", "--importance", "90", cwd=repo)
    home.run("link", "Mara", "owns", "Ledger", cwd=repo)
    return visit()


def test_the_overview_has_projects_hosts_entities_and_topics(page):
    labels = on_map(page).keys()
    assert labels >= {"billing", "shop", "Claude", "Gemini", "Mara", "Ledger", "Postgres"}


def test_a_click_on_the_map_expands_a_topic_and_another_opens_a_memory(page):
    page.mouse.click(*on_map(page)["Postgres"])
    expect(names(page, "Projects")).to_have_text(["billing", "shop"])
    before = on_map(page)
    assert "rounding" not in before
    page.mouse.click(*before["index-locks"])
    expect(page.locator(".text")).to_have_text("Build Postgres indexes concurrently.")
    after = on_map(page)
    assert "rounding" in after
    assert after["shop"] == pytest.approx(before["shop"], abs=40)
    page.go_back()
    expect(heading(page)).to_have_text("Postgres")


def test_a_project_says_what_it_has_in_common_with_others(page):
    choose(page, "Projects", "billing")
    expect(listed(page, "In common with")).to_have_text([re.compile("shop.*Postgres")])


def test_search(page):
    page.get_by_label("Search").fill("CARTS postgres")
    expect(names(page, "Memories")).to_have_text(["carts"])
    expect(page.locator("mark")).to_have_text(["carts", "Postgres", "carts"])
    assert on_map(page).keys() == {"carts", "shop"}
    page.get_by_label("Search").fill("(.*")
    expect(heading(page)).to_have_text("Nothing matches")


@pytest.mark.parametrize(
    ("label", "value", "count", "project"),
    [
        ("Project", "shop", 3, "shop"),
        ("Host", "Gemini", 1, "shop"),
        ("Importance", "80", 1, "billing"),
    ],
)
def test_filters(page, label, value, count, project):
    control = page.get_by_label(label)
    if value.isdigit():
        control.fill(value)
    else:
        control.select_option(label=value)

    expect(page.get_by_role("status")).to_contain_text(f"{count} of 9 memories")
    expect(names(page, "Projects")).to_have_text([project])
    assert on_map(page).keys() & {"billing", "shop"} == {project}
    page.get_by_role("button", name="Clear").click()
    expect(names(page, "Projects")).to_have_count(2)


def test_a_memory_shows_its_text_origin_and_id(home, page):
    [memory] = home.search("half even")
    choose(page, "Projects", "billing")
    choose(page, "Memories", "rounding")
    expect(page.locator(".text")).to_have_text("Round half to even. See index-locks.")
    expect(page.locator(".source pre")).to_have_text(memory["text"])
    for fact in (memory["id"], "billing", "Claude", "rounding.md"):
        expect(page.locator(".facts")).to_contain_text(fact)
    choose(page, "Connections", "index-locks")


def test_a_relation_is_a_labelled_line(page):
    choose(page, "Entities", "Mara")
    expect(listed(page, "Connections")).to_contain_text(["owns →"])
    assert "owns" in on_map(page)
    page.get_by_role("link", name="Saved").click()
    choose(page, "Memories", "Mara owns Ledger")
    assert on_map(page).keys() >= {"Mara", "Ledger"}


def test_the_review_gives_evidence_and_a_command(home, page):
    [finding] = home.json("review")
    page.get_by_role("link", name="Review 1").click()
    expect(page.locator(".finding")).to_contain_text(finding["evidence"])
    expect(page.locator(".finding code").first).to_have_text(finding["command"])


def test_the_keyboard_searches_opens_and_goes_back(page):
    page.keyboard.type("/postgres")
    for key in ("Enter", "ArrowDown"):
        page.keyboard.press(key)
    second = listed(page, "Memories").nth(1)
    expect(second).to_be_focused()
    page.keyboard.press("Enter")
    expect(page.locator(".text")).to_contain_text("Postgres")
    expect(heading(page)).to_be_focused()
    page.keyboard.press("Escape")
    expect(second).to_be_focused()
    page.keyboard.press("Escape")
    expect(heading(page)).to_have_text("What your tools know")


def test_the_keyboard_moves_about_the_map(page):
    page.get_by_label("Keys and licences").focus()
    page.keyboard.press("Tab")
    visited = []
    for key in ("ArrowUp", "ArrowUp", "ArrowLeft", "ArrowDown", "ArrowRight"):
        page.keyboard.press(key)
        visited.append(page.locator("#pointed").inner_text().split(" · ")[0])
    assert len(set(visited)) > 2
    page.keyboard.press("Enter")
    expect(heading(page)).to_contain_text(visited[-1].rstrip("…"))
    expect(page.locator("#map")).to_be_focused()


def test_the_theme_follows_the_system_until_it_is_switched(page):
    body = page.locator("body")
    light = body.evaluate("body => getComputedStyle(body).backgroundColor")
    page.emulate_media(color_scheme="dark")
    expect(body).not_to_have_css("background-color", light)
    page.get_by_label("Switch between light and dark").click()
    expect(body).to_have_css("background-color", light)
    page.reload()
    expect(body).to_have_css("background-color", light)


def test_markup_stays_text(home, visit):
    project = home.repo("<i onclick=ran=1>", remote=None)
    home.save(MARKUP, cwd=project)
    home.run("link", "<img src=y.png>", "<b>owns</b>", "<svg onload=ran=1>", cwd=project)
    page = visit()
    pointed = []
    for position in on_map(page).values():
        page.mouse.move(*position)
        pointed.append(page.locator("#pointed").inner_text())
        expect(page.locator("#pointed *")).to_have_count(0)
    assert any("<img src=y.png>" in text for text in pointed)
    choose(page, "Entities", "<img src=y.png>")
    page.get_by_label("Search").fill("<script>")
    listed(page, "Memories").click()
    expect(page.locator(".text")).to_have_text(MARKUP)
    expect(page.locator("main :is(script, img, svg, style, b, [onclick])")).to_have_count(0)
    assert page.evaluate("window.ran") is None


def test_the_policy_refuses_requests_and_other_scripts(page):
    page.evaluate("""() => {
      fetch("graph.html").catch(() => {});
      new Image().src = "x.png";
      document.body.append(Object.assign(document.createElement("script"), { text: "ran = 1" }));
    }""")
    page.wait_for_function("() => refused.length === 3")
    assert set(page.evaluate("refused.splice(0)")) == {"connect-src", "img-src", "script-src-elem"}


def test_a_long_list_is_paged_and_the_map_stays_small(home, repo, visit):
    for number in range(60):
        home.claude_note(repo, f"Fact {number}.", f"note-{number}")
    page = visit()
    choose(page, "Projects", "billing")
    assert len(on_map(page)) < 30
    page.get_by_role("button", name="10 more").click()
    expect(listed(page, "Memories")).to_have_count(60)
    expect(listed(page, "Memories").nth(50)).to_be_focused()


def test_an_empty_home_says_what_to_do(visit):
    page = visit()
    expect(heading(page)).to_have_text("No memories yet")
    expect(page.locator("#panel")).to_contain_text("crossmem setup")
