"""Reads a kernel's statements into an outline, with the table's effect for each instruction."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import zip_longest

from ir_parser.checks.sync.instructions import loads, teams, tensor_cores
from ir_parser.checks.sync.instructions.operation import Invocation, Kernel
from ir_parser.checks.sync.instructions.table import effect_of
from ir_parser.checks.sync.machine import warp_barriers
from ir_parser.checks.sync.machine.cluster import Cluster, Step
from ir_parser.checks.sync.machine.warps import UNSET, Strand
from ir_parser.checks.sync.program.arithmetic import Term, binary
from ir_parser.checks.sync.program.expressions import Terms, is_private, pointee
from ir_parser.checks.sync.program.launch import bound_thread, kernels
from ir_parser.checks.sync.program.outline import Assignment, Control, Item, Jump
from ir_parser.checks.sync.program.provenance import buffer_of
from ir_parser.ir.expr import OUTPUT, Binary, Buffer, Call, Expr, IntImm, Select, TensorLoad, Var
from ir_parser.ir.layout import Placement
from ir_parser.ir.node import Node, children
from ir_parser.ir.outline import substatements
from ir_parser.ir.purity import JUMPS
from ir_parser.ir.span import Reach, Span
from ir_parser.ir.stmt import (
    AllocBuffer,
    Bind,
    BufferStore,
    DeclBuffer,
    Evaluate,
    For,
    IfThenElse,
    Return,
    SBlockRealize,
    SeqStmt,
    Stmt,
    TilePrimitiveCall,
    Undecided,
    While,
)
from ir_parser.syntax.pauses import pause


class Translator:
    """Reads the host's code before one kernel for its values, and the kernel for its effects too."""

    def __init__(self, kernel: Kernel, root: Stmt, unfollowed: Sequence[Span]) -> None:
        self._kernel, self._root = kernel, root
        self._outline, self._expressions = kernel.outline, kernel.expressions
        self._is_on_device = False
        self._unfollowed = sorted(unfollowed, key=lambda span: span.order)
        self._positions = [span.order for span in self._unfollowed]
        self._passed = 0
        self._left: list[tuple[Control | None, list[Item]]] = []
        """The blocks in which a statement has ended since the last one began."""

    def statement(self, statement: Stmt) -> None:
        pause()
        if statement is self._root and not self._is_on_device:
            self._pass(statement.span)
            self._is_on_device = True
            self.statement(statement)
            self._pass(None)
            self._is_on_device = False
        elif isinstance(statement, SeqStmt):
            for inner in statement.seq:
                self.statement(inner)
        elif self._is_on_device or statement not in kernels(statement):
            self._pass(statement.span)
            if statement.span.origin.reach is Reach.CERTAIN:
                self._certain(statement)
            else:
                with self._kernel.when(statement.span, lambda: None):
                    self._certain(statement)
            self._left.append(self._outline.place)

    def _pass(self, span: Span | None) -> None:
        """Stop at any call that the parser could not follow between the last statement and this one.

        Such a call left no statement. It may be in any block between the two, so each gets the stop.
        """
        left, self._left = self._left, []
        if not self._positions:
            return
        passed = bisect_right(self._positions, span.order) if span else len(self._positions)
        if passed > self._passed and self._is_on_device:
            call = self._unfollowed[self._passed]
            for place in (*left, self._outline.place) if span else left:
                with self._outline.inside(*place):
                    self._kernel.stop(call, f"`{call.text()}` is not known until the file runs")
        self._passed = passed

    def _certain(self, statement: Stmt) -> None:
        expressions, span = self._expressions, statement.span
        match statement:
            case Evaluate(value=Call(op=op)) if op in JUMPS:
                self._jump(JUMPS[op])
            case Evaluate(value=value):
                self._evaluate(value)
            case Bind(var=var, value=value):
                self._evaluate(value)
                expressions.assign(var, span, value)
            case BufferStore():
                self._store(statement)
            case AllocBuffer(buffer=buffer) if is_private(buffer):
                self._outline.definition(buffer, partial(self._unset, buffer))
            case AllocBuffer(buffer=buffer) if teams.holds_barriers(buffer):
                teams.allocate(self._kernel, statement)
            case DeclBuffer(buffer=buffer, data=data):
                self._declare(buffer, data, span)
            case TilePrimitiveCall(op=op, args=arguments, names=names):
                operation = Invocation(self._kernel, statement, op, arguments, names)
                effect_of(operation)(operation)
            case IfThenElse(condition=condition, then_case=then_case, else_case=else_case):
                self._evaluate(condition)
                control = self._outline.control(span, partial(expressions.term, condition), condition)
                for items, arm in ((control.body, then_case), (control.rest, else_case)):
                    with self._outline.inside(control, items):
                        self._body(*filter(None, [arm]))
            case Undecided(body=body, condition=given):
                with self._kernel.when(span, partial(expressions.term, given), *filter(None, [given])):
                    self._body(body)
            case For(kind="parallel") if self._kernel.has_teams:
                self._share_out(statement)
            case For(annotations={"num_stages": _}) if self._kernel.has_teams:
                with self._kernel.when(span, lambda: None) as control:
                    control.obstacle = "is rearranged by the compiler"
                    self._count(statement)
            case For() if not bound_thread(statement):
                self._count(statement)
            case While(condition=condition, body=body):
                self._evaluate(condition)
                loop = self._outline.control(
                    span, partial(expressions.term, condition), condition, is_loop=True
                )
                with self._outline.inside(loop, loop.body):
                    self._body(body)
                with self._outline.inside(loop, loop.rest):
                    self._end_iteration(loop)
                    self._evaluate(condition)
            case Return() if self._is_on_device:
                self._jump("return")
            case SBlockRealize(block=block, iter_values=values, predicate=predicate):
                for axis, value in zip(block.iter_vars, values, strict=False):
                    expressions.assign(axis.var, span, value)
                with self._kernel.when(span, lambda: None if block.init else expressions.term(predicate)):
                    self._body(*substatements(statement))
            case _:
                self._body(*substatements(statement))

    def _jump(self, keyword: str) -> None:
        if keyword == "return":
            self._outline.synchronisation(lambda: _return)
        else:
            self._outline.jump(Jump(keyword))

    def _body(self, *statements: Stmt) -> None:
        for statement in statements:
            self.statement(statement)

    def _unset(self, buffer: Buffer) -> Step:
        slot = self._outline.slot(buffer)
        return lambda cluster, strand: strand.registers.__setitem__(slot, UNSET)

    def _declare(self, buffer: Buffer, data: Expr, span: Span) -> None:
        expressions = self._expressions
        if owner := buffer_of(self._outline, data):
            expressions.views[buffer] = owner
        if owner and is_private(owner) and (parts := _parts(expressions, buffer, owner, data)):
            expressions.renamed[buffer] = expressions.renamed.setdefault(owner, owner)
            if parts > 1:
                expressions.parts[buffer] = parts
            return
        self._evaluate(data)
        if is_private(buffer):
            expressions.aliased.add(buffer)
        else:
            expressions.assign(buffer, span, data)

    def _store(self, store: BufferStore) -> None:
        buffer = store.buffer
        for operand in (store.value, *store.indices):
            self._evaluate(operand)
        place = TensorLoad(store.span, store.value.ty, buffer, store.indices)
        if is_private(buffer):
            self._expressions.assign(place, store.span, store.value)
        elif self._is_shared(buffer):
            loads.element(self._kernel, place, store.value)
        else:
            self._expressions.contents.pop(self._kernel.root(buffer), None)

    def _is_shared(self, buffer: Buffer) -> bool:
        scopes = (buffer.ty.storage_scope, self._kernel.root(buffer).ty.storage_scope)
        return self._is_on_device and any(scope is None or scope.startswith("shared") for scope in scopes)

    def _end_iteration(self, loop: Control) -> None:
        if self._kernel.has_teams and loop.synchronises:
            teams.count_iteration(self._kernel, loop)

    def _share_out(self, loop: For) -> None:
        """Run the first iteration, which some thread does. Each thread's variables are then unknown."""
        self._expressions.assign(loop.loop_var, loop.span, loop.min)
        extent = partial(self._expressions.term, loop.extent)
        with self._kernel.when(loop.span, lambda: binary("GT", None, extent(), 0)) as control:
            self._body(loop.body)
        for variable in [*control.assigned]:
            if isinstance(variable, Buffer):
                self._expressions.assign_term(variable, Assignment(loop.span, None), lambda: None)

    def _count(self, loop: For) -> None:
        expressions, var, span = self._expressions, loop.loop_var, loop.span
        for bound in (loop.min, loop.extent):
            self._evaluate(bound)
        end = Var(span, var.ty)
        expressions.assign(var, span, loop.min)
        expressions.assign(end, span, Binary(span, None, "Add", loop.min, loop.extent))
        test = Binary(span, None, "LT", var, end)
        control = self._outline.control(span, partial(expressions.term, test), test, is_loop=True)
        with self._outline.inside(control, control.body):
            self._body(loop.body)
        with self._outline.inside(control, control.rest):
            self._end_iteration(control)

            def following() -> Term:
                return binary(
                    "Add", None, expressions.term(var), expressions.term(loop.step) if loop.step else 1
                )

            expressions.assign_term(var, Assignment(span, ()), following)

    def _evaluate(self, root: Node) -> None:
        """Add the effects of the loads and calls in an expression, innermost first."""
        seen: set[Node] = set()

        def visit(node: Node) -> None:
            if isinstance(node, Var | IntImm | Buffer) or node in seen:
                return
            seen.add(node)
            match node:
                case (
                    Call(op="tirx.if_then_else", args=(condition, a, b))
                    | Select(condition=condition, true_value=a, false_value=b)
                ):
                    visit(condition)
                    visit_if(a, condition, "NE")
                    visit_if(b, condition, "EQ")
                case Binary(op="And" | "Or" as op, a=a, b=b):
                    visit(a)
                    visit_if(b, a, "NE" if op == "And" else "EQ")
                case Call():
                    self._call(node, visit)
                case _:
                    for inner in children(node):
                        visit(inner)
                    if isinstance(node, TensorLoad) and self._is_shared(node.source):
                        loads.element(self._kernel, node, None)

        def visit_if(node: Node, condition: Node, comparison: str) -> None:
            with self._kernel.when(
                node.span, lambda: binary(comparison, None, self._expressions.term(condition), 0)
            ):
                visit(node)

        visit(root)

    def _call(self, call: Call, visit: Callable[[Node], None]) -> None:
        if call.op in ("tirx.address_of", "tirx.buffer_data"):
            buffer, indices = pointee(call) or (call.args[0] if call.args else None, ())
            if isinstance(buffer, Buffer) and is_private(buffer):
                self._expressions.aliased.add(self._expressions.renamed.get(buffer, buffer))
            for index in indices:
                visit(index)
            return
        operation = Invocation(self._kernel, call, call.op, call.args, call.names)
        effect = effect_of(operation)
        for argument, name in zip_longest(call.args, call.names[: len(call.args)]):
            is_written = name == OUTPUT or (name == "desc" and effect is tensor_cores.encode_descriptor)
            if not is_written:
                visit(argument)
        if not self._is_on_device and "call_packed" not in call.op:
            return
        if call.op.startswith("tirx.ptx.") and (predicate := operation.get("pred")):
            with self._kernel.when(predicate.span, partial(self._expressions.term, predicate)):
                effect(operation)
        else:
            effect(operation)


def _parts(expressions: Terms, view: Buffer, owner: Buffer, data: Expr) -> int:
    """If a view shows a buffer's integers in order, return how many of its own make one, or else 0."""
    types, size = (view.ty, owner.ty), expressions.size(view)
    is_plain = all(
        ty.dtype
        and ty.dtype.is_integer
        and not (ty.dtype.is_vector or ty.elem_offset or ty.strides)
        and (
            ty.layout == "default"
            or (
                ty.placement and replace(ty.placement, bits=None) == Placement.row_major(ty.placement.extents)
            )
        )
        for ty in types
    )
    is_direct = isinstance(data, Call) and data.args == (owner,)
    if (
        not (size and is_plain and is_direct and view.ty.dtype and owner.ty.dtype)
        or owner in expressions.parts
    ):
        return 0
    parts = owner.ty.dtype.bits // view.ty.dtype.bits
    return parts if size == (expressions.size(owner) or 0) * parts else 0


def _return(cluster: Cluster, strand: Strand) -> bool:
    strand.warp.has_returned = True
    warp_barriers.leave(cluster, strand)
    return True
