"""Questions about statements that are answered from their syntax alone."""

from __future__ import annotations

import ast
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from typing import Any, NamedTuple, TypeVar
from weakref import WeakKeyDictionary

from ir_parser.ir.span import Extent
from ir_parser.syntax.fragments import Fragment, per_fragment

DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
T = TypeVar("T")

_NOTHING: frozenset[Any] = frozenset()
_DEEPEST_REMEMBERED = 6
_PAGE = 64
_WORD = re.compile(r"\w+")
_BODIES = ("body", "orelse", "finalbody", "handlers", "cases")
_MUTATORS = frozenset(
    ["add", "append", "clear", "extend", "insert", "pop", "remove", "reverse", "setdefault", "sort", "update"]
)


def statements(body: Iterable[ast.AST]) -> Iterator[ast.AST]:
    """Yield the statements at every depth, without looking into expressions."""
    pending = list(body)
    while pending:
        statement = pending.pop()
        yield statement
        if hasattr(statement, "body") or isinstance(statement, ast.Match):
            for name in _BODIES:
                pending.extend(getattr(statement, name, ()))


def gathering(find: Callable[[ast.AST], Iterable[T]]) -> Callable[[Iterable[ast.AST]], frozenset[T]]:
    """Make a function that unites what `find` gives for the statements at every depth.

    It remembers its answer for each block of some size, since an edit leaves most of them their nodes.
    """
    known: WeakKeyDictionary[ast.AST, frozenset[T]] = WeakKeyDictionary()

    pages: WeakKeyDictionary[ast.AST, tuple[list[ast.AST], frozenset[T]]] = WeakKeyDictionary()

    def of_page(first: ast.AST, rest: list[ast.AST], depth: int) -> frozenset[T]:
        if first not in pages or pages[first][0] != rest:
            pages[first] = rest, gather([first, *rest], depth)
        return pages[first][1]

    def gather(body: Iterable[ast.AST], depth: int = 0) -> frozenset[T]:
        body = list(body)
        if len(body) > _PAGE:
            starts = range(0, len(body), _PAGE)
            return _NOTHING.union(*(of_page(body[at], body[at + 1 : at + _PAGE], depth) for at in starts))
        found: set[T] = set()
        for statement in body:
            if not (hasattr(statement, "body") or isinstance(statement, ast.Match)):
                found.update(find(statement))
            elif depth == _DEEPEST_REMEMBERED:
                found.update(item for inner in statements([statement]) for item in find(inner))
            else:
                if statement not in known:
                    inner = [item for name in _BODIES for item in getattr(statement, name, ())]
                    known[statement] = gather(inner, depth + 1).union(find(statement)) or _NOTHING
                found |= known[statement]
        return frozenset(found)

    return gather


def contains(body: Iterable[ast.AST], node_types: tuple[type[ast.AST], ...]) -> bool:
    return any(isinstance(statement, node_types) for statement in statements(body))


def has_decorated(body: Iterable[ast.AST]) -> bool:
    return any(isinstance(node, DEFINITIONS) and node.decorator_list for node in statements(body))


def assigned(nodes: Iterable[ast.AST]) -> dict[str, Extent]:
    """Return the names that this code assigns, outside its own functions and classes."""
    found: dict[str, Extent] = {}
    pending = list(nodes)
    while pending:
        node = pending.pop()
        if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load):
            found[node.id] = node
        elif isinstance(node, ast.alias) and node.name != "*":
            found[node.asname or node.name.partition(".")[0]] = node
        elif isinstance(node, ast.MatchAs | ast.MatchStar) and node.name:
            found[node.name] = node
        if not isinstance(node, (*DEFINITIONS, ast.comprehension)):
            pending.extend(ast.iter_child_nodes(node))
    return found


def needed_names(function: Fragment) -> frozenset[str]:
    """Return the names that a host function assigns and that can matter to the definitions inside it."""
    needed: set[str] = set()
    for child in function.children.values():
        needed.update(*map(_words, pages(child)))
    assignments = []
    for statement in getattr(function.body[0], "body", ()):
        read, made = _flow(statement)
        needed |= read
        assignments += made
    targets = {name for names, _ in assignments for name in names}
    while reached := [read for names, read in assignments if not needed.isdisjoint(names)]:
        assignments = [(names, read) for names, read in assignments if needed.isdisjoint(names)]
        needed.update(*reached)
    return frozenset(needed & targets)


@per_fragment
def pages(fragment: Fragment) -> list[str]:
    """Cut a fragment's text into parts. An edit within a line leaves all but one the same, for a cache."""
    return ["".join(fragment.lines[start : start + _PAGE]) for start in range(0, len(fragment.lines), _PAGE)]


def search(pattern: re.Pattern[str], fragment: Fragment) -> re.Match[str] | None:
    """Search a fragment's text for a pattern within a line. An edit searches only its own page again."""
    return next(filter(None, (_search(pattern, page) for page in pages(fragment))), None)


@lru_cache(maxsize=1024)
def _search(pattern: re.Pattern[str], page: str) -> re.Match[str] | None:
    return pattern.search(page)


@lru_cache(maxsize=256)
def _words(text: str) -> frozenset[str]:
    return frozenset(_WORD.findall(unicodedata.normalize("NFKC", text)))


_Flow = tuple[set[str], list[tuple[set[str], set[str]]]]
_flows: WeakKeyDictionary[ast.AST, _Flow] = WeakKeyDictionary()


def _flow(statement: ast.stmt) -> _Flow:
    """Return the names that a statement always needs, and the names that each assignment sets and reads."""
    if statement in _flows:
        return _flows[statement]
    needed, assignments = _flows[statement] = set(), []
    pending: list[ast.AST] = [statement]
    while pending:
        node = pending.pop()
        if isinstance(node, ast.Assign):
            read = {name.id for name in ast.walk(node.value) if isinstance(name, ast.Name)}
            assignments.append((set(assigned(node.targets)), read))
        elif isinstance(node, ast.Name):
            needed.add(node.id)
        elif isinstance(node, ast.ClassDef):
            needed.update(assigned(node.body))
        if not isinstance(node, ast.Assign | ast.Assert | ast.Return | ast.FunctionDef | ast.Expr):
            pending.extend(ast.iter_child_nodes(node))
        if isinstance(node, ast.ClassDef):
            pending.extend(statement.value for statement in node.body if isinstance(statement, ast.Expr))
    return needed, assignments


class Facts(NamedTuple):
    mutated: frozenset[str]
    """The names of the containers that are changed in place."""
    redirected: frozenset[str]
    """The names that are declared `global` or `nonlocal`."""
    globals: frozenset[str] = frozenset()
    """The names that are declared `global`."""
    generator: bool = False


@gathering
def _changed_names(statement: ast.AST) -> Iterator[tuple[type[ast.AST], str]]:
    """Yield the names that a statement changes in place, or declares `global` or `nonlocal`."""
    changed: list[ast.expr] = []
    if isinstance(statement, ast.Assign | ast.Delete):
        targets = (part for target in statement.targets for part in getattr(target, "elts", [target]))
        changed = [target for target in targets if isinstance(target, ast.Subscript)]
    elif isinstance(statement, ast.AugAssign) and isinstance(statement.target, ast.Subscript):
        changed = [statement.target]
    elif isinstance(statement, ast.Global | ast.Nonlocal):
        yield from ((type(statement), name) for name in statement.names)
    value = getattr(statement, "value", None)
    if isinstance(value, ast.Call) and getattr(value.func, "attr", None) in _MUTATORS:
        changed.append(value.func)
    for node in changed:
        while isinstance(node, ast.Subscript | ast.Attribute):
            node = node.value
        if isinstance(node, ast.Name):
            yield ast.Subscript, node.id


@per_fragment
def facts(fragment: Fragment) -> Facts:
    changed = _changed_names(fragment.body)
    generator = "yield" in fragment.source and any(
        isinstance(node, ast.Yield | ast.YieldFrom) for root in fragment.body for node in ast.walk(root)
    )
    return Facts(
        frozenset(name for how, name in changed if how is ast.Subscript),
        frozenset(name for how, name in changed if how is not ast.Subscript),
        frozenset(name for how, name in changed if how is ast.Global),
        generator,
    )


@per_fragment
def returns(function: Fragment) -> bool:
    return "return" in function.source and contains(function.body, (ast.Return,))


def is_volatile(name: str, value: object, known: Facts) -> bool:
    """Whether the name's value may change in a way that the evaluator does not follow."""
    return name in known.redirected or (name in known.mutated and isinstance(value, list | dict | set))


def dotted(node: ast.expr) -> list[str]:
    """Return the names in `a.b.c`. The result is empty for any other expression."""
    names = []
    while isinstance(node, ast.Attribute):
        names.append(node.attr)
        node = node.value
    return [node.id, *reversed(names)] if isinstance(node, ast.Name) else []


def imported_path(node: ast.Import | ast.ImportFrom, alias: ast.alias) -> str:
    if isinstance(node, ast.Import):
        return alias.name
    return f"{'.' * node.level}{node.module or ''}.{alias.name}"
