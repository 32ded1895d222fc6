"""Calls expression builtins and tile primitives with sample arguments, and records what happens."""

from __future__ import annotations

import dis
import inspect
import itertools
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial
from typing import Any

from .inference import ProbeCall, rejected_kinds, result_record
from .introspection import is_a, lookup
from .isolation import call_briefly, first_survivors
from .names import ScopedOp
from .samples import ProbeArgument, mentioned_samples, samples_with, type_of
from .signatures import generating_operator, interface

# These modules only build expressions. Elsewhere a call might register something or run a compiler.
_HARMLESS_MODULES = re.compile(r"tvm\.((tirx|ir\.prim)\.(op|expr)|backend\.\w+\.(op|script))")
_EXTRA_ARGUMENTS = ("*0", "*1")
_OF_EVERY_CALL = ("span", "loc", "ty", "ty_args", "attrs")
"""Optional parameters that say nothing of one builtin."""
_MOST_BASES = 3

Arguments = dict[str, ProbeArgument]


class Workbench:
    """How a release opens the function in which builtins are called, and makes their arguments."""

    def builder(self) -> Any:
        return lookup("tvm.script.ir_builder.IRBuilder")()

    def function(self) -> Any:
        return lookup("tvm.script.ir_builder.tirx.prim_func")()

    def samples(self) -> list[ProbeArgument]:
        script = lookup("tvm.script.tirx")
        return samples_with(script, script.alloc_buffer)


def add_behaviour(
    objects: dict[str, Any],
    records: dict[str, dict[str, Any]],
    is_harmless: Callable[[str, Any], bool],
    bench: Workbench | None = None,
) -> None:
    """Add `result` and `rejects` to the records of the builtins that can be probed."""
    cores = {name: _core(value) for name, value in objects.items() if "signature" in records[name]}
    targets = list({id(core): core for name, core in cores.items() if is_harmless(name, core)}.values())
    observe = partial(_observe, bench or Workbench())
    jobs = [[partial(observe, target), partial(observe, target, without="none")] for target in targets]
    observed = dict(zip(map(id, targets), first_survivors(jobs), strict=True))
    for name, core in cores.items():
        records[name].update(observed.get(id(core)) or {})


def _core(value: Any) -> Any:
    """What does the work behind a name, so that all its wrappers share one probe."""
    if isinstance(value, ScopedOp):
        return value.op
    return inspect.unwrap(value) if inspect.isfunction(value) else value


def is_harmless_in_tvm(name: str, core: Any) -> bool:
    if name.startswith("Tx."):
        return is_a(core, "ScopedOp")
    in_harmless_module = _HARMLESS_MODULES.fullmatch(getattr(core, "__module__", ""))
    return name.startswith("T.") and bool(in_harmless_module or name.startswith("T.webgpu."))


def _observe(bench: Workbench, target: Any, without: str = "") -> dict[str, Any]:
    # The frames are never left: that would check the function, which is nonsense by then.
    frames = ExitStack()
    frames.enter_context(bench.builder())
    frame = frames.enter_context(bench.function())
    samples = [sample for sample in bench.samples() if sample.kind != without]
    probe = _Probe(target, frame, samples + mentioned_samples(inspect.unwrap(target)))
    probe.explore()
    if not probe.successes() or not probe.reached_every_return():
        return {}
    record = {"result": result_record(probe.successes()), "rejects": rejected_kinds(probe.trials())}
    return {key: value for key, value in record.items() if value}


class _Probe:
    def __init__(self, target: Any, frame: Any, samples: list[ProbeArgument]) -> None:
        self._target = target
        self._frame = frame
        self._samples = samples
        self._outcomes: dict[frozenset[tuple[str, ProbeArgument]], ProbeCall] = {}
        self._evidence: list[ProbeCall] = []
        parameters = interface(target).parameters or ()
        named = [
            p
            for p in parameters
            if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)
            and not (p.name in _OF_EVERY_CALL and p.default is not p.empty)
        ]
        self._required = [p.name for p in named if p.default is p.empty]
        self._positional = [p.name for p in named if p.default is p.empty and p.kind is not p.KEYWORD_ONLY]
        self._names = [p.name for p in named]
        if any(p.kind is p.VAR_POSITIONAL for p in parameters):
            self._required += _EXTRA_ARGUMENTS
            self._positional += _EXTRA_ARGUMENTS
            self._names += _EXTRA_ARGUMENTS

    def trials(self) -> list[ProbeCall]:
        """The calls that succeeded, and those that differ from one of them in one argument."""
        return [*self.successes(), *self._evidence]

    def successes(self) -> list[ProbeCall]:
        return [trial for trial in self._outcomes.values() if trial.error is None]

    def explore(self) -> None:
        bases = self._bases()
        names = [name for name in self._names if self._vary(name, bases)]
        # An argument may have failed only for not suiting another: `T.Add` wants equal dtypes, and
        # `T.reinterpret` takes a pointer for some target dtypes.
        rejected = rejected_kinds(self.trials())
        selectors = [name for name, kinds in rejected.items() if "number" in kinds and "str" not in kinds]
        words = [sample for sample in self._samples if sample.kind == "str"]
        for name, kinds in rejected.items():
            for sample in (sample for sample in self._samples if sample.kind in kinds):
                pairs = [*itertools.product(names, [sample]), *itertools.product(selectors, words)]
                for other, partner in pairs:
                    self._call({**bases[0], other: partner, name: sample})

    def _vary(self, name: str, bases: list[Arguments]) -> bool:
        """Try every sample for one parameter. Gives up, and returns False, if one makes the call hang."""
        failures = []
        for base, sample in itertools.product(bases, self._samples):
            trial = self._call({**base, name: sample})
            if trial.error is TimeoutError:
                return False
            if trial.error:
                failures.append(trial._replace(suspect=name))
        self._evidence += failures
        return True

    def reached_every_return(self) -> bool:
        """Whether the samples found all the function's cases, so that what they share may be trusted."""
        if not inspect.isfunction(self._target) or generating_operator(self._target) is not None:
            return True
        code = self._target.__code__
        offsets = {step.offset for step in dis.get_instructions(code) if step.opname.startswith("RETURN_")}
        lines = {line for start, end, line in code.co_lines() if any(start <= at < end for at in offsets)}
        if len(lines) < 2:
            return True

        def strike(frame: Any, event: str, _: Any) -> None:
            if event == "return" and frame.f_code is code:
                lines.discard(frame.f_lineno)

        sys.setprofile(strike)
        for trial in self.successes():
            if lines:
                self._invoke(trial.arguments)
        sys.setprofile(None)
        return not lines

    def _bases(self) -> list[Arguments]:
        """A few working calls, each with different kinds of argument."""
        found: dict[tuple[str, ...], Arguments] = {}
        for guesses in (self._uniform_guesses(self._required), self._other_guesses()):
            for arguments in guesses:
                trial = self._call(arguments)
                if trial.error is None:
                    found.setdefault(tuple(sample.kind for sample in arguments.values()), arguments)
                if trial.error is TimeoutError or len(found) == _MOST_BASES:
                    return list(found.values())
            if found:
                break
        return list(found.values())

    def _uniform_guesses(self, names: list[str]) -> Iterator[Arguments]:
        dtype = next(sample for sample in self._samples if sample.kind == "str")
        for sample in self._samples:
            yield {name: dtype if "dtype" in name or name == "ty" else sample for name in names}

    def _other_guesses(self) -> Iterator[Arguments]:
        # Some parameters are optional only in name, as `src` is for `Tx.cast`.
        optional = [name for name in self._names if name not in self._required]
        yield from self._uniform_guesses(self._required + optional[:1])
        one_of_each_kind = {sample.kind: sample for sample in reversed(self._samples)}.values()
        for plain, name, odd in itertools.product(one_of_each_kind, self._required, self._samples):
            yield {**dict.fromkeys(self._required, plain), name: odd}

    def _call(self, arguments: Arguments) -> ProbeCall:
        key = frozenset(arguments.items())
        if key not in self._outcomes:
            statements = len(self._frame.stmts)
            try:
                value = call_briefly(lambda: self._invoke(arguments))
            except Exception as error:
                self._outcomes[key] = ProbeCall(arguments, error=type(error), message=str(error))
            else:
                emitted = value is None and len(self._frame.stmts) > statements
                op = getattr(value.op, "name", None) if is_a(value, "Call") else None
                self._outcomes[key] = ProbeCall(arguments, "statement" if emitted else type_of(value), op)
        return self._outcomes[key]

    def _invoke(self, arguments: Arguments) -> Any:
        values = {name: sample.value for name, sample in arguments.items()}
        return self._target(*[values.pop(name) for name in self._positional], **values)
