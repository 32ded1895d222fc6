"""The table of the operations that only compute a number. Any other call may write to its operands."""

from __future__ import annotations

from ir_parser.ir.expr import Call
from ir_parser.ir.types import VOID, DType

JUMPS = {"tirx.break_loop": "break", "tirx.continue_loop": "continue", "tirx.thread_return": "return"}
"""The calls that leave a loop or a function, each with the Python statement that does the same."""
_ADDRESSES = ("tirx.address_of", "tirx.buffer_data")

_NODE_CONSTRUCTORS = """
    Add Sub Mul Div Mod FloorDiv FloorMod Min Max EQ NE LT LE GT GE And Or Not LShift RShift BitwiseAnd
    BitwiseNot BitwiseOr BitwiseXor Broadcast BufferLoad Cast FloatImm IntImm Ramp Select Shuffle
"""
_ARITHMETIC = """
    abs fabs ceil floor trunc round nearbyint ceildiv floordiv floormod truncdiv truncmod fmod copysign
    nextafter ldexp fma fmul dp4a q_multiply_shift q_multiply_shift_per_axis clamp_symmetric
    bitwise_and bitwise_not bitwise_or bitwise_xor shift_left shift_right clz popcount __ffs __fns reinterpret
    isfinite isinf isnan isnullptr infinity max_value min_value undef if_then_else
    ieee_add ieee_sub ieee_mul ieee_fdiv ieee_fmaf ieee_frcp ieee_frsqrt ieee_fsqrt fast_rcp fdividef
"""
_FUNCTIONS = """
    sqrt rsqrt pow hypot exp exp2 exp10 log log2 log10 log1p erf sigmoid sin cos tan asin acos atan atan2
    sinh cosh tanh asinh acosh atanh __exp __exp10 __log __log2 __log10 __sin __cos __tan
"""
_VECTORS = "vscale vectorcombine vectorhigh vectorlow get_active_lane_mask extract_lane"
_HINTS = "likely assume filter selector ignore_loop_partition type_annotation"
_THREADS = """
    get_lane_idx get_warp_idx get_warp_idx_sync get_warp_group_idx block_rank_in_cluster activemask
    shfl_sync shfl_up_sync shfl_down_sync shfl_xor_sync
"""
_PURE = frozenset(f"{_NODE_CONSTRUCTORS} {_ARITHMETIC} {_FUNCTIONS} {_VECTORS} {_HINTS} {_THREADS}".split())
"""Names without their namespace, which differs between packages and between releases."""


def is_pure(call: Call) -> bool:
    """Whether a call only computes a number from the values of its operands."""
    # A machine instruction of the same name has no result, since it writes to an operand.
    is_number = call.ty is None or (isinstance(call.ty, DType) and call.ty != VOID)
    return is_number and call.op.rpartition(".")[2] in _PURE


def is_arithmetic(call: Call) -> bool:
    """Whether a call is made for its result alone. A hint to the compiler, or a shuffle, is not."""
    return is_pure(call) and call.op.rpartition(".")[2] not in f"{_HINTS} {_THREADS}".split()


def has_effects(call: Call) -> bool:
    """Whether a call may change memory or wait for other threads."""
    return not (is_pure(call) or call.op in _ADDRESSES or call.op in JUMPS)
