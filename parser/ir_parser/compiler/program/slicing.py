"""The slice of a file: the statements that some of its statements depend on, at their own line numbers."""

from __future__ import annotations

import ast
import builtins
import copy
from collections.abc import Iterable, Iterator, Mapping
from itertools import takewhile

from .outline import (
    Definition,
    FileOutline,
    Function,
    NameScope,
    blocks,
    first_line,
    free_names,
    header,
    last_name,
    root_name,
    within,
)

_ENVIRONMENT = ("sys.path", "os.environ")
_LOOPS = (ast.For, ast.While)
BUILDING_DECORATORS = ("jit", "autotune")
"""A function on the way to a script keeps these. The others, such as a test's marks, are not run."""


class Slice:
    """A growing set of statements. `goals` are those that execution must come to."""

    def __init__(
        self, outline: FileOutline, goals: Iterable[ast.stmt], stated: Mapping[str, ast.expr]
    ) -> None:
        self._outline = outline
        self._stated = stated
        self.kept: set[ast.stmt] = set()
        self.used: set[tuple[ast.AST, str]] = set()
        """The parameters that are read, each with its function."""
        self.overridden: dict[ast.stmt, str] = {}
        """The assignments whose value a `let` comment replaces, each with its name."""
        self.on_the_way: set[ast.stmt] = set()
        """The statements around the goals. Of a definition among them, only the needed parts are kept."""
        self._attributes: set[str] | None = None
        """Those that the slice mentions. None if it may need a submodule that it does not mention."""
        self._evaluated: list[ast.AST] = []
        """The syntax that runs, other than whole statements."""
        self._exits: set[ast.stmt] = set()
        self._ends: dict[NameScope, int] = {}
        self._asked: set[tuple[str, NameScope, int]] = set()
        self._pending: list[tuple[str, NameScope, int]] = []
        for goal in goals:
            self.on_the_way.update(outline.around(goal))
            for statement in (goal, *outline.around(goal)):
                scope = outline.scope_of(statement)
                self._ends[scope] = max(self._ends.get(scope, 0), statement.lineno)

    def keep(self, statement: ast.stmt) -> None:
        """Add a statement, and all that it depends on."""
        self._add(statement)
        self._settle()

    def keep_exit(self, statement: ast.stmt) -> None:
        """Add a `return` statement, without its value."""
        self.keep_for([], statement)
        self._exits.add(statement)

    def keep_for(self, expressions: Iterable[ast.AST], statement: ast.stmt) -> None:
        """Add what is needed to evaluate expressions in the place of a statement."""
        if parent := self._outline.parents[statement]:
            self._add(parent)
        self._evaluated += (expressions := [*expressions])
        self._ask(free_names(expressions), self._outline.scope_of(statement), statement.lineno)
        self._settle()

    def keep_surroundings(self, is_scheduling: bool) -> None:
        """Add the top-level statements that act on the kept ones by other means than a variable."""
        module = self._outline.inside(self._outline.module)
        end = max(self._ends[module], *(node.lineno for node in self.kept))
        whole = [node for node in self.kept if node not in self.on_the_way]
        texts = {
            node.value for root in whole for node in ast.walk(root) if isinstance(node, ast.Constant)
        } - {""}
        for statement in within(self._outline.module.body):
            is_future = isinstance(statement, ast.ImportFrom) and statement.module == "__future__"
            # A schedule finds an intrinsic by a name that it may compute, and a compiler finds its own hooks.
            is_named = any(
                is_scheduling or name in texts or "postproc" in name for name in _registered_names(statement)
            )
            if statement.lineno < end and (is_future or is_named or _sets_environment(statement)):
                self.keep(statement)
        if not is_scheduling:
            nodes = (
                node for root in (*(self.kept - self.on_the_way), *self._evaluated) for node in ast.walk(root)
            )
            self._attributes = {node.attr for node in nodes if isinstance(node, ast.Attribute)}

    def _add(self, statement: ast.stmt) -> None:
        if statement in self.kept:
            return
        self.kept.add(statement)
        if parent := self._outline.parents[statement]:
            self._add(parent)
        scope, line = self._outline.scope_of(statement), first_line(statement)
        loops = [node for node in self._outline.around(statement) if isinstance(node, _LOOPS)]
        is_repeated = [node for node in loops if node not in self.on_the_way]
        if name := self._stated_name(statement):
            self.overridden[statement] = name
        elif isinstance(statement, Definition) and statement not in self.on_the_way:
            self._ask(names := free_names([statement]), scope, line)
            self._ask(names, scope, max(line, self._ends.get(scope, 0)))
        elif blocks(statement):
            self._evaluated += (parts := [*header(self._opened(statement))])
            self._ask(free_names(parts), scope, line)
        else:
            self._ask(names := free_names([statement]), scope, line)
            for loop in is_repeated:
                self._ask(names, scope, (loop.end_lineno or 0) + 1)
        if isinstance(statement, _LOOPS) and statement not in self.on_the_way:
            for jump in within([statement]):
                if isinstance(jump, ast.Break | ast.Continue):
                    self._add(jump)
        if isinstance(statement, ast.While):
            self._ask(free_names([statement.test]), scope, (statement.end_lineno or 0) + 1)

    def _stated_name(self, statement: ast.stmt) -> str | None:
        match statement:
            case ast.Assign(targets=[ast.Name(id=name)], value=value) if name in self._stated:
                is_open = any(
                    isinstance(node, ast.Call | ast.Subscript | ast.Attribute) for node in ast.walk(value)
                )
                return name if is_open else None
        return None

    def _ask(self, names: Iterable[str], scope: NameScope, line: int) -> None:
        new = {(name, scope, line) for name in names} - self._asked
        self._asked |= new
        self._pending += new

    def _settle(self) -> None:
        while self._pending:
            self._find(*self._pending.pop())

    def _find(self, name: str, scope: NameScope, line: int) -> None:
        """Keep the statements that may have given a name its value at a line."""
        binders = scope.binders.get(name, [])
        touching = sorted({*binders, *scope.changers.get(name, ())}, key=lambda node: -node.lineno)
        earlier = [node for node in touching if node.lineno < line]
        for statement in earlier:
            self._add(statement)
            if statement in binders and self._surely_binds(statement, line):
                return
        if name in scope.parameters:
            self.used.add((scope.node, name))
        elif binders and not isinstance(scope.node, ast.ClassDef):
            # A function may use a name that is bound further down, before it is called.
            if not {*binders} & {*earlier}:
                self._add(binders[0])
        elif outer := scope.parent:
            assert isinstance(scope.node, Definition)
            is_immediate = isinstance(scope.node, ast.ClassDef)
            self._ask([name], outer, scope.node.lineno if is_immediate else self._ends.get(outer, line))
        elif not hasattr(builtins, name):
            for statement in scope.binders.get("*", ()):
                self._add(statement)

    def _surely_binds(self, statement: ast.stmt, line: int) -> bool:
        if isinstance(statement, ast.Import) or (blocks(statement) and not isinstance(statement, Definition)):
            return False
        parent, block = self._outline.parents[statement], self._outline.block_of[statement]
        return parent is None or isinstance(parent, Definition) or line <= (block[-1].end_lineno or 0)

    def _opened(self, statement: ast.stmt) -> ast.stmt:
        """Return a copy of a compound statement, without the parts of its header that must not run."""
        opened = copy.copy(statement)
        if isinstance(opened, Function):
            kept = (*BUILDING_DECORATORS, "staticmethod", "classmethod")
            opened.decorator_list = [node for node in opened.decorator_list if last_name(node) in kept]
        elif isinstance(opened, ast.With) and statement in self.on_the_way and expects_failure(statement):
            return ast.copy_location(ast.If(ast.Constant(True), opened.body, []), statement)
        return opened

    def module(self, before: Mapping[ast.stmt, ast.stmt], after: Mapping[ast.stmt, ast.stmt]) -> ast.Module:
        """Return the kept statements, with others put before or after some of the file's."""

        def pruned(block: list[ast.stmt]) -> list[ast.stmt]:
            found: list[ast.stmt] = []
            for statement in block:
                own = rebuilt(statement) if statement in self.kept else None
                own = ast.copy_location(ast.Return(), statement) if statement in self._exits else own
                found += filter(None, (before.get(statement), own, after.get(statement)))
            return found

        def rebuilt(statement: ast.stmt) -> ast.stmt:
            if name := self.overridden.get(statement):
                return ast.copy_location(
                    ast.Assign([ast.Name(name, ast.Store())], self._stated[name]), statement
                )
            if isinstance(statement, ast.Import) and self._attributes is not None:
                return _without_submodules(statement, self._attributes)
            if not blocks(statement) or (
                isinstance(statement, Definition) and statement not in self.on_the_way
            ):
                return statement
            opened = self._opened(statement)
            fill(opened, ast.Pass())
            for clauses in ("handlers", "cases"):
                if hasattr(opened, clauses):
                    setattr(opened, clauses, [*map(copy.copy, getattr(opened, clauses))])
                    # A handler around a goal must not hide why the goal failed.
                    is_hiding = clauses == "handlers" and statement in self.on_the_way
                    for clause in getattr(opened, clauses):
                        fill(clause, ast.Raise() if is_hiding else ast.Pass())
            return opened

        def fill(clause: ast.AST, otherwise: ast.stmt) -> None:
            for name in ("body", "orelse", "finalbody"):
                if block := getattr(clause, name, None):
                    setattr(clause, name, pruned(block) or [ast.copy_location(otherwise, block[0])])

        return ast.fix_missing_locations(ast.Module(pruned(self._outline.module.body), []))


def _without_submodules(statement: ast.Import, attributes: set[str]) -> ast.Import:
    """Cut `import a.b.c` to `import a.b` if nothing mentions `c`, which may need what is not installed."""
    names = []
    for alias in statement.names:
        root, *inner = alias.name.split(".")
        path = ".".join((root, *takewhile(attributes.__contains__, inner)))
        names.append(alias if alias.asname else ast.alias(path))
    return ast.copy_location(ast.Import(names), statement)


def expects_failure(statement: ast.stmt) -> bool:
    items = statement.items if isinstance(statement, ast.With) else []
    return any("raises" in last_name(item.context_expr).lower() for item in items)


def _sets_environment(statement: ast.stmt) -> bool:
    match statement:
        case ast.Expr(ast.Call(func=changed)) | ast.Assign(targets=[changed]) | ast.AugAssign(changed):
            return root_name(changed) in ("sys", "os") and ast.unparse(changed).startswith(_ENVIRONMENT)
    return False


def _registered_names(statement: ast.stmt) -> Iterator[str]:
    """Yield what a call or decorator such as `register_global_func("name")` registers."""
    calls = [statement.value] if isinstance(statement, ast.Expr) else getattr(statement, "decorator_list", [])
    for call in calls:
        if last_name(call).startswith("register"):
            yield from (last_name(call), getattr(statement, "name", ""))
            yield from (str(getattr(node, "value", "")) for node in getattr(call, "args", [])[:1])
