import pytest
from hypothesis import given
from hypothesis import strategies as st

from crossmem.system.shapes import NULL, fits

ROW = {"name": str, "tags?": [str], "pair?": [str, int], "owner?": ({"id": int}, NULL)}
TABLE = {"*": ROW}
GOOD = [
    {"name": "a"},
    {"name": "b", "tags": [], "added later": 1},
    {"name": "c", "tags": ["x", "y"], "pair": ["x", 1], "owner": None},
    {"name": "d", "owner": {"id": 1}},
]
BAD = [
    [],
    {},
    {"name": None},
    {"name": "a", "tags": "x"},
    {"name": "a", "tags": ["x", 1]},
    {"name": "a", "pair": ["x"]},
    {"name": "a", "pair": [1, "x"]},
    {"name": "a", "owner": {}},
    {"name": "a", "owner": 1},
]


@pytest.mark.parametrize("bad", BAD, ids=str)
@given(rows=st.lists(st.sampled_from(GOOD)), position=st.integers(0, 5))
def test_one_bad_row_among_good_ones_is_found(bad, rows, position):
    assert fits(dict(enumerate(rows)), TABLE)
    assert not fits(dict(enumerate([*rows[:position], bad, *rows[position:]])), TABLE)
