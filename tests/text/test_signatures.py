import pytest
from hypothesis import given
from hypothesis import strategies as st

from crossmem.text import signatures, words

PROGRESS = "".join(f"step {name} is done\n" for name in "abcdefgh")


@given(st.integers(0, 10**6), st.from_regex(r"(/[a-z]{1,8}){1,4}", fullmatch=True), st.uuids())
def test_a_signature_is_the_same_whatever_the_paths_numbers_and_hashes(number, folder, uuid):
    error = f"{folder}/pool.go:{number}: lock 1{uuid.hex} timed out after {number}ms"

    assert signatures.of(error) == ["pool.go: lock timed out after"]


@pytest.mark.parametrize(
    ("output", "clue"),
    [
        ("Error: request failed with status code 429", "status code 429"),
        ("error: POST https://api.example.com/v2/refunds/batch failed", "refunds batch"),
        ("error: GET /internal/health/ready returned 503", "internal health ready returned 503"),
        (r'{"error": "unknown field \"spec.replicas\""}', "unknown field spec replicas"),
        ("WARNING: DATA RACE\n--- FAIL: TestPool (0.01s)", "DATA RACE"),
        (
            '  File "/app/.venv/lib/site-packages/freezegun/api.py", line 9\nRuntimeError: closed',
            "RuntimeError closed freezegun",
        ),
        (
            "TypeError: x is not a function\n    at run (/app/node_modules/sharp/lib/a.js:1:2)",
            "not a function sharp",
        ),
        (" ! [rejected]  main -> main (fetch first)\nerror: failed to push", "main fetch first"),
    ],
)
def test_a_signature_keeps_the_clue(output, clue):
    lines = signatures.of(PROGRESS + output)

    assert clue in " ".join(words.split("\n".join(lines)))


@pytest.mark.parametrize("place", ["a.py:404: error", "error in line 404", "error after 500 ms"])
def test_a_line_or_a_duration_is_no_status(place):
    assert not any(character.isdigit() for character in "".join(signatures.of(place)))
