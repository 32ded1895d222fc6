"""Help with writing TileLang, where it differs from TIR."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from ir_parser.catalog.model import Entry
from ir_parser.diagnostics.findings import count
from ir_parser.dialects.tilelang import symbolic
from ir_parser.dialects.tilelang.builder import CUDA, dialect
from ir_parser.dialects.tilelang.checks.memory import registers_of, size_of
from ir_parser.dialects.tilelang.values import (
    FRAGMENT,
    GLOBAL,
    LOCAL,
    REDUCER_OPERATIONS,
    SHARED,
    Dtype,
    Tile,
    TileLangScopeKind,
)
from ir_parser.ir.expr import Expr, TensorRegion
from ir_parser.ir.types import COMMON_DTYPES
from ir_parser.script.assistance.cursor_scope import CursorScope
from ir_parser.script.assistance.guide import BoundName, Choices, Guide, Inlay, Snippet
from ir_parser.script.values import Value

_SCOPES = Choices("memory scope", (*SHARED, FRAGMENT, LOCAL, "local.var", "shared.tmem", GLOBAL))
_LAUNCH = (
    "Kernel",
    "A grid of thread blocks",
    "with {}(${{1:1}}, ${{2:1}}, threads=${{3:128}}) as (${{4:bx, by}}):",
)
_LOOPS = (
    ("Pipelined", "A loop whose copies run ahead", "for ${{1:k}} in {}(${{2:8}}, num_stages=${{3:2}}):"),
    ("Parallel", "Loops over the elements of a tile", "for ${{1:i, j}} in {}(${{2:64, 64}}):"),
)


_COMMONEST = """
    copy Parallel alloc_fragment alloc_shared Tensor ceildiv gemm cast if_then_else clear serial Kernel int32
    float32 fill exp2 alloc_var Pipelined GemmWarpPolicy infinity reduce_sum float16 alloc_local prim_func
    barrier_wait barrier_arrive alloc_barrier sync_threads tma_copy max min bfloat16 macro dynamic reduce_max
    wgmma_gemm get_thread_binding empty const annotate_layout use_swizzle unroll log2 atomic_add exp
    jit PassConfigKey autotune compile
""".split()  # noqa: SIM905
"""The order follows the uses in TileLang's examples, TileOPs and FlashQLA."""


class TileLangGuide(Guide):
    namespace = CUDA
    hints_with_examples = True
    commonest = _COMMONEST
    annotations = tuple(
        f"{CUDA}.{name}" for name in ("Tensor", "StridedTensor", "Ref", "ptr", *COMMON_DTYPES)
    )

    def members(self, scope: CursorScope, value: Value) -> Iterable[str]:
        match value:
            case Tile():
                return ("shape", "dtype", "data", *scope.language.libraries[dialect.token].fields("Buffer"))
            case TensorRegion():
                return ("buffer", "region")
            case Expr():
                return ("astype", "dtype")
            case Dtype():
                return ("bits", "bytes", "lanes")
        return ()

    def strings(self, callee: Entry | None, parameter: str) -> Choices | None:
        if callee and callee.name == f"{CUDA}.alloc_reducer" and parameter == "op":
            return Choices("reduction", REDUCER_OPERATIONS)
        return _SCOPES if parameter == "scope" else None

    def constants(self, callee: Entry | None, parameter: str) -> Iterable[str]:
        policies = ("FullRow", "FullCol", "Square") if callee and parameter == "policy" else ()
        return [f"{CUDA}.GemmWarpPolicy.{name}" for name in policies]

    def inlays(self, definition: BoundName) -> Iterator[Inlay]:
        tile = definition.value
        if not (isinstance(tile, Tile) and tile.ty.shape and symbolic.is_constant(tile.ty.shape)):
            return
        shape = symbolic.spell_shape(tile.ty.shape)
        size = size_of(tile) if tile.ty.storage_scope in SHARED and not tile.viewed else None
        registers = registers_of(tile)
        parts = (
            "" if definition.says(shape) else shape,
            f"{size:,} bytes" if size else "",
            count(registers, "register") if registers else "",
        )
        if text := ", ".join(filter(None, parts)):
            yield Inlay("types", text)

    def snippets(self, scope: CursorScope) -> Iterator[Snippet]:
        for name, summary, header in _LOOPS if scope.may_be_within(TileLangScopeKind.KERNEL) else [_LAUNCH]:
            if spelt := scope.spell(f"{CUDA}.{name}"):
                yield Snippet(name, summary, (header.format(spelt), "\t$0"))


guide = TileLangGuide()
