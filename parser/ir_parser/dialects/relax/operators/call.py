"""One call of an operator, as its family's rule sees it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ir_parser.diagnostics.findings import Fault, Suggestion, count, did_you_mean
from ir_parser.dialects.relax import rules
from ir_parser.dialects.relax.operators.tensor import Tensor
from ir_parser.ir.relax import Operand
from ir_parser.ir.types import DType
from ir_parser.script.parser import BuiltinCall


class OperatorCall:
    """The arguments of an operator's call. A setting is None if it is omitted or unknown."""

    def __init__(self, call: BuiltinCall, name: str) -> None:
        self.call = call
        self.span = call.span
        self.name = name
        """The operator's path below `R`."""
        self.op = f"relax.{name}"
        self.args: list[Operand] = []
        self.settings: dict[str, Any] = {}
        self.is_distributed = False

    def __getitem__(self, setting: str) -> Any:
        return self.settings.get(setting)

    def omitted(self, parameter: str) -> bool:
        return self.call[parameter].value is None

    def dtype(self, setting: str, otherwise: DType | None) -> DType | None:
        return otherwise if self.omitted(setting) else self[setting]

    def blank(self) -> Tensor:
        return Tensor(self.span)

    def fault(self, parameter: str, problem: str, *hint: Suggestion) -> Fault:
        return Fault(rules.OPERATOR_ATTRIBUTE, (f"`{parameter}` {problem}", *hint), self.call[parameter].span)

    def positive(self, setting: str) -> None:
        if isinstance(value := self[setting], int) and value <= 0:
            raise self.fault(setting, f"must be positive, not {value}")

    def choice(self, setting: str, *choices: str) -> str | None:
        value: str | None = self[setting]
        if value is not None and value not in choices:
            listed = ", ".join(f'"{choice}"' for choice in choices)
            hint = did_you_mean(value, choices)
            raise self.fault(setting, f'must be one of {listed}, not "{value[:40]}"', hint)
        return value

    def axis(self, setting: str, tensor: Tensor, added: int = 0) -> int | None:
        """Return an axis counted from 0. `added` is how many dimensions the result gains."""
        axes = self.check_axes(setting, [self[setting]], tensor, added)
        return axes[0] if axes else None

    def axes(self, setting: str, tensor: Tensor, added: int = 0) -> list[int] | None:
        return None if self[setting] is None else self.check_axes(setting, self[setting], tensor, added)

    def check_axes(
        self, parameter: str, axes: Sequence[object], tensor: Tensor, added: int = 0
    ) -> list[int] | None:
        if tensor.ndim is None:
            return None
        ndim = tensor.ndim + added
        found: list[int] = []
        for axis in axes:
            if not isinstance(axis, int):
                continue
            if not -ndim <= axis < ndim:
                owner = f"the result has {count(ndim, 'dimension')}" if added else str(tensor)
                valid = f"its axes are {-ndim} to {ndim - 1}" if ndim else "it has no axes"
                message = f"axis {axis} is out of range: {owner}, so {valid}"
                raise Fault(rules.OPERATOR_ATTRIBUTE, message, self.call[parameter].span)
            if axis % ndim in found:
                raise self.fault(parameter, f"names axis {axis % ndim} twice")
            found.append(axis % ndim)
        return found if len(found) == len(axes) else None
