"""The primitives that find, sample or show things, and change nothing."""

from __future__ import annotations

from ir_parser.dialects.schedule import dataflow
from ir_parser.dialects.schedule.nest import NestBlock, child_blocks
from ir_parser.dialects.schedule.step import Missing, Step, primitive
from ir_parser.script.values import LARGEST, UNKNOWN, Value


@primitive("get_sblock(name: block, func_name: function=None)", is_query=True)
def _get_block(step: Step) -> Value:
    return step.block("name") or Missing.BLOCK


@primitive("get_loops(block: block)", is_query=True)
def _get_loops(step: Step) -> Value:
    block = step.block()
    loops = step.nest.loops_around(block) if block else []
    return UNKNOWN if block is None or any(loop.is_gap for loop in loops) else loops


@primitive("get_child_blocks(block_or_loop: either)", is_query=True)
def _get_child_blocks(step: Step) -> Value:
    holder = step.holder("block_or_loop")
    if holder is None or not step.nest.has_all_blocks:
        return UNKNOWN
    found = list(child_blocks(holder))
    return found if step.nest.has_loops else _in_some_order(found)


@primitive("get_producers(block: block)", "get_consumers(block: block)", is_query=True)
def _get_neighbours(step: Step) -> Value:
    block = step.block()
    find = dataflow.producers if step.primitive == "get_producers" else dataflow.consumers
    found = find(step.nest, block) if block else None
    return UNKNOWN if found is None else _in_some_order(found)


def _in_some_order(blocks: list[NestBlock]) -> Value:
    return blocks if len(blocks) < 2 else [Missing.BLOCK] * len(blocks)


@primitive(
    "sample_perfect_tile(loop: loop, n: int, max_innermost_factor: int=16, decision: list=None)",
    "sample_partitioned_tile(loop: loop, n: int, partition_pos: int=0, innerpart_factor: int=1, "
    "decision: list=None)",
    is_query=True,
)
def _sample_tile(step: Step) -> Value:
    number = step["n"]
    return [UNKNOWN] * number if isinstance(number, int) and 0 < number < LARGEST else UNKNOWN


@primitive("sample_compute_location(block: block, decision=None)", is_query=True)
def _sample_location(step: Step) -> Value:
    return Missing.LOOP


@primitive(
    "sample_categorical(candidates: list, probs: list, decision=None)",
    "get_output_blocks(scope_block: block)",
    "can_decompose_padding(block: block, loop: loop)",
    "get(rand_var_or_sref)",
    "get_sref(rand_var_or_stmt)",
    "remove_rv(rand_var)",
    "seed(seed: int)",
    "fork_seed()",
    "show(*args, **kwargs)",
    "enter_postproc()",
    "work_on(func_name: function)",
    "copy()",
    is_query=True,
)
def _no_effect(step: Step) -> Value:
    return UNKNOWN
