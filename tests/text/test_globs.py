import pytest
from hypothesis import given
from hypothesis import strategies as st

from crossmem.text import globs
from tests.support.home import Home, write

PARTS = st.sampled_from(["a", "b", "a.ts", "b.py"])
PATTERNS = st.sampled_from(["a", "b", "*", "**", "*.ts", "?.py", "[ab]"])


@pytest.fixture(scope="module")
def git(tmp_path_factory):
    home = Home(tmp_path_factory.mktemp("home"))
    return home, home.repo("globs")


@given(st.lists(PATTERNS, min_size=1, max_size=3), st.lists(PARTS, min_size=1, max_size=4))
def test_a_glob_fits_what_git_says_that_it_fits(git, patterns, parts):
    home, repo = git
    glob = "/".join(patterns)
    name = "/".join(parts)
    write(repo / ".gitignore", f"{glob}\n/sentinel\n")

    ignored = home.git(repo, "check-ignore", "--no-index", name, "sentinel").split()

    assert globs.matches(glob, name) == (name in ignored)


@pytest.mark.parametrize(
    ("written", "name", "fits"),
    [
        ("*.md, src/*.{ts,tsx}", "src/a.tsx", True),
        ("./src/**", "src/a/b.py", True),
        ("src/**, !src/vendor/**", "src/vendor/a.js", False),
        ("app/[id]/*.tsx", "app/[id]/page.tsx", True),
        ("{a,b}" * 40, "c", False),
        ("", "a", False),
    ],
)
def test_lists_braces_and_exceptions(written, name, fits):
    assert globs.matches(written, name) == fits
