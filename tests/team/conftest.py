import pytest

from tests.support.team import Team


@pytest.fixture
def team(home):
    team = Team(home)
    team.ada = team.invite("Ada", "--admin")
    team.bo = team.invite("Bo")
    with team.serving():
        yield team
