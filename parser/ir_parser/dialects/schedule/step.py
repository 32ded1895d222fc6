"""The table of primitives, and what the rule of a primitive is given."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field
from enum import Enum
from typing import NamedTuple

from ir_parser.catalog.model import Signature, read_signature
from ir_parser.diagnostics.findings import Fault, Message, are, count, did_you_mean
from ir_parser.dialects.schedule.nest import (
    BufferUse,
    DerivedName,
    Holder,
    Nest,
    NestBlock,
    NestLoop,
    buffers_of,
)
from ir_parser.dialects.schedule.rules import SCHEDULE_ARGUMENT, SCHEDULE_STEP
from ir_parser.dialects.tir.hardware import MEMORY_SCOPES
from ir_parser.ir.span import Span
from ir_parser.script.values import UNKNOWN, Argument, Function, Value


class Takes(Enum):
    """What a parameter takes. Each value is its annotation in a row of the table."""

    LOOP = "loop"
    BLOCK = "block"
    """A block's handle or its name."""
    BLOCK_HANDLE = "handle"
    LOOP_OR_BLOCK = "either"
    BLOCKS = "blocks"
    LIST = "list"
    INTEGER = "int"
    STRING = "str"
    SCOPE = "scope"
    THREAD = "thread"
    FUNCTION_NAME = "function"
    BUFFER = "buffer"
    """A buffer's index or its name."""
    ANY = ""


class Missing(Enum):
    """A rule returns this for a handle of which only the kind is known."""

    LOOP = "loop"
    BLOCK = "block"


class BufferMention(NamedTuple):
    """A string that should name one of a block's buffers."""

    argument: Argument
    choices: list[str]
    name: DerivedName | None


@dataclass
class Step:
    """One call of a primitive. Its rule replaces `nest`, and raises a `Fault` where TVM would refuse."""

    primitive: str
    span: Span
    nest: Nest
    arguments: Mapping[str, Argument]
    """Each handle's value is its loop or block. A `*loops` parameter holds a list of arguments."""
    mentions: list[BufferMention] = field(default_factory=list)
    focus: list[Hashable] = field(default_factory=list)
    """The keys of the loops and blocks that the step is about."""

    def __getitem__(self, name: str) -> Value:
        return self.arguments[name].value

    def block(self, name: str = "block") -> NestBlock | None:
        return value if isinstance(value := self[name], NestBlock) else None

    def loop(self, name: str = "loop") -> NestLoop | None:
        return value if isinstance(value := self[name], NestLoop) else None

    def holder(self, name: str) -> Holder | None:
        return self.block(name) or self.loop(name)

    def loops(self, name: str) -> list[tuple[NestLoop, Span]] | None:
        """Return the loops of a `*loops` parameter with their places, unless some are not known."""
        given = self[name]
        found = (
            [item for item in given if isinstance(item.value, NestLoop)] if isinstance(given, list) else []
        )
        return found if isinstance(given, list) and len(found) == len(given) else None

    def quoted(self, name: str) -> str:
        return f"`{self.arguments[name].span.text()}`"

    def bad_argument(self, name: str, message: Message) -> Fault:
        return Fault(SCHEDULE_ARGUMENT, message, self.arguments[name].span)

    def refusal(self, name: str, message: Message) -> Fault:
        return Fault(SCHEDULE_STEP, message, self.arguments[name].span)

    def scope(self, name: str = "storage_scope") -> str | None:
        scope = self[name]
        if isinstance(scope, str) and scope and not scope.startswith(MEMORY_SCOPES):
            message = f'"{scope[:60]}" is not a memory scope that TVM knows'
            raise self.bad_argument(name, (message, did_you_mean(scope, MEMORY_SCOPES)))
        return scope if isinstance(scope, str) else None

    def require_index_map(self, rank: int, expected: str) -> None:
        """Refuse an `index_map` that does not take one parameter for each dimension or axis."""
        given = self["index_map"]
        if not isinstance(given, Function) or given.node.args.vararg:
            return
        if (taken := len(given.node.args.posonlyargs) + len(given.node.args.args)) != rank:
            message = f"this map takes {count(taken, 'index', 'indices')}, but {expected}"
            raise self.bad_argument("index_map", message)

    def access(self, name: str, side: Value = UNKNOWN) -> BufferUse | None:
        """Return the use of a buffer that an argument picks, by its index on a side or by its name."""
        block, given = self.block(), self[name]
        if isinstance(given, tuple) and len(given) == 2:
            side, given = given
        if isinstance(side, str) and side not in ("read", "write"):
            message = f'a block\'s buffers are "read" or "write", not "{side[:60]}"'
            where = "buf_type" if "buf_type" in self.arguments else name
            raise self.bad_argument(where, (message, did_you_mean(side, ["read", "write"])))
        if block and isinstance(given, str):
            return self._named_access(name, block, given, side)
        uses = block and isinstance(side, str) and (block.reads if side == "read" else block.writes)
        if not (block and isinstance(uses, tuple) and isinstance(given, int)):
            return None
        if not 0 <= given < len(uses):
            listed = ", ".join(f"{at} is `{item.name.text}`" for at, item in enumerate(buffers_of(uses)))
            has = f"{side}s {count(len(uses), 'buffer')}" + (f" ({listed})" if uses else "")
            raise self.bad_argument(name, f"{title(block)} {has}, so index {given} is out of range")
        return uses[given]

    def _named_access(self, name: str, block: NestBlock, given: str, side: Value) -> BufferUse | None:
        if block.reads is None or block.writes is None:
            return None
        # TVM takes the last use of a buffer that is both read and written.
        uses = {use.buffer.name.text: use for use in (*block.reads, *block.writes)}
        use = uses.get(given)
        self.mentions.append(
            BufferMention(self.arguments[name], list(uses), use.buffer.name if use else None)
        )
        if use is None and "" not in uses:
            message = f'{title(block)} uses no buffer "{given[:60]}"'
            raise self.bad_argument(name, (message, did_you_mean(given, uses)))
        if use:
            actual = "write" if use.buffer in buffers_of(block.writes) else "read"
            if isinstance(side, str) and side != actual:
                message = f"{title(block)} {actual}s `{given}`, but this takes a buffer that it {side}s"
                raise self.bad_argument(name, message)
        return use


def title(block: NestBlock) -> str:
    return f'block "{block.name.text}"'


def titles(blocks: list[NestBlock]) -> str:
    """Return the subject and verb of a sentence about some blocks."""
    return f"{' and '.join(map(title, blocks[:3]))} {are(len(blocks))}"


PrimitiveRule = Callable[[Step], Value]


class Primitive(NamedTuple):
    rule: PrimitiveRule
    signature: Signature
    takes: Mapping[str, Takes]
    is_query: bool
    """A query changes nothing in the function."""


PRIMITIVES: dict[str, Primitive] = {}


def primitive(*rows: str, is_query: bool = False) -> Callable[[PrimitiveRule], PrimitiveRule]:
    """Register a rule under signatures such as "split(loop: loop, factors: list, exact=False)"."""

    def register(rule: PrimitiveRule) -> PrimitiveRule:
        for row in rows:
            name, _, inside = row.removesuffix(")").partition("(")
            parts, takes = [], {}
            for part in filter(None, inside.split(", ")):
                head, equals, default = part.partition("=")
                parameter, _, annotation = head.partition(": ")
                parts.append(parameter + equals + default)
                takes[parameter.lstrip("*")] = Takes(annotation)
            PRIMITIVES[name] = Primitive(rule, read_signature(parts, {}), takes, is_query)
        return rule

    return register
