import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.masking import is_masked, lines, unmarked
from crossmem.text import secrets

BODY = "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"
SECRETS = lines(Path(__file__).with_name("secrets.txt"))
HARMLESS = lines(Path(__file__).with_name("harmless.txt"))


@pytest.mark.parametrize(
    "around", ["{}", "- Note: {}\nNext line.", "键是 {}\n", "{}\n" + "Long. " * 60]
)
def test_the_whole_secret_goes_and_nothing_else(around):
    written = [around.format(line) for line in SECRETS]

    masked = [secrets.mask(unmarked(line))[0] for line in written]

    assert masked == [re.sub(r"(?s)⟦.*?⟧", secrets.MASK, line) for line in written]
    assert [secrets.mask(line)[0] for line in masked] == masked


def test_what_is_no_secret_is_left_alone():
    assert [secrets.mask(line) for line in HARMLESS] == [(line, []) for line in HARMLESS]


@given(st.sampled_from(SECRETS), st.lists(st.sampled_from(HARMLESS) | st.text(max_size=9)))
def test_other_lines_do_not_hide_a_secret(line, others):
    others = "\n\n".join(map(unmarked, others))

    assert is_masked(f"{others}\n\n{line}\n\n{others}")


@given(st.lists(st.sampled_from([*SECRETS, *HARMLESS]), max_size=4))
def test_a_long_text_is_masked_by_every_frozen_rule_though_fewer_are_tried(chosen):
    text = "\n".join(["Some words. " * 30, *map(unmarked, chosen)])
    expected = text
    for start, end, _ in sorted(secrets.frozen.find(text)):
        expected = expected[:start] + "\0" * (end - start) + expected[end:]

    masked = secrets.mask_file(text)

    assert masked.stable_text.replace(secrets.MASK, "") == expected.replace("\0", "")


def test_a_secret_reaches_nothing_that_crossmem_writes_or_prints(home, repo):
    home.claude_note(repo, f"Deploy with gh{'p'}_{BODY}.")
    printed = home.run("save", f"Staging is postgres://app:{BODY}@db/shop", cwd=repo)
    printed += (
        home.recall(repo) + home.run("export", "--include-hosts") + home.attempt("doctor").out
    )

    assert printed.count("[secret]") >= 4
    assert BODY not in printed
    assert not [
        path
        for path, data in home.files(home.state).items()
        if BODY.lower().encode() in data.lower()
    ]
