"""Matches `T.ptx.ld.global_.f32` and `T.ptx["ld.global.f32"]` against a release's instruction table.

A mnemonic stands for several forms of an instruction. Each modifier, in any order, takes the first free slot
that lists it, and rules out the forms that have none. Which combinations of modifiers are legal, and what
each operand takes, are decision trees over the slots.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from keyword import iskeyword
from typing import Any

from ir_parser.catalog.ptx_operands import PtxOperand, either, group_problem

_MOST_FORMS = 4
_MOST_CHOICES = 6


@dataclass(frozen=True)
class _Slot:
    name: str
    choices: Sequence[str]
    optional: bool


@dataclass(frozen=True)
class _Candidate:
    """One form of an instruction, with the modifier in each slot so far ("" while it is free)."""

    mnemonic: str
    slots: tuple[_Slot, ...]
    operands: Sequence[Sequence[Any]]
    modifiers: tuple[str, ...]
    legal: Any

    def free_slots(self) -> list[_Slot]:
        return [slot for slot, modifier in zip(self.slots, self.modifiers, strict=True) if not modifier]

    def missing(self) -> list[_Slot]:
        return [slot for slot in self.free_slots() if not slot.optional]

    def take(self, modifier: str) -> _Candidate | None:
        for index, slot in enumerate(self.slots):
            if not self.modifiers[index] and modifier in slot.choices:
                modifiers = (*self.modifiers[:index], modifier, *self.modifiers[index + 1 :])
                return _Candidate(self.mnemonic, self.slots, self.operands, modifiers, self.legal)
        return None

    def decide(self, tree: Any) -> Any:
        """Follow a decision tree by the modifiers. None means that the answer is unknown."""
        chosen = {slot.name: modifier for slot, modifier in zip(self.slots, self.modifiers, strict=True)}
        while isinstance(tree, list):
            slot, cases, rest = tree
            tree = next((case for key, case in cases.items() if chosen[slot] in key.split(",")), rest)
        return tree

    def widths(self) -> list[tuple[str, int | None]]:
        """Each operand with the number of arguments that it takes, or None if that is unknown."""
        return [(name, self.decide(width)) for name, width, _ in self.operands]

    def fix(self) -> str:
        """Return the change of one modifier that would make the combination legal, if there is one."""
        for index, slot in enumerate(self.slots):
            present, options = self.modifiers[index], ["", *slot.choices] if slot.optional else slot.choices
            trials = {
                option: (*self.modifiers[:index], option, *self.modifiers[index + 1 :]) for option in options
            }
            legal = [
                option
                for option, trial in trials.items()
                if replace(self, modifiers=trial).decide(self.legal)
            ]
            if "" in legal:
                return f"; it would be without `.{present}`"
            if legal:
                listed = either([f"`.{option}`" for option in legal[:_MOST_CHOICES]])
                return f"; it would be with {listed}" + (f" for `.{present}`" if present else "")
        return ""

    def operand_problem(self, arguments: Sequence[PtxOperand]) -> tuple[int, str] | None:
        start = 0
        for name, width, accepted in self.operands:
            end, wanted = start + self.decide(width), self.decide(accepted)
            if problem := wanted and group_problem(name, wanted, arguments[start:end]):
                return start + problem[0], problem[1]
            start = end
        return None

    def operand_names(self) -> tuple[str | None, ...]:
        return tuple(
            None if str(self.decide(accepted)).startswith("destination") else name
            for name, width, accepted in self.operands
            for _ in range(self.decide(width))
        )

    @cached_property
    def count(self) -> int | None:
        widths = [width for _, width in self.widths()]
        return None if None in widths else sum(filter(None, widths))

    def form(self) -> str:
        spelt = (name if n == 1 else f"{name}[{n or '...'}]" for name, n in self.widths() if n != 0)
        return f"({', '.join(spelt)})"


@dataclass(frozen=True)
class PtxMatch:
    """The outcome of following some tokens. After a bad one, it describes those that came before."""

    _table: PtxTable
    _as_text: bool
    _candidates: tuple[_Candidate, ...] = ()
    _length: int = 0
    bad: int | None = None
    """The index of the first token that TVM rejects."""
    helper: str | None = None
    """An attribute that is no instruction, such as "addr", "pred" or "SINK"."""

    @cached_property
    def name(self) -> str:
        """The instruction as PTX text, with its modifiers in their proper order."""
        if not self._candidates:
            return self.helper or ""
        best = self._closest[0]
        return ".".join([best.mnemonic, *filter(None, best.modifiers)])

    @property
    def expected(self) -> tuple[str, ...]:
        """The spellings that are valid at the bad token, or else after the last one."""
        if self.helper:
            return ()
        tokens = {token for form in self._candidates for slot in form.free_slots() for token in slot.choices}
        if not self._candidates:
            tokens = {*self._table.families, *(() if self._as_text else self._table.helpers)}
        if self._as_text:
            return tuple(sorted(token for token in tokens if "." not in token))
        return tuple(sorted(filter(str.isidentifier, map(_as_attribute, tokens))))

    @property
    def forms(self) -> tuple[str, ...]:
        """A few operand lists, such as "(d[4], addr)", where `d` takes four arguments."""
        return tuple(dict.fromkeys(candidate.form() for candidate in self._closest))[:_MOST_FORMS]

    def attribute(self, name: str) -> PtxMatch:
        """Follow one more attribute, as in `T.ptx["ld.global"].f32`."""
        if self.bad is not None or self.helper:
            return self
        is_special = name.startswith("__") and name.endswith("__")
        if is_special or (not self._length and name in self._table.helpers):
            return replace(self, _candidates=(), helper=name)
        return (replace(self, _as_text=False) if self._as_text else self)._follow(_from_attribute(name))

    def call_problem(self, positional: int, keywords: Collection[str]) -> str | None:
        """Return why TVM would refuse this call, or None if it might accept it.

        Do not ask when the last positional argument may be a string: TVM's printer writes modifiers that
        way, as in `T.ptx.bar(0, "", "sync", "")`.
        """
        if self.bad is not None or not self._candidates:
            return None
        for keyword in keywords:
            if keyword not in self._table.keywords:
                known = either([f"`{name}`" for name in self._table.keywords])
                return f"`{self.name}` has no keyword `{keyword}`; it takes only {known}"
        closest = self._closest
        if missing := closest[0].missing():
            return f"`{self.name}` lacks " + " and ".join(map(_describe_slot, missing))
        if not self._legal:
            return f"`{self.name}` is not a legal combination of modifiers{closest[0].fix()}"
        counts = {candidate.count for candidate in self._legal}
        if None in counts or positional in counts:
            return None
        wanted = either([str(count) for count in sorted(count or 0 for count in counts)])
        noun = "operand" if counts == {1} else "operands"
        return f"`{self.name}` takes {wanted} {noun}, but got {positional}: expected {either(self.forms)}"

    def operand_problem(self, arguments: Sequence[PtxOperand]) -> tuple[int, str] | None:
        """The argument that no form accepts and why, for a call that has no `call_problem`."""
        problems = []
        for candidate in self._legal:
            if candidate.count is None:
                return None
            if candidate.count == len(arguments):
                problems.append(candidate.operand_problem(arguments))
        return None if None in problems else max(filter(None, problems), default=None)

    def operand_names(self, arguments: Sequence[PtxOperand]) -> tuple[str | None, ...]:
        """Name each operand, with None for one that is written. Empty unless the form is certain."""
        key, known = (self.name, len(arguments)), self._table.forms_by_count
        if key not in known:
            fitting = (candidate for candidate in self._legal if candidate.count == len(arguments))
            known[key] = [(candidate, candidate.operand_names()) for candidate in fitting]
        forms = known[key]
        names = {
            own for candidate, own in forms if len(forms) == 1 or not candidate.operand_problem(arguments)
        }
        return names.pop() if len(names) == 1 else ()

    @cached_property
    def _legal(self) -> list[_Candidate]:
        return [candidate for candidate in self._closest if candidate.decide(candidate.legal) is not False]

    @cached_property
    def _closest(self) -> list[_Candidate]:
        """The candidates that lack the fewest modifiers."""
        fewest = min((len(candidate.missing()) for candidate in self._candidates), default=0)
        return [candidate for candidate in self._candidates if len(candidate.missing()) == fewest]

    @cached_property
    def _successors(self) -> dict[str, PtxMatch]:
        """The matches after each valid token so far. A kernel writes the same instructions many times."""
        return {}

    def _follow(self, token: str) -> PtxMatch:
        if self.bad is not None:
            return self
        if token in self._successors:
            return self._successors[token]
        if self._candidates:
            left = tuple(filter(None, (candidate.take(token) for candidate in self._candidates)))
        else:
            left = self._table.candidates(token)
        if not left:
            return replace(self, bad=self._length)
        return self._successors.setdefault(
            token, PtxMatch(self._table, self._as_text, left, self._length + 1)
        )


class PtxTable:
    def __init__(self, data: Mapping[str, Any]) -> None:
        self.helpers: Sequence[str] = data["helpers"]
        self.keywords: Sequence[str] = data["keywords"]
        self.families: dict[str, list[Mapping[str, Any]]] = {}
        for form in data["instructions"].values():
            self.families.setdefault(form["mnemonic"].replace(".", "_"), []).append(form)
        self._candidates: dict[str, tuple[_Candidate, ...]] = {}
        self._by_attributes, self._by_text = PtxMatch(self, _as_text=False), PtxMatch(self, _as_text=True)
        self.forms_by_count: dict[tuple[str, int], list[tuple[_Candidate, tuple[str | None, ...]]]] = {}

    def resolve(self, tokens: Sequence[str]) -> PtxMatch:
        """Follow the attributes after `T.ptx`, spelt as in Python."""
        match = self._by_attributes
        for token in tokens:
            match = match.attribute(token)
        return match

    def resolve_text(self, text: str) -> PtxMatch:
        """Follow the string in `T.ptx[...]`. Its tokens are its dot-separated parts."""
        family, _, rest = text.partition(".")
        match = self._by_text._follow(family)
        for token in rest.split(".") if rest else ():
            # TVM takes the attribute spelling of a modifier here too, but not that of a mnemonic.
            match = match._follow(_from_attribute(_as_attribute(token)))
        return match

    def candidates(self, family: str) -> tuple[_Candidate, ...]:
        if family in self.families and family not in self._candidates:
            self._candidates[family] = tuple(map(_read_candidate, self.families[family]))
        return self._candidates.get(family, ())


def _read_candidate(form: Mapping[str, Any]) -> _Candidate:
    slots = tuple(
        _Slot(name.removesuffix("?"), choices, optional=name.endswith("?"))
        for name, choices in form["slots"].items()
    )
    return _Candidate(form["mnemonic"], slots, form["operands"], ("",) * len(slots), form["legal"])


def _as_attribute(token: str) -> str:
    return f"{token}_" if iskeyword(token) else token.replace("::", "__").replace(":", "__colon__")


def _from_attribute(name: str) -> str:
    return ":".join(part.replace("__", "::") for part in name.split("__colon__")).removesuffix("_")


def _describe_slot(slot: _Slot) -> str:
    choices = [f"`.{choice}`" for choice in slot.choices]
    if len(choices) == 1:
        return f"the modifier {choices[0]}"
    listed = (
        either(choices) if len(choices) <= _MOST_CHOICES else ", ".join([*choices[:_MOST_CHOICES], "..."])
    )
    return f"its {slot.name} modifier ({listed})"
