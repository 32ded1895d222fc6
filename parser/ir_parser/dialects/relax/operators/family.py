"""Declaring a family of operators: how its arguments are read, and the rule that gives its type."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import TypeVar

from ir_parser.affine.polynomial import Polynomial
from ir_parser.catalog.model import Entry
from ir_parser.diagnostics.findings import Fault
from ir_parser.dialects.relax.convert import dialect
from ir_parser.dialects.relax.operators.call import OperatorCall
from ir_parser.dialects.relax.operators.migration import settle_void_dtype
from ir_parser.dialects.relax.operators.settings import Reader, like_default
from ir_parser.dialects.relax.operators.tensor import Tensor
from ir_parser.ir.relax import RelaxCall
from ir_parser.ir.relax_types import RelaxType, TupleType
from ir_parser.script.binder import Bound
from ir_parser.script.parser import BuiltinCall, Category
from ir_parser.script.values import UNKNOWN, Argument, Value

Result = Tensor | Sequence[Tensor] | RelaxType | None
Inference = TypeVar("Inference", bound=Callable[..., Result])

_IMPURE = frozenset(["memory.kill_storage", "memory.kill_tensor", "vm.kill_object", "vm.call_tir_dyn"])

_Plan = tuple[list[tuple[str, Reader]], list[tuple[str, Reader]]]


@dataclass(frozen=True)
class _Family:
    infer: Callable[..., Result]
    operands: Sequence[Reader]
    settings: Mapping[str, Reader]
    _plans: dict[Entry, _Plan] = field(default_factory=dict)

    def _plan(self, call: BuiltinCall) -> _Plan:
        """Pair the readers with this release's parameters. The operands come first in every signature."""
        if call.entry not in self._plans:
            signature = call.entry.signature
            names = [parameter.name for parameter in signature.parameters] if signature else []
            defaults = BuiltinCall(call.parser, call.entry, call.span, Bound())
            settings = {
                name: like_default(name, defaults[name].value) for name in names[len(self.operands) :]
            }
            operands = list(zip(names + [""] * len(self.operands), self.operands, strict=False))
            self._plans[call.entry] = operands, [*(settings | dict(self.settings)).items()]
        return self._plans[call.entry]

    def apply(self, name: str, call: BuiltinCall) -> RelaxCall:
        settle_void_dtype(call)
        site = OperatorCall(call, name)
        faults: list[Fault] = []

        def read(reader: Reader, argument: Argument) -> object:
            try:
                return reader(site, argument)
            except Fault as fault:
                faults.append(fault)
                return None

        operands, settings = self._plan(call)
        values = [read(reader, call[parameter]) for parameter, reader in operands]
        attrs = {}
        for parameter, reader in settings:
            argument = call[parameter]
            site.settings[parameter] = value = read(reader, argument)
            attrs[parameter] = None if argument.value is None else _attribute(value)
        if "out_layout" in attrs and attrs["out_layout"] is None:
            attrs["out_layout"] = attrs.get("data_layout", attrs.get("layout"))
        ty = None
        if not faults:
            try:
                ty = _type(site, self.infer(site, *values))
            except Fault as fault:
                faults.append(fault)
        # A distributed call has rules of its own, which depend on placements.
        for found in () if site.is_distributed else faults:
            call.parser.blame(found, call.span.node)
        return RelaxCall(call.span, ty, site.op, tuple(site.args), attrs, is_pure=name not in _IMPURE)


def _attribute(value: object) -> Value:
    if isinstance(value, tuple | list):
        return tuple([UNKNOWN if isinstance(item, Polynomial) else item for item in value])
    return UNKNOWN if value is None or isinstance(value, Polynomial) else value


def _type(site: OperatorCall, result: Result) -> RelaxType | None:
    placement = "" if site.is_distributed else None
    if isinstance(result, Tensor):
        # An operand of unknown type may be a scalar or distributed, and then so is the result.
        if result.ndim is None and result.dtype is None and any(arg.ty is None for arg in site.args):
            return None
        return result.to_type(site.span, placement)
    if isinstance(result, Sequence):
        return TupleType(tuple([part.to_type(site.span, placement) for part in result]))
    return result


def family(
    summaries: Mapping[str, str], *operands: Reader, **settings: Reader
) -> Callable[[Inference], Inference]:
    """Register operators by their paths below `R`. The rule is given the site and what `operands` read.

    A setting that is not declared is read as the kind of value that its default is.
    """

    def register(infer: Inference) -> Inference:
        shared = _Family(infer, operands, settings)
        for name, summary in summaries.items():
            dialect.builtin(Category.INTRINSIC, {f"R.{name}": summary})(partial(shared.apply, name))
        return infer

    return register
