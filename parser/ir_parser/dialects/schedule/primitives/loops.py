"""The primitives that split, fuse, reorder and mark loops."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import replace
from itertools import pairwise

from ir_parser.affine.polynomial import Integer, ceildiv, floordiv, floormod, product, unknown, variable
from ir_parser.diagnostics.findings import Fault, did_you_mean
from ir_parser.dialects.schedule import dataflow, indices
from ir_parser.dialects.schedule.nest import AxisKind, Item, LoopKind, NestLoop, child_blocks, nested
from ir_parser.dialects.schedule.rules import SCHEDULE_ARGUMENT, SCHEDULE_STEP
from ir_parser.dialects.schedule.step import Missing, Step, primitive, title
from ir_parser.dialects.tir.hardware import THREAD_TAGS
from ir_parser.ir.span import Span
from ir_parser.script.values import UNKNOWN, Argument, Value

_KINDS = {"parallel": LoopKind.PARALLEL, "vectorize": LoopKind.VECTORIZED, "unroll": LoopKind.UNROLLED}
_MOST_FACTORS = 32
# TVM reads only the start of a tag here.
_THREAD_PREFIXES = tuple({tag.rstrip("xyz") for tag in THREAD_TAGS})


def _require_plain(step: Step, loop: NestLoop, span: Span) -> None:
    """Refuse a loop that `split` and `fuse` cannot take apart."""
    if loop.kind is LoopKind.BOUND:
        problem = f"is bound to {loop.thread or 'a thread'}; {step.primitive} it before `bind`"
    elif loop.is_annotated:
        problem = f"has an annotation; {step.primitive} it before `annotate`"
    elif isinstance(loop.start, int) and loop.start:
        problem = f"starts at {loop.start}, and `{step.primitive}` needs a loop that starts at 0"
    else:
        return
    raise Fault(SCHEDULE_STEP, f"`{span.text()}` {problem}", span)


def _require_distinct(step: Step, name: str) -> None:
    given, seen = step[name], set()
    for value, span in given if isinstance(given, list) else ():
        if isinstance(value, NestLoop) and value.key in seen:
            raise Fault(SCHEDULE_ARGUMENT, f"`{step.primitive}` is given `{span.text()}` twice", span)
        seen.add(value.key if isinstance(value, NestLoop) else None)


def _factors(step: Step) -> list[Integer | None] | None:
    """Return the factors, with None for the one that TVM is to infer, or None if the list is unknown."""
    given = step.arguments["factors"]
    if not isinstance(given.value, list | tuple) or len(given.value) > _MOST_FACTORS:
        return None
    items: list[Argument] = given.items()
    if not items:
        raise step.bad_argument("factors", f"`{step.primitive}` needs at least one factor")
    for value, span in items:
        if isinstance(value, float) or (isinstance(value, int) and value <= 0):
            raise Fault(SCHEDULE_ARGUMENT, f"a factor must be a positive integer, but this is {value}", span)
    inferred = [span for value, span in items if value is None]
    if len(inferred) > 1:
        raise Fault(SCHEDULE_ARGUMENT, "only one factor can be None, for TVM to infer", inferred[1])
    return [value if isinstance(value, int | None) else unknown() for value, _ in items]


@primitive("split(loop: loop, factors: list, preserve_unit_iters=True, disable_predication=False)")
def _split(step: Step) -> Value:
    loop, factors = step.loop(), _factors(step)
    if loop is None or not factors:
        step.nest = step.nest.without_loops()
        return [Missing.LOOP] * len(factors) if factors else UNKNOWN
    known = product(factor for factor in factors if factor is not None)
    if (
        None not in factors
        and isinstance(known, int)
        and isinstance(loop.extent, int)
        and known < loop.extent
    ):
        message = f"the factors multiply to {known}, but {step.quoted('loop')} has extent {loop.extent}"
        raise step.bad_argument("factors", f"{message}; write None for one, and TVM infers it")
    _require_plain(step, loop, step.arguments["loop"].span)
    extents = [ceildiv(loop.extent, known) if factor is None else factor for factor in factors]
    parts = [NestLoop(f"{loop.name}_{index}", extent) for index, extent in enumerate(extents)]
    value: Integer = 0
    for part in parts:
        value = value * part.extent + variable(part.key)
    _rewrite(step, [loop], parts, {loop.key: value})
    return parts


@primitive("loop_partition(loop: loop, factors: list, preserve_unit_iters=True)")
def _partition(step: Step) -> Value:
    _factors(step)
    step.nest = step.nest.names_only()
    return UNKNOWN


def _rewrite(step: Step, old: list[NestLoop], new: list[NestLoop], values: dict[Hashable, Integer]) -> None:
    extents = step.nest.extents | {loop.key: loop.extent for loop in new}
    step.nest = step.nest.replacing(old[0], nested(new, *indices.rebound(old[-1].body, values, extents)))


@primitive("fuse(*loops: loop, preserve_unit_iters=True)")
def _fuse(step: Step) -> Value:
    _require_distinct(step, "loops")
    given = step.loops("loops")
    if not given:
        step.nest = step.nest.without_loops()
        return Missing.LOOP
    for (outer, outer_span), (inner, span) in pairwise(given):
        if problem := _why_apart(step, outer, inner):
            message = f"`{outer_span.text()}` and `{span.text()}` cannot be fused, because {problem}"
            raise Fault(SCHEDULE_STEP, message, span)
    for loop, span in given:
        _require_plain(step, loop, span)
    loops = [loop for loop, _ in given]
    fused = NestLoop("_".join([*(loop.name for loop in loops), "fused"]), product(x.extent for x in loops))
    values: dict[Hashable, Integer] = {}
    stride: Integer = 1
    for loop in reversed(loops):
        value = floordiv(variable(fused.key), stride)
        values[loop.key] = (
            0 if loop.extent == 1 else value if loop is loops[0] else floormod(value, loop.extent)
        )
        stride *= loop.extent
    _rewrite(step, loops, [fused], values)
    return fused


def _why_apart(step: Step, outer: NestLoop, inner: NestLoop) -> str | None:
    if step.nest.is_within(outer, inner):
        return "the outer loop must come first"
    if not step.nest.is_within(inner, outer):
        return "they are in different loop nests"
    if step.nest.ancestors(inner)[-1].key is not outer.key:
        return "they are not next to each other; `reorder` them first"
    return "the outer loop holds something else too" if len(outer.body) > 1 else None


@primitive("reorder(*ordered_loops: loop)")
def _reorder(step: Step) -> Value:
    _require_distinct(step, "ordered_loops")
    given = step.loops("ordered_loops")
    if given is None:
        step.nest = step.nest.without_loops()
    elif len(given) > 1:
        nest = step.nest
        innermost, inner_span = max(given, key=lambda item: len(nest.ancestors(item[0])))
        chain = [*nest.loops_around(innermost), innermost]
        for loop, span in given:
            if loop not in chain:
                message = f"`{span.text()}` and `{inner_span.text()}` are not in one loop nest"
                raise Fault(SCHEDULE_STEP, message, span)
        loops = [loop for loop, _ in given]
        chain = chain[min(map(chain.index, loops)) :]
        if branching := next((loop for loop in chain[:-1] if len(loop.body) > 1), None):
            message = f"these loops cannot be reordered, because `{branching.name}` holds several statements"
            raise Fault(SCHEDULE_STEP, message, step.span)
        wanted = iter(loops)
        reordered = [next(wanted) if loop in loops else loop for loop in chain]
        step.nest = nest.replacing(chain[0], nested(reordered, *innermost.body))
    return None


@primitive("add_unit_loop(block_or_loop: either)")
def _add_unit_loop(step: Step) -> Value:
    holder = step.holder("block_or_loop")
    around = step.nest.ancestors(holder) if holder else ()
    if not (holder and around) or (isinstance(around[-1], NestLoop) and around[-1].is_gap):
        step.nest = step.nest.without_loops()
        return Missing.LOOP
    unit = NestLoop("u", 1, (holder,))
    step.nest = step.nest.replacing(holder, unit)
    return unit


@primitive("merge(*loops: loop)")
def _merge(step: Step) -> Value:
    given = step.loops("loops") or []
    loops = [loop for loop, _ in given]
    parents = {step.nest.ancestors(loop)[-1] for loop in loops}
    if len(parents) != 1 or len({loop.key for loop in loops}) < max(len(loops), 2):
        step.nest = step.nest.without_loops()
        return Missing.LOOP
    for loop, span in given:
        if isinstance(difference := loop.extent - loops[0].extent, int) and difference:
            message = f"`{span.text()}` has extent {loop.extent}, unlike `{given[0][1].text()}`"
            raise Fault(SCHEDULE_STEP, message, span)
    merged = NestLoop(f"{loops[0].name}_m", loops[0].extent)
    values: dict[Hashable, Integer] = {loop.key: variable(merged.key) for loop in loops}
    body = indices.rebound(tuple(item for loop in loops for item in loop.body), values, {})
    first, *others = sorted(loops, key=parents.pop().body.index)
    step.nest = step.nest.replacing(first, replace(merged, body=body))
    for loop in others:
        step.nest = step.nest.replacing(loop)
    return merged


@primitive("parallel(loop: loop)", "vectorize(loop: loop)", "unroll(loop: loop)")
def _mark(step: Step) -> Value:
    if step.primitive != "unroll":
        _require_independent(step, "")
        _require_whole_reductions(step)
    _set_kind(step, _KINDS[step.primitive], None)
    return None


@primitive("bind(loop: loop, thread_axis: thread)")
def _bind(step: Step) -> Value:
    tag = step["thread_axis"]
    if isinstance(tag, str) and not tag.startswith(_THREAD_PREFIXES):
        message = f'"{tag[:60]}" is not a thread that TVM knows'
        raise step.bad_argument("thread_axis", (message, did_you_mean(tag, THREAD_TAGS)))
    if isinstance(tag, str) and tag.startswith(("blockIdx.", "vthread")):
        _require_independent(step, "; only `threadIdx` can share a reduction")
    _require_whole_reductions(step)
    _set_kind(step, LoopKind.BOUND, tag if isinstance(tag, str) else None)
    return None


def _require_independent(step: Step, advice: str) -> None:
    loop = step.loop()
    for block in child_blocks(loop) if loop else ():
        for axis in block.axes or ():
            if loop and axis.kind is AxisKind.REDUCTION and indices.depends_on(axis, loop):
                message = f"{step.quoted('loop')} is a reduction loop of {title(block)}, so its iterations"
                raise step.refusal("loop", f"{message} depend on each other{advice}")


def _require_whole_reductions(step: Step) -> None:
    loop = step.loop()
    for block in child_blocks(loop) if loop else ():
        if block.has_init is False and dataflow.is_reduction(block):
            message = f"{step.quoted('loop')} holds {title(block)}, a reduction without `T.init`"
            advice = f"; call `{step.primitive}` before `decompose_reduction`" if block.made_by else ""
            raise step.refusal("loop", message + advice)


def _set_kind(step: Step, kind: LoopKind, thread: str | None) -> None:
    if loop := step.loop():
        step.nest = step.nest.replacing(loop, replace(loop, kind=kind, thread=thread))
    else:
        _forget_marks(step)


def _forget_marks(step: Step) -> None:
    def unmarked(item: Item) -> Item:
        if isinstance(item, NestLoop):
            item = replace(item, kind=None, thread=None, is_annotated=False)
        return item and replace(item, body=tuple(map(unmarked, item.body)))

    step.nest = step.nest.replacing(step.nest.root, unmarked(step.nest.root))


@primitive(
    "annotate(block_or_loop: either, ann_key: str, ann_val)",
    "unannotate(block_or_loop: either, ann_key: str)",
)
def _annotate(step: Step) -> Value:
    if loop := step.loop("block_or_loop"):
        step.nest = step.nest.replacing(loop, replace(loop, is_annotated=step.primitive == "annotate"))
    elif step.primitive == "unannotate" and not step.block("block_or_loop"):
        _forget_marks(step)
    return None
