"""Runs the slice of a file, until it has built one script or taken one step of a schedule."""

from __future__ import annotations
import __future__

import ast
import contextlib
import inspect
import linecache
import reprlib
import sys
import time
import traceback
from collections.abc import Callable, Sequence
from importlib.machinery import SourceFileLoader
from itertools import islice
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

from .drivers.base import OPTIONAL, Driver
from .examples import DEFAULT, REPLACED_DEFAULT, STATED, call_chains, compiles_factory, is_template
from .messages import JobReport, JobRequest, MissingValues, NoVerdict, Rejected
from .outline import FileOutline, Function, first_line, header_nodes, operands, schedule_names
from .plans import HOOKS, Plan, Planner

_NOT_REACHED = "its example values do not lead to it"
_MOST_CASES = 16
_Arguments = tuple[Sequence[Any], dict[str, Any]]


class _SliceDone(BaseException):
    """Ends the slice. It is no `Exception`, so that no handler on the way takes it for a failure."""


class SliceRunner:
    """Its public methods, other than `build`, are the hooks that a plan's module calls."""

    def __init__(self, driver: Driver, request: JobRequest, send: Callable[[JobReport], None]) -> None:
        self._driver, self._request, self._send = driver, request, send
        self._outline = FileOutline(request["source"], request["path"])
        self._goal = next(node for node in self._outline.parents if first_line(node) == request["line"])
        self._stated = {name: ast.literal_eval(text) for name, text in request["stated"].items()}
        self._keywords = {
            name: ast.parse(text, mode="eval").body
            for name, text in request["keywords"].items()
            if name in driver.keywords
        }
        self.scripts: list[Any] = []
        """The script or, for a step, the module before and after it."""
        self.seconds = 0.0
        """The time spent in the slice itself, which the compiler's parser takes most of."""
        self._plan: Plan
        self._examples: dict[str, list[str]] = {}
        self._is_inside = False
        self._attempt, self._has_more_cases = 0, False

    def build(self) -> None:
        """Try each source of example values. Raise the script's own exception, or else `NoVerdict`."""
        factory = self._outline.function_around(self._goal)
        if factory and (misuse := compiles_factory(self._outline, factory, self._driver.packages)):
            message = f"`{factory.name}` is a Python function; call it, and compile what it returns"
            raise Rejected(message, misuse.lineno)
        _prepare_imports(self._request)
        stated = {name: ast.parse(text, mode="eval").body for name, text in self._request["stated"].items()}
        planner = Planner(self._outline, self._goal, self._schedule(), stated, self._driver.packages)
        chains = call_chains(self._outline, self._goal, stated)
        reasons: list[NoVerdict] = []
        for plan in filter(None, (planner.plan(chain, self._keywords.values()) for chain in chains)):
            try:
                self._run_cases(plan)
            except _SliceDone:
                return
            except NoVerdict as reason:
                reasons.append(reason)
            except Exception as error:
                lines = lines_in(error, self._request["path"])
                if self._is_inside or not plan.chain or any(map(planner.is_own, lines)):
                    raise
                place = f"line {lines[-1]}" if lines else "the file"
                reasons.append(NoVerdict(f"{place} raised {type(error).__name__}: {error}"))
        # A caller's missing values are no help to the user, and the first call lacks the fewest.
        missing = (reason for reason in reasons if isinstance(reason, MissingValues))
        raise next(missing, None) or next(iter(reasons), NoVerdict(_NOT_REACHED))

    def _schedule(self) -> str | None:
        if not self._request["is_step"]:
            return None
        calls = (node for node in header_nodes(self._goal) if isinstance(node, ast.Call))
        names = schedule_names(self._outline.scope_of(self._goal).node)
        return min(name for call in calls for name in operands(call) & names)

    def _run_cases(self, plan: Plan) -> None:
        """Run a plan with one test case after another, while they do not lead to the script."""
        self._attempt = 0
        while True:
            self._has_more_cases = False
            try:
                return self._run(plan)
            except NoVerdict as reason:
                if str(reason) != _NOT_REACHED or not self._has_more_cases:
                    raise
            self._attempt += 1

    def _run(self, plan: Plan) -> None:
        self._plan, self._is_inside, self.scripts = plan, False, []
        self._examples = {}
        self._driver.on_assumption = lambda name, value: self._name_values({name: (value, "the target")})
        self._name_values({name: (self._stated[name], STATED) for name in plan.overridden})
        # As the main module, a script under `if __name__ == "__main__"` is reached too.
        module = sys.modules["__main__"] = ModuleType("__main__")
        module.__file__, module.__package__ = self._request["path"], _package(Path(self._request["path"]))[1]
        vars(module)[HOOKS] = self
        flags = 0
        if self._request["is_printed"]:
            vars(module)["tvm"], flags = self._driver.tvm, __future__.annotations.compiler_flag
        code, start = compile(plan.module, self._request["path"], "exec", flags, True), time.monotonic()
        try:
            with self._driver.host_code():
                exec(code, vars(module))
        except _SliceDone:
            self.seconds = time.monotonic() - start
            for name, node in self._keywords.items():
                # A keyword that needs the caller's own variables is left at its default.
                with contextlib.suppress(Exception):
                    self._driver.options.setdefault(name, eval(ast.unparse(node), vars(module)))
            raise

    def _name_values(self, values: dict[str, tuple[object, str]]) -> None:
        self._examples |= {name: [name, _spell(value), origin] for name, (value, origin) in values.items()}
        self._send({"examples": list(self._examples.values())})

    def found(self, script: object) -> None:
        self.scripts = [script]
        if not is_template(self._outline.function_around(self._goal)):
            raise _SliceDone

    def before_step(self, schedule: Any) -> None:
        # Printed now, since a step changes the module in place.
        self.scripts = [schedule.mod.script()]

    def after_step(self, schedule: Any) -> None:
        self.scripts.append(schedule.mod.script())
        raise _SliceDone

    @staticmethod
    def arguments(*positional: object, **named: object) -> _Arguments:
        return positional, named

    def test_case(self, *marks: tuple[Any, Any]) -> _Arguments:
        """Return the first case of each mark. In later attempts, one mark at a time gives its other cases."""
        tables = [[*islice(cases, _MOST_CASES)] for _, cases in marks]
        choices = [(0, 0), *((mark, at) for mark, table in enumerate(tables) for at in range(1, len(table)))]
        self._has_more_cases |= self._attempt + 1 < len(choices)
        varied, at = choices[min(self._attempt, len(choices) - 1)]
        named: dict[str, Any] = {}
        for mark, (names, _) in enumerate(marks):
            names = names.replace(",", " ").split() if isinstance(names, str) else names
            case = tables[mark][at if mark == varied else 0]
            row = case.values if hasattr(case, "marks") else [case] if len(names) == 1 else case
            named.update(zip(names, row, strict=False))
        return (), named

    def call(self, depth: int, callee: Any, arguments: _Arguments) -> None:
        invocation, (positional, written) = self._plan.chain[depth], arguments
        function = invocation.function
        signature = self._driver.signature(callee)
        named = {name: (value, invocation.origin) for name, value in written.items()}
        taken = [*signature.parameters][: len(positional)]
        accepted = {*signature.parameters, *self._driver.open_sizes(callee)}.difference(taken)
        named |= {name: (value, STATED) for name, value in self._stated.items() if name in accepted}
        is_own = function is self._goal or function in self._outline.around(self._goal)
        skipped = {name for name in accepted if {(function, name), (function, None)} & self._plan.skipped}
        for name, (source, origin) in self._request["examples"].items() if is_own else ():
            is_open = not invocation.call or name in skipped
            value = ast.literal_eval(source)
            parameter = signature.parameters.get(name)
            if parameter and repr(parameter.default) == source:
                skipped.discard(name)
            elif is_open and name in accepted:
                named.setdefault(name, (value, f"the {origin}"))
        tuned = self._driver.tuned_values(callee, positional, {name: item[0] for name, item in named.items()})
        named = {name: (value, "the first tuning configuration") for name, value in tuned.items()} | named
        passed = {name: value for name, (value, _) in named.items()}
        missing = []
        for name, parameter in [*signature.parameters.items()][len(positional) :]:
            if name in named or parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
                continue
            is_used = (function, name) in self._plan.used
            if parameter.default is not inspect.Parameter.empty:
                if is_used and parameter.default is not OPTIONAL:
                    named[name] = parameter.default, REPLACED_DEFAULT if name in skipped else DEFAULT
            elif is_used:
                missing.append(name)
            else:
                passed[name] = None
        if missing:
            sizes = [name for name in self._driver.open_sizes(callee) if name not in passed]
            raise MissingValues([*sizes, *missing]) if is_own else NoVerdict(_NOT_REACHED)
        if is_own:
            self._name_values(
                {n: (v, invocation.origin) for n, v in zip(taken, positional, strict=False)} | named
            )
        self._is_inside = depth == 0
        result = self._driver.call(callee, positional, passed)
        if function is self._goal and isinstance(function, Function):
            self.scripts = [result]
        raise _SliceDone if self.scripts else NoVerdict(_NOT_REACHED)


def lines_in(error: BaseException, path: str) -> list[int]:
    """Return the lines of a file in an exception's traceback, and then in those of its causes."""
    found: list[int] = []
    cause: BaseException | None = error
    while cause and len(found) < 1000:
        frames = traceback.walk_tb(cause.__traceback__)
        found += [line for frame, line in frames if frame.f_code.co_filename == path and line]
        if isinstance(cause, SyntaxError) and cause.filename == path and cause.lineno:
            found.append(cause.lineno)
        if isinstance(cause, Rejected) and cause.line:
            found.append(cause.line)
        cause = cause.__cause__
    return found


def _spell(value: Any) -> str:
    if hasattr(value, "shape") and hasattr(value, "dtype"):
        return f"a tensor of {tuple(value.shape)}"
    return repr(str(value)) if isinstance(value, str) else reprlib.repr(value)


def _package(path: Path) -> tuple[Path, str]:
    """Return the folder from which a file's package is imported, and the package's name."""
    root = next(
        folder for folder in path.parents if folder == folder.parent or not (folder / "__init__.py").exists()
    )
    return root, ".".join(path.parent.relative_to(root).parts)


def _prepare_imports(request: JobRequest) -> None:
    """Have imports and `inspect` see what they would if every text was saved and this file was run."""
    path = Path(request["path"])
    sys.argv = [str(path)]
    sys.path[:] = [str(path.parent), *sys.path, str(_package(path)[0]), *request["roots"]]
    texts = {**request["unsaved"], request["path"]: request["source"]}
    for name, text in texts.items():
        # An entry with no time is never compared with the disk.
        linecache.cache[name] = len(text), None, [f"{line}\n" for line in text.split("\n")], name
    from_disk = SourceFileLoader.get_code

    def get_code(loader: SourceFileLoader, name: str) -> CodeType | None:
        text = request["unsaved"].get(loader.path)
        return (
            from_disk(loader, name) if text is None else compile(text, loader.path, "exec", dont_inherit=True)
        )

    SourceFileLoader.get_code = get_code  # type: ignore[method-assign,assignment]
