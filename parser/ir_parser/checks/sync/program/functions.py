"""The intrinsics whose integer results the simulation can work out."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np

from ir_parser.checks.sync.machine.lanes import (
    LANE_IDS,
    WARP,
    Known,
    Lanes,
    first_lane,
    flags_of,
    grouped,
    looked_up,
    mask_of,
    narrowed,
)
from ir_parser.checks.sync.machine.memory import OFFSET_MASK, RANK_SHIFT
from ir_parser.checks.sync.machine.warps import Strand
from ir_parser.checks.sync.program.arithmetic import Operator, Term, apply, binary, reader, select

Function = Callable[..., Term]
"""Takes the terms of a call's arguments."""

_LOW_WORD = 2**32 - 1
_MOST_WARPS = 32


def _of(function: Operator, count: int = 1) -> Function:
    return lambda *terms: apply(function, *terms[:count]) if len(terms) >= count else None


def _same(*terms: Term) -> Term:
    return terms[-1] if terms else None


def _sum(*terms: Term) -> Term:
    return binary("Add", None, *terms[:2]) if len(terms) >= 2 else None


def _shuffle(source: Operator) -> Function:
    """`source` gives the place in its segment from which each lane reads."""

    def make(_: Term = None, value: Term = None, amount: Term = None, width: Term = WARP, *__: Term) -> Term:
        values, amounts = reader(value), reader(amount)

        def evaluate(strand: Strand) -> Lanes:
            known, step = narrowed(values(strand), strand.mask), amounts(strand)
            if known is None or isinstance(known, int):
                return known
            if step is None or not isinstance(width, int) or not 0 < width <= WARP:
                return None
            place = source(LANE_IDS % width, step, width)
            lanes = (
                np.where((place >= 0) & (place < width), LANE_IDS // width * width + place, LANE_IDS) % WARP
            )
            flags = flags_of(strand.mask)
            return known[lanes] if flags[lanes[flags]].all() else None

        return evaluate

    return make


def _vote(result: Callable[[int, int], int]) -> Function:
    def make(_: Term = None, condition: Term = None) -> Term:
        test = reader(condition)
        return lambda strand: (
            None if (value := test(strand)) is None else result(mask_of(value) & strand.mask, strand.mask)
        )

    return make


def _elected(strand: Strand) -> Known:
    return np.equal(LANE_IDS, first_lane(strand.mask)).astype(np.int64)


def _leader(threads: Term = None) -> Term:
    """One lane of the first warp in each run of so many threads, or for 0 in the block."""
    if not isinstance(threads, int) or threads % WARP:
        return None
    return lambda strand: 0 if strand.warp.number % (threads // WARP or _MOST_WARPS) else _elected(strand)


def _warp_number(warps_in_unit: int) -> Function:
    return lambda *sizes: None if sizes else lambda strand: strand.warp.number // warps_in_unit


def _each(function: Callable[[int], int]) -> Operator:
    return lambda a: function(a) if isinstance(a, int) else np.array([*map(function, a.tolist())], np.int64)


def _matching(value: Term) -> Term:
    """Give each lane the mask of the lanes that have its value."""
    values = reader(value)

    def evaluate(strand: Strand) -> Lanes:
        if (known := values(strand)) is None:
            return None
        masks = grouped(strand.mask, known)
        return looked_up(lambda own: masks[own,], known, strand.mask)

    return evaluate


def _in_block(address: Any, rank: Any) -> Any:
    return address & OFFSET_MASK | rank << RANK_SHIFT


SHUFFLES: Mapping[str, Function] = {
    "idx": _shuffle(lambda lane, amount, width: lane * 0 + amount % width),
    "up": _shuffle(lambda lane, amount, width: lane - amount),
    "down": _shuffle(lambda lane, amount, width: lane + amount),
    "bfly": _shuffle(lambda lane, amount, width: lane ^ amount),
}
ACROSS_LANES: Mapping[str, Function] = {
    "tirx.cuda.elect_sync": lambda *_: _elected,
    "tirx.cuda.__shfl_sync": SHUFFLES["idx"],
    "tirx.cuda.__shfl_up_sync": SHUFFLES["up"],
    "tirx.cuda.__shfl_down_sync": SHUFFLES["down"],
    "tirx.cuda.__shfl_xor_sync": SHUFFLES["bfly"],
    "tirx.tvm_warp_shuffle": SHUFFLES["idx"],
    "tirx.tvm_warp_shuffle_up": SHUFFLES["up"],
    "tirx.tvm_warp_shuffle_down": SHUFFLES["down"],
    "tirx.tvm_warp_shuffle_xor": SHUFFLES["bfly"],
    "tirx.cuda.ballot_sync": _vote(lambda true, _: true),
    "tirx.cuda.any_sync": _vote(lambda true, _: int(true != 0)),
}
"""These also order the lanes of their warp."""
FUNCTIONS: Mapping[str, Function] = {
    **ACROSS_LANES,
    "tirx.if_then_else": select,
    "tirx.likely": _same,
    "tirx.filter": _same,
    "tirx.tvm_thread_invariant": _same,
    "tirx.ptx.pred": _same,
    "tirx.cuda.cvta_generic_to_shared": _same,
    "tirx.cuda.smem_addr_from_uint64": _same,
    "tirx.ptx.addr": _sum,
    "tirx.ptr_byte_offset": _sum,
    "tirx.handle_add_byte_offset": _sum,
    "tirx.ptx.mapa": _of(_in_block, 2),
    "T.bitwise_not": _of(lambda a: ~a),
    "T.abs": _of(abs),
    "tirx.popcount": _of(_each(lambda a: (a % 2**64).bit_count())),
    "tirx.cuda.ffs_u32": _of(_each(lambda a: (a & -a & _LOW_WORD).bit_length())),
    "tirx.cuda.get_tmem_addr": _of(lambda base, row, column: base + (row << 16) + column, 3),
    "tirx.cuda.thread_rank": lambda: lambda strand: LANE_IDS + strand.warp.number * WARP,
    "tl.tl_shuffle_elect": _leader,
    "tl.get_lane_idx": lambda *sizes: None if sizes else lambda strand: LANE_IDS,
    "tl.get_warp_idx": _warp_number(1),
    "tl.get_warp_idx_sync": _warp_number(1),
    "tl.get_warp_group_idx": _warp_number(4),
    "tirx.cuda.__activemask": lambda: lambda strand: strand.mask,
    "tirx.tvm_warp_activemask": lambda: lambda strand: strand.mask,
}
ON_WORDS: Mapping[str, Function] = {
    "popc": FUNCTIONS["tirx.popcount"],
    "bfind": _of(_each(lambda a: a.bit_length() - 1)),
    "clz": _of(_each(lambda a: WARP - a.bit_length())),
    "vote ballot": partial(FUNCTIONS["tirx.cuda.ballot_sync"], None),
    "match any": _matching,
}
"""PTX instructions with one operand of 32 bits."""
SPECIAL_REGISTERS: Mapping[str, Term] = {
    "laneid": lambda strand: LANE_IDS,
    "cluster_ctarank": lambda strand: strand.warp.block,
}
