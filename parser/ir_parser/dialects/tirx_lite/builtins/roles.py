"""Warp roles. Each is a branch on the warp's index, and together they must cover the block."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from ir_parser.diagnostics.findings import Fault
from ir_parser.dialects.tir import arithmetic
from ir_parser.dialects.tir.builder import TirScope, builder_of
from ir_parser.dialects.tir.builtins.control import IfScope
from ir_parser.dialects.tir.convert import to_condition, to_number
from ir_parser.dialects.tir.lang import roles as library_roles
from ir_parser.dialects.tir.lang.objects import Emitter
from ir_parser.dialects.tirx_lite import rules
from ir_parser.dialects.tirx_lite.builder import WARP_SIZE, KernelScope, dialect, is_certain, kernel_of
from ir_parser.dialects.tirx_lite.builtins.launch import thread_index
from ir_parser.dialects.tirx_lite.builtins.objects import emitting, member
from ir_parser.dialects.tirx_lite.values import TracedObject, WarpSet
from ir_parser.ir.expr import Binary, Expr, Opaque
from ir_parser.ir.span import Span
from ir_parser.ir.types import BOOL, INT32
from ir_parser.script.frames import ScopeKind
from ir_parser.script.parser import Behaviour, Parser
from ir_parser.script.values import UNKNOWN, Argument, Description, Unknown, Value, length

_ROLE, _GROUP, _REGISTER_SCOPE = "Role", "WarpGroup", "RegisterScope"
_CLASSES = {"role": _ROLE, "warpgroup": _GROUP, "register_scope": _REGISTER_SCOPE}
_NOUNS = {_ROLE: "role", _GROUP: "warpgroup", _REGISTER_SCOPE: "register scope"}
_GROUP_WARPS = 4
_MOST_WARPS = 1024
_REGISTER_COUNTS = range(24, 257, 8)
_REGISTER_FILE = 65_536
_MOST_AT_ENTRY = 255


@dataclass(eq=False)
class _RoleScope(IfScope):
    role: WarpSet | None = None


@emitting({"specialize": "Divides the block's warps into roles, each of which is entered by `with`."})
def _specialize(made: Emitter) -> Value:
    kernel = kernel_of(made.parser)
    if kernel and not is_certain(made.parser):
        kernel.has_unknown_roles = True
    elif kernel and kernel.specialized_at:
        first = kernel.specialized_at, "first called here"
        made.parser.report(rules.KERNEL_CONTRACT, f"a kernel calls `{made.call.name}` once", made.span, first)
    elif kernel:
        kernel.specialized_at = made.span
    return TracedObject(made.span, "Specialize", {})


@emitting(
    {
        "Specialize:role": "Gives a range of warps a role, and perhaps a number of registers.",
        "Specialize:warpgroup": "Groups four warps, whose roles then share one number of registers.",
        "Specialize:register_scope": "Gives whole warpgroups a number of registers, from its `emit()` on.",
    }
)
def _declare(made: Emitter) -> Value:
    parser, call, kernel = made.parser, made.call, kernel_of(made.parser)
    class_name, name, warps = _CLASSES[call.entry.name.rpartition(".")[2]], call["name"].value, None
    with parser.recovering(call["warps"].span.node):
        warps = _warp_range(call["warps"], class_name)
    with parser.recovering(call["regs"].span.node):
        _check_registers(call["regs"], kernel)
    inherited, when = call["register_scope"].value if class_name == _ROLE else None, call.given("when")
    declared = WarpSet(
        class_name,
        made.span,
        name if isinstance(name, str) else "?",
        warps,
        call["regs"].value if inherited is None else getattr(inherited, "registers", UNKNOWN),
        to_condition(parser, when) if when else None,
        call["group"].value if class_name == _ROLE else None,
    )
    if kernel and warps and is_certain(parser):
        kernel.has_unknown_roles |= _overlaps(parser, declared, kernel.warp_sets, call["warps"].span)
        kernel.warp_sets += (declared,)
    elif kernel:
        kernel.has_unknown_roles = True
    return declared


def _warp_range(given: Argument, class_name: str) -> range | None:
    listed = [given.value] if isinstance(given.value, int) else given.value
    if not isinstance(listed, list | tuple | range | set) or length(listed) > _MOST_WARPS:
        return None
    if not all(isinstance(warp, int) for warp in listed):
        return None
    warps, noun = sorted(set(listed)), _NOUNS[class_name]
    if not warps or warps[-1] - warps[0] >= len(warps):
        raise Fault(rules.KERNEL_CONTRACT, f"a {noun} needs one range of warps, with no gap")
    is_aligned = not (warps[0] % _GROUP_WARPS or len(warps) % _GROUP_WARPS)
    if class_name != _ROLE and (not is_aligned or (class_name == _GROUP and len(warps) > _GROUP_WARPS)):
        wanted = "4 warps" if class_name == _GROUP else "a multiple of 4 warps"
        raise Fault(rules.KERNEL_CONTRACT, f"a {noun} needs {wanted}, starting at a multiple of 4")
    return range(warps[0], warps[-1] + 1)


def _check_registers(given: Argument, kernel: KernelScope | None) -> None:
    if isinstance(given.value, int) and given.value not in _REGISTER_COUNTS:
        raise Fault(
            rules.KERNEL_CONTRACT, f"`regs` must be a multiple of 8 from 24 to 256, not {given.value}"
        )
    if isinstance(given.value, int) and kernel and kernel.blocks_per_sm is None:
        raise Fault(rules.KERNEL_CONTRACT, "`regs` needs `min_blocks_per_sm=` in the kernel's decorator")


def _overlaps(parser: Parser, new: WarpSet, earlier: Iterable[WarpSet], span: Span) -> bool:
    for other in earlier if new.class_name != _REGISTER_SCOPE else ():
        shared = set(new.warps or ()).intersection(other.warps or ())
        if shared and other.class_name == new.class_name:
            message = f'the {_NOUNS[other.class_name]} "{other.name}" already has {_spell(shared)}'
            parser.report(
                rules.KERNEL_CONTRACT, message, span, (other.span, f'"{other.name}" is declared here')
            )
            return True
    return False


def _spell(warps: Iterable[int]) -> str:
    listed = sorted(warps)
    return f"warp{'s' * (len(listed) > 1)} {', '.join(map(str, listed[:8]))}{', ...' * (len(listed) > 8)}"


@emitting({"RegisterScope:emit": "Changes the number of registers of the scope's warps."})
def _emit_registers(made: Emitter) -> Value:
    return None


def check_partition(parser: Parser, kernel: KernelScope) -> None:
    """Report roles that do not cover the kernel's warps exactly, or that take too many registers."""
    total, span = kernel.warps, kernel.specialized_at
    is_handed_on = any(getattr(value, "class_name", "") == "Specialize" for value in parser.escaped_values)
    if (
        not (span and isinstance(total, int) and 0 < total <= _MOST_WARPS)
        or kernel.has_unknown_roles
        or is_handed_on
    ):
        return
    roles = [item for item in kernel.warp_sets if item.class_name == _ROLE]
    for role in roles:
        if outside := set(role.warps or ()).difference(range(total)):
            parser.report(
                rules.KERNEL_CONTRACT, f"a kernel of {total} warps has no {_spell(outside)}", role.span
            )
            return
    if missing := set(range(total)).difference(*(role.warps or () for role in roles)):
        parser.report(rules.KERNEL_CONTRACT, f"every warp needs a role, and none has {_spell(missing)}", span)
    elif isinstance(kernel.blocks_per_sm, int) and kernel.blocks_per_sm > 0:
        _check_budget(
            parser, kernel, total, _REGISTER_FILE // (kernel.blocks_per_sm * total * WARP_SIZE) // 8 * 8
        )


def _check_budget(parser: Parser, kernel: KernelScope, total: int, share: int) -> None:
    """`share` is the number of registers that each thread would have if all had the same."""
    sets = [
        item for item in kernel.warp_sets if item.class_name != _REGISTER_SCOPE and item.registers is not None
    ]
    asked = {warp: item.registers for item in sets for warp in item.warps or ()}
    counts = [
        count
        for warp in range(total)
        if isinstance(count := asked.get(warp, min(share, _MOST_AT_ENTRY)), int)
    ]
    if not sets or len(counts) < total or any(count not in _REGISTER_COUNTS for count in asked.values()):
        return
    uneven = (at for at in range(0, total, _GROUP_WARPS) if len(set(counts[at : at + _GROUP_WARPS])) > 1)
    if sum(counts) > share * total:
        needed, available = sum(counts) * WARP_SIZE, share * total * WARP_SIZE
        message = f"the roles take {needed:,} registers, but the block has {available:,}"
        parser.report(
            rules.KERNEL_CONTRACT,
            message,
            sets[-1].span,
            *((item.span, f'"{item.name}" has {item.registers} for each thread') for item in sets[:-1]),
        )
    elif (first := next(uneven, None)) is not None:
        group = range(first, min(first + _GROUP_WARPS, total))
        blamed = next(item for item in reversed(sets) if set(item.warps or ()).intersection(group))
        message = f"{_spell(group)} form a warpgroup, so they need the same `regs`"
        parser.report(rules.KERNEL_CONTRACT, message, blamed.span)


def scope_of(parser: Parser, value: Value, span: Span) -> TirScope | None:
    """Return a new scope for a role or warpgroup that is being entered."""
    if not isinstance(value, WarpSet) or value.class_name == _REGISTER_SCOPE:
        return library_roles.scope_of(value, span)
    builder, kernel = builder_of(parser), kernel_of(parser)
    outer = builder.nearest(_RoleScope)
    around = outer.role if outer else None
    if around and around is not value.group and not isinstance(value.group, Unknown):
        message = f'"{value.name}" cannot be entered inside the {_NOUNS[around.class_name]} "{around.name}"'
        parser.report(rules.KERNEL_CONTRACT, message, span)
    elif isinstance(value.group, WarpSet) and not around and not builder.undecided:
        parser.report(
            rules.KERNEL_CONTRACT, f'"{value.name}" must be entered inside "{value.group.name}"', span
        )
    warp = to_number(parser, Argument(kernel.warp_id if kernel else UNKNOWN, span))
    condition: Expr = Opaque(span, BOOL, "", (warp,))
    if value.warps:
        first, end = (arithmetic.constant(at, INT32, span) for at in (value.warps.start, value.warps.stop))
        bounds = arithmetic.operate("GE", warp, first, span), arithmetic.operate("LT", warp, end, span)
        condition = Binary(span, BOOL, "And", *bounds)
    condition = Binary(span, BOOL, "And", condition, value.when) if value.when else condition
    return _RoleScope(span, ScopeKind.BRANCH, condition, role=value)


@emitting(
    {
        "tid_in_role": "The index of this thread among the threads of its role.",
        "warp_id_in_role": "The index of this warp among the warps of its role.",
    }
)
def _index_in_role(made: Emitter) -> Value:
    builder = builder_of(made.parser)
    scope = builder.nearest(_RoleScope)
    role = scope.role if scope and scope.role and scope.role.class_name == _ROLE else None
    if role is None and not builder.undecided:
        raise Fault(rules.KERNEL_CONTRACT, f"`{made.call.name}` must stand inside `with` a role")
    is_thread = made.call.entry.name.endswith(".tid_in_role")
    index = thread_index(made.call, "thread_id" if is_thread else "warp_id")
    first = role.warps.start * (WARP_SIZE if is_thread else 1) if role and role.warps else made.unknown()
    return made.op("Sub", index, first)


@dialect.behaviour(WarpSet)
class _WarpSetBehaviour(Behaviour[WarpSet]):
    def describe(self, value: WarpSet) -> Description:
        notes = [_spell(value.warps).capitalize()] if value.warps else []
        notes += [f"{value.registers} registers for each thread"] if isinstance(value.registers, int) else []
        return Description(_NOUNS[value.class_name], notes=tuple(notes), complete=value.warps is not None)

    def attribute(self, parser: Parser, owner: Argument, name: str, span: Span) -> Value:
        value = owner.value
        assert isinstance(value, WarpSet)
        known: dict[str, Value] = {"regs": value.registers}
        if value.warps:
            known |= {
                "warps": list(value.warps),
                "first_warp": value.warps.start,
                "n_warps": len(value.warps),
            }
        return known[name] if name in known else member(parser, owner, value.class_name, name, span)
