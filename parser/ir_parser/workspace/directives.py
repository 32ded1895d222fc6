"""The `ir-lsp: ignore` and `ir-lsp: let` comments."""

from __future__ import annotations

import ast
import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace

from ir_parser.diagnostics.findings import did_you_mean
from ir_parser.diagnostics.model import Diagnostic, Fix, Severity
from ir_parser.script import rules
from ir_parser.script.examples.values import ExampleSet, ExampleValue
from ir_parser.script.values import Value
from ir_parser.syntax.text import Text
from ir_parser.syntax.tree import Directive, Tree
from ir_parser.workspace.fixes import respelling
from ir_parser.workspace.language import RULES

_IGNORE = re.compile(r"ignore(?:\s*\[([^\]]*)\]|(?=\s|$)(?!\s*\[))")
_LET = re.compile(r"let\s+(.+)")


class Ignores:
    """Reads the `ignore` comments, which every language has."""

    def __init__(self, text: Text, directives: Iterable[Directive]) -> None:
        self._text = text
        self._ignored: dict[int, Collection[str]] = {}
        self.problems: list[Diagnostic] = []
        for directive in directives:
            self._read(directive)

    def _read(self, directive: Directive) -> None:
        line = directive.range.start.line
        if match := _IGNORE.match(directive.text):
            codes = RULES if match[1] is None else match[1].replace(",", " ").split()
            self._ignored[line] = {*self._ignored.get(line, ()), *codes}
            for code in codes:
                if code not in RULES:
                    hint = did_you_mean(code, RULES)
                    fix = respelling(self._text, hint, directive.range)
                    self._complain(directive, f"there is no rule `{code}`{hint}", fix)
        else:
            self._read_other(directive)

    def _read_other(self, directive: Directive) -> None:
        self._complain(directive, "expected `ignore` or `ignore[code]`")

    def _complain(self, directive: Directive, message: str, fix: Fix | None = None) -> None:
        rule = rules.BAD_DIRECTIVE
        self.problems.append(Diagnostic(rule.code, rule.severity, message, directive.range, fix=fix))

    def ignores(self, diagnostic: Diagnostic) -> bool:
        return diagnostic.code in self._ignored.get(diagnostic.range.start.line, ())

    def shown(
        self, found: Iterable[Diagnostic], severities: Mapping[str, Severity | None]
    ) -> tuple[Diagnostic, ...]:
        """Return the diagnostics that no setting or comment silences, in order and at the user's levels."""
        kept = []
        for diagnostic in (*found, *self.problems):
            default = diagnostic.severity if RULES[diagnostic.code].enabled else None
            severity = severities.get(diagnostic.code, default)
            if severity and not self.ignores(diagnostic):
                kept.append(
                    diagnostic if severity is diagnostic.severity else replace(diagnostic, severity=severity)
                )
        return tuple(sorted(kept, key=lambda item: (item.range, item.code, item.message)))


class Directives(Ignores):
    """Reads the comments of a Python file: `ignore`, and `let`, which states example values."""

    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self._lets: list[tuple[int, ExampleSet]] = []
        super().__init__(tree.text, tree.directives)

    def _read_other(self, directive: Directive) -> None:
        match = _LET.match(directive.text)
        if match is None:
            self._complain(directive, "expected `ignore`, `ignore[code]` or `let name=value`")
        elif values := _literal_keywords(match[1]):
            # `...` marks a value that is still to be filled in.
            given = ((name, value) for name, value in values.items() if value is not ...)
            stated = {name: ExampleValue(value, "`let` comment") for name, value in given}
            self._lets.append((directive.range.start.line, stated))
        else:
            self._complain(directive, 'expected names and literals, as in `let M=128, dtype="float16"`')

    @property
    def states_examples(self) -> bool:
        return bool(self._lets)

    def examples_at(self, line: int) -> ExampleSet:
        """Return the values stated for a line: by unindented comments above it, and within its definition."""
        tree = self._tree
        values: ExampleSet = {}
        for stated_on, stated in self._lets:
            is_global = tree.text.line(stated_on).startswith("#")
            if stated_on <= line if is_global else tree.chunk_at(stated_on) is tree.chunk_at(line):
                values |= stated
        return values


def _literal_keywords(source: str) -> dict[str, Value] | None:
    try:
        call = ast.parse(f"let({source})", mode="eval").body
        if isinstance(call, ast.Call) and not call.args and all(keyword.arg for keyword in call.keywords):
            return {keyword.arg or "": ast.literal_eval(keyword.value) for keyword in call.keywords}
    except (SyntaxError, TypeError, ValueError, RecursionError, MemoryError):
        pass
    return None
