"""Follows an object path through the IR, and finds its place in the source."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ir_parser.ir.compare.uncertain import may_be_reshaped
from ir_parser.ir.expr import Buffer, BufferType, Opaque, Var
from ir_parser.ir.fields import TensorShape, attribute, declared_fields, is_inferred, kind_of, parts, read
from ir_parser.ir.node import Node
from ir_parser.ir.omission import Omission
from ir_parser.ir.paths.object_path import GlobalName, ObjectPath, PrintedKey, Step, StepKind
from ir_parser.ir.paths.to_source import (
    annotation_of,
    entry_of,
    own_source,
    parameter_names,
    source_in_type,
    source_of,
)
from ir_parser.ir.relax import Constant, RelaxCall, RelaxFunction, RelaxOpaque
from ir_parser.ir.relax_types import RelaxType
from ir_parser.ir.span import Span
from ir_parser.ir.stmt import IRModule, PrimFunc, ScopeIdDef, SeqStmt, TilePrimitiveCall, Undecided

_NOT_KEPT: dict[type, tuple[str, ...]] = {
    IRModule: ("attrs", "global_infos", "global_var_map_", "source_map"),
    PrimFunc: ("ty", "buffer_map"),
    ScopeIdDef: ("preferred_extents",),
    TilePrimitiveCall: ("workspace", "config", "dispatch", "scope"),
    Constant: ("data",),
    Node: ("ty", "attrs", "ty_args", "dtype"),
}
"""Fields that TVM's nodes have and ours do not."""
_RENAMED = {
    "buffer": "source",
    "struct_info": "ty",
    "struct_info_": "ty",
    "ret_struct_info": "ret_ty",
    "sinfo_args": "ty_args",
    "tuple": "tuple_value",
}
_IN_BUFFER_TYPE = ("shape", "dtype", "strides", "elem_offset", "data_alignment", "offset_factor")
"""In older releases these fields are on the buffer itself, and not on its type."""
_KEYWORDS = {"storage_scope": "scope", "data_alignment": "align"}
"""The parameters that set a buffer's fields, where the names differ."""
_MISSING = (StepKind.MISSING_ARRAY_ELEMENT, StepKind.MISSING_MAP_ENTRY)
ABSENT = object()


class PathMismatch(LookupError):
    """The script has no part with this path."""


class Resolution(NamedTuple):
    node: Node
    """The last node on the path."""
    span: Span
    reached: ObjectPath
    """The longest prefix that has a source."""
    reason: str = ""
    """Why the rest of the path has no source, or why the place is uncertain. It is empty if exact."""


def resolve(root: Node, path: ObjectPath) -> Resolution:
    """Return where a path leads. Raise `PathMismatch` if the IR is known to have no such part."""
    trail = _Trail(root)
    steps = _by_declaration(root, path.steps)
    for length, step in enumerate(steps[1:], 2):
        if not trail.follow(step, length):
            break
    reached = path if not trail.reason else ObjectPath(steps[: trail.length])
    return Resolution(trail.node, trail.span, reached, trail.reason or _miscounted(trail, steps))


def _miscounted(trail: _Trail, steps: tuple[Step, ...]) -> str:
    """Return the reason why TVM may number the statements on this path differently, if there is one."""
    if not any(step.key in ("seq", "bindings") for step in steps):
        return ""
    end = trail.span.outermost
    for gap in trail.gaps:
        start = gap.span.outermost
        if start.origin.fragment is end.origin.fragment and start.node.lineno < end.node.lineno:
            return f"TVM may count statements otherwise, since `{gap.span.text()}` {gap.what}"
    return ""


def _by_declaration(root: Node, steps: tuple[Step, ...]) -> tuple[Step, ...]:
    """Convert a path into a function's type to the path of the parameter or result that declares it."""
    function: Node | None = root
    start = 1
    if isinstance(root, IRModule):
        function, start = root.functions.get(_name(steps[2])) if len(steps) > 2 else None, 3
    match [step.key for step in steps[start : start + 3]]:
        case ["buffer_map", PrintedKey() | str(), *_] if isinstance(function, PrimFunc):
            # Older releases map each handle to its buffer, which now takes the handle's place.
            names, wanted = parameter_names(function), _name(steps[start + 1])
            for name in (wanted, wanted.removesuffix("_handle")):
                if name in names:
                    index = Step(StepKind.ARRAY_INDEX, names.index(name))
                    return *steps[:start], attribute("params"), index, *steps[start + 2 :]
        case ["ty" | "struct_info_", "params" | "arg_types", _]:
            index = steps[start + 2]
            rest = () if index.kind in _MISSING else (attribute("ty"), *steps[start + 3 :])
            return *steps[:start], attribute("params"), index, *rest
        case ["ty" | "struct_info_", "ret" | "ret_type" | "purity" as name, *_]:
            result = "ret_type" if isinstance(function, PrimFunc) else "ret_ty"
            return *steps[:start], attribute("is_pure" if name == "purity" else result), *steps[start + 2 :]
    return steps


def _name(step: Step) -> str:
    return step.key.name if isinstance(step.key, GlobalName) else str(getattr(step.key, "text", step.key))


class _Trail:
    def __init__(self, root: Node) -> None:
        self.node = root
        self.span = root.span
        self.length = 1
        self.reason = ""
        self._value: object = root
        self._owner: object = None
        self._steps: tuple[Step, ...] = ()
        """The steps that were taken since the last node."""
        self._annotation: Span | None = None
        self._is_derived = False
        """Whether the path has entered a type that was inferred, whose parts are written elsewhere."""
        self._is_in_intrinsic = False
        self.gaps = _gaps(root)

    def follow(self, step: Step, length: int) -> bool:
        """Take one step, and return whether the path can be followed further."""
        step = self._renamed(step)
        if isinstance(self._value, Buffer) and step.key in _IN_BUFFER_TYPE:
            self.follow(attribute("ty"), length - 1)
        if obstacle := self._obstacle(step):
            return self._stop(obstacle)
        value = part_at(self._value, step)
        if value is ABSENT:
            return self._stop(self._excuse(step))
        self._owner, self._value, self._steps = self._value, value, (*self._steps, step)
        if isinstance(value, Node):
            self._arrive(value, length)
        elif value is None and is_inferred(self._owner, step.key):
            return self._stop("TVM infers this block's regions")
        elif len(self._steps) == 1 and _is_type(value, step):
            self._enter_type(step, length)
        elif not self.reason:
            self.length = length
            if isinstance(self._owner, Mapping | BufferType) and not self._annotation:
                self.span = entry_of(self.node, _KEYWORDS.get(str(step.key), step.key)) or self.span
        return True

    def _renamed(self, step: Step) -> Step:
        """Return today's name for a field of an older release."""
        if step.kind is not StepKind.ATTRIBUTE or part_at(self._value, step) is not ABSENT:
            return step
        renamed = attribute(_RENAMED.get(str(step.key), ""))
        return step if part_at(self._value, renamed) is ABSENT else renamed

    def _stop(self, reason: str) -> bool:
        self.reason = reason
        return False

    def _arrive(self, node: Node, length: int) -> None:
        span: Span | None
        if self._is_derived:
            span = None
        elif self._annotation:
            span = source_in_type(node, self._annotation)
        else:
            span = source_of(node, self.node, self._steps, self.span)
        if span:
            self.span, self.length, self.reason = span, length, ""
        elif not self._is_derived:
            self.reason = _unwritten(node)
        self.node, self._steps = node, ()
        self._is_in_intrinsic |= _keeps_written_arguments(node)
        self.gaps += _gaps(node)

    def _enter_type(self, step: Step, length: int) -> None:
        if self._is_derived or self._annotation:
            return
        self._annotation = annotation_of(self.node, step.key)
        if self._annotation:
            self.span, self.length, self.reason = self._annotation, length, ""
        elif isinstance(self.node, Constant) or not _is_relax_type(self._value):
            if isinstance(self.node, Var):
                # A variable gets its type where it is declared, wherever it is used.
                self.span, self.reason = self.node.span, ""
            self.length = self.length if self.reason else length
        else:
            self._is_derived, self.reason = True, "TVM infers this type"

    def _obstacle(self, step: Step) -> str:
        value = self._value
        if isinstance(value, Opaque | RelaxOpaque | Undecided) and part_at(value, step) is ABSENT:
            return "what is inside is not known until the file runs"
        if step.kind is StepKind.UNKNOWN_ATTRIBUTE:
            return "the path does not say which attribute"
        if step.kind in _MISSING and _may_lack(value, step):
            what = "element" if step.kind is StepKind.MISSING_ARRAY_ELEMENT else "entry"
            if self._steps and isinstance(self.node, SeqStmt) and not self.reason:
                self.span = own_source(self.node.seq[-1])
            return f"the other script has an {what} here that this one lacks"
        return ""

    def _excuse(self, step: Step) -> str:
        """Explain why TVM may have a step that our IR lacks. Raise `PathMismatch` if it cannot have it."""
        value, owner = self._value, self._owner
        is_kept = isinstance(value, Node) or (isinstance(value, tuple) and isinstance(owner, Node))
        if self._is_derived:
            return self.reason
        if isinstance(value, Node) and any(
            isinstance(value, kind) and step.key in names for kind, names in _NOT_KEPT.items()
        ):
            return f"`{step.key}` is not written in the script as such"
        is_empty = value is None and self._steps[-1].key in ("else_case", "init", "thread_binding", "step")
        if not (is_kept or is_empty or isinstance(owner, IRModule)):
            return "the analysis does not follow paths further into this"
        if self.gaps or self._is_in_intrinsic or may_be_reshaped(self.node):
            return "TVM may build other IR here than the analysis does"
        raise PathMismatch(_mismatch(value, self._steps, step))


def part_at(value: object, step: Step) -> object:
    if step.kind is StepKind.ATTRIBUTE:
        kind: type = type(value)
        field = next((field for field in declared_fields(kind) if field.step == step), None)
        if field:
            return read(value, field)
        if isinstance(value, Mapping):
            # TVM's attributes are an object with fields, or one that wraps a dictionary.
            return value if step.key == "__dict__" else value.get(step.key, ABSENT)
        is_wrapped = step.key in ("dtype", "name") and not isinstance(value, Node | tuple | None)
        return value if is_wrapped else ABSENT
    if step.kind is StepKind.MAP_VALUE and isinstance(value, Mapping):
        return next((part.value for part in parts(value) if _name(part.step) == _name(step)), ABSENT)
    if step.kind is StepKind.ARRAY_INDEX and isinstance(value, tuple | list) and isinstance(step.key, int):
        return value[step.key] if step.key < len(value) else ABSENT
    return ABSENT


def _may_lack(value: object, step: Step) -> bool:
    if step.kind is StepKind.MISSING_ARRAY_ELEMENT:
        return isinstance(value, tuple | list) and isinstance(step.key, int) and step.key >= len(value)
    return isinstance(value, Mapping) and all(_name(part.step) != _name(step) for part in parts(value))


def _is_type(value: object, step: Step) -> bool:
    return step.key in ("ty", "ret_ty", "ret_type") or (step.key == "ty_args" and bool(value))


def _is_relax_type(value: object) -> bool:
    return value is None or (isinstance(value, RelaxType | TensorShape) and not hasattr(value, "bits"))


def _gaps(node: Node) -> list[Omission]:
    omissions = node.omissions if isinstance(node, PrimFunc | RelaxFunction | IRModule) else ()
    return [omission for omission in omissions if omission.is_gap]


def _keeps_written_arguments(node: Node) -> bool:
    """Whether TVM may have built something else than the call as it was written."""
    return kind_of(node) in ("Call", "TilePrimitiveCall") and not isinstance(node, RelaxCall)


def _unwritten(node: Node) -> str:
    return {
        "Cast": "TVM inserts this cast",
        "SBlock": "TVM adds the root block",
        "SBlockRealize": "TVM adds the root block",
        "IntImm": "this value is a default",
    }.get(kind_of(node), "it is not named here")


def _mismatch(value: object, taken: Sequence[Step], step: Step) -> str:
    subject = f"`{taken[-1].key}`" if taken else f"this {kind_of(value)}"
    if isinstance(value, tuple) and isinstance(step.key, int):
        return f"`{step}` does not fit {subject}, whose length is {len(value)}"
    return f"{subject} is empty" if value is None else f"{subject} has no `{step}`"
