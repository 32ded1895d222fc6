"""Evaluates an expression of the host code, following its names back to the statements that bind them."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterator
from typing import NamedTuple

from ir_parser.ir.span import Origin
from ir_parser.script import syntax_facts
from ir_parser.script.examples import call_sites, tables, tensors
from ir_parser.script.examples.call_sites import Definition, Enclosure
from ir_parser.script.examples.values import ExampleSet, ExampleValue
from ir_parser.script.frames import Binding
from ir_parser.script.incremental.units import Record, Unit
from ir_parser.script.parser import Parser
from ir_parser.script.python.expressions import python, store
from ir_parser.script.python.names import resolve, unpack
from ir_parser.script.run import File, Run
from ir_parser.script.values import UNKNOWN, Argument, Unknown, Value
from ir_parser.syntax.tree import Fragment

_DEEPEST = 12
_NONE = ExampleValue(UNKNOWN)
_FILLED_BY = {"self": "__init__", "ctx": "forward"}
"""The method that gives an object its fields. PyTorch passes a `ctx` from `forward` to `backward`."""


class HostSite(NamedTuple):
    """A place in the host code, and one choice among the sets of the functions around it."""

    file: File
    chunk: Fragment
    enclosure: Enclosure
    choice: int = 0

    def outside(self) -> HostSite:
        """Return the place at which the innermost function or class is defined."""
        return self._replace(enclosure=Enclosure(self.enclosure.scopes[:-1]), choice=0)


class HostValues:
    """Evaluates host code on the finished top level. `sets_of` gives the arguments of a function."""

    def __init__(
        self,
        run: Run,
        stated_at: Callable[[int], ExampleSet],
        sets_of: Callable[[HostSite, Definition], list[ExampleSet]],
        may_guess: bool,
    ) -> None:
        self._run, self._stated_at, self._sets_of, self._may_guess = run, stated_at, sets_of, may_guess
        self._unit = Unit(run, None, Record(None, None))
        self._known: dict[tuple[str, Fragment, Enclosure, int], ExampleValue] = {}
        self._depth = 0
        self._is_certain = True

    def evaluate(self, site: HostSite, node: ast.expr) -> ExampleValue:
        return self._tracked(lambda: self.parser(site, node).evaluate(node))

    def _tracked(self, compute: Callable[[], Value]) -> ExampleValue:
        """Return a value, which is certain if all the values that it was computed from are."""
        outer, self._is_certain = self._is_certain, True
        found = ExampleValue(compute(), is_certain=self._is_certain)
        self._is_certain = outer
        return found

    def _use(self, example: ExampleValue) -> Value:
        self._is_certain &= example.is_certain
        return example.value

    def parser(self, site: HostSite, node: ast.expr) -> Parser:
        """Return a parser that knows the local names which `node` reads."""
        parser = Parser(self._run, self._unit, site.file.globals, Origin(site.chunk))
        parser.frame = parser.new_frame(site.file.globals)
        parser.frame.captured = True
        parser.handlers = parser.handlers | {
            ast.Attribute: lambda parser, inner: self._attribute(site, parser, inner),
            ast.Call: tensors.call,
            ast.BinOp: tensors.arithmetic,
        }
        is_own = site.file is self._run.document
        stated = self._stated_at(node.lineno + (site.file.tree.shift(site.chunk) or 0)) if is_own else {}
        for name in sorted({inner.id for inner in ast.walk(node) if isinstance(inner, ast.Name)}):
            if owner := call_sites.owner_of(name, site.enclosure):
                found = self._remembered(name, site._replace(enclosure=owner), self._local)
                parser.frame.add(Binding(name, self._use(found)))
            if (binding := resolve(parser, name)) and binding.value is UNKNOWN:
                if name in stated:
                    parser.frame.add(Binding(name, stated[name].value))
                elif not owner:
                    found = self._remembered(name, site._replace(enclosure=Enclosure()), self._global)
                    parser.frame.add(Binding(name, self._use(found)))
        return parser

    def _remembered(
        self, name: str, site: HostSite, find: Callable[[str, HostSite], ExampleValue]
    ) -> ExampleValue:
        key = name, site.chunk, site.enclosure, site.choice
        if key not in self._known:
            self._known[key] = _NONE  # A value that depends on itself finds this.
            self._depth += 1
            if self._depth <= _DEEPEST:
                self._known[key] = find(name, site)
            self._depth -= 1
        return self._known[key]

    def _attribute(self, site: HostSite, parser: Parser, node: ast.Attribute) -> Value:
        value: Value = tensors.dtype_named(node) or python.handlers[ast.Attribute](parser, node)
        if not (isinstance(value, Unknown) and isinstance(node.value, ast.Name)):
            return value
        match site.enclosure.scopes:
            case (ast.ClassDef() as cls, *_) if node.value.id in _FILLED_BY:
                name = f"{node.value.id}.{node.attr}"
                return self._use(
                    self._remembered(name, site._replace(enclosure=Enclosure((cls,))), self._field)
                )
        if tables.holds_options(site.chunk, node.value.id):
            return self._use(self._remembered(f"--{node.attr}", site, self._option))
        return value

    def _option(self, flag: str, site: HostSite) -> ExampleValue:
        """Return the default of a command-line option: the chunk's own, or else the only one in the file."""
        name = flag.removeprefix("--")
        chunks = [chunk for chunk in site.file.tree.chunks if name in tables.option_defaults(chunk)]
        if site.chunk not in chunks:
            if len(chunks) != 1:
                return _NONE
            site = HostSite(
                site.file,
                chunks[0],
                Enclosure(tuple(node for node in chunks[0].body if isinstance(node, Definition))),
            )
        return self.evaluate(site, tables.option_defaults(site.chunk)[name])._replace(is_certain=False)

    def _field(self, path: str, site: HostSite) -> ExampleValue:
        """Return what a class first assigns to a field of `self` or `ctx`. Other code may change it later."""
        for method in site.enclosure.scopes[0].body:
            if isinstance(method, ast.FunctionDef) and method.name == _FILLED_BY[path.partition(".")[0]]:
                inside = site._replace(enclosure=Enclosure((*site.enclosure.scopes, method)))
                for source in (source for name, source in _stored_fields(method) if name == path):
                    return self.evaluate(inside, source)._replace(is_certain=False)
        return _NONE

    def _global(self, name: str, site: HostSite) -> ExampleValue:
        """Return a global that the parser leaves Unknown, such as `n = args.n`, if one statement binds it."""
        binders = [
            (chunk, statement)
            for chunk in site.file.tree.chunks
            if name in chunk.source and not isinstance(chunk.body[0], syntax_facts.DEFINITIONS)
            for statement in syntax_facts.statements(chunk.body)
            if name in syntax_facts.assigned(_targets(statement))
        ]
        match binders:
            case [
                (
                    chunk,
                    ast.Assign(targets=[target], value=source)
                    | ast.For(target=target, iter=source) as binder,
                )
            ]:
                found = self._unpacked(
                    name, site._replace(chunk=chunk), target, source, isinstance(binder, ast.For)
                )
                return found._replace(is_certain=False)
        return _NONE

    def _local(self, name: str, site: HostSite) -> ExampleValue:
        """Return the value of a function's name. One that is bound several times has only a guess."""
        function, facts = site.enclosure.scopes[-1], syntax_facts.facts(site.chunk)
        assert isinstance(function, Definition)
        times = call_sites.bindings(function)[name]
        times -= sum(tensors.keeps_shape(statement, name) for statement in function.body) if times > 1 else 0
        is_fixed = times == 1 and name not in facts.mutated | facts.redirected
        if not (is_fixed or self._may_guess):
            return _NONE
        known = (
            found for found in self._candidates(name, site, function) if found.value is not None or is_fixed
        )
        return next((found for found in known if not isinstance(found.value, Unknown)), _NONE)

    def _candidates(self, name: str, site: HostSite, function: Definition) -> Iterator[ExampleValue]:
        if any(arg.arg == name for arg in ast.walk(function.args) if isinstance(arg, ast.arg)):
            sets = self._sets_of(site.outside(), function)
            yield sets[min(site.choice, len(sets) - 2)].get(name, _NONE) if sets else _NONE
        for statement in syntax_facts.statements(function.body):
            match statement:
                case ast.Assign(targets=[target, *_]) if name in syntax_facts.assigned([target]):
                    found = self._unpacked(name, site, target, statement.value)
                    yield found if statement in function.body else found._replace(is_certain=False)
                case ast.For(target=target) if name in syntax_facts.assigned([target]):
                    yield self._unpacked(name, site, target, statement.iter, iterates=True)
                case ast.Assert(test=test) if statement in function.body:
                    stated = tables.equalities(test)
                    yield from (ExampleValue(node.value, "", False) for key, node in stated if key == name)

    def _unpacked(
        self, name: str, site: HostSite, target: ast.expr, source: ast.expr, iterates: bool = False
    ) -> ExampleValue:
        def compute() -> Value:
            parser = self.parser(site, source)
            value, span = parser.argument(source)
            if iterates:
                self._is_certain = False
                items = value if isinstance(value, list | tuple | range) and value else [UNKNOWN]
                value = items[min(site.choice, len(items) - 1)]
            with parser.recovering(target):
                unpack(parser, target, Argument(value, span), lambda *given: store(parser, *given))
            binding = parser.frame.bindings.get(name)
            return binding.value if binding else UNKNOWN

        return self._tracked(compute)


def _targets(statement: ast.AST) -> list[ast.expr]:
    if isinstance(statement, ast.For | ast.AugAssign | ast.AnnAssign):
        return [statement.target]
    return statement.targets if isinstance(statement, ast.Assign) else []


def _stored_fields(method: ast.FunctionDef) -> Iterator[tuple[str, ast.expr]]:
    """Yield each field that a method always stores, as in `self.rows`, with the source of its value."""
    for statement in method.body:
        match statement:
            case ast.Assign(targets=[ast.Tuple(elts=targets)], value=ast.Tuple(elts=values)):
                yield from zip(map(ast.unparse, targets), values, strict=False)
            case (
                ast.Assign(targets=[target], value=value)
                | ast.AnnAssign(target=target, value=ast.expr() as value)
            ):
                yield ast.unparse(target), value
            case ast.Expr(value=ast.Call(func=ast.Attribute(attr="save_for_backward"), args=saved)):
                yield "ctx.saved_tensors", ast.copy_location(ast.Tuple(saved, ast.Load()), statement)
