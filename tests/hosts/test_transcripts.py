import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crossmem.hosts.transcript_reader import Depth
from crossmem.hosts.transcripts import READERS, files_of
from tests.support.home import Home, write
from tests.support.transcripts import IDS, Talk, copy_sample
from tests.system.test_state import misshapen

PROMPTS = ["The payout time zone check fails. Please fix it.", "What is left to do?"]


def reader_of(home, host):
    readers = (READERS[host](path) for path, _ in files_of(host, home.machine()))
    return next(reader for reader in readers if reader.id == IDS[host])


def texts(reader, kind, depth=Depth.ALL):
    reader.offset = 0
    return [r.text for r in reader.records(depth) if r.kind == kind and not r.subagent]


@pytest.mark.parametrize("host", IDS)
def test_what_a_real_host_wrote_at_every_depth(home, repo, host):
    copy_sample(home, host, repo)
    reader = reader_of(home, host)

    assert [texts(reader, "user", depth) for depth in Depth] == [PROMPTS] * 3
    assert texts(reader, "assistant", Depth.WORDS)[1:] == ["Only the regression test is left."]
    assert texts(reader, "edit", Depth.WORDS) == [str(repo / "payout.py")]
    assert set(texts(reader, "place", Depth.PROMPTS)) == {str(repo)}
    assert texts(reader, "failure") == texts(reader, "success") == ["sh check.sh"]
    assert (reader.plan() or texts(reader, "plan")[-1]) == "Write a regression test"
    assert "The user asked to fix" in texts(reader, "summary", Depth.PROMPTS)[0][:40]


@pytest.mark.parametrize("host", IDS)
def test_a_record_of_an_unknown_shape_stops_nothing(home, repo, host):
    copy_sample(home, host, repo)
    path = reader_of(home, host).path
    with open(path, "rb") as file:
        lines = file.readlines()

    junk = [b"[1]\n", b"\xff\0\n", b"\n"]
    for line in lines:
        if len(line) < 1500:  # A long line has too many variants.
            junk += [json.dumps(wrong).encode() + b"\n" for wrong in misshapen(json.loads(line))]
    write(path, b"".join([lines[0], *junk, *lines[1:]]))

    assert texts(READERS[host](path), "user")[-2:] == PROMPTS
    home.run("history", "on")
    assert "Only the regression test is left." in home.run("handoff", IDS[host])


def test_the_users_words_wherever_claude_puts_them_and_nothing_injected(home, repo):
    talk = Talk(home, repo, "<crossmem-memory>\nA note\n</crossmem-memory>\nA <reminder> first.")
    talk.add("user", "Injected.", isMeta=True).add("user", "<task-notification>Done")
    talk.add("user", "<command-name>/clear</command-name><command-args></command-args>")
    talk.add("user", "From a peer.", origin={"kind": "agent"})
    talk.add("attachment", "", attachment={"type": "queued_command", "prompt": "Second."})
    refusal = "The user doesn't want to proceed with this tool use. the user said:\nThird."
    talk.call("Edit", refusal, fails=True, file_path="refused.py")
    talk.call("Write", file_path="written.py")

    reader = READERS["claude"](str(talk.path))

    assert texts(reader, "user", Depth.PROMPTS) == ["A <reminder> first.", "Second.", "Third."]
    assert texts(reader, "edit", Depth.WORDS) == ["written.py"]


@given(st.sampled_from(list(IDS)), st.lists(st.floats(0, 1), max_size=4))
def test_a_file_that_is_read_as_it_grows_gives_the_same_words(tmp_path_factory, host, cuts):
    home = Home(tmp_path_factory.mktemp("home"))
    copy_sample(home, host, home / "ledger")
    whole = reader_of(home, host)
    expected = texts(whole, "user") + texts(whole, "assistant")
    with open(whole.path, "rb") as file:
        data = file.read()

    found = []
    offset = 0
    for cut in [*sorted(cuts), 1]:
        write(whole.path, data[: int(cut * len(data))])
        reader = READERS[host](whole.path)
        reader.offset = offset
        found += [r for r in reader.records(Depth.WORDS) if not r.subagent]
        offset = reader.offset

    prompts = [record.text for record in found if record.kind == "user"]
    answers = [record.text for record in found if record.kind == "assistant"]
    assert prompts + answers == expected
