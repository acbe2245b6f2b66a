"""A memory's id and hash stay as they are when the masking rules change."""

import hashlib
from pathlib import Path

import pytest

from crossmem.migrations import former_masking
from crossmem.model import hash_text, id_from
from crossmem.text.secrets import frozen, shapes
from crossmem.text.secrets.frozen.shapes import Shape
from tests.support.home import write

DOC = """\
# Kiln

The kiln opens with zz-kiln-4711. It cools overnight.

# Shed

The shed opens with zz-shed-0815.

# Gate

The gate opens with zz-gate-1234.
"""


@pytest.fixture
def add_rule(home, monkeypatch):
    def add():
        rule = Shape("door code", ("zz-",), r"zz-[a-z]+-\d+")
        monkeypatch.setattr(shapes, "SHAPES", (*shapes.SHAPES, rule))
        home.run("ingest", "--rebuild")

    return add


def texts(home, repo):
    return sorted(memory["text"] for memory in home.json("list", cwd=repo))


def id_of(home, repo, query):
    return home.search(query, cwd=repo)[0]["id"]


@pytest.mark.parametrize("options", [[], ["--purge"]])
def test_a_new_rule_brings_nothing_back(home, repo, add_rule, options):
    write(repo / "CLAUDE.md", DOC)
    home.claude_note(repo, "The cellar opens with zz-cellar-99.")
    saved = home.save("The attic opens with zz-attic-7.", cwd=repo)
    gate = id_of(home, repo, "gate")
    for memory_id in (id_of(home, repo, "kiln"), id_of(home, repo, "cellar"), saved):
        home.run("forget", memory_id, *options, "--confirm", cwd=repo)
    home.run("update", id_of(home, repo, "shed"), "The shed is gone.", cwd=repo)

    add_rule()

    assert texts(home, repo) == ["The gate opens with [secret].", "The shed is gone."]
    assert id_of(home, repo, "gate") == gate
    assert b"zz-gate" not in home.run("export", "--include-hosts").encode()


@pytest.mark.parametrize("rule_comes", ["before forgetting", "after forgetting"])
def test_only_the_new_sentence_returns_when_a_host_adds_one(home, repo, add_rule, rule_comes):
    home.claude_note(repo, "The cellar opens with zz-cellar-99. It is damp.")
    if rule_comes == "before forgetting":
        add_rule()
    home.run("forget", id_of(home, repo, "cellar"), "--confirm", cwd=repo)
    if rule_comes == "after forgetting":
        add_rule()

    home.claude_note(repo, "The cellar opens with zz-cellar-99. It is damp. Bring a torch.")

    assert texts(home, repo) == ["Bring a torch."]


def test_a_new_rule_masks_all_that_is_indexed(home, repo, add_rule):
    write(repo / "CLAUDE.md", "# Code zz-head-1\n\nIt is zz-body-2.\n")
    home.save("Use zz-" + "long" * 20 + "-3 at the door.", cwd=repo)

    add_rule()

    assert "zz-" not in home.run("list", "--json", cwd=repo)
    assert home.found("longlong", cwd=repo) == []


def test_a_tombstone_of_0_1_applies_whenever_it_arrives(home, repo):
    text = "The staging login is admin, Passwort: Tr0ub4dor&3x"
    write(repo / "CLAUDE.md", f"# Staging\n\n{text}\n")
    assert texts(home, repo) == ["The staging login is admin, Passwort: [secret]"]

    former_hash = hash_text(text)  # 0.1.0 knew no German label, and masked nothing here.
    former_id = id_from("github.com/acme/billing:CLAUDE.md", f"Staging {former_hash}")
    write(
        home.state / f"stores/personal/forgotten/{former_id}.md",
        f"---\nid: {former_id}\nproject: github.com/acme/billing\nstate: forgotten\n"
        f"hides: {former_id}:{former_hash}\n---\n",
    )

    assert texts(home, repo) == []


def test_the_rules_that_hashes_rest_on_have_not_changed():
    """If this fails, undo the change. A new rule goes in `text/secrets/shapes.py`."""
    folder = Path(frozen.__file__).parent
    paths = [*folder.glob("*.py"), *folder.glob("*.txt"), folder.parents[1] / "english_words.txt"]
    paths.append(Path(former_masking.__file__).with_suffix(".json"))
    content = "".join(path.read_text("utf-8") for path in sorted(paths, key=lambda path: path.name))

    assert hashlib.sha256(content.encode()).hexdigest()[:16] == "017273e62e757327"
