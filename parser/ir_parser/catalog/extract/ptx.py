"""The facts in the table behind `T.ptx`."""

from __future__ import annotations

import inspect
import itertools
from collections.abc import Callable
from typing import Any

from .installed import lookup

_MOST_COMBINATIONS = 600


def ptx_table() -> dict[str, Any]:
    table = lookup("tvm.backend.cuda.ptx.table.TABLE")
    namespace = lookup("tvm.script.tirx.ptx")
    if not table or namespace is None:
        return {"helpers": [], "keywords": [], "instructions": {}}
    chain = namespace[next(iter(table.values())).family]
    parameters = inspect.signature(type(chain).__call__).parameters.values()
    return {
        "helpers": [name for name in dir(type(namespace)) if not name.startswith("_")],
        "keywords": [parameter.name for parameter in parameters if parameter.kind is parameter.KEYWORD_ONLY],
        "instructions": {name: _instruction(entry) for name, entry in table.items()},
    }


def _instruction(entry: Any) -> dict[str, Any]:
    # An immediate with a fixed value is part of the instruction's text, not an argument.
    operands = [operand for operand in entry.operands if operand.kind != "imm" or operand.literal is None]
    domains = {slot.name: [*slot.choices, ""] if slot.optional else [*slot.choices] for slot in entry.slots}
    return {
        "mnemonic": entry.ptx_name,
        "slots": {slot.name + ("?" if slot.optional else ""): slot.choices for slot in entry.slots},
        "operands": [
            [operand.name, _tabulate(operand.lanes, domains) if callable(operand.lanes) else operand.lanes]
            for operand in operands
        ],
    }


class _NeedsSlotError(Exception):
    pass


class _SomeModifiers(dict[str, str]):
    """Modifiers that report the first slot which a function reads beyond them."""

    def __init__(self, chosen: dict[str, str], slots: list[str]) -> None:
        super().__init__(chosen)
        self._slots = slots

    def __missing__(self, slot: str) -> str:
        raise _NeedsSlotError(slot) if slot in self._slots else KeyError(slot)

    def __contains__(self, slot: object) -> bool:
        return slot in self._slots

    def get(self, slot: str, default: Any = None) -> Any:
        return self[slot] if slot in self._slots else default


def _tabulate(width: Callable[[Any], int], domains: dict[str, list[str]]) -> Any:
    """An operand's width for each choice of the modifiers that it depends on; None if there are too many."""
    read: list[str] = []
    while len(combinations := list(itertools.product(*map(domains.__getitem__, read)))) <= _MOST_COMBINATIONS:
        widths = {}
        for combination in combinations:
            try:
                chosen = dict(zip(read, combination, strict=True))
                widths[" ".join(combination)] = width(_SomeModifiers(chosen, list(domains)))
            except _NeedsSlotError as need:
                read.append(need.args[0])
                break
            except Exception:  # Not a legal instruction, so its width stays unknown.
                continue
        else:
            return {"by": read, "is": widths}
    return None
