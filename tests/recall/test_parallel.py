"""One hook runs in the middle of another. The test of real parallel hooks is the leader's."""

import pytest

from crossmem.caller.opening import opened
from crossmem.index import refresh, subfolders
from tests.support.home import write
from tests.support.tool_events import after_read


@pytest.mark.parametrize(
    ("owner", "name"), [(subfolders, "_is_ignored"), (refresh.Refresh, "_list_until")]
)
def test_neither_loses_the_rules_that_the_other_has_found(home, repo, monkeypatch, owner, name):
    for folder in ("api", "web"):
        write(repo / folder / "GEMINI.md", f"The rule of {folder}.")
    real = getattr(owner, name)

    def interrupted(*arguments):
        monkeypatch.setattr(owner, name, real)
        assert "rule of web" in after_read(home, repo, "web/a.py")
        return real(*arguments)

    monkeypatch.setattr(owner, name, interrupted)
    assert "rule of api" in after_read(home, repo, "api/a.py")

    with opened(home.machine(repo)) as caller:
        assert len(caller.index.conditional(caller.project)) == 2
    assert subfolders.known(home.machine())[str(repo)] == ["api/GEMINI.md", "web/GEMINI.md"]
