"""Relax's statements, other than assignment and `def`."""

from __future__ import annotations

import ast
from dataclasses import replace
from functools import partial

from ir_parser.diagnostics.findings import Fault, PendingFix
from ir_parser.dialects.relax import rules
from ir_parser.dialects.relax.builder import Dataflow, Graph, RelaxScopeKind, emit, graph_of, leaf
from ir_parser.dialects.relax.convert import dialect, to_operand
from ir_parser.dialects.relax.handlers.bindings import PendingCast
from ir_parser.dialects.relax.relations import common, restrict
from ir_parser.dialects.tir.convert import is_understood
from ir_parser.dialects.tir.dialect import dialect as tir
from ir_parser.ir.expr import Expr
from ir_parser.ir.node import walk
from ir_parser.ir.relax import Constant, If, RelaxExpr, RelaxOpaque, RelaxVar, SeqExpr, VarBinding
from ir_parser.ir.relax_types import TupleType
from ir_parser.ir.span import Span, TextExtent
from ir_parser.script import edits
from ir_parser.script import rules as core
from ir_parser.script.binder import callee_text
from ir_parser.script.describe import noun
from ir_parser.script.frames import Binding, ScopeKind
from ir_parser.script.parser import BuiltinCall, Category, Parser
from ir_parser.script.registry import BuiltinScope
from ir_parser.script.scope_rules import enter_concisely, report_misuse
from ir_parser.script.values import FAILED, UNKNOWN, Argument, Unknown, Value

# TVM has one evaluator of expressions, and refuses what a dialect does not handle in the same way.
_SHARED = (
    ast.stmt,
    ast.Pass,
    ast.Nonlocal,
    ast.Compare,
    ast.BoolOp,
    ast.UnaryOp,
    ast.IfExp,
    ast.GeneratorExp,
    ast.NamedExpr,
)
dialect.handlers |= {node_type: tir.handlers[node_type] for node_type in _SHARED}

_UNNAMED = "_"


@dialect.handles(ast.Expr)
def _expression(parser: Parser, node: ast.Expr) -> None:
    value, span = parser.argument(node.value)
    graph = graph_of(parser)
    if isinstance(value, BuiltinScope):
        enter_concisely(parser, value)
    elif isinstance(value, RelaxExpr | Expr):
        graph.last = _UNNAMED, emit(parser, value, value.ty, _UNNAMED, span), span
        if value.ty and not (isinstance(value.ty, TupleType) and not value.ty.fields):
            raise Fault(rules.GRAPH_RESULT, f"this gives {value.ty}, which must be bound to a name")
    elif isinstance(value, PendingCast):
        raise Fault(
            rules.GRAPH_RESULT, "`R.match_cast` takes effect only when it is bound to a name, such as `_`"
        )
    elif isinstance(value, Unknown):
        parser.gap(span)
        graph.last = _UNNAMED, value, span
    elif value is not None and is_understood(value):
        advice = "; Relax takes no docstring, so use a comment" if isinstance(value, str) else ""
        kind = "a string" if isinstance(value, str) else noun(parser, value)
        raise Fault(core.UNSUPPORTED_SYNTAX, f"{kind} cannot stand as a statement{advice}")


@dialect.handles(ast.With)
def _with(parser: Parser, node: ast.With) -> None:
    item, graph = node.items[0], graph_of(parser)
    for extra in filter(None, (item.optional_vars, *(other.context_expr for other in node.items[1:]))):
        parser.report(
            core.UNSUPPORTED_SYNTAX, "`with` takes one `R.dataflow()`, and no `as`", parser.span(extra)
        )
    context = value, span = parser.argument(item.context_expr)
    if not isinstance(value, BuiltinScope) and is_understood(value):
        report_misuse(parser, context, "`R.dataflow()`")
    block = value if isinstance(value, Dataflow) else Dataflow(span, ScopeKind.BLOCK, exported=None)
    if block is not value:
        parser.gap(span)
    outer, checked = graph.dataflow, graph.checked
    graph.checked = checked and block is value
    with parser.scope(block.kind, node) as frame:
        frame.advice = "; add it to `R.output`"
        block.enter(parser)
        parser.execute(node.body)
        block.exit(parser)
    graph.dataflow, graph.checked = outer, checked
    if block is value:
        frame.fix = partial(_export, parser.span(node), block.ended_at)
    exported = (
        None
        if frame.span
        and any(
            line in parser.origin.fragment.damaged for line in range(node.lineno, frame.span.last_line + 1)
        )
        else block.exported
    )
    for name in frame.bindings if exported is None else exported:
        if name in frame.bindings:
            parser.frame.add(frame.bindings[name])


def _export(block: Span, output: Span | None, name: str) -> PendingFix | None:
    """Add a name to a block's `R.output`, or end the block with one."""
    origin, node = block
    assert isinstance(node, ast.With)
    if output:
        if output.origin.call or not isinstance(output.node, ast.Call):
            return None
        title, given = f"Add `{name}` to `{callee_text(output)}`", output.node.args
        if given:
            return PendingFix(title, (edits.after(Span(origin, given[-1]), f", {name}"),))
        return PendingFix(title, (edits.add_keyword(origin, output.node, name),))
    opener, first, last = callee_text(Span(origin, node.items[0].context_expr)), node.body[0], block.last_line
    if not opener.endswith(".dataflow") or first.lineno == node.lineno:
        return None
    callee, line = opener.removesuffix("dataflow") + "output", origin.fragment.line
    end = last, len(line(last).encode("utf-8", "surrogatepass"))
    added = f"\n{line(first.lineno)[: first.col_offset]}{callee}({name})"
    return PendingFix(f"Add `{callee}({name})`", ((edits.between(origin, end, end), added),))


def _branch(parser: Parser, graph: Graph, start: ast.stmt, body: list[ast.stmt]) -> tuple[SeqExpr, Graph]:
    inner = replace(graph, blocks=[], bindings=[], dataflow=None, in_branch=True, last=None, flattened={})
    inner.dimensions = dict(graph.dimensions)
    last = body[-1] if body else start
    extent = TextExtent(
        start.lineno, start.col_offset, last.end_lineno or last.lineno, last.end_col_offset or 0
    )
    parser.builder = inner
    with parser.scope(ScopeKind.BRANCH, extent) as frame:
        frame.advice = "; an `if` gives only the last name that both its branches bind"
        parser.execute(body)
    parser.builder = graph
    graph.may_define_any |= inner.may_define_any
    result = inner.last[1] if inner.last else None
    span = parser.span(extent)
    body_value = result if isinstance(result, RelaxExpr | Expr) else RelaxOpaque(span, None)
    ty, ending = body_value.ty, inner.bindings[-1] if inner.bindings else None
    # TVM takes the last binding's value for the result, and binds it again only if it computes something.
    if type(ending) is VarBinding and ending.var is result and isinstance(ending.value, RelaxVar | Constant):
        body_value = inner.bindings.pop().value
    sequence = inner.sequence(body_value, span)
    sequence.ty = restrict(ty, graph.dimensions)
    return sequence, inner


@dialect.handles(ast.If)
def _if(parser: Parser, node: ast.If) -> None:
    parser.replay.forbid()  # Its verdict depends on damage anywhere in the function.
    graph, test = graph_of(parser), parser.argument(node.test)
    if graph.dataflow and graph.dataflow.kind is RelaxScopeKind.DATAFLOW:
        parser.report(
            rules.DATAFLOW,
            "a dataflow block cannot hold an `if`",
            test.span,
            (graph.dataflow.span, "the block"),
        )
    condition = leaf(parser, to_operand(parser, test))
    then, first = _branch(parser, graph, node, node.body)
    otherwise, second = _branch(parser, graph, node.orelse[0] if node.orelse else node, node.orelse)
    endings = [branch.last for branch in (first, second) if branch.last]
    ty = common(then.ty, otherwise.ty)
    variable = emit(
        parser, If(test.span, ty, condition, then, otherwise), ty, endings[0][0] if endings else "", test.span
    )
    graph.result = graph.result or first.result or second.result
    is_sure = (
        not any(isinstance(value, Unknown) for _, value, _ in endings) and not parser.origin.fragment.damaged
    )
    if len(endings) < 2 and is_sure and not (first.result or second.result):
        problem = (
            "each branch must end with a binding"
            if node.orelse
            else "Relax needs an `else` that binds the same name"
        )
        parser.report(rules.GRAPH_RESULT, f"this `if` gives a value, so {problem}", test.span)
    elif len(endings) == 2 and is_sure and endings[0][0] != endings[1][0]:
        message = f"both branches must end by binding one name, not `{endings[0][0]}` and `{endings[1][0]}`"
        parser.report(
            rules.GRAPH_RESULT, message, endings[1][2], (endings[0][2], "the other branch ends here")
        )
    for name, _, span in reversed(endings):
        parser.frame.add(Binding(name, variable, span))
    graph.last = (endings[0][0], variable, endings[0][2]) if endings else (_UNNAMED, UNKNOWN, test.span)


@dialect.handles(ast.Return)
def _return(parser: Parser, node: ast.Return) -> None:
    graph, span = graph_of(parser), parser.span(node)
    result = parser.argument(node.value) if node.value else Argument(None, span)
    if result.value is None:
        parser.report(rules.GRAPH_RESULT, "a `return` needs a value; for none, return `R.tuple()`", span)
        result = Argument(FAILED, span)
    if graph.depth == len(parser.callers):
        _set_result(parser, result, span)
    else:
        parser.returned.append(result.value)


def _set_result(parser: Parser, result: Argument, span: Span) -> None:
    graph = graph_of(parser)
    if graph.result:
        parser.report(
            rules.GRAPH_RESULT,
            "a Relax function returns only once",
            span,
            (graph.result[1], "the first time"),
        )
    elif graph.in_branch and not graph.last:
        message = "a branch cannot return; bind one name in both branches, and return it after the `if`"
        parser.report(rules.GRAPH_RESULT, message, span, subject=message)
    # Bindings that the value needs may follow the block's `R.output`.
    block, ended = graph.dataflow, graph.dataflow.ended_at if graph.dataflow else None
    if block:
        block.ended_at = None
    graph.result = leaf(parser, to_operand(parser, result)), span
    if block:
        block.ended_at = ended
        # What is returned from inside a block outlives it.
        for node in walk([graph.result[0]]):
            if isinstance(node, RelaxVar):
                parser.replay.will_mutate(node)
                node.is_dataflow = False


@dialect.builtin(Category.SPECIAL, {"R.func_ret_value": "Sets the function's result, as `return` does."})
def _return_value(call: BuiltinCall) -> Value:
    _set_result(call.parser, call["value"], call.span)
    return None
