"""The facts in the table behind `T.ptx`. What TVM computes from the modifiers becomes a decision tree."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator
from functools import partial
from itertools import count
from typing import Any

from .introspection import lookup, parameters_of

_MOST_TRIALS = 150_000


def ptx_table(package: str) -> dict[str, Any]:
    module = lookup(f"{package}.backend.cuda.ptx.table", "tvm_tirx.backend.cuda.ptx.table")
    table = getattr(module, "TABLE", None)
    namespace = lookup(f"{package}.script.tirx.ptx", "tvm_tirx.script.tirx.ptx")
    if not table or namespace is None:
        return {"helpers": [], "keywords": [], "instructions": {}}
    chain = namespace[next(iter(table.values())).family]
    parameters = parameters_of(type(chain).__call__)
    return {
        "helpers": [name for name in dir(type(namespace)) if not name.startswith("_")],
        "keywords": [parameter.name for parameter in parameters if parameter.kind is parameter.KEYWORD_ONLY],
        "instructions": {name: _instruction(entry, module) for name, entry in table.items()},
    }


def _instruction(entry: Any, module: Any) -> dict[str, Any]:
    # An immediate with a fixed value is part of the instruction's text, not an argument.
    operands = [operand for operand in entry.operands if operand.kind != "imm" or operand.literal is None]
    domains = {slot.name: [*slot.choices, ""] if slot.optional else [*slot.choices] for slot in entry.slots}
    tree = partial(_decision_tree, domains=domains)
    return {
        "mnemonic": entry.ptx_name,
        "slots": {slot.name + ("?" if slot.optional else ""): slot.choices for slot in entry.slots},
        "legal": tree(lambda modifiers: not entry.check(modifiers)) if entry.check else True,
        "operands": [
            [
                operand.name,
                tree(operand.lanes) if callable(operand.lanes) else operand.lanes,
                tree(partial(_accepted, operand, module)),
            ]
            for operand in operands
        ],
    }


def _accepted(operand: Any, table: Any, modifiers: dict[str, str]) -> str:
    """Return an operand's kind, then the words that narrow it: its dtypes, or its address space."""
    if operand.kind == "addr":
        space = table.operand_space(operand, modifiers)
        return "address " + next((kind for kind in ("shared", "tmem") if space.startswith(kind)), "generic")
    if operand.kind != "reg":
        return "pointer" if operand.kind == "ptr" else "immediate"
    if table.operand_type(operand, modifiers) == "pred":
        return "predicate" if operand.rw == "r" else "destination uint32"
    return " ".join(
        ["value" if operand.rw == "r" else "destination", *table.operand_dtypes(operand, modifiers)]
    )


class _NeedsSlotError(Exception):
    pass


class _TooLargeError(Exception):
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

    def __iter__(self) -> Iterator[str]:
        return iter(self._slots)

    def items(self) -> Any:
        return [(slot, self[slot]) for slot in self._slots]

    def values(self) -> Any:
        return [self[slot] for slot in self._slots]


def _decision_tree(function: Callable[[Any], Any], domains: dict[str, list[str]]) -> Any:
    """Return a function of the modifiers as a value, or as `[slot, {modifiers: tree}, tree for the rest]`.

    None stands where the function fails, and for all of one that is too large to tabulate.
    """
    trials = count()

    def grow(chosen: dict[str, str]) -> Any:
        if next(trials) > _MOST_TRIALS:
            raise _TooLargeError
        try:
            return function(_SomeModifiers(chosen, list(domains)))
        except _NeedsSlotError as need:
            slot = need.args[0]
        except Exception:
            return None
        groups: dict[str, list[str]] = {}
        for modifier in domains[slot]:
            groups.setdefault(json.dumps(grow({**chosen, slot: modifier})), []).append(modifier)
        commonest = max(groups, key=lambda tree: len(groups[tree]))
        cases = {",".join(group): json.loads(tree) for tree, group in groups.items() if tree != commonest}
        return [slot, cases, json.loads(commonest)] if cases else json.loads(commonest)

    try:
        return grow({})
    except _TooLargeError:
        return None
