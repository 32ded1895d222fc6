"""Object paths: the steps from a script's root to one of its parts, in the notation of TVM's errors."""

from __future__ import annotations

import ast
import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from enum import Enum
from typing import NamedTuple

_ROOT = "<root>"


class StepKind(Enum):
    ROOT = "root"
    ATTRIBUTE = "attribute"
    UNKNOWN_ATTRIBUTE = "unknown attribute"
    ARRAY_INDEX = "array index"
    MISSING_ARRAY_ELEMENT = "missing array element"
    MAP_VALUE = "map value"
    MISSING_MAP_ENTRY = "missing map entry"


@dataclass(frozen=True, slots=True)
class GlobalName:
    """The key of a module's function, which TVM prints as `I.GlobalVar("name")`."""

    name: str


@dataclass(frozen=True, slots=True)
class PrintedKey:
    """A key that is known only by how TVM printed it, such as a variable."""

    text: str


Key = str | GlobalName | PrintedKey


class Step(NamedTuple):
    kind: StepKind
    key: Key | int | None = None

    def __str__(self) -> str:
        match self.kind:
            case StepKind.ROOT:
                return _ROOT
            case StepKind.ATTRIBUTE:
                return f".{self.key}"
            case StepKind.UNKNOWN_ATTRIBUTE:
                return ".<unknown attribute>"
            case StepKind.ARRAY_INDEX | StepKind.MAP_VALUE:
                return f"[{_show(self.key)}]"
        return "[<missing entry>]" if self.key is None else f"[<missing:{_show(self.key)}>]"


def _show(key: Key | int | None) -> str:
    if isinstance(key, GlobalName):
        return f"I.GlobalVar({_show(key.name)})"
    return key.text if isinstance(key, PrintedKey) else json.dumps(key, ensure_ascii=False)


class PathNaming(NamedTuple):
    """Describes a release in which every body is a sequence, and in which some fields have other names."""

    fields: Mapping[str, Mapping[str, str]]
    """For each class of our IR, this maps our steps from such a node to the release's steps."""
    copies: Mapping[str, Mapping[str, str]]
    """This maps the release's steps to ours, where it holds something twice that our IR holds once."""


_ROOT_STEP = Step(StepKind.ROOT)
_UNKNOWN_STEP = Step(StepKind.UNKNOWN_ATTRIBUTE)


@dataclass(frozen=True, slots=True, eq=False, repr=False)
class ObjectPath:
    """An immutable sequence of steps. `ObjectPath()` is the root, and each builder adds a step."""

    steps: tuple[Step, ...] = (_ROOT_STEP,)

    @staticmethod
    def parse(text: str) -> ObjectPath:
        """Read a path as any release of TVM prints it. Raise `ValueError` if it is malformed."""
        text = text.strip()
        if not text.startswith(_ROOT):
            raise ValueError(f"an object path starts with `{_ROOT}`, not `{text[:20]}`")
        path, end = _read(text, 0)
        if end < len(text):
            raise ValueError(_malformed(text, end))
        return path

    def extended(self, steps: Iterable[Step]) -> ObjectPath:
        return ObjectPath((*self.steps, *steps))

    def attribute(self, name: str | None) -> ObjectPath:
        """Add an attribute. None is an unknown attribute, which makes the path unequal even to itself."""
        if name is not None and not _NAME.fullmatch(name):
            raise ValueError(f"{name!r} is not the name of an attribute")
        return self.extended([_UNKNOWN_STEP if name is None else Step(StepKind.ATTRIBUTE, name)])

    def array_index(self, index: int) -> ObjectPath:
        return self.extended([Step(StepKind.ARRAY_INDEX, _checked(index))])

    def missing_array_element(self, index: int) -> ObjectPath:
        return self.extended([Step(StepKind.MISSING_ARRAY_ELEMENT, _checked(index))])

    def map_value(self, key: Key) -> ObjectPath:
        return self.extended([Step(StepKind.MAP_VALUE, key)])

    def missing_map_entry(self, key: Key | None = None) -> ObjectPath:
        return self.extended([Step(StepKind.MISSING_MAP_ENTRY, key)])

    @property
    def parent(self) -> ObjectPath | None:
        return ObjectPath(self.steps[:-1]) if len(self.steps) > 1 else None

    def prefix(self, length: int) -> ObjectPath:
        if not 1 <= length <= len(self):
            raise IndexError(f"a prefix of this path has 1 to {len(self)} steps, not {length}")
        return ObjectPath(self.steps[:length])

    def is_prefix_of(self, other: ObjectPath) -> bool:
        return self.steps == other.steps[: len(self)] and _UNKNOWN_STEP not in self.steps

    def __len__(self) -> int:
        """Return the number of steps. The root counts as one step."""
        return len(self.steps)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, ObjectPath):
            return NotImplemented
        return len(self) == len(other) and self.is_prefix_of(other)

    def __hash__(self) -> int:
        return hash(self.steps)

    def __str__(self) -> str:
        return "".join(map(str, self.steps))

    def __repr__(self) -> str:
        return f"ObjectPath.parse({str(self)!r})"


def _checked(index: int) -> int:
    if index < 0:
        raise ValueError(f"an index in a path cannot be negative: {index}")
    return index


_NAME = re.compile(r"[^\W\d]\w*")
# The last form is a path that stands inside a string literal, with its quotes escaped.
_STRING = r""""(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|\\"[^"\\\n]*\\\""""
_KEY = re.compile(
    rf"(?P<index>[0-9]{{1,18}})|(?P<string>{_STRING})|(?:I\.)?GlobalVar\((?P<function>{_STRING})\)"
    r"|(?P<printed>[^\W\d][\w.]*(?:\([^\[\]\n]*\))?)"
)
_STEP = re.compile(
    rf"\.(?P<attribute>{_NAME.pattern})|(?P<unknown>\.<unknown attribute>)|(?P<entry>\[<missing entry>\])"
    rf"|\[(?P<missing><missing(?::| element #(?=[0-9])))?(?:{_KEY.pattern})(?(missing)>)\]"
)


def _unquoted(literal: str) -> str:
    if literal.startswith("\\"):
        return literal[2:-2]
    try:
        return str(json.loads(literal) if literal.startswith('"') else ast.literal_eval(literal))
    except (ValueError, SyntaxError):
        return literal[1:-1]


def _step(found: re.Match[str]) -> Step:
    if found["attribute"]:
        return Step(StepKind.ATTRIBUTE, found["attribute"])
    if found["unknown"] or found["entry"]:
        return _UNKNOWN_STEP if found["unknown"] else Step(StepKind.MISSING_MAP_ENTRY)
    if found["index"]:
        kind = StepKind.MISSING_ARRAY_ELEMENT if found["missing"] else StepKind.ARRAY_INDEX
        return Step(kind, int(found["index"]))
    key: Key
    if found["string"]:
        key = _unquoted(found["string"])
    else:
        key = GlobalName(_unquoted(found["function"])) if found["function"] else PrintedKey(found["printed"])
    return Step(StepKind.MISSING_MAP_ENTRY if found["missing"] else StepKind.MAP_VALUE, key)


def _read(text: str, start: int) -> tuple[ObjectPath, int]:
    """Read as many steps as follow the `<root>` at `start`."""
    steps, end = [_ROOT_STEP], start + len(_ROOT)
    while found := _STEP.match(text, end):
        steps.append(_step(found))
        end = found.end()
    return ObjectPath(tuple(steps)), end


def _malformed(text: str, at: int) -> str:
    wanted = {
        ".": "a field's name after `.`",
        "[": 'a step such as `[0]`, `["key"]`, `[I.GlobalVar("main")]` or `[<missing:0>]`',
    }.get(text[at], "`.` or `[`")
    return f"malformed object path at column {at + 1}: expected {wanted}, not `{text[at : at + 30]}`"


class PathMention(NamedTuple):
    """A path within other text."""

    path: ObjectPath
    start: int
    end: int


def mentions(text: str) -> list[PathMention]:
    """Find the paths in an error message, a log or a line of source. One that is cut short is left out."""
    found = []
    start = text.find(_ROOT)
    while start >= 0:
        path, end = _read(text, start)
        if not text.startswith(("[", "..."), end):
            found.append(PathMention(path, start, end))
        start = text.find(_ROOT, end)
    return found
