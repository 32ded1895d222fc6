"""Applies TVM's well-formedness rules, and adds the place and the reason that TVM leaves out."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial

from ir_parser.checks.well_formed import rules
from ir_parser.checks.well_formed.rematch import matched_again
from ir_parser.checks.well_formed.variable_use import Usage, Variable, usage_of, variables_in
from ir_parser.diagnostics.findings import Finding, Note, Rule
from ir_parser.dialects.module.rules import UNBOUND_VARIABLE
from ir_parser.ir.expr import Buffer, Let, Var
from ir_parser.ir.kinds import NameKind
from ir_parser.ir.node import Node, children
from ir_parser.ir.paths.to_source import statements_around
from ir_parser.ir.span import Span
from ir_parser.ir.stmt import (
    AllocBuffer,
    AttrStmt,
    Bind,
    DeclBuffer,
    For,
    IfThenElse,
    IterVar,
    PrimFunc,
    SBlock,
    SBlockRealize,
    ScopeIdDefStmt,
    SeqStmt,
    Stmt,
    Undecided,
    While,
)

Step = Callable[[], None]

_NEVER_DEFINED = {
    NameKind.THREAD_INDEX: "is not launched here; put this inside its `T.launch_thread`",
    NameKind.BUFFER_FIELD: "has no value, since only a parameter or `T.match_buffer` can supply one",
    NameKind.VARIABLE: "is used but never given a value; make it a parameter, or an extent of one",
    NameKind.DIMENSION: "has no value, since it is neither a parameter nor an extent of one",
    NameKind.BUFFER: "is not declared; make it with `T.decl_buffer` or `T.alloc_buffer`",
}


_OUT_OF_SCOPE = "is not defined yet here: a block's axes, regions and buffers come before its body in the IR"


def check(function: Node) -> Iterator[Finding]:
    if isinstance(function, PrimFunc) and function.check_well_formed:
        for finding in _Verifier(function).run():
            yield finding if function.is_verified else replace(finding, rule=rules.ILL_FORMED_MEMBER)


def use_in(context: Span, variable: Variable) -> Span:
    """Return the place within `context` that names the variable, or all of `context`."""
    nodes = [*ast.walk(context.node)] if isinstance(context.node, ast.AST) else []
    if isinstance(getattr(context.node, "ctx", None), ast.Store):
        # The span of a store is its target, but the variable may be its value.
        nodes += ast.walk(statements_around(context.origin.fragment, context.node)[-1])
    named = (node for node in nodes if isinstance(node, ast.Name) and node.id == variable.name)
    return Span(context.origin, next(named, context.node))


class _Verifier:
    def __init__(self, function: PrimFunc) -> None:
        self._function = function
        self._findings: list[Finding] = []
        self._pending: list[Step] = []
        self._live: dict[Variable, None] = {}
        """The variables in scope, in order of definition, so that a scope ends by dropping the last."""
        self._ever: set[Variable] = set()
        self._leaked: set[Variable] = set()
        self._undecided = 0
        self._blocks: list[SBlock] = []
        self._loop_depth: dict[Variable, int] = {}
        self._missing: list[tuple[Variable, Span]] = []

    def run(self) -> list[Finding]:
        for variable in variables_in(self._function.params):
            self._define(variable)
        self._statement(self._function.body)
        while self._pending:
            self._pending.pop()()
        for variable, span in self._missing:
            self._report_missing(variable, span)
        return self._findings

    def _then(self, *steps: Step) -> None:
        self._pending.extend(reversed(steps))

    def _define(self, variable: Variable) -> None:
        self._live[variable] = None
        self._ever.add(variable)
        if self._undecided:
            self._leaked.add(variable)

    def _scoped(self, body: Stmt | None, *defined: Variable) -> None:
        size = len(self._live)
        for variable in defined:
            self._define(variable)
        self._then(partial(self._statement, body), partial(self._drop_to, size))

    def _drop_to(self, size: int) -> None:
        while len(self._live) > size:
            self._live.popitem()

    def _is_sound(self, usage: Usage) -> bool:
        """Whether there is nothing to report in a statement, so that it need not be walked."""
        unaccounted = self._function.unaccounted
        missing = usage.free.difference(self._live) - self._leaked
        return (
            not usage.is_suspect
            and missing.isdisjoint(self._ever)
            and missing.isdisjoint(usage_of(self._function.body).defined)
            and (unaccounted is None or missing <= unaccounted)
            and usage.bound.isdisjoint(self._ever)
            and self._loop_depth.keys().isdisjoint(usage.free if self._blocks else usage.fenced)
        )

    def _statement(self, statement: Stmt | None) -> None:
        match statement:
            case None:
                pass
            case _ if self._is_sound(usage := usage_of(statement)):
                self._live.update(dict.fromkeys(usage.live))
                self._ever |= usage.defined
                self._leaked |= usage.defined if self._undecided else usage.leaked
            case SeqStmt(seq=seq):
                self._then(*(partial(self._statement, item) for item in seq))
            case Bind(var=var, value=value):
                self._use([value], statement.span)
                if var in self._ever and var not in self._leaked:
                    self._report(rules.REBOUND_VARIABLE, var, "already has a value", statement.span)
                self._define(var)
            case AllocBuffer(buffer=buffer) | DeclBuffer(buffer=buffer):
                self._use([buffer.ty, *list(children(statement))[1:]], statement.span)
                self._define(buffer)
            case ScopeIdDefStmt(def_=definition):
                self._use(definition.extents or (), statement.span)
                for var in definition.def_ids:
                    self._define(var)
            case For(loop_var=var, body=body):
                self._use([statement.min, statement.extent], statement.span)
                self._loop_depth[var] = len(self._blocks)
                self._scoped(body, var)
            case AttrStmt(node=node, value=value, body=body):
                self._use(
                    [value] if node is None or isinstance(node, IterVar) else [node, value], statement.span
                )
                self._scoped(body, *([node.var] if isinstance(node, IterVar) else []))
            case While(condition=condition, body=body):
                self._use([condition], statement.span)
                self._scoped(body)
            case IfThenElse(condition=condition, then_case=then_case, else_case=else_case):
                self._use([condition], statement.span)
                self._then(partial(self._scoped, then_case), partial(self._scoped, else_case))
            case Undecided(body=body):
                self._undecided += 1
                self._then(partial(self._statement, body), self._leave_undecided)
            case SBlockRealize(iter_values=values, predicate=predicate, block=block):
                for axis, value in zip(block.iter_vars, values, strict=True):
                    self._use([value], axis.span)
                self._use([predicate], statement.span)
                self._block(block)
            case SBlock():
                self._block(statement)
            case _:
                self._use(children(statement), statement.span)

    def _leave_undecided(self) -> None:
        self._undecided -= 1

    def _block(self, block: SBlock) -> None:
        size = len(self._live)
        for axis in block.iter_vars:
            self._use(filter(None, [axis.dom]), axis.span)
            self._define(axis.var)
        for buffer in block.alloc_buffers:
            self._use([buffer.ty], buffer.ty.span)
            self._define(buffer)
        if block.iter_vars:
            self._blocks.append(block)
            self._then(self._leave_block)
        for match in block.match_buffers:
            self._use([match.source], match.span)
            for variable in variables_in([match.buffer]):
                self._define(variable)
        self._use([*(block.reads or ()), *(block.writes or ())], block.span)
        self._then(
            partial(self._scoped, block.init), partial(self._scoped, block.body), partial(self._drop_to, size)
        )

    def _leave_block(self) -> None:
        self._blocks.pop()

    def _use(self, roots: Iterable[Node], context: Span) -> None:
        pending = [(root, context) for root in roots][::-1]
        seen: set[Node] = set()
        while pending:
            node, around = pending.pop()
            if isinstance(node, Var | Buffer):
                self._use_variable(node, around)
            elif node not in seen:
                seen.add(node)
                if isinstance(node, Let):
                    self._leaked.add(node.var)
                # An expression that came through a name was written elsewhere, where it may have been fine.
                inner = (
                    node.span if node.span.origin == around.origin and _near(node.span, context) else around
                )
                pending.extend((child, inner) for child in reversed([*children(node)]))

    def _use_variable(self, variable: Variable, context: Span) -> None:
        if variable not in self._live:
            if variable not in self._leaked:
                self._missing.append((variable, context))
        elif self._loop_depth.get(variable, len(self._blocks)) < len(self._blocks):
            block = self._blocks[-1]
            problem = (
                f'is a loop variable from outside block "{block.name_hint or "?"}", which has axes; '
                f"bind it to one, as in `v{variable.name} = T.axis.spatial(extent, {variable.name})`"
            )
            note = block.span, "the block"
            self._report(rules.LOOP_VARIABLE_IN_BLOCK, variable, problem, context, note, within=block)

    def _report_missing(self, variable: Variable, context: Span) -> None:
        unaccounted = self._function.unaccounted
        kind = variable.role.kind if isinstance(variable, Var) else NameKind.BUFFER
        is_free = variable not in self._ever or kind is NameKind.THREAD_INDEX
        if is_free and (unaccounted is None or variable in unaccounted):
            return
        declared = variable.span
        if is_free and isinstance(variable, Buffer) and (again := matched_again(self._function, variable)):
            self._findings.append(again)
        elif is_free and kind is NameKind.VARIABLE and variable.name and declared.origin == context.origin:
            used = use_in(context, variable), "used here"
            self._findings.append(
                Finding(UNBOUND_VARIABLE, f"`{variable.name}` {_NEVER_DEFINED[kind]}", declared, (used,))
            )
        else:
            problem = _NEVER_DEFINED.get(kind, "is not defined here") if is_free else _OUT_OF_SCOPE
            # Only a translated script lets a name outlive its scope in the IR.
            if not is_free and self._function.path_naming and not self._function.s_tir:
                problem = _has_ended(variable)
            self._report(UNBOUND_VARIABLE, variable, problem, context)

    def _report(
        self,
        rule: Rule,
        variable: Variable,
        problem: str,
        context: Span,
        *related: Note,
        within: object = None,
    ) -> None:
        name = f"`{variable.name}`" if variable.name else f"`{variable.span.text()}`"
        notes = (variable.span, f"{name} comes from here"), *related
        self._findings.append(
            Finding(rule, f"{name} {problem}", use_in(context, variable), notes, (variable, within))
        )


def _has_ended(variable: Variable) -> str:
    problem = "is used after the end of the loop or scope that defines it"
    if isinstance(variable, Var) and variable.role.kind is NameKind.BINDING and variable.dtype:
        return (
            f"{problem}; to update it there, declare it before as `{variable.name}: T.{variable.dtype} = ...`"
        )
    return problem


def _near(inner: Span, statement: Span) -> bool:
    return inner.node.lineno >= statement.node.lineno
