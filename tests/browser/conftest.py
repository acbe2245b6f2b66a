import os
import shutil

import pytest


@pytest.fixture(scope="package")
def browser():
    api = pytest.importorskip("playwright.sync_api", reason="needs playwright, from the dev extra")
    program = shutil.which("chromium")
    if not program:
        pytest.skip("needs `chromium` on PATH")

    with api.sync_playwright() as playwright:
        # Chromium's sandbox refuses to run as root.
        yield playwright.chromium.launch(
            executable_path=program, chromium_sandbox=os.geteuid() != 0
        )


@pytest.fixture
def visit(browser, home):
    """Yield a function that opens the home's graph. Any request or script error fails the test."""
    context = browser.new_context(viewport={"width": 1280, "height": 800}, offline=True)
    path = home / "graph.html"
    requests = []
    errors = []

    def on_failure(request):
        # A request that the page's policy blocked was never sent. It is counted in `refused`.
        if request.failure != "csp":
            requests.append(request.url)

    context.on("requestfinished", lambda request: requests.append(request.url))
    context.on("requestfailed", on_failure)
    context.on("weberror", lambda error: errors.append(error.error))

    def visit():
        home.run("graph", "--no-open", "-o", path)
        page = context.new_page()
        page.add_init_script(
            "refused = []; addEventListener('securitypolicyviolation',"
            " (event) => refused.push(event.effectiveDirective))"
        )
        page.goto(path.as_uri())
        page.wait_for_selector("#map[aria-busy=false]")
        return page

    yield visit

    refused = []
    for page in context.pages:
        refused += page.evaluate("refused")
    context.close()

    assert {url.partition("#")[0] for url in requests} == {path.as_uri()}
    assert errors == []
    assert refused == []
