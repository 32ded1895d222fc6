"""Help with writing Relax."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from ir_parser.dialects.module.callees import Callee, CalleeKind
from ir_parser.dialects.relax.builder import RelaxScopeKind
from ir_parser.dialects.relax.builtins.annotations import Annotation
from ir_parser.dialects.relax.relations import extents_of, is_complete
from ir_parser.ir.expr import Binary, Expr, IntImm, Var
from ir_parser.ir.node import walk
from ir_parser.ir.printer import show
from ir_parser.ir.relax import RelaxExpr, RelaxFunction, RelaxVar
from ir_parser.ir.relax_types import FuncType, RelaxType, ShapeType, TensorType, TupleType
from ir_parser.script.assistance.cursor_scope import CursorScope
from ir_parser.script.assistance.guide import BoundName, CallForm, Guide, Inlay, Snippet
from ir_parser.script.values import Value

_SPELLING_ONLY = ("R", "T", "Tensor", "Shape", "dtype", "shape", "int64", "values")
"""Words by which two spellings of one type may differ."""
_OPERATORS = ("Add", "Sub", "Mul", "FloorDiv", "FloorMod")


class RelaxGuide(Guide):
    namespace = "R"
    annotations = ("R.Tensor", "R.Shape", "R.Tuple", "R.Callable", "R.Any", "R.Object", "R.Prim", "T.int64")
    confined = dict.fromkeys(["R.output"], RelaxScopeKind.DATAFLOW)

    def members(self, scope: CursorScope, value: Value) -> Iterable[str]:
        if isinstance(value, RelaxExpr):
            methods = ["astype"] if isinstance(value.ty, TensorType) else []
            return [*methods, "struct_info" if scope.language.catalog.profile.struct_info else "ty"]
        is_tensor = isinstance(value, Annotation) and isinstance(value.base, TensorType)
        return ("dtype", "ndim", "shape") if is_tensor else ()

    def call(self, scope: CursorScope, value: Value) -> CallForm | None:
        ty = value.ty if isinstance(value, RelaxExpr) else None
        if not isinstance(ty, FuncType) or ty.params is None:
            return None
        types = {f"arg{index}": str(param or "") for index, param in enumerate(ty.params)}
        return CallForm.positional(types, str(ty.ret or ""))

    def snippets(self, scope: CursorScope) -> Iterator[Snippet]:
        is_inside = any(level.kind is RelaxScopeKind.DATAFLOW for level in scope.levels)
        if not is_inside and (dataflow := scope.spell("R.dataflow")) and (output := scope.spell("R.output")):
            lines = f"with {dataflow}():", "\t${1:y} = $0", f"\t{output}(${{1:y}})"
            yield Snippet("dataflow", "A dataflow block with its output", lines)
        for binding in scope.names.values():
            kernel = binding.value
            if isinstance(kernel, Callee) and kernel.kind is CalleeKind.PRIM_FUNC and "." in binding.name:
                yield from _call_tir(scope, kernel)

    def inlays(self, definition: BoundName) -> Iterator[Inlay]:
        ty = _inferred(definition)
        if ty and not all(definition.says(str(part), _SPELLING_ONLY) for part in _leaves(ty)):
            yield Inlay("types", str(ty))

    def annotation(self, scope: CursorScope, definition: BoundName) -> str | None:
        ty = _inferred(definition)
        in_signature = isinstance(definition.value, RelaxFunction)
        return _source(scope, ty, in_signature) if is_complete(ty) else None


def _inferred(definition: BoundName) -> RelaxType | None:
    value = definition.value
    ty = (
        value.ret_ty
        if isinstance(value, RelaxFunction)
        else value.ty
        if isinstance(value, RelaxVar)
        else None
    )
    is_telling = isinstance(ty, TensorType | ShapeType | TupleType) and str(ty) != "Tensor"
    return ty if is_telling and not definition.annotation else None


def _leaves(ty: RelaxType | None) -> list[RelaxType]:
    if isinstance(ty, TupleType):
        return [leaf for field in ty.fields for leaf in _leaves(field)]
    return [ty] if ty else []


def _source(scope: CursorScope, ty: RelaxType | None, in_signature: bool) -> str | None:
    """Return a type as it must be written at the cursor, or None if it cannot be written there."""
    arguments: list[str | None]
    if isinstance(ty, TupleType):
        name, arguments = "R.Tuple", [_source(scope, field, in_signature) for field in ty.fields]
    elif isinstance(ty, ShapeType) or (
        isinstance(ty, TensorType) and ty.placement is None and not ty.vdevice
    ):
        name, arguments = "R.Tensor" if isinstance(ty, TensorType) else "R.Shape", []
        if (shape := extents_of(ty)) is not None:
            extents = [text for extent in shape if (text := _extent(scope, extent, in_signature))]
            written = f"({', '.join(extents)}{',' * (len(extents) == 1)})"
            arguments.append(written if len(extents) == len(shape) else None)
        if isinstance(ty, TensorType) and ty.dtype:
            arguments.append(f'{"" if arguments else "dtype="}"{ty.dtype}"')
        if shape is None and ty.ndim is not None:
            arguments.append(f"ndim={ty.ndim}")
    else:
        return None
    spelt = scope.spell(name)
    return f"{spelt}({', '.join(filter(None, arguments))})" if spelt and all(arguments) else None


def _extent(scope: CursorScope, extent: Expr, in_signature: bool) -> str | None:
    for node in walk([extent]):
        if isinstance(node, Var):
            if node.name not in scope.names or scope.names[node.name].value is not node:
                return None
        elif not (isinstance(node, IntImm) or (isinstance(node, Binary) and node.op in _OPERATORS)):
            return None
    text = show(extent)
    if "..." in text:
        return None
    return f'"{text}"' if in_signature and not isinstance(extent, IntImm) else text


def _call_tir(scope: CursorScope, kernel: Callee) -> Iterator[Snippet]:
    """Yield the snippet that calls a kernel, assuming that its last parameter is its output."""
    call, tensor = scope.spell("R.call_tir"), scope.spell("R.Tensor")
    *inputs, output = kernel.type.params or (None,)
    names = [scope.names.get(kernel.parameter_key(index)) for index in range(len(inputs))]
    if not (call and tensor and isinstance(output, TensorType) and kernel.module in scope.names):
        return
    module = scope.names[kernel.module].value
    owner = [name for name, binding in scope.names.items() if binding.value is module][-1]
    given = ", ".join(f"${{{at}:{name.value if name else 'x'}}}" for at, name in enumerate(names, 2))
    entry = scope.language.catalog.find("R.call_tir")
    keyword = "out_ty" if entry and entry.takes("out_ty") else "out_sinfo"
    ty = _source(scope, output, False) or f"${{{len(names) + 2}:{tensor.removesuffix('Tensor')}{output}}}"
    line = f"${{1:y}} = {call}({owner}.{kernel.name}, ({given}{',' * (len(names) == 1)}), {keyword}={ty})$0"
    yield Snippet(f"call_tir {kernel.name}", f"A call of the kernel {kernel.name}", (line,))


guide = RelaxGuide()
