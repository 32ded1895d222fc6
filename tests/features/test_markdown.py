"""Other people's text stays text in Markdown."""

import pytest

from ir_lsp.features.markdown import prose


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("see [a](b) in `A[i]`", r"see \[a\](b) in `A[i]`"),
        ("one ` tick <b>", r"one \` tick \<b\>"),
        (r"\`<b>`", r"\\`<b>`"),
        ("``<b>``", r"\`\`\<b\>\`\`"),
    ],
)
def test_only_code_between_backticks_is_formatted(text, shown):
    assert prose(text) == shown
