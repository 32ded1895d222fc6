"""Help with writing TIR."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from ir_parser.catalog.model import Entry, Parameter, ParameterKind
from ir_parser.dialects.tir.builtins.ptx import Instruction
from ir_parser.dialects.tir.handlers.dimensions import DIMENSION
from ir_parser.dialects.tir.hardware import MEMORY_SCOPES, THREAD_TAGS
from ir_parser.dialects.tir.values import Foreign, LibraryObject
from ir_parser.ir.expr import Buffer, BufferType, Expr, IntImm, Range, TensorRegion, Var
from ir_parser.ir.kinds import NameKind
from ir_parser.ir.printer import show, show_range
from ir_parser.ir.types import COMMON_DTYPES, INT32, DType
from ir_parser.script.assistance.cursor_scope import CursorScope
from ir_parser.script.assistance.guide import BoundName, CallForm, Choices, Guide, Inlay, Snippet
from ir_parser.script.frames import Binding, ScopeKind
from ir_parser.script.values import Native, Value

_LEADING_DTYPES = ("float32", "float16", "bfloat16", "int32", "int64", "bool")
_DTYPES = Choices("dtype", tuple(dict.fromkeys((*_LEADING_DTYPES, *COMMON_DTYPES))))
_SCOPES = Choices("memory scope", MEMORY_SCOPES)
_THREADS = Choices("thread tag", THREAD_TAGS)
_RANGE = CallForm(
    [
        Parameter(name, ParameterKind.POSITIONAL_ONLY, default)
        for name, default in (("start", None), ("stop", "None"), ("step", "None"))
    ]
)
_DTYPE_PARAMETER = re.compile(r"(?:\w+_)?dtype(?:_str)?")
_AXES = {
    NameKind.SPATIAL_AXIS: "spatial",
    NameKind.REDUCTION_AXIS: "reduction",
    NameKind.SCAN_AXIS: "scan",
    NameKind.OPAQUE_AXIS: "opaque",
}
_NAMES_ITS_KIND = re.compile(r"\b(?:spatial|reduce|scan|opaque|S|R)\s*\(")


class TirGuide(Guide):
    namespace = "T"
    annotations = ("T.Buffer", "T.handle", "T.let", "T.constexpr", *(f"T.{name}" for name in _DTYPES.strings))
    confined = dict.fromkeys(
        ("T.axis", "T.reads", "T.writes", "T.where", "T.init", "T.sblock_attr"), ScopeKind.BLOCK
    )

    def members(self, scope: CursorScope, value: Value) -> Iterable[str]:
        catalog = scope.language.catalog
        match value:
            case Buffer():
                return ("data", "dtype", "shape", "ty", *catalog.fields("Var"))
            case BufferType():
                return ("dtype", "shape")
            case TensorRegion():
                return ("source", *catalog.fields("TensorRegion"))
            case Expr():
                return ("astype", "dtype" if catalog.profile.expression_dtype else "ty")
            case Foreign(catalog_type=catalog_type):
                return catalog.fields(catalog_type)
            case LibraryObject(class_name=class_name):
                return catalog.fields(class_name)
            case Instruction(match=match):
                return (match or catalog.ptx.resolve([])).expected
        return ()

    def call(self, scope: CursorScope, value: Value) -> CallForm | None:
        match value:
            case Native(name="range"):
                return _RANGE
            case Instruction(match=match) if match and match.forms:
                return _operands(match.forms[0])
        return None

    def subscript(self, value: Value) -> CallForm | None:
        match value:
            case Buffer(ty=BufferType(shape=tuple(extents), dtype=dtype)):
                pass
            case TensorRegion(source=Buffer(ty=BufferType(dtype=dtype)), region=region):
                extents = tuple(part.extent for part in region)
            case _:
                return None
        return CallForm.positional(
            {f"dim{axis}": show(size) for axis, size in enumerate(extents)}, str(dtype or "")
        )

    def strings(self, callee: Entry | None, parameter: str) -> Choices | None:
        # The thread may stand in place of the loop's end.
        is_binding = callee is not None and callee.name == "T.thread_binding" and parameter == "stop"
        if parameter in ("thread", "thread_tag") or is_binding:
            return _THREADS
        if parameter in ("scope", "storage_scope", "memory_scope"):
            return _SCOPES
        return _DTYPES if _DTYPE_PARAMETER.fullmatch(parameter) else None

    def snippets(self, scope: CursorScope) -> Iterator[Snippet]:
        if (block := scope.spell("T.sblock")) and (remap := scope.spell("T.axis.remap")):
            yield _block(scope, block, remap)
        if grid := scope.spell("T.grid"):
            yield Snippet("grid", "Nested loops", (f"for ${{1:i, j}} in {grid}(${{2:128, 128}}):", "\t$0"))
        if binding := scope.spell("T.thread_binding"):
            header = f'for ${{1:tx}} in {binding}(${{2:128}}, thread="${{3:threadIdx.x}}"):'
            yield Snippet("thread_binding", "A loop over GPU threads", (header, "\t$0"))
        if (init := scope.spell("T.init")) and scope.may_be_within(ScopeKind.BLOCK):
            yield Snippet("init", "The first value of a reduction", (f"with {init}():", "\t$0"))

    def inlays(self, definition: BoundName) -> Iterator[Inlay]:
        value = definition.value
        if not isinstance(value, Expr) or (isinstance(value, Var) and value.role is DIMENSION):
            return
        if definition.annotation.rpartition(".")[2] not in ("", "let"):
            return
        is_index = isinstance(value, Var) and (value.role.domain or value.role.kind in _AXES)
        if value.dtype and not (is_index and value.dtype == INT32) and not _names(definition, value.dtype):
            yield Inlay("dtypes", str(value.dtype))
        if isinstance(value, Var) and is_index:
            is_axis = value.role.kind in _AXES and not _NAMES_ITS_KIND.search(definition.statement)
            if is_axis:
                yield Inlay("axes", _AXES[value.role.kind])
            if (domain := value.role.domain) and _is_informative(domain, definition, is_axis):
                yield Inlay("axes", show_range(domain))


def _names(definition: BoundName, dtype: DType) -> bool:
    """Whether the statement spells the dtype, either in full or as in `T.f32`."""
    short = f"{'bf' if dtype.code == 'bfloat' else dtype.code[0]}{dtype.bits}"
    return definition.says(str(dtype)) or (not dtype.is_vector and definition.says(short))


def _is_informative(domain: Range, definition: BoundName, is_borrowed: bool) -> bool:
    """A symbolic extent that the statement gives is no news, even where it is printed in other words."""
    if not (isinstance(domain.min, IntImm) and isinstance(domain.extent, IntImm)):
        return is_borrowed and "?" not in show_range(domain)
    extent = domain.extent.value
    return not any(definition.says(str(number)) for number in (extent, domain.min.value + extent))


def _operands(form: str) -> CallForm:
    """Read a form such as "(d[4], addr)", where `d` takes four arguments."""
    names = []
    for name, repeats in re.findall(r"(\w+)(?:\[(\d+)\])?", form):
        names += [f"{name}{index}" for index in range(int(repeats))] if repeats else [name]
    return CallForm([Parameter(name, ParameterKind.POSITIONAL_ONLY) for name in names])


def _is_loop_variable(binding: Binding) -> bool:
    """Whether it is a loop's variable. Those of a loop that has no body yet are Unknown."""
    if isinstance(binding.value, Var):
        return binding.value.role.kind is NameKind.LOOP_VARIABLE and binding.value.name == binding.name
    return binding.span is not None and binding.span.damaged


def _block(scope: CursorScope, block: str, remap: str) -> Snippet:
    loops: list[str] = []
    for level in scope.levels:
        # A block's axes cannot reach past the block around it.
        loops = [] if level.kind is ScopeKind.BLOCK else loops
        if level.kind is ScopeKind.LOOP:
            loops += (
                item.name
                for item in level.bindings
                if _is_loop_variable(item) and scope.names[item.name] is item
            )
    header = f'with {block}("${{1:name}}"):'
    if not loops:
        return Snippet("block", "A block", (header, "\t$0"))
    axes: list[str] = []
    for name in loops:
        while (name := f"v{name}") in scope.names or name in axes:
            pass
        axes.append(name)
    declaration = f'\t{", ".join(axes)} = {remap}("${{2:{"S" * len(loops)}}}", [{", ".join(loops)}])'
    return Snippet(
        "block", f"A block with an axis for each of {', '.join(loops)}", (header, declaration, "\t$0")
    )


guide = TirGuide()
