"""Finds the definitions that look like scripts, and that the parser did not read."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from operator import attrgetter

from ir_parser.diagnostics.model import Diagnostic
from ir_parser.ir.node import Node
from ir_parser.ir.span import Origin, Span
from ir_parser.script import rules, syntax_facts
from ir_parser.script.run import Run
from ir_parser.script.signatures import parameter_nodes
from ir_parser.syntax.fragments import Fragment, Function, Lineage, per_fragment
from ir_parser.syntax.incremental.renumber import BLOCKS
from ir_parser.syntax.text import Position, Range
from ir_parser.workspace.embedding.colours import colour_removal, coloured_decorator
from ir_parser.workspace.embedding.strings import script_strings
from ir_parser.workspace.language import recognition
from ir_parser.workspace.positions import locate
from ir_parser.workspace.status.model import Coverage, Reason, ScriptStatus


def unread_scripts(run: Run) -> list[ScriptStatus]:
    text = run.document.tree.text
    if run.document.tree.problems and (line := coloured_decorator(text)):
        reason = Reason("this file is not checked, as it holds a terminal's colour codes", line)
        return [ScriptStatus("", line, Coverage.UNREAD, (reason,), fix=colour_removal(text))]
    search = _UnreadSearch(run)
    found = [status for chunk in run.document.tree.chunks for status in search.in_chunk(chunk)]
    return [*found, *search.called(), *_unparsed_scripts(run), *_unread_strings(run)]


def has_broken_import(run: Run) -> bool:
    """Whether a line that imports a script's package has a syntax error."""
    tree = run.document.tree
    return any(recognition.IMPORT_LINE.match(tree.text.line(item.range.start.line)) for item in tree.problems)


def to_diagnostic(status: ScriptStatus) -> Diagnostic:
    rule = rules.UNREAD
    return Diagnostic(rule.code, rule.severity, status.reasons[0].message, status.range, fix=status.fix)


def unread(name: str, decorator: Range, why: str) -> ScriptStatus:
    reason = Reason(f"`{name}` is not checked, as {why}", decorator)
    return ScriptStatus(name, decorator, Coverage.UNREAD, (reason,))


def decorator_name(decorator: ast.expr) -> ast.expr:
    return decorator.func if isinstance(decorator, ast.Call) else decorator


class _UnreadSearch:
    def __init__(self, run: Run) -> None:
        self._run = run
        self._built: set[Lineage] = set()
        self._decorated: set[tuple[Lineage, int]] = set()
        for record, _ in run.flattened:
            if isinstance(record.output, Node):
                self._built.add(record.output.span.origin.lineage)
            for origin, name in record.decorated:
                self._decorated.add((origin.lineage, name.lineno))

        self._read = self._built | self._decorated
        self._imports = {name: path for chunk in run.document.tree.chunks for name, path in _imports(chunk)}

    def in_chunk(self, chunk: Fragment) -> list[ScriptStatus]:
        """Search a top-level statement, unless the same facts have already shown that all of it is read."""
        if not (definitions := _decorated_definitions(chunk)):
            return []
        facts = definitions & self._read, self._imports
        if chunk.derived.get(_UnreadSearch) == facts:
            return []
        found = list(self.within(chunk, chunk.body))
        chunk.derived[_UnreadSearch] = None if found else facts
        return found

    def within(
        self, fragment: Fragment, body: list[ast.stmt], in_module: bool = False
    ) -> Iterator[ScriptStatus]:
        for node in _definitions(body):
            own = fragment.children.get(node, fragment)
            if own.lineage in self._built and own is not fragment:
                continue
            definition = node if own is fragment else own.body[0]
            assert isinstance(definition, Function | ast.ClassDef)
            is_known = (own.lineage, definition.lineno) in self._decorated
            if status := self._judge(own, definition, is_known, in_module):
                yield status
            elif isinstance(definition, ast.ClassDef):
                yield from self.within(own, definition.body, is_known)
            elif own.children and not (is_known and self._is_macro(own)):
                yield from self.within(own, definition.body)

    def called(self) -> Iterator[ScriptStatus]:
        """Yield the functions that are given to a script's decorator by a call, and were not read there."""
        chunks = self._run.document.tree.chunks
        for chunk in chunks:
            for decorator, name in _decorating_calls(chunk):
                named = [inner for each in chunks for inner, _ in each.walk(0) if _name_of(inner) == name]
                where = locate(self._run, Span(Origin(chunk), decorator))
                if where and named and not any(inner.lineage in self._built for inner in named):
                    yield unread(name, where.range, "its decorator is called, and not written with `@`")

    def _is_macro(self, function: Fragment) -> bool:
        """Whether a function with a known decorator is script code, and not a factory of scripts."""
        return not any(_is_script(inner) for inner, _ in function.walk(0))

    def _judge(
        self, fragment: Fragment, node: Function | ast.ClassDef, is_known: bool, in_module: bool
    ) -> ScriptStatus | None:
        is_class = isinstance(node, ast.ClassDef)
        for decorator in map(decorator_name, reversed(node.decorator_list)):
            path = syntax_facts.dotted(decorator)
            if not path or (is_known and is_class):
                continue
            is_doubtful = not (is_known or in_module or is_class)
            if recognition.is_script_decorator(path) or (is_doubtful and self._may_be_script(fragment, path)):
                where = locate(self._run, Span(Origin(fragment), decorator))
                why = "the analysis could not finish it" if is_known else self._why(path)
                return unread(node.name, where.range, why) if where else None
        return None

    def _may_be_script(self, function: Fragment, path: list[str]) -> bool:
        if any(inner.lineage in self._built or _is_script(inner) for inner, _ in function.walk(0)):
            return False
        imported_from = self._imports.get(path[0], "")
        return recognition.may_be_script(path, function.source, _annotations(function), imported_from)

    def _why(self, path: list[str]) -> str:
        root, tree = path[0], self._run.document.tree
        if has_broken_import(self._run):
            return f"`{root}` may come from an import that has a syntax error"
        if source := self._imports.get(root):
            return (
                f"ir-lsp cannot follow `{root}` to a decorator that it knows (it is imported from `{source}`)"
            )
        if any(root in _bound_names(chunk) for chunk in tree.chunks):
            return f"the value of `{'.'.join(path)}` is not known until the file runs"
        if source := self._imports.get("*"):
            return f"`{root}` may come from `{source.removesuffix('.*')}`, which ir-lsp cannot follow"
        return f"`{root}` is not imported"


def _definitions(body: list[ast.stmt]) -> Iterator[ast.stmt]:
    """Yield the functions and classes of a block that no other one there encloses."""
    pending = body[::-1]
    while pending:
        node = pending.pop()
        if isinstance(node, syntax_facts.DEFINITIONS):
            yield node
        elif hasattr(node, "body") or isinstance(node, ast.Match):
            pending += (inner for block in reversed(BLOCKS) for inner in reversed(getattr(node, block, ())))


@per_fragment
def _decorated_definitions(fragment: Fragment) -> frozenset[object]:
    """Return all that a run may have built or decorated in a fragment, or nothing if it has no decorator."""
    if "@" not in fragment.source:
        return frozenset()
    numbered = enumerate(fragment.lines if "class" in fragment.source else (), fragment.first_lineno)
    lines = (lineno for lineno, line in numbered if "class" in line)
    own = {fragment.lineage, *((fragment.lineage, line) for line in (fragment.body[0].lineno, *lines))}
    inner = (_decorated_definitions(child) | {child.lineage} for child in fragment.children.values())
    return frozenset(own).union(*inner)


@per_fragment
def _is_script(function: Fragment) -> bool:
    decorators = map(decorator_name, getattr(function.body[0], "decorator_list", ()))
    return any(
        path and recognition.is_script_decorator(path) for path in map(syntax_facts.dotted, decorators)
    )


def _name_of(fragment: Fragment) -> str | None:
    return getattr(fragment.body[0], "name", None)


@per_fragment
def _decorating_calls(chunk: Fragment) -> list[tuple[ast.expr, str]]:
    """Return the decorator and the name in each call such as `T.prim_func(name)`."""
    found = []
    for root in chunk.body if syntax_facts.search(recognition.DECORATOR_CALL, chunk) else ():
        for node in ast.walk(root):
            match node:
                case ast.Call(function, [ast.Name(name)]):
                    path = syntax_facts.dotted(decorator := decorator_name(function))
                    found += [(decorator, name)] if path and recognition.is_script_decorator(path) else []
    return found


@per_fragment
def _annotations(function: Fragment) -> list[str]:
    node = function.body[0]
    assert isinstance(node, Function)
    written = (parameter.annotation for parameter in parameter_nodes(node.args))
    return [".".join(syntax_facts.dotted(decorator_name(each))) for each in written if each]


@syntax_facts.gathering
def _import_statements(node: ast.AST) -> list[ast.Import | ast.ImportFrom]:
    return [node] if isinstance(node, ast.Import | ast.ImportFrom) else []


@per_fragment
def _imports(chunk: Fragment) -> list[tuple[str, str]]:
    """Return each name that a chunk imports, with the dotted path of its source."""
    found = []
    statements = _import_statements(chunk.body) if "import" in chunk.source else ()
    for node in sorted(statements, key=attrgetter("lineno", "col_offset"), reverse=True):
        for alias in node.names:
            name = alias.asname or alias.name.partition(".")[0]
            is_whole = alias.asname or isinstance(node, ast.ImportFrom)
            found.append((name, syntax_facts.imported_path(node, alias) if is_whole else name))
    return found


@per_fragment
def _bound_names(chunk: Fragment) -> set[str]:
    names = set()
    for node in syntax_facts.statements(chunk.body):
        if isinstance(node, syntax_facts.DEFINITIONS):
            names.add(node.name)
        if isinstance(node, Function):
            names.update(parameter.arg for parameter in parameter_nodes(node.args))
        elif isinstance(node, ast.Assign | ast.AnnAssign | ast.For):
            names.update(syntax_facts.assigned([node]))
    return names


def _unread_strings(run: Run) -> Iterator[ScriptStatus]:
    for string in script_strings(run):
        if string.block is None:
            start = string.range.start
            quote = Range(start, Position(start.line, len(run.document.tree.text.line(start.line))))
            why = "a string is read only if it starts below its triple quotes, and nothing is filled in"
            yield ScriptStatus(
                "", quote, Coverage.UNREAD, (Reason(f"this script is not checked: {why}", quote),)
            )


def _unparsed_scripts(run: Run) -> Iterator[ScriptStatus]:
    """Yield the scripts in text that has no syntax tree, because it passes a limit."""
    tree = run.document.tree
    for lines in tree.unparsed:
        for number in lines:
            if match := recognition.DECORATOR_LINE.match(tree.text.lines[number]):
                where = Range(Position(number, match.start(1) + 1), Position(number, match.end(1)))
                yield unread(match[1], where, "it is too large or too deeply nested to be parsed")
