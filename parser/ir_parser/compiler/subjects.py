"""What can be compiled in an analysed document, as plain data that outlives the analysis."""

from __future__ import annotations

import ast
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

from ir_parser.compiler.program.outline import (
    Definition,
    first_line,
    header_nodes,
    operands,
    schedule_names,
    within,
)
from ir_parser.syntax.text import Position, Range, Text
from ir_parser.syntax.tree import Tree
from ir_parser.targets.compile_calls import choose_target, compile_calls
from ir_parser.targets.model import Target
from ir_parser.workspace.analysis import Analysis
from ir_parser.workspace.directives import Directives
from ir_parser.workspace.embedding.surroundings import Surroundings
from ir_parser.workspace.language import Package, compiler_of
from ir_parser.workspace.scripts import Script

_QUERIES = ("get", "show", "copy", "work_on")
"""The methods of a schedule that start with these leave the function as it is."""


@dataclass(frozen=True)
class Subject:
    """A script, or a step of a schedule."""

    name: str
    package: Package
    text: Text
    range: Range
    is_step: bool
    target: Target | None
    stated: Mapping[str, str]
    """The source of each value that a `let` comment gives."""
    examples: Mapping[str, tuple[str, str]]
    """The source and the origin of each example value that the analysis found."""
    keywords: Mapping[str, str]
    """The source of each keyword of the file's own compile call."""
    is_compiled_by_file: bool
    unreadable: tuple[Sequence[int], ...]
    """The lines of each top-level statement that has a syntax error."""
    unrelated: tuple[Sequence[int], ...]
    """The lines of each test that it cannot need. To parse them all would take longer than to compile."""
    is_printed: bool


def of_script(analysis: Analysis, script: Script, setting: Target | None) -> Subject:
    return _subject(analysis, script.name, script.range, False, setting)


def of_step(analysis: Analysis, line: int) -> Subject | None:
    """Return the step of a schedule that is written at a line, if one is."""
    tree = analysis.tree
    chunk = tree.chunk_at(line)
    if chunk is None or "(" not in chunk.source:
        return None
    shift = tree.shift(chunk) or 0
    scope: ast.Module | Definition | None = None
    statement, body = None, chunk.body
    while inner := [node for node in within(body) if node.lineno <= line - shift <= (node.end_lineno or 0)]:
        statement = inner[-1]
        if not isinstance(statement, Definition):
            break
        scope, body = statement, statement.body
    if not isinstance(statement, ast.Expr | ast.Assign):
        return None
    names = schedule_names(scope or _schedule_statements(tree))
    for call in header_nodes(statement):
        if isinstance(call, ast.Call) and operands(call) & names:
            name = ast.unparse(call.func)
            if not (name == "print" or name.rpartition(".")[2].startswith(_QUERIES)):
                span = statement_range(tree.text, statement.lineno + shift)
                return _subject(analysis, name, span, True, None)
    return None


def _schedule_statements(tree: Tree) -> ast.Module:
    return ast.Module(
        [node for chunk in tree.chunks if "Schedule" in chunk.source for node in chunk.body], []
    )


def _subject(analysis: Analysis, name: str, span: Range, is_step: bool, setting: Target | None) -> Subject:
    tree, line = analysis.tree, span.start.line
    calls = [] if is_step else list(compile_calls(tree, line))
    own = next((call for call in calls if call.target), next(iter(calls), None))
    return Subject(
        name,
        compiler_of(analysis.names.language.package, tree),
        tree.text,
        span,
        is_step,
        None if is_step else choose_target(tree, line, setting),
        {name: repr(item.value) for name, item in Directives(tree).examples_at(line).items()},
        dict(_literal_examples(analysis, span)),
        {keyword: ast.unparse(node) for keyword, node in own.keywords.items()} if own else {},
        own is not None,
        tuple(analysis.top_level_lines(problem.range.start.line) for problem in tree.problems),
        tuple(_other_tests(tree, line)),
        Surroundings.of(tree) is Surroundings.PRINTED,
    )


def _other_tests(tree: Tree, line: int) -> Iterator[range]:
    """Yield the lines of all other tests that nothing mentions, if the line is in such a test."""
    home = tree.chunk_at(line)
    name = getattr(home.body[0], "name", None) if home else None
    mentions = Counter(re.findall(r"test_\w+", tree.text.source))
    for chunk in tree.chunks if name and mentions[name] == 1 else ():
        node, shift = chunk.body[0], tree.shift(chunk) or 0
        is_test = isinstance(node, ast.FunctionDef) and mentions[node.name] == 1
        if is_test and chunk is not home and "register" not in chunk.source.partition("def ")[0]:
            yield range(first_line(node) + shift, (node.end_lineno or 0) + shift + 1)


def _literal_examples(analysis: Analysis, span: Range) -> Iterator[tuple[str, tuple[str, str]]]:
    for run in analysis.example_runs(span.end.line)[:1]:
        for name, (value, origin, _) in run.values_at(span.end.line).items():
            with suppress(ValueError, SyntaxError):
                ast.literal_eval(source := repr(value))
                yield name, (source, origin)


def statement_range(text: Text, line: int) -> Range:
    """Return a line without its indentation and its comment."""
    code = text.line(line)
    end = len(re.sub(r"\s*(#[^\"']*)?$", "", code, count=1))
    return Range(Position(line, min(len(code) - len(code.lstrip()), end)), Position(line, end))
