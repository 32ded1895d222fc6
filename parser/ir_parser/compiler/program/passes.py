"""Records the module before and after each pass of a pipeline."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from typing import Any, NamedTuple

from .messages import JobReport, PassChange


class RecordedPass(NamedTuple):
    name: str
    """Without its namespace. The second run of a pass is `Name#2`."""
    before: Any
    after: Any


class PassRecorder:
    def __init__(self, module: Any, send: Callable[[JobReport], None]) -> None:
        self.passes: list[RecordedPass] = []
        self._module = module
        self._send = send
        self._runs = Counter[str]()
        self._running: list[tuple[str, Any]] = []

    def instrument(self, pass_instrument: Callable[[type], Any]) -> Any:
        """Return an instrument for a `PassContext`, made with the compiler's own decorator."""
        recorder = self

        class Instrument:
            def run_before_pass(self, module: Any, info: Any) -> None:
                recorder._begin(str(info.name).rpartition(".")[2], module)

            def run_after_pass(self, module: Any, info: Any) -> None:
                recorder._end(str(info.name).rpartition(".")[2], module)

        return pass_instrument(Instrument)()

    def _begin(self, name: str, module: Any) -> None:
        if not _is_plumbing(name):
            self._running.append((name, None if self._running else _snapshot(module)))
            if len(self._running) == 1:
                self._send({"current_pass": name})

    def _end(self, name: str, module: Any) -> None:
        if _is_plumbing(name):
            return
        # A pass may catch the failure of one that it runs, which then never ends.
        while (begun := self._running.pop())[0] != name:
            pass
        if not self._running:
            self._runs[name] += 1
            numbered = name if self._runs[name] == 1 else f"{name}#{self._runs[name]}"
            self.passes.append(RecordedPass(numbered, begun[1], _snapshot(module)))
            self._send({"current_pass": None})

    def report(self, wants_passes: bool) -> JobReport:
        """Print the last state and, if wanted, all the others. Printing can cost more than compiling."""
        states: dict[str, int] = {}
        printed: list[tuple[Any, str]] = []

        def state(module: Any) -> int:
            if not (printed and _is_same(printed[-1][0], module)):
                printed[:] = [(module, module.script())]
            return states.setdefault(printed[-1][1], len(states))

        passes: list[PassChange] = [
            {"name": name, "before": state(before), "after": state(after)}
            for name, before, after in (self.passes if wants_passes else ())
        ]
        return {"passes": passes, "states": [*states, self.latest.script()]}

    @property
    def latest(self) -> Any:
        """The furthest that lowering came. A pipeline treats the device's functions last."""
        return next((item.after for item in reversed(self.passes) if len(item.after.functions)), self._module)


def _snapshot(module: Any) -> Any:
    """Copy a module's table of functions, which a later pass may change in place."""
    return module.clone() if hasattr(module, "clone") else module


def _is_same(first: Any, second: Any) -> bool:
    """Whether two snapshots surely print alike, which is far quicker to tell than to print them."""
    ours, theirs = ([*module.functions.values(), module.attrs] for module in (first, second))
    return len(ours) == len(theirs) and all(
        a is b or (a is not None and a.same_as(b)) for a, b in zip(ours, theirs, strict=True)
    )


def _is_plumbing(name: str) -> bool:
    """Whether a pass only runs others, or only picks the host's or the device's functions."""
    return name.lower().endswith(("sequential", "pipeline")) or name == "Filter"
