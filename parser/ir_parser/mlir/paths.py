"""Object paths into a map or set, such as `<root>.results[1].lhs`. They follow the expression as written."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Mapping, Sequence

from ir_parser.ir.paths.object_path import ObjectPath, StepKind
from ir_parser.mlir.nodes import Expression, Map, Name
from ir_parser.syntax.text import Range

Part = Map | Expression | Name
_Field = Part | Sequence[Expression | Name]


def _fields(part: Part) -> Mapping[str, _Field]:
    if isinstance(part, Map):
        lists: dict[str, _Field] = {"dims": part.dimensions, "symbols": part.symbols}
        lists["constraints" if part.is_set else "results"] = part.results
        return lists | {"sizes": part.sizes} if part.sizes else lists
    if isinstance(part, Name) or not part.operands:
        return {}
    if part.operator == "min":
        return {"operands": list(part.operands)}
    names = ("lhs", "rhs") if len(part.operands) == 2 else ("operand",)
    return dict(zip(names, part.operands, strict=True))


def _holder(parts: Sequence[Part], extent: Range) -> int | None:
    """Return the index of the part that holds a range. The parts are in the order of the text."""
    index = bisect_right(parts, extent.start, key=lambda part: part.range.start) - 1
    return index if index >= 0 and extent.end <= parts[index].range.end else None


def _step_in(part: Part, path: ObjectPath, extent: Range) -> tuple[Part, ObjectPath] | None:
    for name, field in _fields(part).items():
        if isinstance(field, Part):
            if _holder([field], extent) is not None:
                return field, path.attribute(name)
        elif (index := _holder(field, extent)) is not None:
            return field[index], path.attribute(name).array_index(index)
    return None


def around(maps: Sequence[Map], extent: Range) -> ObjectPath | None:
    """Return the path of the smallest part that holds a range, from the map that holds it."""
    index = _holder(maps, extent)
    if index is None:
        return None
    here: tuple[Part, ObjectPath] = maps[index], ObjectPath()
    while inner := _step_in(*here, extent):
        here = inner
    return here[1]


def follow(root: Map, path: ObjectPath) -> Range:
    """Return where a path leads. Raise `LookupError` if the map has no such part."""
    here: _Field = root
    for length, (kind, key) in enumerate(path.steps[1:], 1):
        if isinstance(here, Part):
            fields = _fields(here)
            if kind is not StepKind.ATTRIBUTE or key not in fields:
                has = ", ".join(f"`{name}`" for name in fields) or "no parts"
                raise LookupError(f"{path.prefix(length)} has {has}")
            here = fields[str(key)]
        elif kind is StepKind.ARRAY_INDEX and isinstance(key, int) and key < len(here):
            here = here[key]
        else:
            raise LookupError(f"{path.prefix(length)} is a list of {len(here)}")
    if isinstance(here, Part):
        return here.range
    return Range(here[0].range.start, here[-1].range.end) if here else root.range
