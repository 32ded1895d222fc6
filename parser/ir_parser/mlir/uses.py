"""Checks that maps and sets fit the places where they are used."""

from __future__ import annotations

from collections.abc import Iterator

from ir_parser.diagnostics.findings import Rule, are, count
from ir_parser.diagnostics.model import Diagnostic, Edit, Fix
from ir_parser.mlir import rules
from ir_parser.mlir.aliases import Section, Value
from ir_parser.mlir.nodes import (
    Application,
    Array,
    Attribute,
    Dictionary,
    Generic,
    Map,
    MemrefLayout,
    Ranked,
    Reference,
    Subscripts,
    Use,
    moved,
)
from ir_parser.mlir.parsing.reader import problem
from ir_parser.syntax.text import Range

_NEEDING_A_RESULT = ("affine.apply", "affine.min", "affine.max", "affine.for")


def check(use: Use, line: int, section: Section) -> Iterator[Diagnostic]:
    """Check a use in the piece that starts at `line`, against the aliases defined so far."""
    if isinstance(use, Subscripts):
        return _access(use, line, section)
    if isinstance(use, Application):
        return _application(use, line, section)
    return _layout(use, line, section) if isinstance(use, MemrefLayout) else _generic(use, line, section)


def _mismatch(rule: Rule, message: str, extent: Range, *causes: Value, fix: Fix | None = None) -> Diagnostic:
    places = ((cause.range, cause.attribute) for cause in causes if cause.range != extent)
    notes = [(place, f"the {_noun(attribute)} is written here") for place, attribute in places]
    return problem(rule, message, extent, *notes, fix=fix)


def _noun(attribute: Attribute) -> str:
    return (
        attribute.kind if isinstance(attribute, Map) else "list" if isinstance(attribute, Array) else "type"
    )


def _called(written: Attribute, value: Value) -> str:
    return f"`{written.name}`" if isinstance(written, Reference) else f"the {_noun(value.attribute)}"


def _application(use: Application, line: int, section: Section) -> Iterator[Diagnostic]:
    value = section.resolve(use.map, line)
    found, operation = value.attribute, use.operation
    if not isinstance(found, Map) or not found.is_whole:
        return
    if found.is_set != (operation == "affine.if"):
        message = f"`{operation}` takes a {'map' if found.is_set else 'set'}, not a {found.kind}"
        yield _mismatch(rules.KIND, message, moved(use.map.range, line), value)
        return

    dimensions, symbols = len(found.dimensions), len(found.symbols)
    if use.operands is None:
        message = f"expected `(` after the {found.kind}: operands for its dimensions, or `()` if it has none"
        yield problem(rules.SYNTAX, message, moved(use.range, line))
        return
    if use.operands != dimensions + symbols or use.symbols not in (None, symbols):
        has = f"{count(dimensions, 'dimension')} and {count(symbols, 'symbol')}"
        given = count(use.operands - (use.symbols or 0), "operand")
        if use.symbols or (symbols and use.symbols == 0):
            given += f" in `(...)` and {use.symbols} in `[...]`"
        message = f"{_called(use.map, value)} has {has}, but is given {given}"
        yield _mismatch(rules.OPERANDS, message, moved(use.range, line), value)

    results = len(found.results)
    if results == 1 or operation not in _NEEDING_A_RESULT:
        return
    if results and operation != "affine.apply" and not use.lacks:
        return
    extent, fix = moved(use.map.range, line), None
    message = f"{_called(use.map, value)} has {count(results, 'result')}, "
    if results and use.lacks:
        message += f"so this bound needs `{use.lacks}` before it"
        fix = Fix(f"Insert `{use.lacks}`", (Edit(Range(extent.start, extent.start), f"{use.lacks} "),))
    else:
        message += f"but `{operation}` needs {'exactly' if operation == 'affine.apply' else 'at least'} one"
    yield _mismatch(rules.RESULTS, message, extent, value, fix=fix)


def _access(use: Subscripts, line: int, section: Section) -> Iterator[Diagnostic]:
    value = section.resolve(use.type, line)
    memref, subscripts = value.attribute, use.subscripts
    if not isinstance(subscripts, int):
        found = section.resolve(subscripts, line).attribute
        if not isinstance(found, Map) or found.is_set or not found.is_whole:
            return
        subscripts = len(found.results)
    if isinstance(memref, Ranked) and memref.kind == "memref" and memref.rank != subscripts:
        given = f"{count(subscripts, 'subscript')} {are(subscripts)} given"
        message = f"the memref has rank {memref.rank}, but {given}"
        yield _mismatch(rules.RANK, message, moved(use.range, line), value)


def _layout(use: MemrefLayout, line: int, section: Section) -> Iterator[Diagnostic]:
    # Of several layouts, as old releases had, MLIR keeps the last.
    for written in reversed(use.candidates):
        value = section.resolve(written, line)
        layout = value.attribute
        if not isinstance(layout, Map):
            continue
        if not layout.is_whole:
            return
        if layout.is_set:
            yield _mismatch(rules.KIND, "a layout is a map, not a set", moved(written.range, line), value)
        elif use.rank != len(layout.dimensions):
            has = f"{_called(written, value)} has {count(len(layout.dimensions), 'dimension')}"
            message = f"the memref has rank {use.rank}, but {has}"
            message = "a memref without a rank cannot have a layout" if use.rank is None else message
            yield _mismatch(rules.RANK, message, moved(written.range, line), value)
        return


def _generic(use: Generic, line: int, section: Section) -> Iterator[Diagnostic]:
    traits = section.resolve(use.attributes, line)
    entries = traits.attribute.entries if isinstance(traits.attribute, Dictionary) else {}
    if "indexing_maps" not in entries:
        return
    listed = section.resolve(entries["indexing_maps"], traits.line)
    if not isinstance(listed.attribute, Array):
        return
    written_maps = listed.attribute.elements
    iterators = section.resolve(entries.get("iterator_types", use.attributes), traits.line).attribute
    loops = len(iterators.elements) if isinstance(iterators, Array) else None

    # An alias may suit its other users, so the blame stays within this operation.
    nearest = use.attributes if isinstance(use.attributes, Reference) else entries["indexing_maps"]
    operands = use.operands
    if operands is not None and len(operands) != len(written_maps):
        has = f"{count(len(operands), 'operand')}, but {count(len(written_maps), 'indexing map')}"
        yield _mismatch(rules.RANK, f"the operation has {has}", moved(nearest.range, line), listed)
        operands = None
    for index, written in enumerate(written_maps):
        value = section.resolve(written, listed.line)
        operand = section.resolve(operands[index], line) if operands else None
        if fault := _indexing_fault(value.attribute, loops, operand and operand.attribute):
            rule, what = fault
            extent = moved((nearest if isinstance(nearest, Reference) else written).range, line)
            name = f", `{written.name}`," if isinstance(written, Reference) else ""
            causes = (value, operand) if operand and "operand" in what else (value,)
            yield _mismatch(rule, f"indexing map {index}{name} {what}", extent, *causes)


def _indexing_fault(
    found: Attribute, loops: int | None, operand: Attribute | None
) -> tuple[Rule, str] | None:
    if not isinstance(found, Map) or not found.is_whole:
        return None
    if found.is_set:
        return rules.KIND, "is a set"
    if found.symbols:
        return rules.RANK, "has symbols, which `linalg.generic` does not take"
    if loops is not None and len(found.dimensions) != loops:
        has = count(len(found.dimensions), "dimension")
        return rules.RANK, f"has {has}, but there {are(loops)} {count(loops, 'iterator type')}"
    if isinstance(operand, Ranked) and len(found.results) != operand.rank:
        return (
            rules.RANK,
            f"has {count(len(found.results), 'result')}, but its operand has rank {operand.rank}",
        )
    return None
