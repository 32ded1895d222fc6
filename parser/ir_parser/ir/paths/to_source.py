"""Finds where one occurrence of a node is written in the source.

A node's own span does not always say. One node serves every use of a variable, a type has no span, and
what TVM adds of its own accord borrows the span of its neighbour.
"""

from __future__ import annotations

import ast
from bisect import bisect_left
from collections.abc import Iterator, Sequence

from ir_parser.ir.expr import Buffer, BufferType, Cast, IntImm, Range, TensorLoad
from ir_parser.ir.fields import Variable
from ir_parser.ir.node import Node, children
from ir_parser.ir.paths.object_path import Step
from ir_parser.ir.relax import MatchCast, RelaxFunction, SeqExpr, VarBinding
from ir_parser.ir.span import Extent, Span, TextExtent
from ir_parser.ir.stmt import (
    AllocBuffer,
    Bind,
    BufferStore,
    DeclBuffer,
    For,
    PrimFunc,
    SBlock,
    SBlockRealize,
    SeqStmt,
    Stmt,
)
from ir_parser.syntax.tree import Fragment

_DEFINING = frozenset(["params", "var", "loop_var", "alloc_buffers", "def_ids"])
_ASSIGNMENTS = (ast.Assign, ast.AnnAssign, ast.AugAssign)
_SUITES = ("body", "orelse", "finalbody", "handlers")


def start_of(extent: Extent) -> tuple[int, int]:
    return extent.lineno, extent.col_offset


def end_of(extent: Extent) -> tuple[int, int]:
    return extent.end_lineno or extent.lineno, extent.end_col_offset or 0


def contains(outer: Extent, inner: Extent) -> bool:
    return start_of(outer) <= start_of(inner) and end_of(inner) <= end_of(outer)


def statements_around(fragment: Fragment, extent: Extent) -> list[ast.stmt]:
    """Return the Python statements that hold the start of an extent, outermost first."""
    # A chain of `elif` nests deeply, so the search starts from the statements that the last one found.
    at, last = start_of(extent), fragment.derived.get(statements_around, [])
    chain: list[ast.stmt] = last[
        : bisect_left(last, True, key=lambda node: not start_of(node) < at < end_of(node))
    ]
    suites = [getattr(chain[-1], name, []) for name in _SUITES] if chain else [fragment.body]
    while found := next(filter(None, (_holder(suite, at) for suite in suites)), None):
        chain.append(found)
        suites = [getattr(found, name, []) for name in _SUITES]
    fragment.derived[statements_around] = chain.copy()
    return chain


def _holder(suite: list[ast.stmt], at: tuple[int, int]) -> ast.stmt | None:
    index = bisect_left(suite, at, key=end_of)
    return suite[index] if index < len(suite) and suite[index].lineno <= at[0] else None


def _statement(span: Span) -> ast.stmt | None:
    chain = statements_around(span.origin.fragment, span.node)
    return chain[-1] if chain else None


def _names(roots: list[ast.AST], name: str, claimed: Sequence[object]) -> Iterator[ast.Name]:
    """Yield the uses of a name in source order, except those inside the `claimed` nodes."""
    pending = roots[::-1]
    while pending:
        node = pending.pop()
        if isinstance(node, ast.Name):
            if node.id == name:
                yield node
        elif node in roots or node not in claimed:
            pending += reversed([*ast.iter_child_nodes(node)])


def named_variable(node: Node) -> Variable | None:
    """Return the variable that a node is written as. A mutable scalar is a load that is spelt as a name."""
    if isinstance(node, TensorLoad) and node.span == node.source.span:
        return node.source
    return node if isinstance(node, Variable) else None


def is_definition(owner: Node, steps: tuple[Step, ...]) -> bool:
    field = steps[0].key
    return field in _DEFINING or (field == "buffer" and not isinstance(owner, BufferStore))


def _use(variable: Variable, owner: Node, steps: tuple[Step, ...], around: Span) -> Span | None:
    field, index = steps[0].key, steps[-1].key
    if isinstance(owner, SBlockRealize) and field == "iter_values" and isinstance(index, int):
        around = owner.block.iter_vars[index].span
    elif (isinstance(owner, BufferStore) and field != "value") or isinstance(owner, BufferType):
        around = owner.span
    node: object = around.node
    if isinstance(node, _ASSIGNMENTS) and field in ("value", "data"):
        node = node.value
    elif isinstance(owner, SeqExpr):
        return _result(variable, around)
    if not isinstance(node, ast.AST):
        return None
    claimed = [child.span.node for child in children(owner) if not getattr(named_variable(child), "name", "")]
    found = list(_names([node], variable.name, claimed)) or list(_names([node], variable.name, []))
    rank = _earlier_uses(variable, owner, steps)
    return Span(around.origin, found[min(rank, len(found) - 1)]) if found else None


def _earlier_uses(variable: Variable, owner: Node, steps: tuple[Step, ...]) -> int:
    """Count the siblings before this one that are the same variable, as in `A[i, i]` or `x * x`."""
    field, index = steps[0].key, steps[-1].key
    earlier: object = (getattr(owner, "a", None),) if field == "b" else ()
    if len(steps) == 2 and isinstance(index, int) and field != "iter_values":
        earlier = getattr(owner, str(field))[:index]
    assert isinstance(earlier, tuple | list)
    return sum(isinstance(item, Node) and named_variable(item) is variable for item in earlier)


def _result(variable: Variable, sequence: Span) -> Span | None:
    """Return where a Relax function returns a variable. A branch only binds its result."""
    function = _statement(sequence)
    last = function.body[-1] if isinstance(function, ast.FunctionDef) else None
    if isinstance(last, ast.Return) and last.value:
        return Span(sequence.origin, last.value)
    return variable.span


def own_source(node: Node) -> Span:
    """Return a node's span, widened to the whole assignment if it makes one."""
    if isinstance(node, BufferStore | Bind | VarBinding | AllocBuffer | DeclBuffer):
        statement = _statement(node.span)
        is_flattened = isinstance(node, VarBinding) and node.span == node.value.span
        if isinstance(statement, _ASSIGNMENTS) and not is_flattened:
            return Span(node.span.origin, statement)
    return own_source(node.seq[0]) if isinstance(node, SeqStmt) else node.span


def is_implicit(node: Node, owner: Node, field: object) -> bool:
    """Whether TVM adds the node without anything in the source that spells it."""
    match node:
        case Cast(value=value):
            return node.span == value.span or not isinstance(node.span.node, ast.Call)
        case SBlockRealize() | SBlock():
            return isinstance(node.span.node, TextExtent)
        case IntImm() if isinstance(owner, For | Range) and field == "min":
            is_call = isinstance(node.span.node, ast.Call) and node.span == owner.span
            return is_call or (node.span == owner.extent.span and not _is_point(owner))
        case IntImm() if isinstance(owner, Range):
            return _is_point(owner) and node.value == 1
        case IntImm():
            return node.span == owner.span and isinstance(owner, Stmt) and field != "value"
    return False


def _is_point(domain: For | Range) -> bool:
    return isinstance(domain.span.node, ast.Subscript)


def source_of(node: Node, owner: Node, steps: tuple[Step, ...], around: Span) -> Span | None:
    """Return where `node` is written. `steps` lead to it from `owner`, which is written at `around`."""
    variable = named_variable(node)
    if variable is None:
        return None if is_implicit(node, owner, steps[0].key) else own_source(node)
    if (node is variable and is_definition(owner, steps)) or not variable.name:
        return variable.span
    return _use(variable, owner, steps, around)


def entry_of(owner: Node, key: object) -> Span | None:
    """Return where an attribute, an annotation or an operator's setting is given by its name."""
    origin, calls = owner.span.origin, [owner.span.node]
    if isinstance(owner, PrimFunc | RelaxFunction | SBlock):
        body = getattr(_statement(owner.span), "body", ())
        calls = [item.value for item in body if isinstance(item, ast.Expr)]
    for call in (call for call in calls if isinstance(call, ast.Call)):
        for argument in (*call.keywords, *call.args):
            if isinstance(argument, ast.keyword) and argument.arg == key:
                return Span(origin, argument)
            given = argument.value if isinstance(argument, ast.keyword) else argument
            entries = zip(given.keys, given.values, strict=True) if isinstance(given, ast.Dict) else ()
            for name, value in entries:
                if isinstance(name, ast.Constant) and name.value == key:
                    return Span(origin, TextExtent(*start_of(name), *end_of(value)))
    return None


def parameter_names(function: PrimFunc) -> list[str]:
    """Return the parameter names in the `def`. A matched buffer has a different name."""
    statement = _statement(function.span)
    return [arg.arg for arg in statement.args.args] if isinstance(statement, ast.FunctionDef) else []


def annotation_of(owner: Node, field: object) -> Span | None:
    """Return the annotation that spells the type in a node's field, if the author wrote one."""
    statement, origin = _statement(owner.span), owner.span.origin
    found: ast.expr | None = None
    if isinstance(owner, PrimFunc | RelaxFunction):
        # TVM replaces a Relax function's annotation with its body's type, if that says more.
        is_refined = isinstance(owner, RelaxFunction) and str(owner.ret_ty) != str(owner.declared_ty)
        is_written = field in ("ret_ty", "ret_type") and not is_refined
        found = getattr(statement, "returns", None) if is_written else None
    elif field == "ty" and isinstance(owner, Variable | MatchCast):
        if isinstance(statement, ast.FunctionDef):
            own = (arg for arg in statement.args.args if start_of(arg) == start_of(owner.span.node))
            found = next((arg.annotation for arg in own), None)
        elif isinstance(statement, ast.AnnAssign) and contains(statement.target, owner.span.node):
            found = statement.annotation
        elif isinstance(statement, ast.Assign) and not isinstance(owner, Buffer):
            found = _cast_type(statement.value)
    elif field == "ty_args" and isinstance(call := owner.span.node, ast.Call):
        named = (keyword.value for keyword in call.keywords if keyword.arg in ("out_ty", "ty_args"))
        found = next(named, call.args[-1] if call.args else None)
    return Span(origin, found) if found else None


def _cast_type(value: ast.expr) -> ast.expr | None:
    is_cast = isinstance(value, ast.Call) and getattr(value.func, "attr", "") == "match_cast"
    return value.args[1] if isinstance(value, ast.Call) and is_cast and len(value.args) > 1 else None


def source_in_type(node: Node, annotation: Span) -> Span:
    """Return where an annotation spells one of its extents."""
    if node.span.origin.fragment is annotation.origin.fragment and contains(annotation.node, node.span.node):
        return node.span
    if isinstance(node, Variable) and isinstance(annotation.node, ast.AST):
        for item in ast.walk(annotation.node):
            if isinstance(item, ast.Name | ast.Constant) and node.name in vars(item).values():
                return Span(annotation.origin, item)
    return annotation
