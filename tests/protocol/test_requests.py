"""Hover and definition, as they appear on the wire."""

import pytest

from lsp_client import span
from protocol.scripts import BODY_COLUMN, BODY_LINE, VALID


@pytest.mark.parametrize(("fixture", "kind"), [("client", "markdown"), ("pushing", "plaintext")])
def test_hover_is_in_the_markup_that_the_client_prefers(request, path, fixture, kind):
    contents = request.getfixturevalue(fixture).open(path, VALID).hover(BODY_LINE, BODY_COLUMN)["contents"]
    assert contents["kind"] == kind
    assert "(128, 64)" in contents["value"]
    assert "float32" in contents["value"]
    assert ("```" in contents["value"]) == (kind == "markdown")


def test_definition_gives_the_name_that_was_bound(client, path):
    found = client.open(path, VALID).definition(BODY_LINE, BODY_COLUMN)
    assert found == [{"uri": path.as_uri(), "range": span(2, 9, 10)}]


def test_white_space_has_no_answer(client, path):
    document = client.open(path, VALID)
    assert document.hover(BODY_LINE, 2) is None
    assert document.definition(BODY_LINE, 2) == []
