"""The `# ir-lsp: ignore` and `# ir-lsp: let` comments."""

from __future__ import annotations

import ast
import re
from collections.abc import Collection

from ir_parser.script import rules
from ir_parser.script.diagnostics import Diagnostic
from ir_parser.script.findings import closest, did_you_mean
from ir_parser.script.values import Value
from ir_parser.syntax.tree import Directive, Tree
from ir_parser.workspace.language import RULES

_IGNORE = re.compile(r"ignore(?:\s*\[([^\]]*)\]|(?=\s|$)(?!\s*\[))")
_LET = re.compile(r"let\s+(.+)")


class Directives:
    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self._ignored: dict[int, Collection[str]] = {}
        self._lets: list[tuple[int, dict[str, Value]]] = []
        self.problems: list[Diagnostic] = []
        for directive in tree.directives:
            self._read(directive)

    def _read(self, directive: Directive) -> None:
        line = directive.range.start.line
        if match := _IGNORE.match(directive.text):
            codes = RULES if match[1] is None else match[1].replace(",", " ").split()
            self._ignored[line] = {*self._ignored.get(line, ()), *codes}
            for code in codes:
                if code not in RULES:
                    self._complain(
                        directive, f"there is no rule `{code}`{did_you_mean(closest(code, RULES))}"
                    )
        elif match := _LET.match(directive.text):
            if values := _literal_keywords(match[1]):
                self._lets.append((line, values))
            else:
                self._complain(directive, 'expected names and literals, as in `let M=128, dtype="float16"`')
        else:
            self._complain(directive, "expected `ignore`, `ignore[code]` or `let name=value`")

    def _complain(self, directive: Directive, message: str) -> None:
        rule = rules.BAD_DIRECTIVE
        self.problems.append(Diagnostic(rule.code, rule.severity, message, directive.range))

    def ignores(self, diagnostic: Diagnostic) -> bool:
        return diagnostic.code in self._ignored.get(diagnostic.range.start.line, ())

    def examples_at(self, line: int) -> dict[str, Value]:
        """Return the values stated for a line: by unindented comments above it, and within its definition."""
        tree = self._tree
        values: dict[str, Value] = {}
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
