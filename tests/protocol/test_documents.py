"""The server's copy of a text equals the editor's, and columns mean the same to both."""

import pytest

from support.lsp_client import PULL, Client, at, span
from support.scripts import BODY_COLUMN, BODY_LINE, IMPORTER, ONE_INDEX, TWO_AXES, UNDEFINED, VALID, kernel

NAME_COLUMN = BODY_COLUMN + len("A[i, j] = ")


@pytest.mark.parametrize(("encoding", "unit"), [("utf-8", 1), ("utf-16", 2), ("utf-32", 4)])
def test_columns_are_counted_in_the_agreed_encoding(path, encoding, unit):
    def units(text):
        return len(text.encode(encoding if unit == 1 else f"{encoding}-le")) // unit

    before = 'T.evaluate(T.call_extern("int32", "é😀")); '
    start = BODY_COLUMN + units(before)
    name = start + len("A[i, j] = ")
    sizes = path.with_name("sizes.py")
    sizes.write_text(f'note = "é😀"; {TWO_AXES}', encoding="utf-8")

    with Client() as client:
        client.initialize(capabilities={**PULL, "general": {"positionEncodings": [encoding, "utf-16"]}})
        assert client.capabilities["positionEncoding"] == encoding
        document = client.open(path, kernel(before + "A[i, j] = 0.0"))
        document.edit(BODY_LINE, name, name + 3, "missing")
        assert [found["range"] for found in document.diagnostics()] == [span(BODY_LINE, name, name + 7)]
        assert document.hover(BODY_LINE, start)["range"] == span(BODY_LINE, start, start + 1)

        document.rewrite(IMPORTER)
        defined = units('note = "é😀"; ')
        assert document.definition(3, 22) == [{"uri": sizes.as_uri(), "range": span(0, defined, defined + 5)}]


@pytest.mark.parametrize("character", ["\f", "\v", "\x85", "\u2028"])
def test_other_separators_do_not_end_a_line(client, path, character):
    document = client.open(path, f"# a{character}b\n{VALID}")
    document.edit(BODY_LINE + 1, NAME_COLUMN, NAME_COLUMN + 3, "missing")
    [found] = document.diagnostics()
    assert found["range"] == span(BODY_LINE + 1, NAME_COLUMN, NAME_COLUMN + 7)


@pytest.mark.parametrize(("newline", "last"), [("\n", ""), ("\n", "\n"), ("\r\n", "\r\n"), ("\r", "\r")])
@pytest.mark.parametrize("beyond", [1, 99])
def test_a_column_past_the_end_means_the_end(client, path, newline, last, beyond):
    document = client.open(path, UNDEFINED.rstrip().replace("\n", newline) + last)
    column = NAME_COLUMN + len("missing") + beyond
    document.edit(BODY_LINE, column, column, "_too")
    [found] = document.diagnostics()
    assert "missing_too" in found["message"]


def test_a_line_past_the_end_means_the_end(client, path):
    document = client.open(path, VALID)
    document.edit(99, 0, 0, "        A[i] = 0.0\n")
    assert [found["range"]["start"]["line"] for found in document.diagnostics()] == [BODY_LINE + 1]
    assert document.hover(99, 99) is None


def test_the_changes_of_one_message_apply_in_order(client, path):
    document = client.open(path, "")
    backwards = {"start": at(BODY_LINE + 1, NAME_COLUMN + 3), "end": at(BODY_LINE + 1, NAME_COLUMN)}
    document.change(
        {"text": VALID}, {"range": span(0, 0, 0), "text": "\n"}, {"range": backwards, "text": "x"}
    )
    assert [found["range"] for found in document.diagnostics()] == [span(5, NAME_COLUMN, NAME_COLUMN + 1)]


@pytest.mark.parametrize(
    "uri", ["untitled:Untitled-1", "git:/kernel.py?ref=HEAD", "file:///c%3A/a%20b/100%25.py", "odd://[/x.py"]
)
def test_any_uri_works_and_comes_back_as_given(client, uri):
    document = client.open(uri, ONE_INDEX)
    assert document.codes() == ["index-count"]
    assert [found["uri"] for found in document.definition(BODY_LINE, BODY_COLUMN)] == [uri]


def test_only_python_is_analysed(client, tmp_path):
    document = client.open(tmp_path / "notes.md", ONE_INDEX, language="markdown")
    document.rewrite(UNDEFINED)
    assert document.diagnostics() == []
    assert document.hover(BODY_LINE, BODY_COLUMN) is None


def test_a_closed_document_has_empty_answers(client, path):
    document = client.open(path, ONE_INDEX)
    document.close()
    document.rewrite(UNDEFINED)
    assert document.diagnostics() == []
    assert document.hover(BODY_LINE, BODY_COLUMN) is None
    assert document.definition(BODY_LINE, BODY_COLUMN) is None


def test_edits_leave_no_futures_behind(probed, path):
    document = probed.open(path, VALID)
    for _ in range(200):
        document.edit(0, 0, 0, "")
    assert document.diagnostics() == []
    assert probed.request("probe/futures") < 5
