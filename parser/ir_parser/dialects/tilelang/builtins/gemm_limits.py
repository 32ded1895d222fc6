"""What CUDA's tensor cores ask of the operands of a product."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

from ir_parser.catalog.model import Entry
from ir_parser.diagnostics.findings import Fault, count
from ir_parser.diagnostics.model import Severity
from ir_parser.dialects.tilelang import hardware, rules
from ir_parser.dialects.tilelang.builder import LaunchScope, short_name
from ir_parser.dialects.tilelang.builtins.launch import count_of
from ir_parser.dialects.tilelang.convert import TileOperand, definitions, flag
from ir_parser.dialects.tilelang.detection import CUDA_WITHOUT_GROUPS
from ir_parser.dialects.tilelang.tensor_cores import (
    ADA,
    AMPERE,
    HOPPER,
    ROWS,
    WARP,
    MatrixInstruction,
    Policy,
    Product,
)
from ir_parser.dialects.tilelang.values import FRAGMENT, GLOBAL, LOCAL, SHARED, is_uniform
from ir_parser.dialects.tir.builder import Branch, builder_of
from ir_parser.dialects.tir.builtins.control import IfScope, WhileScope
from ir_parser.script.parser import BuiltinCall

_ACCUMULATORS = {
    "float16": ("float32", "float16"),
    "bfloat16": ("float32",),
    "float32": ("float32",),
    "float64": ("float64",),
    "int8": ("int32",),
    "uint8": ("int32",),
}
"""The dtypes in which the tensor cores can add up the products of each dtype."""


def check_product(
    call: BuiltinCall, extents: Mapping[str, int | None], a: TileOperand, b: TileOperand, c: TileOperand
) -> Product | None:
    """Raise what every architecture in question refuses. Return the product, if it goes into a fragment."""
    check_scopes(a, b, c)
    for operand in (operand for operand in (a, b, c) if operand.scope == FRAGMENT and operand.is_part):
        message = (
            f"{operand.name} is a slice, but `{call.name}` takes only whole fragments; allocate one for it"
        )
        raise Fault(rules.TILE_OPERAND, message, operand.span, *definitions(operand))
    capabilities = hardware.capabilities(call.parser)
    kernel = builder_of(call.parser).nearest(LaunchScope)
    threads = count_of(kernel.threads) if kernel and _has_all_threads(call) else None
    policy = call["policy"].value if call.given("policy") else None
    product = Product(
        *(extents.get("M"), extents.get("N"), extents.get("K")),
        *(a.buffer.ty.dtype, b.buffer.ty.dtype, c.buffer.ty.dtype),
        *(flag(call["transpose_A"]), flag(call["transpose_B"])),
        is_b_shared=b.scope != FRAGMENT,
        warps=threads and threads // WARP,
        policy=Policy.Square if policy is None else _policy(policy),
        may_use_groups=call.parser.language.hardware.mentioned != CUDA_WITHOUT_GROUPS,
    )
    if short_name(call) == "wgmma_gemm":
        capabilities = capabilities[-1:]
        if problem := product.why_no_groups() if capabilities == (HOPPER,) else "the target must be sm_90":
            raise Fault(
                rules.TILE_MULTIPLE, f"`{call.name}` needs Hopper's warp groups: {problem}", call.span
            )
    if min(capabilities) >= AMPERE:
        _check_dtypes(call, capabilities, a, b, c)
    if c.scope != FRAGMENT:
        return None
    faults = [_unfit(call, product, capability, a, c) for capability in capabilities]
    if all(faults) and faults[0]:
        raise faults[0]
    return product


def _policy(value: object) -> Policy | None:
    return Policy.__members__.get(value.name.rpartition(".")[2]) if isinstance(value, Entry) else None


def _has_all_threads(call: BuiltinCall) -> bool:
    return not any(
        isinstance(scope, Branch)
        or (isinstance(scope, IfScope | WhileScope) and not is_uniform(scope.condition))
        for scope in builder_of(call.parser).stack
    )


def check_scopes(a: TileOperand, b: TileOperand, c: TileOperand) -> None:
    if c.scope in (*SHARED, LOCAL, GLOBAL):
        message = f"the accumulator {c.name} is in {c.scope} memory; allocate it with `T.alloc_fragment`"
        raise Fault(rules.TILE_OPERAND, message, c.span, *definitions(c))
    for operand in (operand for operand in (a, b) if operand.scope in (LOCAL, GLOBAL)):
        message = f"{operand.name} is in {operand.scope} memory; copy it to a shared tile or a fragment first"
        raise Fault(rules.TILE_OPERAND, message, operand.span, *definitions(operand))


def _check_dtypes(
    call: BuiltinCall, capabilities: tuple[int, ...], a: TileOperand, b: TileOperand, c: TileOperand
) -> None:
    first, second, newest = a.buffer.ty.dtype, b.buffer.ty.dtype, max(capabilities)
    on_target = hardware.on_target(call.parser)
    # The floats of 8 bits and fewer may be mixed, and from Hopper on the integers too.
    may_mix = first and second and max(first.bits, second.bits) <= 8 and (newest >= HOPPER or first.is_float)
    if first and second and first != second and not may_mix:
        message = f"{a.name} is {first} but {b.name} is {second}; `{call.name}` needs one dtype{on_target}"
        raise Fault(rules.TILE_OPERAND, message, call.span, *definitions(a, b))
    if first and first.is_float and first.bits == 8 and newest < ADA:
        message = f"{a.name} is {first}, which has no tensor cores{on_target}; it needs sm_89 or later"
        raise Fault(rules.TILE_OPERAND, message, call.span, *definitions(a))
    wanted, given = _ACCUMULATORS.get(str(first)), c.buffer.ty.dtype
    if wanted and given and str(given) not in wanted and c.scope == FRAGMENT:
        message = f"the accumulator {c.name} is {given}, but a product of {first} needs {' or '.join(wanted)}"
        # From Hopper on it is lowered, to an instruction that does not exist.
        rule = (
            rules.TILE_OPERAND if newest < HOPPER else replace(rules.TILE_OPERAND, severity=Severity.WARNING)
        )
        call.parser.report(rule, message, call.span, *definitions(c))


def _unfit(
    call: BuiltinCall, product: Product, capability: int, a: TileOperand, c: TileOperand
) -> Fault | None:
    units, on_target = product.units(capability), hardware.on_target(call.parser)
    for name, extent, operand in (("M", product.m, c), ("N", product.n, c), ("K", product.k, a)):
        if extent and extent % (unit := units.get(name, 1)):
            kind = f" for {product.a}" if name == "K" else ""
            message = (
                f"{name} is {extent} in {operand.name}, and must be a multiple of {unit}{kind}{on_target}"
            )
            return Fault(rules.TILE_MULTIPLE, message, call.span, *definitions(operand))
    kernel = builder_of(call.parser).nearest(LaunchScope)
    if product.splits(capability) != [] or kernel is None:
        return None
    is_grouped = product.instruction(capability) is MatrixInstruction.WARP_GROUP
    need = (
        "each group of 4 needs a multiple of 64 x 8"
        if is_grouped
        else f"each needs a multiple of {ROWS} x {units['N']}"
    )
    message = (
        f"{count(product.warps or 0, 'warp')} cannot share the {product.m} x "
        f"{product.n} result {c.name}{on_target}: "
        f"{need}; change `threads` or the tile"
    )
    note = kernel.span, f"{count_of(kernel.threads)} threads"
    return Fault(rules.TILE_MULTIPLE, message, call.span, note, *definitions(c))
