"""Finds the arguments that a workspace gives to a function: in tests, calls, configurations and defaults."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import islice
from typing import TypeVar

from ir_parser.script import syntax_facts
from ir_parser.script.binder import Arguments
from ir_parser.script.examples import call_sites, other_files, tables, tensors
from ir_parser.script.examples.call_sites import Definition, Enclosure
from ir_parser.script.examples.host_values import HostSite, HostValues
from ir_parser.script.examples.values import ExampleSet, ExampleValue
from ir_parser.script.python import calls
from ir_parser.script.run import File, Run
from ir_parser.script.signatures import default_nodes, parameter_nodes
from ir_parser.script.values import UNKNOWN, Argument, Function, Unknown, Value, is_plain
from ir_parser.syntax.pauses import pause
from ir_parser.syntax.tree import Fragment

T = TypeVar("T")

_MOST = 8
"""At most this many calls, cases or configurations are read for one function."""
_METHODS = ("__init__", "forward")
"""The methods whose calls are found. A call does not write their first argument."""


def _fullness(values: ExampleSet) -> int:
    return sum(not isinstance(example.value, Unknown | None) for example in values.values())


def _is_entry_point(function: Definition) -> bool:
    """Whether a function builds no script itself, and can be called with its defaults alone."""
    is_host = not (function.decorator_list or syntax_facts.has_decorated(function.body))
    return is_host and len(default_nodes(function.args)) == len(parameter_nodes(function.args))


def _spread(items: Sequence[T]) -> Sequence[T]:
    """Return a few items, the first and the last among them."""
    last = len(items) - 1
    return items if last < _MOST else [items[at * last // (_MOST - 1)] for at in range(_MOST)]


class ExampleFinder:
    """Finds the sets of a document's functions. `stated_at` gives the `let` values for a line.

    Nothing may be reported from a finder that may guess, since its values need not belong together.
    """

    def __init__(self, run: Run, stated_at: Callable[[int], ExampleSet], may_guess: bool = False) -> None:
        self._run = run.fork({})
        self._document, self._may_guess = run.document, may_guess
        self._values = HostValues(self._run, stated_at, self._sets, may_guess)
        self._found: dict[Definition, list[ExampleSet]] = {}
        self._is_searching = False
        self._fresh = partial(ExampleFinder, run, stated_at, may_guess)

    def sets_of(self, chunk: Fragment, function: Definition, enclosure: Enclosure) -> list[ExampleSet]:
        """Return the sets that are passed to a function, fullest first, and then the set of its defaults."""
        if self._is_searching:
            # That search was cancelled or interrupted, and its results so far are incomplete.
            return self._fresh().sets_of(chunk, function, enclosure)
        self._is_searching = True
        sets = self._sets(HostSite(self._document, chunk, enclosure), function)
        self._is_searching = False
        *passed, defaults = (
            {name: item for name, item in each.items() if is_plain(item.value)} for each in sets
        )
        if self._run.language.tries_examples and not self._may_guess:
            flags = call_sites.choosing_flags(function)
            passed = [variant for values in passed for variant in _with_flags(values, flags)]
        return [*passed, defaults]

    def guess(self, name: str) -> ExampleValue | None:
        """Return a value that the document, or a file that tests or calls it, gives to the same name."""
        for file in other_files.related(self._run):
            for chunk in file.tree.chunks:
                if name.lower() in chunk.source.lower() and (
                    found := tables.named_values(chunk).get(name.lower())
                ):
                    return ExampleValue(found[1], f"same name on {self._line(file, chunk, found[0])}", False)
        return None

    def _line(self, file: File, chunk: Fragment, lineno: int) -> str:
        line = file.tree.text.name_line(lineno + (file.tree.shift(chunk) or 0))
        return (
            f"{line} of {file.globals.path.name}"
            if file is not self._document and file.globals.path
            else line
        )

    def _sets(self, site: HostSite, function: Definition) -> list[ExampleSet]:
        if function not in self._found:
            pause()
            self._found[function] = []  # A function that calls itself finds this.
            defaults = {
                name: ExampleValue(self._values.evaluate(site, node).value, "default", False)
                for name, node in default_nodes(function.args).items()
            }
            passed = [defaults | case for case in self._cases(site, function)]
            passed += self._of_calls(site, function, defaults)
            passed += (defaults | values for values in self._of_runners(site, function))
            passed = [dict(tensors.extents_of(function, values)) | values for values in passed]
            if passed and _is_entry_point(function) and _fullness(defaults) > max(map(_fullness, passed)):
                passed.append(defaults)
            passed.sort(key=_fullness, reverse=True)
            configured = self._configured(site, function, passed[0] if passed else defaults)
            self._found[function] = [*[*configured, *passed][: 2 * _MOST], defaults]
        return self._found[function]

    def _of_calls(self, home: HostSite, function: Definition, defaults: ExampleSet) -> Iterator[ExampleSet]:
        slots = [arg.arg for arg in (*function.args.posonlyargs, *function.args.args)]
        for site, call in islice(self._calls(home, function), _MOST):
            if not any(isinstance(item, ast.Starred) for item in call.args):
                written = dict(
                    zip(
                        slots[function.name in _METHODS and bool(home.enclosure.scopes) :],
                        call.args,
                        strict=False,
                    )
                )
                written |= {item.arg: item.value for item in call.keywords if item.arg}
                for chosen in (site._replace(choice=choice) for choice in range(self._choices(site))):
                    if self._may_guess or self._may_reach(chosen, call):
                        yield self._of_call(chosen, function, call, written, defaults)

    def _of_runners(self, home: HostSite, function: Definition) -> Iterator[ExampleSet]:
        """Yield the dictionaries that are passed along with a kernel, and name some of its parameters."""
        if home.enclosure.scopes or not (function.decorator_list and self._run.language.tries_examples):
            return
        names = {arg.arg for arg in parameter_nodes(function.args)}
        for site, call in islice(self._global_calls(home, function.name, call_sites.PASSED), _MOST):
            for node in (*call.args[1:], *(keyword.value for keyword in call.keywords)):
                given = (
                    self._values.evaluate(site, node).value if isinstance(node, ast.Dict | ast.Name) else None
                )
                if isinstance(given, dict) and names & given.keys():
                    yield _uncertain(given, f"call on {self._line(site.file, site.chunk, call.lineno)}")

    def _may_reach(self, site: HostSite, call: ast.Call) -> bool:
        """Whether the caller's own conditions let it make a call with the chosen values."""
        body = site.enclosure.scopes[-1].body if site.enclosure.scopes else []
        found = (
            (self._values.evaluate(site, test).value, wanted)
            for test, wanted in call_sites.guards(body, call)
        )
        return not any(is_plain(value) and bool(value) is not wanted for value, wanted in found)

    def _choices(self, site: HostSite) -> int:
        """Return the number of sets that are passed to the function around a call."""
        caller = next(reversed(site.enclosure.scopes), None)
        if not (isinstance(caller, Definition) and caller.args.args):
            return 1
        return min(max(len(self._sets(site.outside(), caller)) - 1, 1), 2 if self._may_guess else _MOST)

    def _of_call(
        self,
        site: HostSite,
        function: Definition,
        call: ast.Call,
        written: dict[str, ast.expr],
        defaults: ExampleSet,
    ) -> ExampleSet:
        passed = {name: self._values.evaluate(site, node) for name, node in written.items()}
        # A second decorator, such as a tuner's, may supply what the call leaves out.
        takes_defaults = len(function.decorator_list) < 2
        for spread in (self._values.evaluate(site, item.value) for item in call.keywords if not item.arg):
            if isinstance(spread.value, dict):
                passed |= {str(name): spread._replace(value=value) for name, value in spread.value.items()}
                takes_defaults &= spread.is_certain
            else:
                defaults = {}
        # Another file may be meant for another version, or another target.
        is_made = not site.enclosure.is_conditional and site.file is self._document
        source = f"call on {self._line(site.file, site.chunk, call.lineno)}"
        return {
            **{name: item._replace(is_certain=takes_defaults and is_made) for name, item in defaults.items()},
            **{
                name: ExampleValue(item.value, source, item.is_certain and is_made)
                for name, item in passed.items()
            },
        }

    def _calls(self, home: HostSite, function: Definition) -> Iterator[tuple[HostSite, ast.Call]]:
        """Yield the calls of a function: by its name, by its class's, or as the result of its factory."""
        match home.enclosure.scopes:
            case ():
                yield from self._global_calls(home, function.name)
            case (ast.ClassDef(name=name),) if function.name == "__init__":
                yield from self._global_calls(home, name)
            case (ast.ClassDef(name=name),) if function.name == "forward":
                # PyTorch calls it for an autograd function's `apply`, and for a call of a module.
                yield from self._global_calls(home, name, ".apply")
                for alias in call_sites.aliases(home.file.tree, f"{name}.apply"):
                    yield from self._global_calls(home, alias)
                yield from self._global_calls(home, name, call_sites.RESULT)
            case (*outer, parent) if call_sites.bindings(parent)[function.name] == 1:
                for call, around in call_sites.calls(home.chunk)[function.name]:
                    if call_sites.owner_of(function.name, around) == home.enclosure:
                        yield HostSite(home.file, home.chunk, around), call
                if not outer and call_sites.returns(parent, function.name):
                    yield from self._global_calls(home, parent.name, call_sites.RESULT)

    def _global_calls(
        self, home: HostSite, name: str, suffix: str = ""
    ) -> Iterator[tuple[HostSite, ast.Call]]:
        for chunk in _visible_in(home, name):
            for call, around in call_sites.calls(chunk)[name + suffix]:
                if call_sites.owner_of(name, around) is None:
                    yield HostSite(home.file, chunk, around), call
        if self._run.language.tries_examples and not name.startswith("test"):
            for file, spelt in other_files.importers(self._run, home.file, name):
                for chunk in file.tree.chunks:
                    for call, around in call_sites.calls(chunk)[spelt + suffix]:
                        yield HostSite(file, chunk, around), call

    def _cases(self, site: HostSite, function: Definition) -> list[ExampleSet]:
        """Return the cases of `pytest.mark.parametrize`. Several decorators are stepped through together."""
        lists: list[list[ExampleSet]] = []
        for decorator in function.decorator_list:
            match decorator:
                case ast.Call(func=ast.Attribute(attr="parametrize"), args=[names_node, cases, *_]):
                    names = self._values.evaluate(site, names_node).value
                    names = names.replace(",", " ").split() if isinstance(names, str) else names
                    if isinstance(names, list | tuple) and (rows := self._rows(site, cases, len(names))):
                        # A test may skip a case, or expect it to fail.
                        lists.append(
                            [_uncertain(dict(zip(names, row, strict=False)), "parametrize") for row in rows]
                        )
        return [
            {name: example for cases in lists for name, example in cases[at % len(cases)].items()}
            for at in range(max(map(len, lists), default=0))
        ]

    def _rows(self, site: HostSite, node: ast.expr, width: int) -> list[Sequence[Value]]:
        if isinstance(node, ast.List | ast.Tuple):
            written = (tables.case_values(case, width) for case in _spread(node.elts))
            if rows := [[self._values.evaluate(site, item).value for item in row] for row in written if row]:
                return [*rows]
        cases = self._values.evaluate(site, node).value
        cases = _spread(cases) if isinstance(cases, list | tuple | range) else ()
        if width == 1:
            return [[case] for case in cases]
        return [case for case in cases if isinstance(case, list | tuple) and len(case) == width]

    def _configured(self, site: HostSite, function: Definition, given: ExampleSet) -> list[ExampleSet]:
        """Complete a set with each of a tuner's configurations, or else with those that the file lists."""
        if not (function.decorator_list and self._run.language.tries_examples):
            return []
        known = {name: example for name, example in given.items() if not isinstance(example.value, Unknown)}
        passed = {name: example for name, example in given.items() if example.source != "default"}
        if tuned := [*self._of_tuner(site, function, known)]:
            return [given | config | passed for config in tuned]
        names = {arg.arg for arg in parameter_nodes(function.args)}
        fixed = {name: known[name] for name in passed.keys() & known}
        listed = [given | config | fixed for config in self._listed(site, names, names - known.keys())]
        fuller = [values for values in listed if _fullness(values) > _fullness(given)]
        return sorted(fuller, key=_fullness, reverse=True)[:_MOST]

    def _listed(self, site: HostSite, names: set[str], missing: set[str]) -> Iterator[ExampleSet]:
        """Yield the dictionaries near a factory that have a key for each missing parameter."""
        if not missing or site.file is not self._document:
            return
        for chunk in site.file.tree.chunks if self._may_guess else _users_of(site):
            for lineno, entries, is_conditional in (
                tables.dictionaries(chunk) if min(missing) in chunk.source else ()
            ):
                # Under a condition, it may be meant for other sizes or another kernel.
                if entries.keys() >= missing and (self._may_guess or not is_conditional):
                    values = {name: _constant(entries[name]) for name in sorted(names & entries.keys())}
                    yield _uncertain(values, f"configuration on {self._line(site.file, chunk, lineno)}")

    def _of_tuner(self, site: HostSite, function: Definition, known: ExampleSet) -> Iterator[ExampleSet]:
        for decorator in function.decorator_list:
            for keyword in decorator.keywords if isinstance(decorator, ast.Call) else ():
                if keyword.arg == "configs":
                    parser = self._values.parser(site, keyword.value)
                    configs, span = parser.argument(keyword.value)
                    if isinstance(configs, Function):
                        # The tuner calls it with the kernel's own arguments.
                        names = [arg.arg for arg in parameter_nodes(configs.node.args)]
                        given = [
                            Argument(known[name].value if name in known else UNKNOWN, span) for name in names
                        ]
                        with parser.recovering(keyword.value):
                            configs = calls.call(parser, configs, Arguments(given), span)
                    for config in _spread(configs) if isinstance(configs, list | tuple) else ():
                        if isinstance(config, dict):
                            yield _uncertain(config, "autotune configuration")


def _with_flags(values: ExampleSet, flags: set[str]) -> list[ExampleSet]:
    """Try both values of the flags that choose among a factory's scripts, if the set leaves them open."""
    if not values or flags <= values.keys():
        return [values]
    offered = {name: example._replace(is_certain=False) for name, example in values.items()}
    return [
        _uncertain(dict.fromkeys(sorted(flags), flag), "factory's `if`") | offered for flag in (False, True)
    ]


def _constant(node: ast.expr) -> Value:
    return node.value if isinstance(node, ast.Constant) else UNKNOWN


def _uncertain(values: dict[str, Value], source: str) -> ExampleSet:
    return {str(name): ExampleValue(value, source, False) for name, value in values.items()}


def _visible_in(home: HostSite, name: str) -> Iterator[Fragment]:
    """Yield the chunks from a definition up to the next of that name, and the functions above it."""
    is_past = False
    for chunk in home.file.tree.chunks:
        is_past |= chunk is home.chunk
        if name in chunk.source:
            if chunk is not home.chunk and getattr(chunk.body[0], "name", None) == name:
                return
            if is_past or isinstance(chunk.body[0], syntax_facts.DEFINITIONS):
                yield chunk


def _users_of(home: HostSite) -> Iterator[Fragment]:
    """Yield a factory's chunk, the definitions that call it directly or not, and the other top-level code."""
    names = [getattr(home.chunk.body[0], "name", "")]
    for chunk in home.file.tree.chunks:
        name = getattr(chunk.body[0], "name", None)
        if name is None or chunk is home.chunk:
            yield chunk
        elif any(callee in chunk.source and call_sites.calls(chunk)[callee] for callee in names):
            names.append(name)
            yield chunk
