"""Help with writing the language that follows TVM 0.27. TIR's guide is asked after this one."""

from __future__ import annotations

from collections.abc import Iterator

from ir_parser.catalog.model import Entry
from ir_parser.dialects.tir.guide import TirGuide
from ir_parser.dialects.tir.guide import guide as tir
from ir_parser.dialects.tvm_tirx.builtins.launch import AXES
from ir_parser.script.assistance.cursor_scope import CursorScope
from ir_parser.script.assistance.guide import Choices, Guide, Snippet


class TirxGuide(Guide):
    namespace = TirGuide.namespace
    annotations = ("T.Tensor", *TirGuide.annotations)
    confined = TirGuide.confined

    def strings(self, callee: Entry | None, parameter: str) -> Choices | None:
        if parameter == "axis" and callee and callee.name.startswith("T.cuda."):
            return Choices("axis", AXES)
        return tir.strings(callee, "dtype") if parameter == "ty" else None

    def snippets(self, scope: CursorScope) -> Iterator[Snippet]:
        yield from tir.snippets(scope)
        if (entry := scope.spell("T.device_entry")) and (config := scope.spell("T.cuda.LaunchConfig")):
            line = f"{entry}(launch={config}(grid=${{1:1}}, block=${{2:128}}))"
            yield Snippet("device_entry", "The launch of a kernel", (line, "$0"))
        if (allocate := scope.spell("T.alloc_tensor")) and (tensor := scope.spell("T.Tensor")):
            ty = f'{tensor}((${{2:128}},), "${{3:float32}}", scope="${{4:shared}}")'
            yield Snippet("alloc_tensor", "A new tensor", (f"${{1:S}} = {allocate}(ty_args=[{ty}])", "$0"))


guide = TirxGuide()
