"""`python -m benchmarks.faults` runs these at full length."""

import pytest

from tests.faults import trials


@pytest.mark.slow
def test_a_crowd_of_processes_meets_no_error_and_loses_no_write(home):
    assert "none lost" in trials.crowd(home, processes=8, steps=2, seed=1)


@pytest.mark.slow
def test_a_kill_at_any_moment_leaves_every_file_whole(home):
    assert "12 kills" in trials.kills(home, rounds=12, seed=1)


@pytest.mark.slow
def test_a_team_converges_though_some_are_killed(home):
    assert "all have" in trials.team(home, writers=3, steps=3, seed=1)
