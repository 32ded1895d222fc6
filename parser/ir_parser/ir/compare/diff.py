"""Structural equality up to the renaming of bound variables, with the paths to the first difference."""

from __future__ import annotations

import reprlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import partial

from ir_parser.ir.compare.pairing import (
    UNKNOWN_PART,
    Pair,
    Trust,
    Unsure,
    field_pairs,
    inferred_types,
    result_pair,
)
from ir_parser.ir.compare.uncertain import may_be_alike
from ir_parser.ir.expr import Call, Expr, IntImm, Opaque
from ir_parser.ir.fields import Variable, attribute, declared_fields, kind_of
from ir_parser.ir.node import DefRegion, Node
from ir_parser.ir.omission import Made, Omission
from ir_parser.ir.paths.from_position import PathFinder
from ir_parser.ir.paths.naming import released
from ir_parser.ir.paths.object_path import GlobalName, ObjectPath, Step, StepKind
from ir_parser.ir.relax import Constant, RelaxCall, RelaxFunction, RelaxOpaque
from ir_parser.ir.relax_types import AnyType
from ir_parser.ir.span import Span
from ir_parser.ir.stmt import IRModule, PrimFunc, SeqStmt, TilePrimitiveCall, Undecided
from ir_parser.ir.types import DType, OpaqueType


class Verdict(StrEnum):
    EQUAL = "equal"
    DIFFERENT = "different"
    UNDECIDED = "undecided"


@dataclass(frozen=True, slots=True)
class Comparison:
    """The result of a comparison. The paths lead to the first difference or undecided part."""

    verdict: Verdict
    left: ObjectPath | None = None
    right: ObjectPath | None = None
    reason: str = ""


def structural_diff(left: Node, right: Node, *, ignore_name: bool = False) -> Comparison:
    """Compare two scripts as `tvm.ir.assert_structural_equal` would.

    A public function's name is its `global_symbol`. `ignore_name` leaves that out for the two roots.
    """
    if ignore_name:
        left, right = _anonymous(left), _anonymous(right)
    found = _Comparer({}, {}).run(Pair(left, right))
    if found.left is None or found.right is None:
        return found
    return replace(found, left=released(left, found.left), right=released(right, found.right))


def _anonymous(node: Node) -> Node:
    if isinstance(node, PrimFunc | RelaxFunction) and "global_symbol" in node.attrs:
        return replace(node, attrs={**node.attrs, "global_symbol": ""})
    return node


_ATOMS = (type(None), bool, int, float, str, bytes, tuple, list, DType, OpaqueType, AnyType)
_UNKNOWN = (Unsure, Opaque, RelaxOpaque, Undecided)
_Omissions = defaultdict[Span, list[Omission]]


class _Comparer:
    def __init__(self, forward: dict[Node, Node], backward: dict[Node, Node]) -> None:
        self._forward = forward
        self._backward = backward
        self._pending: list[Pair | Callable[[], None]] = []
        self._seen: set[tuple[Node, Node]] = set()
        self._difference: Comparison | None = None
        self._uncertain: Comparison | None = None
        self._function: Pair | None = None
        """The outermost pair of functions that is being compared. The next fields belong to it."""
        self._omissions: tuple[_Omissions, _Omissions] = defaultdict(list), defaultdict(list)
        self._written: list[Pair] = []
        self._has_gap = False

    def run(self, root: Pair) -> Comparison:
        self._pending.append(root)
        while self._pending and not self._difference:
            task = self._pending.pop()
            self._compare(task) if isinstance(task, Pair) else task()
        return self._difference or self._uncertain or Comparison(Verdict.EQUAL)

    def _then(self, tasks: Iterable[Pair | Callable[[], None]]) -> None:
        self._pending += reversed([*tasks])

    def _undecided(self, pair: Pair, reason: str) -> None:
        if self._uncertain is None:
            self._uncertain = Comparison(Verdict.UNDECIDED, pair.path, pair.path, reason)

    def _differ(self, pair: Pair, reason: str, ends: Sequence[Step] = ()) -> None:
        """Record a difference if TVM would see it too. `ends` holds the last step of each path."""
        if pair.trust is Trust.WRITTEN or self._has_gap or may_be_alike(pair):
            self._undecided(pair, f"{reason}, but TVM may build the same IR of both")
        else:
            left, right = (pair.path.extended(ends[side : side + 1]) for side in (0, 1))
            self._difference = Comparison(Verdict.DIFFERENT, left, right, reason)

    def _compare(self, pair: Pair) -> None:
        left, right = pair.left, pair.right
        if unknown := [side for side in (left, right) if isinstance(side, _UNKNOWN)]:
            self._undecided(pair, _why_unknown(unknown[0]))
        elif isinstance(left, tuple | list) and isinstance(right, tuple | list):
            self._sequences(pair)
        elif isinstance(left, Mapping) and isinstance(right, Mapping):
            self._mappings(pair)
        elif _is_structured(left) and _is_structured(right):
            self._structures(pair)
        elif left is not None or right is not None:
            self._atoms(pair)

    def _sequences(self, pair: Pair) -> None:
        items = enumerate(zip(pair.left, pair.right, strict=False))
        sizes = len(pair.left), len(pair.right)
        if sizes[0] != sizes[1]:
            kinds = StepKind.ARRAY_INDEX, StepKind.MISSING_ARRAY_ELEMENT
            ends = [Step(kinds[size == min(sizes)], min(sizes)) for size in sizes]
            reason = f"the length of `{pair.field}` is {sizes[0]} on the left and {sizes[1]} on the right"
            self._then([partial(self._differ, pair, reason, ends)])
            if may_be_alike(pair):
                # Then the items need not line up either.
                return
        self._then(pair.inner(Step(StepKind.ARRAY_INDEX, index), a, b) for index, (a, b) in items)

    def _mappings(self, pair: Pair) -> None:
        left, right = pair.left, pair.right
        if not all(isinstance(key, str | GlobalName) for key in (*left, *right)):
            return self._undecided(pair, UNKNOWN_PART.reason)
        for key in [key for key in (*left, *right) if (key in left) != (key in right)][:1]:
            kinds = StepKind.MISSING_MAP_ENTRY, StepKind.MAP_VALUE
            ends = [Step(kinds[key in side], key) for side in (left, right)]
            reason = f"only the {'left' if key in left else 'right'} has `{getattr(key, 'name', key)}`"
            self._then([partial(self._differ, pair, reason, ends)])
        # To TVM an operator's settings are the fields of an object.
        is_object = pair.field == "attrs" and isinstance(pair.owner, RelaxCall)
        kind, shared = (
            StepKind.ATTRIBUTE if is_object else StepKind.MAP_VALUE,
            filter(right.__contains__, left),
        )
        return self._then(pair.inner(Step(kind, key), left[key], right[key]) for key in shared)

    def _atoms(self, pair: Pair) -> None:
        left, right = pair.left, pair.right
        if _are_equal_atoms(pair):
            return
        if all(isinstance(side, _ATOMS) or _is_structured(side) for side in (left, right)):
            self._differ(pair, f"`{pair.field}` is {_show(left)} on the left and {_show(right)} on the right")
        else:
            self._undecided(pair, f"`{pair.field}` holds an object that cannot be compared without TVM")

    def _structures(self, pair: Pair) -> None:
        left, right = pair.left, pair.right
        if pair.trust is Trust.INFERRED and isinstance(left, Expr):
            is_constant = isinstance(left, IntImm) and isinstance(right, IntImm)
            pair = pair if is_constant else pair._replace(trust=Trust.WRITTEN)
        if self._has_lone_statement(left, right):
            sides = (side.seq if isinstance(side, SeqStmt) else (side,) for side in pair.sides)
            self._then([pair.inner(attribute("seq"), *sides)])
        elif kind_of(left) != kind_of(right):
            self._differ(pair, f"the left has {_show(left)} where the right has {_show(right)}")
        elif isinstance(left, Variable):
            self._variables(pair)
        elif isinstance(left, IRModule):
            self._modules(pair)
        elif isinstance(left, PrimFunc | RelaxFunction):
            self._functions(pair)
        elif not isinstance(left, Node):
            self._then(field_pairs(pair))
        elif (left, right) not in self._seen:
            self._seen.add((left, right))
            fields = field_pairs(pair)
            if self._claim_omissions(pair) and isinstance(left, Call | TilePrimitiveCall):
                fields = [*map(_without_opaque_arguments, fields)]
            self._then(fields)

    def _has_lone_statement(self, left: object, right: object) -> bool:
        """Whether just one side is a sequence, in a release in which every body is one."""
        is_mixed = isinstance(left, SeqStmt) != isinstance(right, SeqStmt)
        return (
            is_mixed
            and self._function is not None
            and bool(getattr(self._function.left, "path_naming", None))
        )

    def _variables(self, pair: Pair) -> None:
        left, right = pair.left, pair.right
        if left in self._forward or right in self._backward:
            if self._forward.get(left) is not right:
                names = (f"`{side.name or side.span.text()}`" for side in (left, right))
                self._differ(pair, "{} on the left does not correspond to {} on the right".format(*names))
        elif pair.region is not DefRegion.NONE:
            self._forward[left], self._backward[right] = right, left
            region = pair.region if pair.region is DefRegion.RECURSIVE else DefRegion.NONE
            trust = Trust.INFERRED if any(inferred_types(pair)) else pair.trust
            self._then(field_pairs(pair._replace(region=region, trust=trust)))
        elif left is not right:
            self._undecided(pair, f"nothing that is known defines `{left.name}`")

    def _modules(self, pair: Pair) -> None:
        left, right = pair.left.omissions, pair.right.omissions
        if gap := next((omission for omission in (*left, *right) if omission.is_gap), None):
            return self._undecided(pair, _why_omitted(gap))
        if [omission.what for omission in left] != [omission.what for omission in right]:
            self._undecided(pair, "the modules' attributes or global infos are set in different ways")
        settings = [_written(pair, a, b) for a, b in zip(left, right, strict=False)]
        return self._then([*field_pairs(pair), *settings])

    def _functions(self, pair: Pair) -> None:
        tasks: list[Pair | Callable[[], None]] = [*field_pairs(pair)]
        if isinstance(pair.left, RelaxFunction):
            tasks.append(partial(self._results, pair))
        if self._function is None:
            self._function = pair
            for side, function in enumerate(pair.sides):
                for omission in function.omissions:
                    self._omissions[side][omission.span].append(omission)
                    if omission.is_gap:
                        self._has_gap = True
                        self._unmatched(side, omission)
            tasks += self._compare_written, self._leave_functions
        self._then(tasks)

    def _results(self, functions: Pair) -> None:
        """Compare the result types, unless equal bodies and equal annotations imply that they are equal."""
        declared = functions.inner(None, functions.left.declared_ty, functions.right.declared_ty)
        if _Comparer(dict(self._forward), dict(self._backward)).run(declared).verdict is not Verdict.EQUAL:
            self._then([result_pair(functions)])

    def _claim_omissions(self, pair: Pair) -> bool:
        """Pair up the arguments that the two nodes do not keep. Return whether there are any."""
        if not any(self._omissions):
            return False
        left, right = (self._omissions[side].get(pair.sides[side].span, []) for side in (0, 1))
        if not left or [omission.what for omission in left] != [omission.what for omission in right]:
            return False
        self._written += (_written(pair, a, b) for a, b in zip(left, right, strict=True))
        del self._omissions[0][pair.left.span], self._omissions[1][pair.right.span]
        return True

    def _compare_written(self) -> None:
        """Compare the arguments that no node keeps. This runs last, when all variables are paired."""
        if self._written:
            written, self._written = self._written, []
            self._then([*written, self._compare_written])

    def _leave_functions(self) -> None:
        for side, unclaimed in enumerate(self._omissions):
            for omissions in unclaimed.values():
                self._unmatched(side, omissions[0])
            unclaimed.clear()
        self._function, self._has_gap = None, False

    def _unmatched(self, side: int, omission: Omission) -> None:
        if self._uncertain is None and self._function:
            paths = [self._function.path] * 2
            inner = PathFinder(self._function.sides[side]).path_at(omission.span)
            paths[side] = paths[side].extended(inner.steps[1:])
            self._uncertain = Comparison(Verdict.UNDECIDED, paths[0], paths[1], _why_omitted(omission))


def _is_structured(value: object) -> bool:
    kind: type = type(value)
    return bool(declared_fields(kind)) or isinstance(value, Node)


def _written(pair: Pair, left: Omission, right: Omission) -> Pair:
    arguments = (UNKNOWN_PART if side.is_gap else side.arguments for side in (left, right))
    return pair.inner(None, *arguments)._replace(region=DefRegion.NONE, trust=Trust.WRITTEN)


def _are_equal_atoms(pair: Pair) -> bool:
    left, right = pair.left, pair.right
    if isinstance(left, Made) and isinstance(right, Made):
        return left.recipe is not None and left.recipe == right.recipe
    if type(left) is not type(right) and all(isinstance(side, int | float) for side in (left, right)):
        # A tensor or an operator converts a number to its own type.
        return left == right and isinstance(pair.owner, Constant | RelaxCall)
    # Unlike Python, TVM tells 0.0 from -0.0 and takes NaN for equal to itself.
    return isinstance(left, _ATOMS) and (
        repr(left) == repr(right) if isinstance(left, float) else left == right
    )


def _without_opaque_arguments(pair: Pair) -> Pair:
    """Ignore lists and None among a call's arguments, since its omission records them as written."""
    if not (isinstance(pair.left, tuple) and len(pair.left) == len(pair.right)):
        return pair
    both = zip(pair.left, pair.right, strict=True)
    kept = [(None, None) if isinstance(a, Opaque) and isinstance(b, Opaque) else (a, b) for a, b in both]
    return pair._replace(left=[a for a, _ in kept], right=[b for _, b in kept])


def _show(value: object) -> str:
    if value is None:
        return "nothing"
    if _is_structured(value):
        return f"{'an' if kind_of(value)[0] in 'AEIOU' else 'a'} {kind_of(value)}"
    return str(value) if isinstance(value, DType | OpaqueType | AnyType) else reprlib.repr(value)


def _why_unknown(value: object) -> str:
    if isinstance(value, Node):
        return f"`{value.span.text()}` is not known until the file runs"
    return getattr(value, "reason", UNKNOWN_PART.reason)


def _why_omitted(omission: Omission) -> str:
    if omission.is_gap:
        return f"`{omission.span.text()}` {omission.what}"
    return f"the analysis does not know all that `{omission.span.text()}` puts in the IR"
