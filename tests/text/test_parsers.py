"""Properties of the parsers. `pytest --hypothesis-profile fuzz` runs many more cases."""

from hypothesis import given
from hypothesis import strategies as st

from crossmem.ingesters import File, Record, read_notes
from crossmem.system import limits
from crossmem.text import frame, front_matter, markdown, words

MARKS = [
    "---",
    "name: a",
    "description: b: c #d",
    "metadata:",
    "  type: x",
    "# H",
    "## I",
    "- item",
    "  more",
    "```",
    "~~~",
    "| a | b |",
    "|---|---|",
    "<!--",
    "-->",
    "<div>",
    "[a](b.md)",
    "- [a](b.md)",
    "![x](y)",
    "@a.md",
    "===",
    "",
    "> q",
    frame.OPENING,
    frame.CLOSING,
]
documents = st.lists(st.sampled_from(MARKS) | st.text(max_size=12), max_size=25).map("\n".join)
labels = st.text(min_size=1, max_size=40).map(lambda text: " ".join(text.split())).filter(bool)


@given(documents, st.booleans())
def test_any_document_gives_records_that_lie_within_it(text, bullets):
    for item in read_notes(File("/notes/a.md", "a.md", text), bullets=bullets):
        assert isinstance(item, Record)
        assert 0 <= item.line <= text.count("\n") + text.count("\r") + 1


@given(
    st.dictionaries(st.sampled_from(["name", "description", "section", "author"]), labels),
    documents,
)
def test_front_matter_gives_back_what_was_written(fields, body):
    fields = {"id": "abcdefghjk", **fields}

    document = front_matter.parse(front_matter.render([], fields, body))

    assert document.fields == fields
    assert document.body.strip() == body.strip()


@given(st.lists(st.from_regex(r"[a-z]{3,9}", fullmatch=True), min_size=1), st.data())
def test_splitting_loses_no_word(found, data):
    gaps = st.sampled_from([" ", "\n", "\n\n", "\n- ", "\n\n# H\n", "\n```\n"])
    text = "".join(word + data.draw(gaps) for word in found) + "end"

    kept = " ".join(block.text for section in markdown.sections(text) for block in section.blocks)

    assert set(found) <= set(words.split(kept))


@given(st.text(max_size=1500) | documents)
def test_passages_lose_nothing(text):
    assert "".join("".join(words.passages(text * 3)).split()) == "".join((text * 3).split())


@given(documents)
def test_inert_text_holds_no_frame(text):
    assert frame.OPENING not in frame.inert(text)
    assert frame.CLOSING not in frame.inert(text)


@given(st.text(), st.integers(3, 60))
def test_clipping_keeps_to_the_size(text, size):
    assert limits.size(limits.clip(text, size)) <= size
