"""Reading and driving the graph's page."""

import pytest

_api = pytest.importorskip("playwright.sync_api", reason="needs playwright, from the dev extra")
expect = _api.expect


def heading(page):
    return page.locator("#panel h2")


def listed(page, section):
    return page.locator(f"#panel section:has(> h3:text-is('{section}')) a")


def names(page, section):
    return listed(page, section).locator(".name")


def choose(page, section, name):
    listed(page, section).filter(has_text=name).first.click()
    expect(heading(page)).to_contain_text(name)


def on_map(page):
    """Return where each label is painted. A canvas has no elements, so this watches a repaint."""
    page.wait_for_selector("#map[aria-busy=false]")
    return page.evaluate("""async () => {
      const canvas = document.querySelector("#map canvas");
      const context = canvas.getContext("2d");
      const { left, top } = canvas.getBoundingClientRect();
      const painted = {};
      context.fillText = (text, x, y) => {
        const point = context.getTransform().transformPoint({ x, y });
        painted[text] = [left + point.x, top + point.y];
      };
      map.recolour();
      await new Promise(requestAnimationFrame);
      await new Promise(requestAnimationFrame);
      delete context.fillText;
      return painted;
    }""")
