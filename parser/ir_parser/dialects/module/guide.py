"""Help with writing a module."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from ir_parser.dialects.module.callees import Callee
from ir_parser.dialects.module.dialect import ModuleUnderConstruction
from ir_parser.ir.relax_types import TupleType
from ir_parser.script.assistance.cursor_scope import CursorScope
from ir_parser.script.assistance.guide import CallForm, Guide, Snippet
from ir_parser.script.values import Value


class ModuleGuide(Guide):
    def members(self, scope: CursorScope, value: Value) -> Iterable[str]:
        if not isinstance(value, ModuleUnderConstruction):
            return ()
        return [name.partition(".")[2] for name in value.frame.bindings if name.count(".") == 1]

    def call(self, scope: CursorScope, value: Value) -> CallForm | None:
        if not isinstance(value, Callee) or value.type.params is None:
            return None
        types = {}
        for index, ty in enumerate(value.type.params):
            name = scope.names.get(value.parameter_key(index))
            types[str(name.value) if name else f"arg{index}"] = str(ty or "")
        result = value.type.ret
        is_void = isinstance(result, TupleType) and not result.fields
        return CallForm.positional(types, "" if is_void else str(result or ""))

    def snippets(self, scope: CursorScope) -> Iterator[Snippet]:
        is_new = scope.language.written.translated
        name, ty = ("function", "Tensor") if is_new else ("prim_func", "Buffer")
        if (decorator := scope.spell(f"T.{name}")) and (buffer := scope.spell(f"T.{ty}")):
            flag = "(s_tir=True)" if scope.language.written.s_tir_flag else ""
            parameters = (
                f'A: {buffer}((${{2:128}},), "${{3:float32}}"), B: {buffer}((${{2:128}},), "${{3:float32}}")'
            )
            lines = f"@{decorator}{flag}", f"def ${{1:kernel}}({parameters}):", "\t$0"
            yield Snippet(name, "A kernel" if is_new else "A schedulable kernel", lines)
        if (decorator := scope.spell("R.function")) and (tensor := scope.spell("R.Tensor")):
            lines = f"@{decorator}", f'def ${{1:main}}(x: {tensor}((${{2:128}},), "${{3:float32}}")):', "\t$0"
            yield Snippet("function", "A Relax function", lines)


guide = ModuleGuide()
