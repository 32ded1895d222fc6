"""The scopes of a file, and the names that each statement reads, binds or changes."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

Function = ast.FunctionDef | ast.AsyncFunctionDef
Definition = Function | ast.ClassDef

_COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
_MUTATORS = (
    *("append", "extend", "insert", "update", "add", "setdefault", "pop", "remove", "clear", "sort"),
    *("reverse", "add_argument", "set_defaults"),
)


def last_name(node: ast.AST | None) -> str:
    """Return `jit` for `jit`, `package.jit` and `package.jit(...)`."""
    node = node.func if isinstance(node, ast.Call) else node
    return node.id if isinstance(node, ast.Name) else getattr(node, "attr", "")


def root_name(node: ast.AST) -> str:
    while isinstance(node, ast.Attribute | ast.Subscript):
        node = node.value
    return node.id if isinstance(node, ast.Name) else ""


def first_line(statement: ast.stmt) -> int:
    return min(node.lineno for node in (statement, *getattr(statement, "decorator_list", ())))


def parameters(function: Function | ast.Lambda) -> list[str]:
    spec = function.args
    return [
        arg.arg for arg in (*spec.posonlyargs, *spec.args, *spec.kwonlyargs, spec.vararg, spec.kwarg) if arg
    ]


def blocks(statement: ast.stmt) -> list[list[ast.stmt]]:
    """Return the lists of statements directly within a statement."""
    clauses = (statement, *getattr(statement, "handlers", ()), *getattr(statement, "cases", ()))
    found = (getattr(clause, name, []) for clause in clauses for name in ("body", "orelse", "finalbody"))
    return [block for block in found if block]


def header(statement: ast.AST) -> Iterator[ast.AST]:
    """Yield the parts of a statement, without the statements within it."""
    for child in ast.iter_child_nodes(statement):
        if isinstance(child, ast.ExceptHandler | ast.match_case):
            yield from header(child)
        elif not isinstance(child, ast.stmt):
            yield child


def header_nodes(statement: ast.stmt) -> Iterator[ast.AST]:
    return (node for part in header(statement) for node in ast.walk(part))


def within(body: Iterable[ast.stmt]) -> Iterator[ast.stmt]:
    """Yield the statements of one scope in order."""
    for statement in body:
        yield statement
        if not isinstance(statement, Definition):
            yield from within(inner for block in blocks(statement) for inner in block)


def bound_names(statement: ast.stmt) -> set[str]:
    if isinstance(statement, Definition):
        return {statement.name}
    if isinstance(statement, ast.Import | ast.ImportFrom):
        return {alias.asname or alias.name.partition(".")[0] for alias in statement.names}
    if isinstance(statement, ast.AnnAssign) and not statement.value:
        return set()
    nodes = list(header_nodes(statement))
    inner = {name for node in nodes if isinstance(node, ast.comprehension) for name in ast.walk(node.target)}
    stored = (node for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store))
    captured = {node.name for node in nodes if isinstance(node, ast.MatchAs | ast.MatchStar) and node.name}
    return {node.id for node in stored if node not in inner} | captured


def free_names(nodes: Iterable[ast.AST]) -> set[str]:
    """Return the names that this syntax reads from the scope in which it stands."""
    found: set[str] = set()
    pending = list(nodes)
    while pending:
        node = pending.pop()
        if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Store):
            found.add(node.id)
        elif isinstance(node, ast.AugAssign):
            found.add(root_name(node.target))
        if isinstance(node, Function):
            own = {name for statement in within(node.body) for name in bound_names(statement)}
            found |= free_names(node.body) - (own - _outer_names(node)) - {*parameters(node)}
            pending += header(node)
        elif isinstance(node, ast.Lambda):
            found |= free_names([node.body]) - {*parameters(node)}
            pending.append(node.args)
        elif isinstance(node, _COMPREHENSIONS):
            targets = (name for loop in node.generators for name in ast.walk(loop.target))
            found |= free_names(ast.iter_child_nodes(node)) - {root_name(name) for name in targets}
            pending.append(node.generators[0].iter)
        else:
            pending += ast.iter_child_nodes(node)
    return found


def _outer_names(function: Function) -> set[str]:
    found = (node for node in within(function.body) if isinstance(node, ast.Global | ast.Nonlocal))
    return {name for node in found for name in node.names}


def schedule_names(scope: ast.Module | Definition) -> set[str]:
    """Return the names of a scope that hold a schedule, which every call of a method may change."""
    assignments = (node for node in within(scope.body) if isinstance(node, ast.Assign))
    made = (
        node
        for node in assignments
        if isinstance(node.value, ast.Call) and last_name(node.value) == "Schedule"
    )
    found = {name for node in made for name in bound_names(node)}
    arguments = scope.args.args if isinstance(scope, Function) else []
    return found | {
        arg.arg for arg in arguments if arg.arg == "sch" or last_name(arg.annotation) == "Schedule"
    }


def operands(call: ast.Call) -> set[str]:
    """Return the plain names that a call is a method of, or is given."""
    receiver = [call.func.value] if isinstance(call.func, ast.Attribute) else []
    given = (*receiver, *call.args, *(keyword.value for keyword in call.keywords))
    return {node.id for node in given if isinstance(node, ast.Name)}


@dataclass(eq=False)
class NameScope:
    node: ast.Module | Definition
    parent: NameScope | None
    binders: dict[str, list[ast.stmt]] = field(default_factory=dict)
    changers: dict[str, list[ast.stmt]] = field(default_factory=dict)
    """The statements that change a name's object in place, or may rebind it from within a function."""

    @property
    def parameters(self) -> list[str]:
        return parameters(self.node) if isinstance(self.node, Function) else []

    def owner(self, name: str) -> NameScope:
        """Return the scope whose variable a name is, as seen from this one."""
        scope = self
        while scope.parent and not (
            (name in scope.binders or name in scope.parameters)
            and (scope is self or isinstance(scope.node, Function))
        ):
            scope = scope.parent
        return scope


class FileOutline:
    def __init__(self, source: str, path: str = "") -> None:
        self.module = module = ast.parse(source, path)
        self._lines = source.split("\n")
        self.parents: dict[ast.stmt, ast.stmt | None] = {}
        self.block_of: dict[ast.stmt, list[ast.stmt]] = {}
        self._scopes: dict[ast.AST, NameScope] = {}
        self._enter(None, module.body)

    def _enter(self, parent: ast.stmt | None, block: list[ast.stmt]) -> None:
        for statement in block:
            self.parents[statement], self.block_of[statement] = parent, block
            for inner in blocks(statement):
                self._enter(statement, inner)

    def around(self, statement: ast.stmt) -> Iterator[ast.stmt]:
        """Yield the statements around one, innermost first."""
        while parent := self.parents[statement]:
            yield (statement := parent)

    def mentioning(self, name: str) -> Iterator[ast.stmt]:
        """Yield the statements whose text has a name. The text is far quicker to search than the syntax."""
        lines = [number for number, text in enumerate(self._lines, 1) if name in text]
        for statement in self.parents:
            if any(statement.lineno <= line <= (statement.end_lineno or 0) for line in lines):
                yield statement

    def function_around(self, statement: ast.stmt) -> Function | None:
        return next((node for node in self.around(statement) if isinstance(node, Function)), None)

    def scope_of(self, statement: ast.stmt) -> NameScope:
        definitions = (node for node in self.around(statement) if isinstance(node, Definition))
        return self.inside(next(definitions, self.module))

    def inside(self, node: ast.Module | Definition) -> NameScope:
        if node not in self._scopes:
            scope = self._scopes[node] = NameScope(
                node, None if isinstance(node, ast.Module) else self.scope_of(node)
            )
            schedules, setters = schedule_names(node), dict[str, set[str]]()
            for statement in within(node.body):
                for name in bound_names(statement):
                    scope.binders.setdefault(name, []).append(statement)
                if isinstance(statement, Function):
                    setters[statement.name] = _outer_names(statement)
                elif not isinstance(statement, ast.ClassDef):
                    for name in _changed_names(statement, schedules, setters):
                        if not self._fills_tensor(statement, scope.binders.get(name, [])):
                            scope.changers.setdefault(name, []).append(statement)
        return self._scopes[node]

    def _fills_tensor(self, statement: ast.stmt, binders: list[ast.stmt]) -> bool:
        """Whether a statement fills a tensor in a loop. A kernel needs only the tensor's shape."""
        match statement, binders[-1:]:
            case ast.Assign([ast.Subscript()]), [ast.Assign(value=ast.Call(func=maker))]:
                return root_name(maker) == "torch" and any(
                    isinstance(node, ast.For | ast.While) for node in self.around(statement)
                )
        return False


def _changed_names(statement: ast.stmt, schedules: set[str], setters: dict[str, set[str]]) -> set[str]:
    found: set[str] = set()
    for node in header_nodes(statement):
        if isinstance(node, ast.Attribute | ast.Subscript) and not isinstance(node.ctx, ast.Load):
            found.add(root_name(node))
        elif isinstance(node, ast.Call):
            found |= operands(node) & schedules
            if isinstance(node.func, ast.Name):
                found |= setters.get(node.func.id, set())
            elif isinstance(statement, ast.Expr) and node is statement.value and last_name(node) in _MUTATORS:
                found.add(root_name(node.func))
    return found
