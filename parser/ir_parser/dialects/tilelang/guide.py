"""Help with writing TileLang, where it differs from TIR."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from ir_parser.catalog.model import Entry
from ir_parser.dialects.tilelang.builder import CUDA, dialect
from ir_parser.dialects.tilelang.values import FRAGMENT, GLOBAL, LOCAL, SHARED, Dtype, Tile, TileLangScopeKind
from ir_parser.ir.expr import Expr, TensorRegion
from ir_parser.ir.types import COMMON_DTYPES
from ir_parser.script.assistance.cursor_scope import CursorScope
from ir_parser.script.assistance.guide import Choices, Guide, Snippet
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


class TileLangGuide(Guide):
    namespace = CUDA
    annotations = tuple(
        f"{CUDA}.{name}" for name in ("Tensor", "StridedTensor", "Ref", "ptr", *COMMON_DTYPES)
    )

    def members(self, scope: CursorScope, value: Value) -> Iterable[str]:
        match value:
            case Tile():
                return ("shape", "dtype", "data", *scope.language.libraries[dialect.token].fields("Buffer"))
            case TensorRegion():
                return ("buffer",)
            case Expr():
                return ("astype", "dtype")
            case Dtype():
                return ("bits", "bytes", "lanes")
        return ()

    def strings(self, callee: Entry | None, parameter: str) -> Choices | None:
        return _SCOPES if parameter == "scope" else None

    def snippets(self, scope: CursorScope) -> Iterator[Snippet]:
        for name, summary, header in _LOOPS if scope.may_be_within(TileLangScopeKind.KERNEL) else [_LAUNCH]:
            if spelt := scope.spell(f"{CUDA}.{name}"):
                yield Snippet(name, summary, (header.format(spelt), "\t$0"))


guide = TileLangGuide()
