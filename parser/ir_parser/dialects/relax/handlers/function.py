"""Relax functions, local ones too, and macros."""

from __future__ import annotations

import ast
from contextlib import nullcontext
from dataclasses import replace
from functools import partial

from ir_parser.dialects.module.callees import Callee, CalleeKind
from ir_parser.dialects.module.omissions import compact_omissions, omissions_of
from ir_parser.dialects.module.rules import UNBOUND_VARIABLE
from ir_parser.dialects.relax import rules
from ir_parser.dialects.relax.builder import Graph, Variable, emit, graph_of
from ir_parser.dialects.relax.builtins.annotations import Annotation, resolve, to_annotation
from ir_parser.dialects.relax.convert import dialect
from ir_parser.dialects.relax.handlers.bindings import bind_name
from ir_parser.dialects.relax.relations import conflict, is_complete, restrict
from ir_parser.dialects.tir import rules as tir_rules
from ir_parser.dialects.tir.convert import to_mapping
from ir_parser.dialects.tir.handlers.dimensions import (
    DIMENSION,
    declare_type_parameters,
    declare_type_variable,
    names_in,
    parse_dimension,
)
from ir_parser.ir.expr import Role, Var
from ir_parser.ir.kinds import NameKind
from ir_parser.ir.relax import RelaxFunction, RelaxOpaque, RelaxVar
from ir_parser.ir.relax_types import AnyType, FuncType, RelaxType, TensorType, TupleType
from ir_parser.ir.span import Origin, Reach, Span
from ir_parser.ir.types import INT64, DType
from ir_parser.script import rules as core
from ir_parser.script.binder import Options, callee_text, read_flag
from ir_parser.script.frames import Binding, ScopeKind
from ir_parser.script.parser import BuiltinCall, Category, FunctionDecorator, Parser
from ir_parser.script.python import names
from ir_parser.script.python.definitions import define_macro, make_function, read_decorators, run_script
from ir_parser.script.signatures import leading_name
from ir_parser.script.values import (
    FAILED,
    UNKNOWN,
    Configured,
    Function,
    MacroKind,
    Unknown,
    Value,
    ValueKind,
)

_PARAMETER = Role(NameKind.PARAMETER)
_FORCE_PURE = "relax.force_pure"


def parse_signature(
    parser: Parser, function: Function, graph: Graph
) -> tuple[tuple[Variable, ...], Annotation | None, RelaxType | None]:
    """Bind the dimensions and parameters. Return the parameters, and the result's annotation and type."""
    node = function.node
    assert isinstance(node, ast.FunctionDef)
    if function.span.damaged:
        parser.assume_any_name()
        graph.may_define_any = True
    declare_type_parameters(parser, function)
    own = {arg.arg for arg in node.args.args}
    for use in names_in(filter(None, (*(arg.annotation for arg in node.args.args), node.returns))):
        if use.id not in own:
            declare_type_variable(parser, use)
    annotations = [_parameter_annotation(parser, graph, arg) for arg in node.args.args]
    params = []
    for arg, annotation in zip(node.args.args, annotations, strict=True):
        span, ty = parser.span(leading_name(arg)), resolve(parser, annotation, in_signature=True)
        earlier = parser.frame.bindings.get(arg.arg)
        is_declared = earlier and isinstance(earlier.value, Var) and earlier.value.role is _PARAMETER
        made = parser.replay.reuse_variable(RelaxVar(span, ty, arg.arg, kind=NameKind.PARAMETER))
        param = earlier.value if earlier and is_declared else made
        assert isinstance(param, Var | RelaxVar)
        graph.define(ty)
        graph.may_define_any |= not annotation.exact
        params.append(param)
        names.declare(parser, arg.arg, param, span)
    for param, arg in zip(params, node.args.args, strict=True):
        graph.use(param.ty, parser.span(arg))
    if node.returns is None:
        return tuple(params), None, None
    returned = to_annotation(parser, parser.argument(node.returns))
    result = resolve(parser, returned, in_signature=True)
    return tuple(params), returned, result


def _parameter_annotation(parser: Parser, graph: Graph, arg: ast.arg) -> Annotation:
    """Evaluate an annotation, and bind the primitive variables that it introduces."""
    if arg.annotation is None:
        parser.report(
            tir_rules.ANNOTATION, f"`{arg.arg}` needs a type, such as `R.Tensor(...)`", parser.span(arg)
        )
        return Annotation(None, exact=False)
    annotation = to_annotation(parser, parser.argument(arg.annotation))
    if isinstance(annotation.base, DType) and arg.arg not in parser.frame.bindings:
        span = parser.span(leading_name(arg))
        primitive = Var(span, annotation.base, arg.arg, _PARAMETER)
        graph.dimensions[primitive] = None
        parser.frame.add(Binding(arg.arg, primitive, span))
    for text, span in annotation.strings():
        assert isinstance(text, str)
        tree = parse_dimension(parser, text, span)
        for name in names_in([tree] if tree else []):
            if (
                name.id not in parser.frame.bindings
                and not declare_type_variable(parser, name)
                and name is tree
            ):
                place = Span(span.origin, name)
                parser.frame.add(Binding(name.id, Var(place, INT64, name.id, DIMENSION), place))
    return annotation


def parse_function(
    parser: Parser, function: Function, options: Options, outer: Graph | None = None
) -> RelaxFunction:
    node = function.node
    assert isinstance(node, ast.FunctionDef)
    span, is_pure = parser.span(function.span.node), read_flag(options, "pure", True)
    checked = outer.checked if outer else bool(read_flag(options, "check_well_formed", True))
    graph = parser.builder = Graph(
        len(parser.callers), checked, bool(outer or read_flag(options, "private", False))
    )
    if outer:
        graph.dimensions, graph.may_define_any = dict(outer.dimensions), outer.may_define_any
    with (
        nullcontext() if outer else parser.replayable(compact=compact_omissions),
        parser.scope(ScopeKind.FUNCTION, node),
    ):
        params, annotation, declared = parser.replay.step(
            node, node.args, partial(parse_signature, parser, function, graph)
        )
        visible = dict(graph.dimensions)
        parser.execute(node.body)
    parser.builder = outer
    if graph.result is None and not function.fragment.damaged:
        parser.report(rules.GRAPH_RESULT, f"`{function.name}` must end with a `return`", span)
    body = graph.sequence(graph.result[0] if graph.result else RelaxOpaque(span, None), span)
    result = restrict(body.ty, visible)
    if annotation and not _refines(result, declared):
        result = declared if is_complete(result) else _at_least(declared)
    if checked:
        _check_well_formed(parser, function, graph, is_pure, in_module="module" in options)
    ty = FuncType(tuple(param.ty for param in params), result, is_pure)
    attrs = {key: value for key, (value, _) in graph.attrs.items()}
    if not graph.private:
        attrs.setdefault(
            "global_symbol", UNKNOWN if read_flag(options, "private", False) is None else function.name
        )
    omissions = () if outer else omissions_of(parser)
    return RelaxFunction(span, ty, params, body, result, is_pure, attrs, function.name, declared, omissions)


def _refines(found: RelaxType | None, declared: RelaxType | None) -> bool:
    """Whether the body's type says all that the annotation does, and so replaces it."""
    if (
        isinstance(found, TupleType)
        and isinstance(declared, TupleType)
        and len(found.fields) == len(declared.fields)
    ):
        return all(_refines(*pair) for pair in zip(found.fields, declared.fields, strict=True))
    if isinstance(found, TensorType) and isinstance(declared, TensorType) and declared.shape is None:
        return is_complete(found) and not conflict(declared, found, vague=True)
    return isinstance(declared, AnyType)


def _at_least(declared: RelaxType | None) -> RelaxType | None:
    """Return an annotation's type, marked as inexact because TVM may know more of the result."""
    if isinstance(declared, TupleType):
        return TupleType(tuple(map(_at_least, declared.fields)))
    return (
        None
        if isinstance(declared, AnyType)
        else replace(declared)
        if isinstance(declared, TensorType)
        else declared
    )


def _check_well_formed(
    parser: Parser, function: Function, graph: Graph, is_pure: bool | None, *, in_module: bool
) -> None:
    forced, forced_at = graph.attrs.get(_FORCE_PURE, (False, function.span))
    if is_pure and forced in (False, 0) and not graph.has_unknown_attrs:
        for span in graph.impure_calls:
            message = f"`{callee_text(span)}` may have side effects, so this function needs `pure=False`"
            parser.report(rules.PURITY, message, span, (function.span, "the function"), subject=function.span)
    elif is_pure is False and forced is True:
        parser.report(rules.PURITY, f"a function with `pure=False` cannot have `{_FORCE_PURE}`", forced_at)
    symbol, symbol_at = graph.attrs.get("global_symbol", (None, function.span))
    if in_module and isinstance(symbol, str) and symbol != function.name:
        message = f"in a module, `global_symbol` must be the function's own name, `{function.name}`"
        parser.report(tir_rules.REPEATED_DECLARATION, message, symbol_at)
    for var, span in () if graph.may_define_any or function.fragment.damaged else graph.undefined:
        name = var.name or var.span.text()
        message = f"`{name}` has no value; it must be a whole extent of a parameter or an `R.match_cast`"
        parser.report(UNBOUND_VARIABLE, message, span, (var.span, "declared here"), subject=var)


@dialect.builtin(Category.SPECIAL, {"R.func_attr": "Sets attributes of the function."})
def _attributes(call: BuiltinCall) -> Value:
    graph, span = graph_of(call.parser), call["attrs"].span
    attrs = to_mapping(call.parser, call["attrs"])
    call.parser.replay.forbid()
    graph.has_unknown_attrs |= attrs is None
    for key, value in (attrs or {}).items():
        if key in graph.attrs:
            first = graph.attrs[key][1], "first set here"
            call.parser.report(
                tir_rules.REPEATED_DECLARATION, f"the function's `{key}` is already set", span, first
            )
        elif key == "global_symbol" and graph.private:
            call.parser.report(
                tir_rules.REPEATED_DECLARATION, "a private function cannot have a `global_symbol`", span
            )
        graph.attrs[key] = value, span
    return None


def _declared_type(parser: Parser, function: Function, options: Options, unannotated: RelaxType) -> FuncType:
    """Return a function's type by its signature alone, without reporting or recording anything."""
    origin = Origin(function.fragment, Reach.NEVER, parser.span(function.node), function.name)
    scratch = Parser(parser.run, parser.unit, parser.new_frame(parser.frame), origin)
    params, annotation, result = parse_signature(scratch, function, Graph())
    if function.span.damaged:
        return FuncType()
    return FuncType(
        tuple(param.ty for param in params),
        result if annotation else unannotated,
        read_flag(options, "pure", True),
    )


@dialect.handles(ast.FunctionDef)
def _local_function(parser: Parser, node: ast.FunctionDef) -> None:
    function, outer = make_function(parser, node), graph_of(parser)
    decorator = next(iter(read_decorators(parser, function)), None)
    if not (isinstance(decorator, Configured) and parser.language.decorators[decorator.entry] is _FUNCTION):
        if not isinstance(decorator, Unknown):
            message = f"`{node.name}` is defined inside a Relax function, so it needs `@R.function`"
            parser.report(core.UNSUPPORTED_SYNTAX, message, function.span)
        parser.gap(function.span)
        bind_name(parser, node.name, FAILED, function.span)
        return
    with parser.switched(origin=replace(parser.origin, fragment=function.fragment)):
        span = parser.span(function.span.node)
        itself = RelaxVar(span, _declared_type(parser, function, decorator.options, TupleType()), node.name)
        parser.frame.add(Binding(node.name, itself, span))
        defined = parse_function(parser, function, decorator.options, outer)
        outer.last = node.name, emit(parser, defined, defined.ty, node.name, span), span
        bind_name(parser, node.name, outer.last[1], span)


def _function(parser: Parser, function: Function, options: Options) -> Value:
    run_script(
        parser, function, dialect.token, options, lambda inner: parse_function(inner, function, options)
    )
    return UNKNOWN


def _declare(parser: Parser, function: Function) -> Value:
    decorator = read_decorators(parser, function)[0]
    options = decorator.options if isinstance(decorator, Configured) else {}
    return Callee(
        "", function.name, CalleeKind.RELAX_FUNCTION, _declared_type(parser, function, options, AnyType())
    )


def _macro(parser: Parser, function: Function, options: Options) -> Value:
    hygienic = read_flag(options, "hygienic", True)
    if hygienic is None:
        return UNKNOWN
    if not isinstance(function.body[-1], ast.Return) and not function.fragment.damaged:
        with parser.reporting():
            parser.report(rules.GRAPH_RESULT, "a Relax macro must end with a `return`", function.span)
    return define_macro(parser, function, MacroKind(ValueKind.MACRO, dialect.token, hygienic))


_FUNCTION = FunctionDecorator(
    "Parses a function into Relax. It is pure unless pure=False.", _function, _declare
)
dialect.decorators["R.function"] = _FUNCTION
dialect.decorators["R.macro"] = FunctionDecorator(
    "Expands at each call, and gives the value that it returns.", _macro
)
