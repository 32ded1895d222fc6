"""Rewording a label or a message changes nothing but the text that is shown."""

from ir_lsp.features.assistance.completion import complete
from ir_lsp.features.assistance.inlay_hints import inlay_hints
from ir_lsp.features.navigation.tokens import tokens
from ir_lsp.settings import INLAY_HINTS
from ir_parser import Position, analyze
from ir_parser.diagnostics.findings import Finding, Suggestion
from ir_parser.ir.kinds import Kind
from ir_parser.syntax.text import Encoding
from support.effort import sampled
from support.folders import EXAMPLES
from support.suites import CASES

EXAMPLE_SOURCES = [path.read_text(encoding="utf-8") for path in sorted(EXAMPLES.rglob("*.py"))]


def behaviour(source):
    """Return all that the product does with a text, without the wording."""
    analysis = analyze(source)
    lines = range(len(analysis.text.lines))
    last = source.rstrip().split("\n")
    offered = complete(analysis, Position(len(last) - 1, len(last[-1]) - len(last[-1].lstrip())))
    return (
        [
            (item.code, item.severity, item.range, item.fix and item.fix.edits, len(item.related))
            for item in analysis.diagnostics
        ],
        tokens(analysis, lines, Encoding.UTF8),
        [(hint.position, hint.label) for hint in inlay_hints(analysis, lines, INLAY_HINTS)],
        offered and [(item.label, item.kind, item.snippet) for item in offered.items],
    )


def test_rewording_every_label_and_message_changes_no_behaviour(monkeypatch):
    sources = [*EXAMPLE_SOURCES, *(case.source for case in sampled(CASES, 8))]
    expected = [behaviour(source) for source in sources]
    assert any(edits for diagnostics, *_ in expected for _, _, _, edits, _ in diagnostics)

    for kind in Kind.__subclasses__():
        for member in kind:
            monkeypatch.setattr(member, "label", "thing")
    initialise = Finding.__init__

    def reworded(finding, rule, message, *rest, **named):
        # Messages that differ must go on differing, or two findings would count as one.
        parts = [message] if isinstance(message, str) else message
        parts = tuple(part[::-1] if isinstance(part, str) else part for part in parts)
        initialise(finding, rule, parts, *rest, **named)

    monkeypatch.setattr(Finding, "__init__", reworded)
    monkeypatch.setattr(Suggestion, "__str__", lambda suggestion: "")
    for source, before in zip(sources, expected, strict=True):
        assert behaviour(source) == before, source
