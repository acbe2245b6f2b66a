import pytest

from crossmem.system import limits

QUESTION = "Why does the Redis eviction policy drop our sessions?"
NOTE = "Redis eviction must be noeviction, or sessions are dropped."


@pytest.fixture
def shop(home):
    shop = home.repo("shop")
    home.claude_note(shop, NOTE, "redis")
    home.claude_note(
        shop, "Never go ahead with a release without asking. Yes, even small ones.", "ask"
    )
    home.claude_note(shop, "Add the file to the list when you change a test.", "list")
    home.run("ingest")
    return shop


def test_a_siblings_note_arrives_with_its_id(home, repo, shop):
    assert f"[{home.search('redis')[0]['id']}] shop: {NOTE}" in home.prompt(repo, QUESTION)


@pytest.mark.parametrize(
    "prompt", ["yes, go ahead", "", "?", "rename this file", "Write a haiku about Haskell monads"]
)
def test_silence_when_nothing_bears_on_the_prompt(home, repo, shop, prompt):
    assert home.prompt(repo, prompt) == ""


def test_a_memory_comes_once_until_compaction(home, repo, shop):
    def is_given(session):
        return NOTE in home.prompt(repo, QUESTION, session_id=session)

    assert is_given("a")
    assert not is_given("a")
    assert is_given("b")

    home.start("claude", repo, session_id="a", source="resume")
    assert not is_given("a")

    home.event("copilot", {"hook_event_name": "PreCompact", "session_id": "a"})
    assert is_given("a")


def test_what_the_start_hook_gave_whole_is_not_repeated(home, shop):
    assert NOTE in home.start("claude", shop, session_id="a")
    assert home.prompt(shop, QUESTION, session_id="a") == ""


def test_crossmems_own_text_is_not_reacted_to(home, repo, shop):
    escaped = home.prompt(repo, QUESTION).replace("<", "&lt;").replace(">", "&gt;")

    assert home.prompt(repo, f"<hook_context>{escaped}</hook_context>\n\nhello", "gemini") == ""


def test_at_most_three_memories_and_500_tokens(home, repo):
    for number in range(5):
        home.claude_note(repo, f"{NOTE} {'詳細。' * 90} {number}", f"n{number}", description=NOTE)

    given = home.prompt(repo, QUESTION + " please" * 5000)

    assert given.count("\n- [") == 3
    assert limits.tokens(limits.size(given)) <= 500


def test_a_long_note_comes_again_for_another_passage_but_not_for_the_same(home, repo):
    filler = "Background that is of no use here.\n\n" * 50
    facts = ["Zanzibar tokens expire at midnight.", "The quetzal queue drops duplicate invoices."]
    home.claude_note(repo, f"{filler}{facts[0]}\n\n{filler}{facts[1]}", description="Operations")
    prompts = ["When do zanzibar tokens expire?", "Does the quetzal queue drop duplicate invoices?"]

    given = [home.prompt(repo, prompt, session_id="a") for prompt in prompts * 2]

    assert facts[0] in given[0]
    assert facts[1] in given[1]
    assert given[2:] == ["", ""]


@pytest.mark.parametrize(
    "prompt",
    [
        f"<task-notification><summary>{QUESTION}</summary></task-notification>",
        f"<ide_selection>{NOTE}</ide_selection> thanks",
        f"This session is being continued from a previous conversation. {QUESTION}",
        "ちょっと待ってください",
        "das ist auch nicht richtig",
        "подожди, это неправильно",
        "好的，请继续",
    ],
)
def test_silence_on_machine_text_and_on_filler(home, repo, prompt):
    home.claude_note(repo, NOTE)
    notes_with_filler = [
        "デプロイの後はちょっと待ってください。",
        "Das Datum im Export ist auch nicht richtig.",
        "Подожди сборку, иначе это неправильно.",
        "部署好的时候，请继续检查日志。",
    ]
    for number, text in enumerate(notes_with_filler):
        home.claude_note(repo, text, f"n{number}")

    assert home.prompt(repo, prompt) == ""


def test_a_question_in_another_language_is_helped(home, repo):
    home.claude_note(repo, "請求書の消費税は切り捨てで計算する。")

    assert "切り捨て" in home.prompt(repo, "請求書の消費税はどう計算しますか？")


def test_only_the_current_project_is_refreshed_and_no_prompt_is_stored(home, repo, shop):
    home.claude_note(shop, "Zanzibar tokens expire hourly.", "new")
    home.claude_note(repo, "Zanzibar tokens expire daily.", "new")

    given = home.prompt(repo, "When do zanzibar tokens expire, quetzal?", session_id="a")

    assert "daily" in given
    assert "hourly" not in given
    assert not [path for path, data in home.files(home.state).items() if b"quetzal" in data]


@pytest.mark.parametrize("layout", ["{question}\n{log}", "{log}\n{question}"])
def test_a_pasted_log_does_not_drown_the_question(home, repo, shop, layout):
    log = "\n".join(f"frame{number} in module{number}.py" for number in range(900))

    assert NOTE in home.prompt(repo, layout.format(question=QUESTION, log=log))


@pytest.mark.parametrize(
    ("note", "prompt"),
    [
        ("The CAS loop must back off.", "mais ce n'est pas toujours le cas"),
        ("The caso table is only a view.", "pero no siempre es el caso"),
        ("Fall back to the old art pipeline.", "das ist aber nicht immer der Fall"),
    ],
)
def test_another_languages_filler_is_not_taken_for_a_term(home, repo, note, prompt):
    home.claude_note(repo, note)

    assert home.prompt(repo, prompt) == ""


def test_a_term_is_not_taken_for_another_languages_filler(home, repo):
    home.claude_note(repo, "The CAS loop must back off.")

    assert "back off" in home.prompt(repo, "why does the cas loop spin?")


def test_a_short_japanese_request_is_helped(home, repo):
    home.claude_note(repo, "テストキャッシュを削除するには `go clean -testcache` を実行する。")

    assert "go clean" in home.prompt(repo, "テストのキャッシュを削除")
