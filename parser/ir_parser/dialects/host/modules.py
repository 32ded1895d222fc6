"""Modules in host code: making and building them, and looking their functions up by name."""

from __future__ import annotations

import ast
from collections.abc import Collection, Mapping
from dataclasses import replace

from ir_parser.diagnostics.findings import Message, Suggestion, closest, did_you_mean
from ir_parser.dialects.host.parser import HostBehaviour, HostParser, as_host, dialect
from ir_parser.dialects.host.rules import UNKNOWN_FUNCTION
from ir_parser.dialects.host.tensors import check_call, given
from ir_parser.dialects.host.values import (
    BoundMethod,
    BuiltFunction,
    BuiltModule,
    HostFunction,
    HostModule,
    HostSchedule,
    JitFunction,
    KeywordChoices,
    ModuleSummary,
    NameArgument,
    ScriptReference,
)
from ir_parser.dialects.schedule.nest import DerivedName
from ir_parser.ir.span import Span
from ir_parser.script import rules
from ir_parser.script.binder import Arguments
from ir_parser.script.parser import Parser
from ir_parser.script.signatures import leading_name
from ir_parser.script.values import FAILED, UNKNOWN, Argument, Value

ENTRY = "main"
_VM_METHODS = ("set_input", "invoke_stateful", "get_outputs", "save_function", "time_evaluator")
"""The first argument of each of these names a function."""
_VM_BUILTINS = (
    *("vm_initialization", "save_function", "invoke_closure", "invoke_stateful", "set_instrument"),
    *("get_output", "get_output_arity", "set_input", "set_input_with_param_module"),
    *("get_function_arity", "get_function_param_name", "profile"),
)
_TARGET_KINDS = (
    "llvm",
    "cuda",
    "nvptx",
    "rocm",
    "metal",
    "opencl",
    "vulkan",
    "webgpu",
    "hexagon",
    "cuda_host",
)
_DEVICES = {"cpu": "llvm", "gpu": "cuda"}
_MOST_LISTED = 6


def resolved(parser: HostParser, value: Value) -> Value:
    """Return a script as a module or a function, and any other value as it is."""
    if isinstance(value, HostModule) and parser.may_have_changed(value):
        return transformed(value)
    if not isinstance(value, ScriptReference):
        return value
    found = parser.unit.answer(value.file, value.place)
    summary = found.value if found else None
    if isinstance(summary, ModuleSummary):
        functions = {each.name: each for each in summary.functions}
        return resolved(parser, HostModule(f"`{summary.name}`", functions, summary.is_complete, value.key))
    return summary or UNKNOWN


def module_of(parser: HostParser, value: Value) -> HostModule | None:
    """Return a module, or the one that TVM makes around a function."""
    value = resolved(parser, value)
    if isinstance(value, HostFunction):
        # The key stays the same if the function is renamed.
        function = replace(value, definition=None) if value.name == ENTRY else value
        return HostModule("the module", {ENTRY: function}, True)
    return value if isinstance(value, HostModule) else None


def transformed(module: HostModule) -> HostModule:
    """Return a module of which only the names of some functions remain known."""
    functions = {
        name: HostFunction(each.name, each.definition, each.symbol) for name, each in module.functions.items()
    }
    return HostModule(module.title, functions, False)


def create(parser: HostParser, arguments: Arguments, span: Span) -> Value:
    members = given(arguments, 0, "functions")
    if members is None or not isinstance(members.value, dict):
        return UNKNOWN
    values = {name: resolved(parser, value) for name, value in members.value.items() if isinstance(name, str)}
    functions = {
        name: value if isinstance(value, HostFunction) else HostFunction() for name, value in values.items()
    }
    # The keys are written here, so they do not follow the names of the functions.
    keyed = {
        name: replace(each, definition=None) if each.name == name else each
        for name, each in functions.items()
    }
    return HostModule("the module", keyed, len(values) == len(members.value))


def from_function(parser: HostParser, arguments: Arguments, span: Span) -> Value:
    function = resolved(parser, arguments.values()[0]) if len(arguments.values()) == 1 else None
    if not (isinstance(function, HostFunction) and isinstance(function.symbol, str | None)):
        return UNKNOWN
    return HostModule("the module", {function.symbol or ENTRY: function}, True)


def look_up(
    parser: HostParser, module: HostModule, name: Argument, others: Collection[str] = ()
) -> HostFunction | None:
    """Return the function that a string names. `others` are names that are valid too."""
    functions, wanted = module.functions, name.value
    if not isinstance(wanted, str):
        return None
    found = functions.get(wanted)
    own = DerivedName(wanted, found.definition) if found and found.name == wanted else None
    record_name(parser, name, NameArgument("function", list(functions), own))
    if found is None and module.is_complete and wanted not in others:
        suggestion = did_you_mean(wanted, functions)
        listed = ", ".join(f'"{each}"' for each in list(functions)[:_MOST_LISTED])
        has = f"; it has {listed}{', ...' if len(functions) > _MOST_LISTED else ''}" if functions else ""
        message = f'{module.title} has no function "{wanted[:60]}"'
        parser.complain(UNKNOWN_FUNCTION, (message, suggestion if suggestion.meant else has), name.span)
    return found


def record_name(parser: HostParser, argument: Argument, meaning: NameArgument) -> None:
    """Record what a string means, where the argument spells it out."""
    origin, node = argument.span
    arms = [node.body, node.orelse] if isinstance(node, ast.IfExp) else [node]
    for arm in arms:
        if isinstance(arm, ast.Constant) and arm.value == argument.value:
            parser.record(Span(origin, arm), meaning)


@dialect.behaviour(ScriptReference, HostModule, HostFunction)
class _ScriptBehaviour(HostBehaviour[ScriptReference | HostModule | HostFunction]):
    def attribute(self, parser: Parser, owner: Argument, name: str, span: Span) -> Value:
        return BoundMethod(owner.value, name) if name in _METHODS else UNKNOWN

    def subscript(self, parser: Parser, value: Value, index: Argument, span: Span) -> Value:
        module = resolved(as_host(parser), value)
        return (isinstance(module, HostModule) and look_up(as_host(parser), module, index)) or UNKNOWN


_METHODS = ("with_attr", "clone", "get_global_var", "update", "update_func", "__setitem__")


def call_method(parser: HostParser, receiver: Value, name: str, arguments: Arguments) -> Value:
    script = resolved(parser, receiver)
    match script, name, arguments.positional:
        case HostFunction(), "with_attr", [Argument("global_symbol"), Argument(symbol)]:
            return replace(script, symbol=symbol)
        case HostFunction(), "with_attr", [Argument(str(key)), _] if not key.endswith("is_entry_func"):
            return script
        case HostModule(), "with_attr" | "clone", _:
            return HostModule(script.title, script.functions, script.is_complete)
        case HostModule(), "get_global_var", [wanted]:
            look_up(parser, script, wanted)
        case HostModule(), _, _:
            parser.mark_escaped(receiver)
    return UNKNOWN


def build(parser: HostParser, arguments: Arguments, span: Span) -> Value:
    source = given(arguments, 0, "mod")
    module = module_of(parser, source.value) if source else None
    _check_target(parser, given(arguments, 1, "target"))
    match source:
        case Argument(HostSchedule(family=family), where) if family:
            problem = f"`{where.text()}` is a schedule; compile its module, `{where.text()}.mod`"
            parser.complain(rules.ARGUMENT_TYPE, problem, where)
        case Argument(JitFunction(), where):
            problem = f"`{where.text()}` is not built yet; compile `{where.text()}.specialize(...)`"
            parser.complain(rules.ARGUMENT_TYPE, problem, where)
    if module is None:
        return UNKNOWN
    # A pipeline of the user's own, or bound parameters, may change any signature.
    is_plain = (
        arguments.complete and len(arguments.positional) < 3 and set(arguments.keywords) <= {"mod", "target"}
    )
    return BuiltModule(module if is_plain else transformed(module))


def _check_target(parser: HostParser, target: Argument | None) -> None:
    """Report a device's name or a slip in place of a target. Any other kind may be a plugin's."""
    if target and isinstance(kind := target.value, str) and kind.isidentifier() and kind not in _TARGET_KINDS:
        suggestion = Suggestion(kind, _DEVICES.get(kind) or closest(kind, _TARGET_KINDS))
        if suggestion.meant and len(kind) <= len(suggestion.meant) + 1:
            parser.complain(
                rules.ARGUMENT_TYPE, (f'TVM has no target "{kind[:60]}"', suggestion), target.span
            )


def virtual_machine(parser: HostParser, arguments: Arguments, span: Span) -> Value:
    built = given(arguments, 0, "rt_mod")
    if built and isinstance(resolved(parser, built.value), HostModule):
        problem = f"`{built.span.text()}` is not compiled yet; give `tvm.compile(...)` of it"
        parser.complain(rules.ARGUMENT_TYPE, problem, built.span)
    return (
        BuiltModule(built.value.module, True) if built and isinstance(built.value, BuiltModule) else UNKNOWN
    )


def _exported(parser: HostParser, built: BuiltModule) -> HostModule:
    """Return the functions that can be called, by the names under which they are compiled."""
    module = built.module
    is_complete = module.is_complete and not parser.may_have_changed(built)
    functions: Mapping[str, HostFunction] = module.functions
    is_complete &= all(
        each.is_kernel is not None and isinstance(each.symbol, str | None) for each in functions.values()
    )
    if built.is_virtual_machine:
        graphs = {name: each for name, each in functions.items() if not each.is_kernel}
        is_complete &= all(each.symbol in (name, None) for name, each in graphs.items())
        return HostModule("the virtual machine", graphs, is_complete)
    kernels = {
        each.symbol if isinstance(each.symbol, str) else name: each
        for name, each in functions.items()
        if each.is_kernel is not False
    }
    return HostModule("the built module", kernels, is_complete and len(kernels) == len(functions))


def _built_function(parser: HostParser, built: BuiltModule, name: Argument) -> HostFunction | None:
    exported = _exported(parser, built)
    # The compiler names what it splits off, such as a GPU kernel or a closure, after the function.
    is_made = isinstance(name.value, str) and name.value.startswith(
        (*(f"{each}_" for each in exported.functions), "__")
    )
    others = [str(name.value)] if is_made else _VM_BUILTINS if built.is_virtual_machine else [ENTRY]
    return look_up(parser, exported, name, others)


@dialect.behaviour(BuiltModule)
class _BuiltBehaviour(HostBehaviour[BuiltModule]):
    def attribute(self, parser: Parser, owner: Argument, name: str, span: Span) -> Value:
        assert isinstance(owner.value, BuiltModule)
        if name == "mod" and not owner.value.is_virtual_machine:
            return owner.value
        if name == "module":
            parser.mark_escaped(owner.value)
        return BoundMethod(owner.value, name) if name in (*_VM_METHODS, "get_function", "jit") else UNKNOWN

    def subscript(self, parser: Parser, value: BuiltModule, index: Argument, span: Span) -> Value:
        function = _built_function(as_host(parser), value, index)
        return BuiltFunction(function) if function else UNKNOWN

    def call(self, parser: Parser, value: BuiltModule, arguments: Arguments, span: Span) -> Value:
        exported = _exported(as_host(parser), value)
        if exported.is_complete and len(exported.functions) == 1 and not value.is_virtual_machine:
            check_call(as_host(parser), BuiltFunction(*exported.functions.values()), arguments, span)
        return UNKNOWN


def call_built_method(parser: HostParser, built: BuiltModule, name: str, arguments: Arguments) -> Value:
    if name == "jit":
        return built
    # With `query_imports`, a name may be that of a function in a device's module.
    if name == "get_function" and len(arguments.values()) > 1:
        return UNKNOWN
    function = _built_function(parser, built, arguments.positional[0]) if arguments.positional else None
    if name == "save_function":
        parser.mark_escaped(built)
    return BuiltFunction(function) if function and name in ("get_function", "time_evaluator") else UNKNOWN


@dialect.behaviour(JitFunction)
class _JitBehaviour(HostBehaviour[JitFunction]):
    def attribute(self, parser: Parser, owner: Argument, name: str, span: Span) -> Value:
        return BoundMethod(owner.value, name) if name == "specialize" else UNKNOWN


def specialize(parser: HostParser, jit: JitFunction, arguments: Arguments, span: Span) -> Value:
    names = [*jit.constants, *jit.optional_buffers]
    # A keyword that is still being typed has no value yet.
    filled = {name for name, argument in arguments.keywords.items() if argument.value is not FAILED}
    parser.record(span, KeywordChoices([name for name in names if name not in filled]))
    if not jit.is_complete:
        return UNKNOWN

    def complain(problem: str, where: Span, *suggestion: Suggestion) -> None:
        message: Message = f"`{jit.name}.specialize` {problem}", *suggestion
        parser.complain(rules.ARGUMENTS, message, where, (jit.definition, "defined here"))

    written = {each.arg: Span(span.origin, leading_name(each)) for each in getattr(span.node, "keywords", ())}
    surplus = [name for name in arguments.keywords if name not in names]
    for name in surplus:
        complain(
            f"has no `T.constexpr` parameter `{name}`", written.get(name, span), did_you_mean(name, names)
        )
    missing = [f"`{name}`" for name in jit.constants if name not in {*arguments.keywords, *jit.with_defaults}]
    if arguments.positional:
        complain("takes its arguments by keyword", arguments.positional[0].span)
    elif missing and arguments.complete and not surplus:
        complain(f"is missing {', '.join(missing)}", span)
    # Passing None for an optional buffer removes that parameter.
    return jit.script if arguments.complete and set(arguments.keywords) <= set(jit.constants) else UNKNOWN
