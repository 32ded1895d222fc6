"""What can be written at the cursor, likeliest first."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from enum import IntEnum, auto
from functools import lru_cache
from typing import Literal, NamedTuple

from ir_lsp.features.assistance.forms import NAMEABLE, active, call_form, unfilled
from ir_lsp.features.assistance.host import host_choices
from ir_parser import Analysis, Position, Range
from ir_parser.queries.packages import Entry
from ir_parser.queries.syntax import HOLE, Cursor, Slot, Text, header_above, indentation
from ir_parser.queries.values import (
    FAILED,
    Category,
    Choices,
    Class,
    CursorScope,
    Description,
    Function,
    Imported,
    Instance,
    Language,
    Unknown,
    Value,
    ValueKind,
    describe,
    entry_of,
    guides,
)

_SCOPES = {Slot.LOOP: Category.FOR, Slot.CONTEXT: Category.WITH}
_REST_OF_STRING = re.compile(r"[\w.]*")
_PLACEHOLDER = re.compile(r"\$\{\d+:([^}]*)\}|\$0")


ItemKind = Literal["variable", "constant", "function", "namespace", "type", "keyword", "string", "snippet"]


class _Rank(IntEnum):
    WANTED = auto()
    """The item is exactly of the kind that the place needs."""
    OWN = auto()
    KEYWORD = auto()
    SNIPPET = auto()
    KNOWN = auto()
    OTHER = auto()


class CompletionItem(NamedTuple):
    label: str
    kind: ItemKind
    detail: str = ""
    notes: tuple[str, ...] = ()
    entry: Entry | None = None
    snippet: str = ""
    """The text to insert, with placeholders. Later lines are indented relative to the first."""

    def plain(self, margin: str) -> str:
        """Return the text to insert in an editor that has no snippets."""
        filled = _PLACEHOLDER.sub(lambda found: found[1] or "", self.snippet)
        return filled.replace("\n", "\n" + margin) or self.label


class Completions(NamedTuple):
    items: list[CompletionItem]
    range: Range
    """The range that an item replaces."""
    margin: str
    """The indentation of the line."""


_Ranked = tuple[_Rank, CompletionItem]


def complete(analysis: Analysis, position: Position) -> Completions | None:
    if host := host_choices(analysis, position):
        kind: ItemKind = "string" if host.noun else "keyword"
        return Completions([CompletionItem(label, kind, host.noun) for label in host.labels], host.range, "")
    found = analysis.scopes.at(position)
    if found is None or found[0].slot is Slot.NOTHING:
        return None
    (cursor, place), line, end = found, analysis.text.line(position.line), position
    choices = _choices(place, cursor)
    judge = _Judge(place, cursor.slot, choices)
    ranked: Iterable[_Ranked]
    if cursor.quote:
        ranked = _strings(choices, "")
        rest = _REST_OF_STRING.match(line, position.column)
        end = Position(position.line, rest.end()) if rest else end
    elif cursor.owner is not None:
        ranked = _members(place, judge, place.evaluate(cursor.owner))
    else:
        ranked = (
            *_strings(choices, '"'),
            *_constants(place, cursor),
            *_keywords(place, cursor),
            *_scopes(place, cursor.slot),
            *(
                (_Rank.OWN, CompletionItem(name, "variable"))
                for name in cursor.temporaries
                if name not in place.names
            ),
            *_names(place, judge),
            *_snippets(place, cursor, analysis.text, line[position.column :]),
        )
    if not place.levels and cursor.slot is Slot.DECORATOR:
        ranked = (pair for pair in ranked if pair[0] is _Rank.WANTED)
    items = [item for _, item in sorted(ranked, key=lambda pair: pair[0])]
    return (
        Completions(items, Range(cursor.start, end), indentation(line[: position.column])) if items else None
    )


def _item(label: str, description: Description) -> CompletionItem:
    entry, typed = description.entry, description.type
    kind: ItemKind
    if entry and entry.dtype:
        kind = "type"
    elif description.kind in (ValueKind.NAMESPACE, ValueKind.MODULE):
        kind = "namespace"
    elif entry or description.signature or description.is_callable:
        kind = "function"
    else:
        kind = "constant" if description.value else "variable"
    detail = description.signature or " = ".join(filter(None, (typed, description.value)))
    return CompletionItem(label, kind, detail or str(description.kind), description.notes, entry)


@lru_cache(maxsize=4096)
def _entry_item(language: Language, label: str, entry: Entry) -> CompletionItem:
    return _item(label, describe(language, entry))


def _function_item(language: Language, label: str, function: Function) -> CompletionItem:
    """Return a function's item. It is cached, since a long file has hundreds that edits leave alone."""
    kept = function.fragment.derived
    if kept.get(_function_item, ())[:2] != (function, label):
        kept[_function_item] = function, label, _item(label, describe(language, function))
    item: CompletionItem = kept[_function_item][2]
    return item


class _Judge:
    """Ranks values for one slot, and leaves out those that cannot stand there."""

    def __init__(self, place: CursorScope, slot: Slot, choices: Choices | None = None) -> None:
        self._strings = choices.strings if choices else ()
        self._language, self._slot = place.language, slot
        self._barred = {
            entry
            for guide in guides(place.token)
            for name, kind in guide.confined.items()
            if not place.may_be_within(kind)
            for entry in place.entries(name)
        }
        names = (
            name for guide in guides(place.token) for name in guide.annotations if slot is Slot.ANNOTATION
        )
        self._annotations = {entry for name in names for entry in place.entries(name)}

    def rank(self, values: Iterable[tuple[str, Value]], usual: _Rank) -> Iterator[_Ranked]:
        for label, value in values:
            entry = entry_of(value)
            if entry is None and isinstance(value, Unknown | Imported):
                yield _Rank.OTHER if usual is _Rank.KNOWN else usual, CompletionItem(label, "variable")
            elif isinstance(value, Function):
                yield usual, _function_item(self._language, label, value)
            elif entry is None:
                is_wanted = isinstance(value, str) and value in self._strings
                yield _Rank.WANTED if is_wanted else usual, _item(label, describe(self._language, value))
            elif entry not in self._barred:
                item = _entry_item(self._language, label, entry)
                is_common = self._language.has_own_rule(entry) or item.kind == "namespace"
                rank = _Rank.KNOWN if is_common and not entry.deprecated else _Rank.OTHER
                yield _Rank.WANTED if self._is_wanted(entry) else rank, item

    def _is_wanted(self, entry: Entry) -> bool:
        if self._slot in _SCOPES:
            builtin = self._language.builtin(entry)
            return builtin is not None and builtin.category is _SCOPES[self._slot]
        return entry in (self._language.decorators if self._slot is Slot.DECORATOR else self._annotations)


def _members(place: CursorScope, judge: _Judge, owner: Value) -> Iterator[_Ranked]:
    match owner:
        case Entry(members=members):
            commonest = (name for guide in guides(place.token) for name in guide.commonest if name in members)
            names = [*commonest, *members]
        case Class(members=members):
            names = list(members)
        case Instance(cls=cls, fields=fields):
            names = [*fields, *cls.members]
        case _:
            names = next(filter(None, ([*guide.members(place, owner)] for guide in guides(place.token))), [])
    values = ((name, place.attribute(owner, name)) for name in dict.fromkeys(names) if name[-2:] != "__")
    usual = _Rank.KNOWN if isinstance(owner, Entry) else _Rank.OWN
    ranked = judge.rank(((name, value) for name, value in values if value is not FAILED), usual)
    common = {name for guide in guides(place.token) for name in guide.commonest}
    return ((min(rank, _Rank.KNOWN) if item.label in common else rank, item) for rank, item in ranked)


def _names(place: CursorScope, judge: _Judge) -> Iterator[_Ranked]:
    """Yield the visible names. The script's own names come first, from the latest to the earliest."""
    own = dict.fromkeys(item.name for level in reversed(place.levels) for item in reversed(level.bindings))
    outer = [name for name in place.names if name not in own]
    for names, rank in ((own, _Rank.OWN), (outer, _Rank.KNOWN)):
        usable = (name for name in names if name.isidentifier() and name != HOLE)
        yield from judge.rank(((name, place.names[name].value) for name in usable), rank)


def _scopes(place: CursorScope, slot: Slot) -> Iterator[_Ranked]:
    """After `in` or `with`, offer the builtins that fit, each with its namespace."""
    namespace = place.spell(guides(place.token)[0].namespace) if slot in _SCOPES else None
    if namespace is None:
        return
    members = _members(place, _Judge(place, slot), place.evaluate(namespace))
    fitting = [
        item._replace(label=f"{namespace}.{item.label}") for rank, item in members if rank is _Rank.WANTED
    ]
    if slot is Slot.LOOP and fitting:
        yield _Rank.WANTED, CompletionItem("range", "function", "loop")
    yield from ((_Rank.WANTED, item) for item in fitting)


def _keywords(place: CursorScope, cursor: Cursor) -> Iterator[_Ranked]:
    bracket = cursor.brackets[-1] if cursor.slot is Slot.ARGUMENT else None
    form = call_form(place, place.evaluate(bracket.owner)) if bracket and bracket.opener == "(" else None
    if bracket is None or form is None:
        return
    needs_keyword = len(bracket.items) > bracket.positional
    for parameter in unfilled(form, bracket):
        if parameter.kind in NAMEABLE:
            detail = "required" if parameter.default is None else f"default: {parameter.default}"
            yield (
                _Rank.WANTED if needs_keyword else _Rank.KEYWORD,
                CompletionItem(f"{parameter.name}=", "keyword", detail),
            )


def _strings(choices: Choices | None, quote: str) -> Iterator[_Ranked]:
    if choices:
        for string in choices.strings:
            yield _Rank.WANTED, CompletionItem(f"{quote}{string}{quote}", "string", choices.noun)


def _parameter(place: CursorScope, cursor: Cursor) -> tuple[Entry | None, str] | None:
    """Return the builtin that is called at the cursor, and the name of the parameter there."""
    bracket = cursor.brackets[-1] if cursor.slot in (Slot.ARGUMENT, Slot.KEYWORD_VALUE) else None
    if bracket is None or bracket.opener != "(" or not bracket.owner:
        return None
    callee = place.evaluate(bracket.owner)
    form = call_form(place, callee)
    parameter = active(form, bracket) if form and len(bracket.items) == bracket.positional else None
    return entry_of(callee), bracket.keyword or (parameter.name if parameter else "")


def _choices(place: CursorScope, cursor: Cursor) -> Choices | None:
    found = _parameter(place, cursor)
    return next(filter(None, (guide.strings(*found) for guide in guides(place.token) if found)), None)


def _constants(place: CursorScope, cursor: Cursor) -> Iterator[_Ranked]:
    found = _parameter(place, cursor)
    names = (name for guide in guides(place.token) if found for name in guide.constants(*found))
    for spelt in filter(None, map(place.spell, names)):
        yield _Rank.WANTED, CompletionItem(spelt, "constant")


def _snippets(place: CursorScope, cursor: Cursor, text: Text, rest_of_line: str) -> Iterator[_Ranked]:
    if cursor.slot is not Slot.STATEMENT or rest_of_line.strip():
        return
    margin = indentation(text.line(cursor.statement.start)[: cursor.start.column])
    outer = indentation(text.line(header_above(text, cursor.statement) or 0))
    for label, summary, lines in guides(place.token)[0].snippets(place):
        body = "\n".join(lines).replace("\t", margin[len(outer) :])
        yield _Rank.SNIPPET, CompletionItem(label, "snippet", summary, snippet=body)
