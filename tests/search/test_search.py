import pytest
from hypothesis import given
from hypothesis import strategies as st

from crossmem.access import PERSON
from crossmem.caller.opening import opened
from crossmem.search.excerpts import Excerpter
from crossmem.search.query import parse
from crossmem.search.results import Filters, search
from tests.support.home import Home, write

NOTES = {
    "apostrophe": "We don't squash.",
    "hyphen": "The pre-edit hook formats.",
    "slash": "Run an a/b trial first.",
    "colon": "Tags are key:value pairs.",
    "node": "It needs node.js 22.",
    "quote": 'A lone " breaks the importer.',
    "and": "Use AND between clauses.",
    "cpp": "The engine is written in C++ and built with ninja, on every platform that we support.",
    "plan": "Plan C",
    "rm": "Never rm -rf the cache.",
    "camel": "Call getUserProfileById once.",
    "accent": "The café wifi drops.",
    "prefix": "We run on kubernetes.",
    "chinese": "仓库里的茶叶必须先进先出",
    "mixed": "在庫はbentoctlで更新する",
    "stem": "Migrations are running nightly.",
    "phrase": "The connection reset comes from the proxy.",
    "unphrase": "Reset the connection by hand.",
    "folder": "Erase the stale folder.",
    "other": "The stale bread.",
    "russian": "Перед релизом запускаем миграции и проверяем отчёты",
    "thai": "ต้องสำรองข้อมูลก่อนอัปเดตระบบ",
    "compound": "Die Datenbankmigrationen laufen nachts.",
    "sharp s": "Die Größe der Häuser zählt.",
    "greek": "Η μετανάστευση της βάσης δεδομένων",
    "polish": "Wdrożenie zgłasza błąd po migracji",
    "arabic": "تحقق من الإعدادات والترحيل قبل النَّشر",
    "portuguese": "As configurações pedem validação",
    "hindi": "पुरानी फ़ाइलें हटाएँ",
    "spanish": "Revisamos las facturaciones pendientes",
    "emoji": "⚠️Zanzibar",
}


@pytest.fixture(scope="module")
def caller(tmp_path_factory):
    home = Home(tmp_path_factory.mktemp("home"))
    repo = home.repo("billing")
    for number, text in enumerate(NOTES.values()):
        home.claude_note(repo, text, f"n{number}")
    with opened(home.machine(), None, PERSON) as caller:
        caller.indexer.refresh()
        yield caller


def texts(caller, query, **filters):
    return [hit.memory.text for hit in search(caller, query, 10, Filters(**filters))]


@pytest.mark.parametrize(
    ("query", "note"),
    [
        ("don't", "apostrophe"),
        ("pre-edit", "hyphen"),
        ("a/b", "slash"),
        ("key:value", "colon"),
        ("node.js", "node"),
        ('"', "quote"),
        ("AND", "and"),
        ("C++", "cpp"),
        ("rm -rf", "rm"),
        ("profile", "camel"),
        ("user profile by id", "camel"),
        ("cafe", "accent"),
        ("kuber", "prefix"),
        ("kubernetse", "prefix"),
        ("茶叶", "chinese"),
        ("茶", "chinese"),
        ("bentoctl", "mixed"),
        ("migration runs", "stem"),
        ("why does the hotel wifi drop", "accent"),
        *((word, "russian") for word in ("миграция", "релиз", "отчеты", "ЗАПУСКАТЬ")),
        *((word, "thai") for word in ("สำรอง", "ระบบ", "บบ")),
        ("Migrationen", "compound"),
        ("Datenbank", "compound"),
        *((word, "sharp s") for word in ("Grösse", "groesse", "Größen", "Haus")),
        *((word, "greek") for word in ("μεταναστευση", "βάση", "ΔΕΔΟΜΕΝΑ")),
        *((word, "polish") for word in ("blad", "zglasza", "wdrozenia")),
        *((word, "arabic") for word in ("إعدادات", "اعدادات", "ترحيل", "الترحيل", "نشر")),
        ("फ़ाइल", "hindi"),
        *((word, "portuguese") for word in ("configuração", "validações")),
        ("facturación", "spanish"),
        ("zanzibar", "emoji"),
        ("delete stale directory", "folder"),
    ],
)
def test_the_note_that_holds_it_comes_first(caller, query, note):
    assert texts(caller, query)[0] == NOTES[note]


def test_a_quoted_phrase_is_required_exactly(caller):
    assert texts(caller, '"connection reset" hand') == [NOTES["phrase"]]


def test_when_no_note_has_a_phrase_its_words_are_searched(caller):
    pasted = 'File "/usr/lib/socket.py", line 5: connection reset by proxy'

    assert texts(caller, pasted)[0] == NOTES["phrase"]
    assert texts(caller, pasted, exact=True) == []


def test_a_hit_says_whether_it_has_every_word_and_exact_gives_only_those(caller):
    hits = search(caller, "connection proxy", 10, Filters())

    assert [hit.match for hit in hits] == ["all", "some"]
    assert texts(caller, "connection proxy", exact=True) == [NOTES["phrase"]]


def test_stop_words_and_synonyms_alone_are_no_match(caller):
    assert texts(caller, "the zeppelin") == []
    assert texts(caller, "directory") == []


@given(
    st.text(max_size=30)
    | st.lists(st.sampled_from([*'"*()^:-+{}', "NEAR", "OR", "NOT", "kuber", " "])).map("".join)
)
def test_no_query_is_a_syntax_error(caller, query):
    assert set(texts(caller, query)) <= set(NOTES.values())


def test_filters(home, repo):
    home.claude_note(home.repo("shop", "globex"), "The kiln of the shop.")
    home.save("The kiln of billing.", "--importance", "80", cwd=repo)

    assert len(home.found("kiln", cwd=repo)) == 2
    assert (
        home.found("kiln", "-p", "shop")
        == home.found("kiln", "--source", "claude")
        == ["The kiln of the shop."]
    )
    assert home.found("kiln", "--min-importance", "60") == ["The kiln of billing."]


def test_a_file_gives_one_result_but_each_bullet_is_its_own(home, repo):
    sections = "".join(f"## Part {number}\n\nThe kiln, kiln {number}.\n\n" for number in range(30))
    write(repo / "CLAUDE.md", sections)
    home.gemini_note(repo, "The kiln in the old shed is hot.\n- The kiln in the new shed is cold.")

    assert [len(home.found("kiln", "-n", n, cwd=repo)) for n in ("3", "9")] == [3, 3]
    assert len(home.found("kiln", "--exact", "-n", "50", cwd=repo)) == 32


def test_the_current_projects_note_comes_first(home, repo):
    folders = {"billing": repo, "shop": home.repo("shop")}
    for name, folder in folders.items():
        home.claude_note(folder, f"The kiln of {name} is hot.")

    assert all(name in home.found("kiln", cwd=folder)[0] for name, folder in folders.items())


def test_no_match_is_success_and_an_endless_query_is_refused(home):
    assert home.search("nothing") == []
    assert "limit of 10 KB" in home.fail("search", "word " * 2001)


@pytest.mark.parametrize(
    ("query", "text", "excerpt"),
    [
        ("proxy", "A **proxy**\n\nin front.\n\nOf it.", "A **proxy** · in front. Of it."),
        (
            "proxy reset",
            "A proxy. " + "Word. " * 40 + "The proxy resets it.",
            "…The proxy resets it.",
        ),
        ("rm", "A form. " * 40 + "Then rm it.", "…Then rm it."),
        ("proxy", "The proxy" + " " * 200 + "fails.", "The proxy fails."),
        ("cafe", "Word. " * 40 + "The CAFÉ is shut.", "…The CAFÉ is shut."),
        ("миграция", "Слово. " * 40 + "Ждём миграции.", "…Ждём миграции."),
        ("proxy", "İ " * 99 + "it is. The proxy fails.", "…The proxy fails."),
        ('"->"', "Word. " * 40 + "Then a -> b.", "…Then a -> b."),
    ],
)
def test_an_excerpt_is_one_line_around_the_most_words(caller, query, text, excerpt):
    shown = Excerpter(parse(query, caller.index)).excerpt(text, 60)

    assert shown == excerpt
