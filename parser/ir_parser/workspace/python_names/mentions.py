"""Finding every place where a file spells one name, in host code and broken statements too."""

from __future__ import annotations

import ast
import re
import unicodedata
from bisect import bisect_left, insort
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ir_parser.script.python.expressions import attribute_piece
from ir_parser.script.signatures import default_nodes, leading_name, parameter_nodes
from ir_parser.syntax.text import Position, Range
from ir_parser.syntax.tokens import code_tokens
from ir_parser.syntax.tree import Tree
from ir_parser.workspace.python_names.scopes import COMPREHENSIONS, Mention, MentionKind, PythonScope, Suite
from ir_parser.workspace.python_names.syntax import (
    Definition,
    Function,
    PlacedChunk,
    chunks,
    first_line,
    spelt,
    suites,
)

WORD = re.compile(r"[\w\u0300-\u036f\u0900-\u0dff]+")
"""Matches a word, including the combining marks that names in other scripts contain."""
_EXAMPLE = re.compile(r"""(\w+)\s*=|(["']).*?\2""")


def normal(text: str) -> str:
    """Return text as Python reads the names in it."""
    return text if text.isascii() else unicodedata.normalize("NFKC", text)


def holds_word(text: str, name: str) -> bool:
    text = normal(text)
    return name in text and re.search(rf"(?<!\w){re.escape(name)}(?!\w)", text) is not None


class Mentions:
    """The mentions of one name in one file."""

    def __init__(self, tree: Tree, name: str) -> None:
        self.file = PythonScope()
        self.at: dict[Position, Mention] = {}
        for chunk in chunks(tree):
            if holds_word(chunk.fragment.source, name):
                for mention in _Scan(chunk, name, self.file).mentions():
                    self.at.setdefault(mention.start, mention)
        for directive in tree.directives:
            for given in _EXAMPLE.finditer(directive.text) if directive.text.startswith("let") else ():
                line, column = directive.range.start
                span = Range(*(Position(line, column + end) for end in given.span(1)))
                if given[1] == name:
                    self.at[span.start] = _Context(self.file, (ast.Pass(),)).mention(
                        span, MentionKind.EXAMPLE
                    )
        self.at = dict(sorted(self.at.items()))
        self._by_node = {mention.node: mention for mention in reversed(self.at.values())}
        self.scopes = {mention.scope.key: mention.scope for mention in self}
        """The scopes that mention the name directly, by their keys."""
        bindings = (mention for mention in self if mention.binds)
        for mention in sorted(bindings, key=lambda mention: mention.scope.redirect is not None):
            scope = mention.scope.owner() if mention.scope.redirect else mention.scope
            insort(scope.bindings, mention, key=lambda binding: binding.since)

    def __iter__(self) -> Iterator[Mention]:
        return iter(self.at.values())

    def of_node(self, node: ast.AST) -> Mention | None:
        return self._by_node.get(node)

    def within(self, span: Range) -> list[Mention]:
        exact = self.at.get(span.start)
        return [exact] if exact else [mention for mention in self if span.start <= mention.start < span.end]


class _Context(NamedTuple):
    scope: PythonScope
    nodes: tuple[ast.AST, ...] = ()
    arms: tuple[Suite, ...] = ()
    since: Position | None = None
    signature: PythonScope | None = None

    def mention(self, span: Range, form: MentionKind) -> Mention:
        return Mention(
            span, form, self.nodes, self.scope, self.arms, self.since or span.start, self.signature
        )


class _Scan:
    """Walks only those nodes of a chunk that have the word on one of their lines."""

    def __init__(self, chunk: PlacedChunk, name: str, file: PythonScope) -> None:
        self._chunk, self._name = chunk, name
        numbered = enumerate(chunk.fragment.lines, chunk.fragment.first_lineno)
        likely = ((lineno, line) for lineno, line in numbered if name in line or not line.isascii())
        self._lines = [lineno for lineno, line in likely if holds_word(line, name)]
        self._pending: list[tuple[ast.AST, _Context]] = []
        self._statements = dict.fromkeys(chunk.fragment.damaged.intersection(self._lines), _Context(file))
        """The innermost statement at each broken line that has the word."""
        self._push(chunk.fragment.body, _Context(file))

    def mentions(self) -> Iterator[Mention]:
        while self._pending:
            node, outer = self._pending.pop()
            context = _Context(outer.scope, (node, *outer.nodes), outer.arms, outer.since, outer.signature)
            if self._statements and isinstance(node, ast.stmt):
                lines = range(first_line(node), (node.end_lineno or 0) + 1)
                self._statements |= {line: context for line in self._statements if line in lines}
            for span, form in self._spellings(node, context):
                yield context.mention(span, form)
            if isinstance(node, Definition | ast.Lambda):
                yield from self._definition(node, context)
            else:
                self._descend(node, context)
        for lineno, context in self._statements.items():
            yield from self._lost_in_repair(lineno, context)

    def _push(self, nodes: Iterable[ast.AST | None], context: _Context) -> None:
        # Python 3.11 may misplace the fields of an f-string.
        is_field = bool(context.nodes) and any(isinstance(node, ast.JoinedStr) for node in context.nodes[:9])
        for node in filter(None, nodes):
            if isinstance(node, ast.stmt | ast.expr) and not is_field:
                index = bisect_left(self._lines, first_line(node))
                if index == len(self._lines) or self._lines[index] > (node.end_lineno or node.lineno):
                    continue
            self._pending.append((node, context))

    def _spellings(self, node: ast.AST, context: _Context) -> Iterator[tuple[Range, MentionKind]]:
        chunk, name = self._chunk, self._name
        match node:
            case ast.Name() if node.id == name:
                yield (
                    chunk.range(node),
                    MentionKind.BINDING if isinstance(node.ctx, ast.Store) else MentionKind.USE,
                )
            case ast.Attribute() if node.attr == name:
                yield chunk.range(attribute_piece(node)), MentionKind.ATTRIBUTE
            case ast.keyword() if node.arg == name:
                yield chunk.range(leading_name(node)), MentionKind.KEYWORD
            case ast.arg() if node.arg == name:
                yield chunk.range(leading_name(node)), MentionKind.PARAMETER
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef() if node.name == name:
                yield chunk.name(node), MentionKind.BINDING
            case ast.Constant(value=str(text)) if holds_word(text, name):
                if not any(isinstance(outer, ast.JoinedStr) for outer in context.nodes):
                    yield from ((span, MentionKind.STRING) for span in self._words(chunk.range(node)))
            case ast.Global() | ast.Nonlocal() if name in node.names:
                context.scope.redirect = node
                yield from ((span, MentionKind.USE) for span in self._words(chunk.range(node)))
            case ast.alias() if words := self._words(chunk.range(node)):
                is_member = isinstance(context.nodes[1], ast.ImportFrom)
                if node.name.partition(".")[0] == name and (is_member or not node.asname):
                    yield (
                        words[0],
                        MentionKind.ALIASED
                        if node.asname
                        else MentionKind.IMPORT
                        if is_member
                        else MentionKind.MODULE,
                    )
                if node.asname == name:
                    yield words[-1], MentionKind.BINDING
            case ast.ExceptHandler() if node.name == name:
                header = Range(chunk.range(node).start, chunk.range(node.body[0]).start)
                after = chunk.range(node.type).end if node.type else header.start
                yield from ((span, MentionKind.BINDING) for span in self._words(Range(after, header.end))[:1])
            case ast.MatchAs(name=bound) | ast.MatchStar(name=bound) | ast.MatchMapping(rest=bound):
                if bound == name:
                    yield from ((span, MentionKind.BINDING) for span in self._words(chunk.range(node))[-1:])

    def _words(self, span: Range) -> list[Range]:
        found = [
            Range(Position(line, word.start()), Position(line, word.end()))
            for line in range(span.start.line, span.end.line + 1)
            for word in WORD.finditer(self._chunk.text.line(line))
            if normal(word[0]) == self._name
        ]
        return [word for word in found if span.start <= word.start and word.end <= span.end]

    def _definition(self, node: Definition | ast.Lambda, context: _Context) -> Iterator[Mention]:
        chunk = self._chunk
        start = chunk.range(node).start
        scope = PythonScope(
            node, context.scope, start if isinstance(node, ast.Lambda) else chunk.name(node).start
        )
        inner = context._replace(scope=scope, since=None)
        self._push(getattr(node, "decorator_list", ()), context)
        self._push([node.body] if isinstance(node, ast.Lambda) else node.body, inner)
        if isinstance(node, ast.ClassDef):
            self._push([*node.bases, *node.keywords], context)
            return
        parameters = parameter_nodes(node.args)
        self._push(parameters, inner)
        self._push(default_nodes(node.args).values(), context)
        if isinstance(node, Function):
            annotations = [node.returns, *(parameter.annotation for parameter in parameters)]
            self._push(annotations, context._replace(signature=scope))
            for fragment, shift in chunk.fragment.walk(chunk.shift):
                for parameter in fragment.type_parameters:
                    if parameter.name == self._name and fragment.body[0].lineno + shift == start.line:
                        yield inner.mention(chunk._replace(shift=shift).range(parameter), MentionKind.BINDING)

    def _descend(self, node: ast.AST, context: _Context) -> None:
        if isinstance(node, ast.arg):
            return
        if isinstance(node, COMPREHENSIONS):
            inner = context._replace(scope=PythonScope(node, context.scope, self._chunk.range(node).start))
            first, *rest = node.generators
            self._push([first.iter], context)
            results = (child for child in ast.iter_child_nodes(node) if isinstance(child, ast.expr))
            self._push([first.target, *first.ifs, *rest, *results], inner)
        elif isinstance(node, ast.NamedExpr):
            scope = context.scope
            while isinstance(scope.node, COMPREHENSIONS) and scope.parent:
                scope = scope.parent
            self._push([node.target], context._replace(scope=scope, since=self._chunk.range(node).end))
            self._push([node.value], context)
        elif isinstance(node, ast.For | ast.While | ast.If | ast.With):
            self._compound(node, context)
        else:
            assigns = isinstance(node, ast.Assign | ast.AnnAssign | ast.AugAssign)
            since = self._chunk.range(node).end if isinstance(node, ast.stmt) and assigns else context.since
            self._push(ast.iter_child_nodes(node), context._replace(since=since))

    def _compound(self, node: ast.For | ast.While | ast.If | ast.With, context: _Context) -> None:
        whole = self._chunk.range(node)
        arms = [
            context._replace(arms=(*context.arms, Suite(node, whole, number)))
            for number in range(len(suites(node)))
        ]
        for suite, arm in zip(suites(node), arms, strict=True):
            self._push(suite, arm)
        if isinstance(node, ast.For):
            self._push([node.iter], context)
            self._push([node.target], arms[0]._replace(since=self._chunk.range(node.iter).end))
        else:
            self._push(node.items if isinstance(node, ast.With) else (), arms[0])
            self._push([] if isinstance(node, ast.With) else [node.test], context)

    def _lost_in_repair(self, lineno: int, context: _Context) -> Iterator[Mention]:
        """Yield a broken line's names by their tokens, since its repair may have dropped some."""
        line = lineno + self._chunk.shift
        tokens = code_tokens(self._chunk.text.line(line))
        for index, token in enumerate(tokens):
            span = Range(Position(line, token.start), Position(line, token.end))
            if normal(spelt(self._chunk.text, span)) == self._name:
                before = tokens[index - 1].text if index else ""
                is_keyword = before in ("(", ",") and [after.text for after in tokens[index + 1 :][:1]] == [
                    "="
                ]
                form = (
                    MentionKind.ATTRIBUTE
                    if before == "."
                    else MentionKind.KEYWORD
                    if is_keyword
                    else MentionKind.USE
                )
                yield context._replace(nodes=(ast.Pass(), *context.nodes)).mention(span, form)
