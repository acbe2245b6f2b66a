"""A hand-off and a search give what stands, and as the user's words only the user's."""

import json

import pytest

from tests.support.home import write
from tests.support.transcripts import CodexTalk, CopilotTalk, GeminiTalk, Talk

TASK = "Move the invoices to the outbox."
MISTAKE = "Drop the walrus table."
SEAL = '[groups.client]\nremotes = ["github.com/client"]\nsealed = true\n'


def hits(home, query):
    home.run("history", "on")
    return json.loads(home.run("history", "search", "--json", query))


# Each of these writes a mistake, and returns the conversation and a way to take it back.


def in_claude(home, repo):
    talk = Talk(home, repo, TASK, "Begun.")
    kept = talk.last
    talk.say(MISTAKE, "Dropped the walrus.").call("Write", file_path=str(repo / "walrus.sql"))

    def rewind():
        talk.last = kept
        talk.say("Now the consumer.", "Half done.")

    return talk, rewind


def in_claude_with_no_new_prompt(home, repo):
    talk = Talk(home, repo, TASK, "Half done.")
    line = {"type": "last-prompt", "leafUuid": talk.last, "rewound": True}
    talk.say(MISTAKE, "Dropped the walrus.")
    return talk, lambda: talk.append(json.dumps(line).encode() + b"\n")


def in_codex(home, repo):
    talk = CodexTalk(home, repo, TASK, "Begun.")
    base = talk.so_far()
    talk.say(MISTAKE, "Dropped the walrus.")
    said = ("Now the consumer.", "Half done.")
    return talk, lambda: CodexTalk(home, repo, *said, rewinds=talk, history_base=base)


def in_an_earlier_codex(home, repo):
    talk = CodexTalk(home, repo, TASK, "Begun.", MISTAKE, "Yes.", "The walrus index too.", "Yes.")
    return talk, lambda: talk.event("thread_rolled_back", num_turns=2).say("Go on.", "Half done.")


def in_gemini(home, repo):
    talk = GeminiTalk(home, repo, TASK, "Begun.")
    mistake = talk.message("user", MISTAKE)
    talk.add(mistake).call("write_file", "Written.", file_path="walrus.sql")
    return talk, lambda: talk.add({"$rewindTo": mistake["id"]}).say("Go on.", "Half done.")


@pytest.mark.parametrize(
    "begin", [in_claude, in_claude_with_no_new_prompt, in_codex, in_an_earlier_codex, in_gemini]
)
def test_a_rewound_turn_is_gone_also_from_an_index_that_had_it(home, repo, begin):
    talk, rewind = begin(home, repo)
    assert hits(home, "walrus")

    rewind()

    brief = home.run("handoff", cwd=repo)
    assert TASK in brief
    assert "Half done." in brief
    assert "walrus" not in brief
    assert f"resume {talk.id}\n" in brief
    assert not hits(home, "walrus")
    assert [hit["id"] for hit in hits(home, "outbox")] == [talk.id]

    home.run("forget", talk.id, "--confirm")
    assert not hits(home, "outbox half done")
    assert "No conversation" in home.fail("handoff", cwd=repo)


def test_a_fork_has_what_stood_where_it_left_whatever_became_of_its_original(home, repo):
    original = CodexTalk(home, repo, TASK, "Begun.")
    early = original.so_far()
    late = original.say("Never touch the heron.", "Yes.").so_far()
    original.say(MISTAKE, "Dropped.")
    fork = CodexTalk(home, repo, "Go on.", forked_from_id=original.id, history_base=late)
    CodexTalk(home, repo, "Feed the walrus.", rewinds=original, history_base=early)

    brief = home.run("handoff", fork.id)

    assert "Never touch the heron." in brief
    assert "walrus" not in brief


def test_parallel_tool_calls_and_a_compaction_are_no_rewind(home, repo):
    talk = Talk(home, repo, TASK, "Begun.")
    branch = talk.last
    talk.call("Write", file_path=str(repo / "outbox.py"))
    talk.last = branch
    talk.call("Bash", command="ls")
    talk.last = None
    talk.add("system", "").add("user", "Summary:\nIt began.", isCompactSummary=True).say("Next.")

    brief = home.run("handoff", cwd=repo)

    assert TASK in brief
    assert "outbox.py" in brief


def test_a_sealed_path_in_a_rewound_turn_still_seals(home, repo):
    vault = home.repo("vault", "client")
    home.config(SEAL)
    talk = Talk(home, repo, TASK, "Begun.")
    kept = talk.last
    talk.say(MISTAKE).call("Write", file_path=str(vault / "plan.md"))
    talk.last = kept
    talk.say("Now the consumer.", "Half done.")

    assert "No conversation" in home.fail("handoff", cwd=repo)
    assert not hits(home, "outbox")


def goal_in_claude(home, repo):
    command = "<command-name>/goal</command-name>\n<command-message>goal</command-message>"
    Talk(home, repo, f"{command}\n<command-args>Never touch the heron.</command-args>", "Yes.")


def goal_in_codex(home, repo):
    talk = CodexTalk(home, repo)
    talk.event("thread_goal_updated", goal={"objective": "Never touch the heron."})


def plan_in_codex(home, repo):
    plan = {"type": "Plan", "text": "1. Add a heron table."}
    CodexTalk(home, repo, TASK).event("item_completed", item=plan)


def tasks_in_claude(home, repo):
    talk = Talk(home, repo, TASK, "I see a heron.")
    talk.call("TaskCreate", "Task #1 created successfully: Feed the walrus")
    talk.call("TaskCreate", "Task #2 created successfully: Feed the heron")
    talk.call("TaskUpdate", taskId="1", status="completed")
    return "- Feed the heron\n"


def last_words_in_copilot(home, repo):
    CopilotTalk(home, repo, TASK).add("session.task_complete", summary="The heron is moved.")


def snapshot_in_gemini(home, repo):
    talk = GeminiTalk(home, repo, TASK, "Begun.")
    summary = "<scratchpad>A walrus.</scratchpad>\n<state_snapshot>A heron.</state_snapshot>"
    talk.add({"$set": {"messages": [talk.message("user", summary), talk.message("user", TASK)]}})


def answer_in_claude(home, repo):
    result = 'User has answered your questions: "Which?"="The heron". You can now continue.'
    Talk(home, repo, TASK).call("AskUserQuestion", result).say("Go on.", "Yes.")
    return "- (Asked “Which?”) The heron\n"


def answer_in_codex(home, repo):
    asked = json.dumps({"questions": [{"id": "q", "question": "Which?"}]})
    answered = json.dumps({"answers": {"q": {"answers": ["The heron"]}}})
    talk = CodexTalk(home, repo, TASK)
    talk.add("response_item", type="function_call", name="request_user_input", arguments=asked)
    talk.add("response_item", type="function_call_output", call_id="1", output=answered)
    return "Assistant: Which?\nUser: The heron\n"


def later_answer_in_codex(home, repo):
    tag = "send_user_message_question_reply"
    replies = json.dumps([{"question": "Which?", "answer": "The heron"}])
    CodexTalk(home, repo, TASK, "Begun.", f"<{tag}>\n{replies}\n</{tag}>")
    return "User: The heron\n"


def answer_in_copilot(home, repo):
    CopilotTalk(home, repo, TASK).call("ask_user", "User selected: The heron", question="Which?")
    return "User: The heron\n"


def answer_in_gemini(home, repo):
    output = json.dumps({"answers": {"0": "The heron"}})
    GeminiTalk(home, repo, TASK).call("ask_user", output, questions=[{"question": "Which?"}])
    return "User: The heron\n"


@pytest.mark.parametrize(
    "record",
    [
        goal_in_claude,
        goal_in_codex,
        plan_in_codex,
        tasks_in_claude,
        last_words_in_copilot,
        snapshot_in_gemini,
        answer_in_claude,
        answer_in_codex,
        later_answer_in_codex,
        answer_in_copilot,
        answer_in_gemini,
    ],
)
def test_what_a_host_records_in_a_form_of_its_own_is_not_lost(home, repo, record):
    wanted = record(home, repo) or "heron"

    brief = home.run("handoff", cwd=repo)

    assert wanted in brief
    assert "walrus" not in brief
    assert brief.count(TASK) <= 1
    assert hits(home, "heron")


def test_an_answer_to_a_question_for_a_password_is_masked(home, repo):
    talk = CopilotTalk(home, repo, TASK)
    talk.call("ask_user", "User responded: tr0ub4dor-x9", question="What is the password?")
    talk.say("Go on.", "Yes.")

    assert "tr0ub4dor" not in home.run("handoff", cwd=repo)
    assert not hits(home, "tr0ub4dor")


SHELL = "I ran the following shell command:\n```sh\ncat a\n```\n\nThis produced:\n```\n{}\n```"
OTHERS_WORDS = {
    "shell output": lambda home, repo: GeminiTalk(home, repo, SHELL.format(MISTAKE), "", TASK),
    "editor": lambda home, repo: CodexTalk(
        home, repo, f"# Files mentioned by the user:\n\n## walrus.png\n\n## My request:\n{TASK}"
    ),
    "browser": lambda home, repo: CodexTalk(
        home,
        repo,
        f"<in-app-browser-context>walrus</in-app-browser-context>\n## My request:\n{TASK}",
    ),
    "another session": lambda home, repo: Talk(
        home, repo, f"<cross-session-message>{MISTAKE}</cross-session-message>", "Yes.", TASK
    ),
    "a queued message": lambda home, repo: Talk(home, repo, TASK).add(
        "attachment",
        "",
        attachment={"type": "queued_command", "prompt": MISTAKE, "origin": {"kind": "peer"}},
    ),
    "another agent": lambda home, repo: CopilotTalk(home, repo, TASK).add(
        "user.message", content=MISTAKE, source="agent-7"
    ),
}


@pytest.mark.parametrize("kind", OTHERS_WORDS)
def test_no_other_text_passes_for_the_users_words(home, repo, kind):
    OTHERS_WORDS[kind](home, repo)

    brief = home.run("handoff", cwd=repo)

    assert f"## Asked first\n{TASK}\n" in brief
    assert "walrus" not in brief
    assert not hits(home, "walrus")


def test_a_failure_behind_a_pipe_is_told_in_every_host(home, repo):
    command = "pytest -q 2>&1 | tail -20"
    output = "FAILED tests/test_egret.py::test_it - assert 1 == 2"
    talks = [
        Talk(home, repo, TASK).call("Bash", output, command=command),
        GeminiTalk(home, repo, TASK).call("run_shell_command", output, command=command),
        CopilotTalk(home, repo, TASK).call("bash", f"{output}\n<exit code 0>", command=command),
        CodexTalk(home, repo, TASK).event(
            "exec_command_end", command=[command], exit_code=0, aggregated_output=output
        ),
    ]

    for talk in talks:
        assert f"$ {command}\n{output}" in home.run("handoff", talk.id)


@pytest.mark.parametrize(
    ("command", "output", "has_failed"),
    [
        ("npm test 2>&1 | tail", "Tests: 1 failed, 4 passed", True),
        ("pytest | tail -3", "1 failed, 3 passed in 0.1s", True),
        ("pytest 2>&1 | tail", "ERROR:root:expected retry\n12 passed in 0.1s", False),
        ("gh run view --log-failed 2>&1 | tail", "1 failed", False),
    ],
)
def test_a_test_runners_verdict_counts_behind_a_pipe(home, repo, command, output, has_failed):
    Talk(home, repo, TASK).call("Bash", output, command=command)

    assert ("## Last failed command" in home.run("handoff", cwd=repo)) == has_failed


def test_a_branch_that_the_host_has_not_recorded_is_told(home, repo):
    talk = CodexTalk(home, repo, TASK, git={"branch": "main"})
    talk.event("exec_command_end", command=["git switch -c outbox"], exit_code=0)

    assert "begun on branch main; then it switched to outbox." in home.run("handoff", cwd=repo)


def test_an_interruption_is_told(home, repo):
    Talk(home, repo, TASK, "I will drop the table.", "[Request interrupted by user]")

    assert "the table.\n(The user interrupted it.)" in home.run("handoff", cwd=repo)


def test_approval_reviewers_and_imports_are_no_further_hits(home, repo):
    talk = Talk(home, repo, TASK, "Half done.", age=600)
    reviewer = {"subagent": {"other": "guardian"}}
    CodexTalk(home, repo, f"Assess this: {TASK}", "Allow.", source=reviewer)
    copy = CodexTalk(home, repo, TASK, "Half done.")
    copy.event("agent_message", message="<EXTERNAL SESSION IMPORTED>")

    assert [hit["id"] for hit in hits(home, "outbox")] == [talk.id]
    assert copy.id not in home.run("handoff", cwd=repo)

    copy.say("Now the heron.", "Yes.")
    assert [hit["id"] for hit in hits(home, "heron")] == [copy.id]
    assert TASK in home.run("handoff", copy.id)


def test_an_import_whose_source_is_gone_is_searched(home, repo):
    copy = CodexTalk(home, repo, TASK, "<EXTERNAL SESSION IMPORTED>")
    record = {"imported_thread_id": copy.id, "source_path": str(home / "gone.jsonl")}
    write(home / ".codex/external_agent_session_imports.json", {"records": [record]})

    assert hits(home, "outbox")


def test_a_workflows_agent_is_searched(home, repo):
    talk = Talk(home, repo, TASK, "Begun.")
    line = talk.line("assistant", [{"type": "text", "text": "A heron acks."}], isSidechain=True)
    write(talk.path.with_suffix("") / "subagents/workflows/wf_1/agent-a1b2c3d4e5f6.jsonl", line)

    assert [hit["parent"] for hit in hits(home, "heron")] == [talk.id]


@pytest.mark.parametrize("kind", [Talk, CodexTalk, GeminiTalk])
def test_a_renamed_transcripts_id_in_search_is_one_that_hands_off(home, repo, kind):
    talk = kind(home, repo, TASK, "Half done.")
    assert hits(home, "outbox")

    talk.path.rename(talk.path.with_name("0a11ce00-0000-4000-8000-000000000001.jsonl"))

    (hit,) = hits(home, "outbox")
    assert TASK in home.run("handoff", hit["id"])
