"""Who is let in."""

import pytest

from tests.support.team import PROJECT, Member, Team

pytestmark = pytest.mark.slow


def test_a_token_is_printed_once_and_kept_only_as_a_hash(home):
    folder = home / "new/served"

    status, out, err = home.attempt("team", "invite", folder, "Ada", "--url", "https://m.example/")

    token = out.strip()
    assert status == 0
    assert "\n" not in token
    assert token not in err
    assert err.count("https://m.example/mcp") == 4
    assert not any(token.encode() in data for data in home.files(folder).values())

    [member] = home.json("team", "members", folder)
    assert member["name"] == "Ada"
    assert member["role"] == "member"

    assert "--renew" in home.fail("team", "invite", folder, "ADA")
    assert "A name has" in home.fail("team", "invite", folder, "../Bo")
    for command in (["serve", home / "typo", "--port", "0"], ["remove", home / "typo", "Ada"]):
        assert "has no members" in home.fail("team", *command)
    assert not (home / "typo").exists()


def test_what_is_refused_has_a_status_and_a_detail_and_no_token_is_logged(team):
    stranger = Member(team, team.ada.token[:-1])

    for path in ("/mcp", "/v1/memories"):
        refused = [
            team.http.post(team.url + path, params={"token": team.ada.token}),
            stranger.ask("POST", path),
            team.ada.ask("POST", path, {"Origin": "https://other.example"}),
            team.ada.ask("POST", path, {"Origin": "http://other.example", "Host": "other.example"}),
            team.ada.ask("POST", path, content=b" " * 1_000_001),
            team.ada.ask("POST", path, content=iter([b" " * 600_000] * 2)),
        ]
        assert [response.status_code for response in refused] == [401, 401, 403, 403, 413, 413]
        assert all(response.json()["detail"] for response in refused)

    assert team.ada.ask("GET", "/v1/whoami", {"Origin": team.url}).json()["name"] == "Ada"
    assert team.http.get(f"{team.url}/healthz").json() == {"status": "ok"}
    assert stranger.token not in team.log.read_text()


def test_a_flood_is_refused_and_costs_the_others_nothing(home):
    team = Team(home)
    ada = team.invite("Ada")
    bo = team.invite("Bo")
    stranger = Member(team, "wrong")

    with team.serving("--rate", "1"):
        for flooding, first_status in ((ada, 200), (stranger, 401)):
            answers = [flooding.ask("GET", "/v1/whoami") for _ in range(60)]
            limited = [answer for answer in answers if answer.status_code == 429]
            assert answers[0].status_code == first_status
            assert int(limited[0].headers["Retry-After"]) > 0
        assert bo.get("/v1/whoami")["role"] == "member"


def test_plain_http_beyond_loopback_is_refused(home):
    team = Team(home)
    team.invite("Ada")

    assert "--behind-tls-proxy" in home.fail("team", "serve", team.folder, "--host", "192.0.2.1")


def test_a_read_only_token_changes_nothing(team):
    reader = team.invite("ci", "--read-only")
    memory_id = team.ada.save("It is hot.", "shared")

    with reader.tools() as tools:
        assert [tool.name for tool in tools.tools()] == ["mem_recall", "mem_search", "mem_get"]
        for tool in ("mem_forget", "mem_promote", "mem_update"):
            assert "read-only" in tools.refusal(tool, memory_id=memory_id)

    note = {"content": "It is cold.", "project": PROJECT}
    assert reader.ask("POST", "/v1/memories", json=note).status_code == 403
    assert reader.ask("DELETE", f"/v1/memories/{memory_id}").status_code == 403
    assert reader.texts() == ["It is hot."]


def test_only_an_admin_manages_members_and_never_gets_their_notes(team):
    team.bo.save("My own kiln.")
    for request in (("GET", "/v1/members"), ("POST", "/v1/members"), ("DELETE", "/v1/members/Ada")):
        assert team.bo.ask(*request).status_code == 403
    assert [member["name"] for member in team.ada.get("/v1/members")["items"]] == ["Ada", "Bo"]
    assert team.ada.ask("POST", "/v1/members", json={"name": "bo"}).status_code == 409

    assert team.ada.ask("DELETE", "/v1/members/Bo").status_code == 200
    again = team.ada.ask("POST", "/v1/members", json={"name": "Bo"}).json()

    assert team.bo.ask("GET", "/v1/whoami").status_code == 401
    assert Member(team, again["token"]).texts() == []


def test_a_renewed_token_replaces_the_old_one_at_once_and_opens_the_same_notes(team, home):
    team.bo.save("My own kiln.")

    token = home.run("team", "invite", team.folder, "bo", "--renew").strip()

    assert team.bo.ask("GET", "/v1/whoami").status_code == 401
    assert Member(team, token).texts() == ["My own kiln."]


def test_a_removed_members_token_ends_at_once_and_the_notes_stay(team, home):
    team.bo.save("My own kiln.")

    said = home.run("team", "remove", team.folder, "bo")

    assert team.bo.ask("GET", "/v1/whoami").status_code == 401
    assert "notes stay in" in said
    assert list(team.folder.glob("members/bo-*/stores/*/memory/*"))
    assert not list(team.folder.glob("members/bo-*/index.db*"))
