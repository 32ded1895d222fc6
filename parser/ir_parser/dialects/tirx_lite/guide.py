"""Help with writing TIRx-lite, where it differs from TIR."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from ir_parser.dialects.tirx_lite.detection import LANGUAGE, PACKAGE
from ir_parser.dialects.tirx_lite.values import TracedObject, WarpSet
from ir_parser.script.assistance.cursor_scope import CursorScope
from ir_parser.script.assistance.guide import Guide, Snippet
from ir_parser.script.values import Value

_SCOPES = (
    ("If", "A branch of the kernel", "with {0}.If(${{1:condition}}), {0}.Then():"),
    ("serial", "A loop of the kernel", "with {0}.serial(${{1:4}}) as ${{2:i}}:"),
    ("unroll", "A loop that the compiler unrolls", "with {0}.unroll(${{1:4}}) as ${{2:i}}:"),
    ("While", "A loop of the kernel, with a condition", "with {0}.While(${{1:condition}}):"),
)


class TirxLiteGuide(Guide):
    namespace = LANGUAGE
    annotations = tuple(f"{LANGUAGE}.{name}" for name in ("gptr", "TensorMap", "i32", "i64", "u32", "f32"))

    def members(self, scope: CursorScope, value: Value) -> Iterable[str]:
        if isinstance(value, TracedObject | WarpSet):
            return scope.language.libraries[PACKAGE].fields(value.class_name)
        return ()

    def snippets(self, scope: CursorScope) -> Iterator[Snippet]:
        for name, summary, header in _SCOPES if (module := scope.spell(LANGUAGE)) else ():
            yield Snippet(name, summary, (header.format(module), "\t$0"))


guide = TirxLiteGuide()
