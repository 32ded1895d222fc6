"""Schedulable blocks: their axes, regions, predicate and initialiser."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

from ir_parser.diagnostics.findings import Fault, are, count
from ir_parser.dialects.tir import migration, rules
from ir_parser.dialects.tir.builder import TirScope, UnknownScope, at_top_of, builder_of, dialect, sequence
from ir_parser.dialects.tir.builtins.loops import LoopScope
from ir_parser.dialects.tir.convert import (
    opaque,
    reject,
    to_condition,
    to_dtype,
    to_integer,
    to_list,
    to_mapping,
    to_number,
    to_string,
)
from ir_parser.dialects.tir.handlers import access
from ir_parser.dialects.tir.values import TirScopeKind
from ir_parser.ir.expr import Buffer, Expr, IntImm, Range, Role, TensorLoad, TensorRegion, Var
from ir_parser.ir.kinds import NameKind
from ir_parser.ir.printer import show
from ir_parser.ir.span import Span
from ir_parser.ir.stmt import IterVar, MatchBufferRegion, SBlock, SBlockRealize, Stmt
from ir_parser.ir.types import BOOL, DType
from ir_parser.script.frames import ScopeKind
from ir_parser.script.parser import BuiltinCall, Category, Parser
from ir_parser.script.values import UNKNOWN, Argument, Value, is_plain

_AXES = {
    "spatial": ("DataPar", NameKind.SPATIAL_AXIS),
    "reduce": ("CommReduce", NameKind.REDUCTION_AXIS),
    "scan": ("Ordered", NameKind.SCAN_AXIS),
    "opaque": ("Opaque", NameKind.OPAQUE_AXIS),
}
_LETTERS = {"S": "spatial", "R": "reduce"}


@dataclass(eq=False)
class BlockScope(TirScope):
    name: str | None
    realized: bool
    axes: list[IterVar] = field(default_factory=list)
    bindings: list[Expr] = field(default_factory=list)
    buffers: list[Buffer] = field(default_factory=list)
    matches: list[MatchBufferRegion] = field(default_factory=list)
    regions: dict[str, tuple[TensorRegion, ...]] = field(default_factory=dict)
    attrs: dict[str, Value] = field(default_factory=dict)
    predicate: Expr | None = None
    init: Stmt | None = None
    declared: dict[str, Span] = field(default_factory=dict)
    """The span of each declaration that a block may have only once."""
    certain: bool = True

    def wrap(self, body: Stmt) -> Stmt:
        reads, writes = self.regions.get("T.reads"), self.regions.get("T.writes")
        block = SBlock(
            self.span,
            tuple(self.axes),
            reads,
            writes,
            self.name,
            tuple(self.buffers),
            tuple(self.matches),
            self.init,
            body,
            self.attrs,
            self.declared,
            self.certain,
        )
        if not self.realized:
            return block
        return SBlockRealize(
            self.span, tuple(self.bindings), self.predicate or IntImm(self.span, BOOL, 1), block
        )


@dataclass(eq=False)
class InitScope(TirScope):
    block: BlockScope | None

    def finish(self, parser: Parser, parent: TirScope) -> None:
        if self.block and self.block.init is None:
            self.block.init = sequence(self.statements, self.span)
        else:
            super().finish(parser, parent)


def require_schedulable(call: BuiltinCall, advice: str = "") -> None:
    """Report a builtin that only schedulable functions may use, once for each function."""
    function = builder_of(call.parser).function
    if function and (function.s_tir is False or function.lacks_flag):
        function.lacks_flag = False
        message = f"`{call.name}` needs `s_tir=True` on this decorator{advice}"
        used = call.span, f"`{call.name}` is used here"
        call.parser.replay.forbid()  # The decorator may be edited.
        fix = migration.schedulable_fix(function.decorator)
        call.parser.report(rules.SCHEDULABLE_ONLY, message, function.decorator, used, fix=fix)


@dialect.builtin(
    Category.WITH, {"T.sblock": "Opens a block, the unit that a schedule transforms."}, concise=True
)
def _block(call: BuiltinCall) -> Value:
    if function := builder_of(call.parser).function:
        function.has_blocks = True
        # Without the check for well-formedness, TVM lets a block stand in any function.
        if function.check_well_formed:
            require_schedulable(call)
    name = to_string(call.parser, call["name"], "the block's name")
    return BlockScope(call.span, ScopeKind.BLOCK, name, realized=call["no_realize"].value is not True)


def _once(call: BuiltinCall) -> BlockScope | None:
    """Return the block that this declaration belongs to, and report the declaration if it is repeated."""
    block = at_top_of(call, BlockScope, "block")
    if block and (first := block.declared.get(call.entry.name)):
        message = f"this block already has a `{call.name}`; merge the two"
        call.parser.report(rules.REPEATED_DECLARATION, message, call.span, (first, "the first one"))
    elif block and not builder_of(call.parser).undecided_within(block):
        block.declared[call.entry.name] = call.span
    elif block:
        block.certain = False
    return block


@dialect.builtin(
    Category.WITH, {"T.init": "Runs before the first step of the block's reduction."}, concise=True
)
def _init(call: BuiltinCall) -> Value:
    return InitScope(call.span, TirScopeKind.INIT, _once(call))


@dialect.builtin(Category.SPECIAL, {"T.where": "Runs the block only where a condition on its loops holds."})
def _where(call: BuiltinCall) -> Value:
    value, span = call["predicate"]
    predicate = to_condition(call.parser, Argument(bool(value) if value in (0, 1) else value, span))
    if block := _once(call):
        block.predicate = predicate
    return None


@dialect.builtin(
    Category.SPECIAL,
    {
        "T.reads": "Lists the regions that the block reads.",
        "T.writes": "Lists the regions that the block writes.",
    },
)
def _regions(call: BuiltinCall) -> Value:
    given = call.bound.rest or []
    if len(given) == 1 and isinstance(given[0].value, tuple | list):
        given = given[0].items()
    regions = []
    for argument in given:
        if isinstance(argument.value, TensorLoad):
            regions.append(access.point_region(call.parser, argument.value))
        elif isinstance(argument.value, TensorRegion):
            regions.append(argument.value)
        else:
            reject(call.parser, argument, "a region such as `A[i, 0:16]`")
    if block := _once(call):
        block.regions[call.entry.name] = tuple(regions)
        block.certain &= call.bound.rest is not None and len(regions) == len(given)
    return None


@dialect.builtin(Category.SPECIAL, {"T.sblock_attr": "Annotates the enclosing block."})
def _attributes(call: BuiltinCall) -> Value:
    attrs, builder = to_mapping(call.parser, call["attrs"]) or {}, builder_of(call.parser)
    block = builder.nearest(BlockScope)
    if block is None and not builder.nearest(UnknownScope):
        raise Fault(rules.PLACEMENT, f"`{call.name}` must stand inside a block")
    if block and not builder.undecided:
        for key, value in attrs.items():
            earlier = block.attrs.setdefault(key, value)
            if earlier is not value and isinstance(value, dict):
                # TVM merges the two dictionaries.
                block.attrs[key] = UNKNOWN
            if earlier != value and is_plain(earlier, value) and not isinstance(value, dict):
                message = f"this block's `{key}` is already {earlier!r}"
                raise Fault(rules.REPEATED_DECLARATION, message, call["attrs"].span)
    return None


def _owner(call: BuiltinCall) -> BlockScope | None:
    """Return the block that an axis belongs to. A misplaced axis has none, so it is reported only once."""
    block = at_top_of(call, BlockScope, "block")
    return block if block and builder_of(call.parser).is_innermost(block) else None


def _add_axis(
    call: BuiltinCall,
    block: BlockScope | None,
    kind: str,
    domain: Range | None,
    binding: Expr,
    dtype: DType | None,
) -> Var:
    iter_type, role = _AXES[kind]
    var = Var(call.span, dtype, role=Role(role, domain, f"Bound to {show(binding)}"))
    if block:
        block.axes.append(IterVar(call.span, domain, var, iter_type))
        block.bindings.append(binding)
        block.certain &= not builder_of(call.parser).undecided_within(block)
    else:
        call.parser.mark_escaped(var)
    return var


def _domain(parser: Parser, dom: Argument) -> Range:
    if isinstance(dom.value, tuple | list) and len(dom.value) >= 2:
        start, stop = (to_integer(parser, item, "an axis's bound") for item in dom.items()[:2])
        return access.between(start, stop, dom.span)
    extent = to_integer(parser, dom, "an axis's extent")
    return Range(dom.span, access.integer(0, dom.span, extent), extent)


@dialect.builtin(
    Category.SPECIAL,
    {
        "T.axis.spatial": "Declares a block axis whose iterations are independent.",
        "T.axis.reduce": "Declares a block axis that is reduced over.",
        "T.axis.scan": "Declares a block axis whose iterations run in order.",
        "T.axis.opaque": "Declares a block axis that a schedule must leave alone.",
    },
)
def _axis(call: BuiltinCall) -> Value:
    parser, domain = call.parser, _domain(call.parser, call["dom"])
    binding = to_number(parser, call["binding"], "the axis's value")
    if binding.dtype and binding.dtype.is_float:
        binding = to_integer(parser, call["binding"], "an axis's value")
    asked, extent = to_dtype(parser, call["dtype"]), domain.extent.dtype
    dtype = replace(asked, bits=max(asked.bits, extent.bits)) if asked and extent else None
    if dtype and extent and dtype != extent:
        message = f"the axis is {dtype} but its extent is {extent}; they must have one signed dtype"
        parser.report(rules.DTYPE_MISMATCH, message, call["dom"].span)
    kind = next(kind for kind in _AXES if parser.language.catalog.find(f"T.axis.{kind}") is call.entry)
    return _add_axis(call, _owner(call), kind, domain, binding, dtype)


@dialect.builtin(
    Category.SPECIAL,
    {"T.axis.remap": "Declares one axis for each loop variable: S for spatial, R for reduction."},
)
def _remap(call: BuiltinCall) -> Value:
    parser, block = call.parser, _owner(call)
    letters = to_string(parser, call["kinds"], 'the kinds of the axes, such as "SSR"')
    bindings = to_list(parser, call["bindings"], "a list of loop variables")
    if block and (letters is None or bindings is None):
        block.certain = False
    if letters is None or bindings is None:
        return UNKNOWN
    if len(letters) != len(bindings):
        given = f"{count(len(bindings), 'loop variable')} {are(len(bindings))} given"
        raise Fault(
            rules.AXIS_BINDING,
            f"`{letters}` has {count(len(letters), 'letter')} but {given}",
            call["kinds"].span,
        )
    if wrong := next((letter for letter in letters if letter not in _LETTERS), None):
        message = f"`{wrong}` is no kind of axis; use `S` for spatial or `R` for reduction"
        raise Fault(rules.AXIS_BINDING, message, call["kinds"].span)
    axes = []
    for letter, item in zip(letters, bindings, strict=True):
        binding, domain = _loop_variable(parser, item)
        axes.append(_add_axis(call, block, _LETTERS[letter], domain, binding, binding.dtype))
    return axes[0] if len(axes) == 1 else tuple(axes)


def _loop_variable(parser: Parser, item: Argument) -> tuple[Expr, Range | None]:
    value, builder = to_number(parser, item, "a loop variable"), builder_of(parser)
    loops = (scope for scope in builder.stack if isinstance(scope, LoopScope))
    if isinstance(value, Var) and any(value in loop.variables for loop in loops):
        return value, value.role.domain
    if value.dtype and not (isinstance(value, Var) and builder.undecided):
        message = f"`{item.span.text()}` is not the variable of an enclosing loop; use `T.axis.spatial`"
        parser.report(rules.AXIS_BINDING, message, item.span)
    return opaque(item), None
