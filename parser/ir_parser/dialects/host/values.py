"""What host code evaluates to, beside Python's own values, and what is recorded of it for the editor."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import count
from typing import NamedTuple

from ir_parser.dialects.schedule.nest import DerivedName, Holder, Nest, NestBlock
from ir_parser.ir.span import Span
from ir_parser.script.frames import Globals
from ir_parser.script.values import UNKNOWN, Value

PLACE, BODY = "<script", "<body>"

_serials = count()


def new_key() -> str:
    """Return a name that no Python variable has. What is known of a mutable object is bound to one."""
    return f"<object {next(_serials)}>"


@dataclass(frozen=True)
class LibraryName:
    """A module, class or function of TVM, NumPy or pytest, by its import path."""

    path: str

    @property
    def last(self) -> str:
        return self.path.rpartition(".")[2]

    @property
    def is_tvm(self) -> bool:
        return self.path.startswith("tvm.")


@dataclass(frozen=True)
class ScriptReference:
    """A decorated function or class. Host code depends on its summary or its IR only once it asks."""

    file: Globals
    place: str
    """`HostRun` answers this name with a summary, and with the IR if `BODY` precedes it."""

    @property
    def key(self) -> str:
        return f"<changes to {self.place}>"


def place_of(name: Span) -> str:
    """Return the `place` of the script whose name is written at a span."""
    return f"{PLACE} {id(name.origin.lineage)}:{name.node.lineno}>"


@dataclass(frozen=True)
class JitFunction:
    name: str
    definition: Span
    constants: tuple[str, ...]
    optional_buffers: tuple[str, ...]
    with_defaults: frozenset[str]
    is_complete: bool
    """Whether the kind of each parameter is known."""
    script: ScriptReference


class HostParameter(NamedTuple):
    name: str
    shape: tuple[int | str | None, ...] | None = None
    """A string is the name of a symbolic extent."""
    shown_shape: str = ""
    dtype: str | None = None


@dataclass(frozen=True)
class HostFunction:
    """A function of a script, as host code sees it. After a pass, only its names are known."""

    name: str = ""
    definition: Span | None = None
    """Where its `def` is named."""
    symbol: Value = UNKNOWN
    """The name under which it is compiled. A private function has None."""
    is_kernel: bool | None = None
    """This is true for TIR, and false for Relax."""
    may_be_entry: bool = False
    parameters: tuple[HostParameter, ...] | None = None
    script: ScriptReference | None = None
    nest: Nest | None = None
    """Its loops and blocks, if a schedule has changed them."""


@dataclass(frozen=True)
class ModuleSummary:
    name: str
    functions: tuple[HostFunction, ...]
    is_complete: bool


@dataclass(frozen=True, eq=False)
class HostModule:
    title: str
    functions: Mapping[str, HostFunction]
    is_complete: bool
    key: str = field(default_factory=new_key)


@dataclass(frozen=True, eq=False)
class BuiltModule:
    module: HostModule
    is_virtual_machine: bool = False
    key: str = field(default_factory=new_key)


@dataclass(frozen=True, eq=False)
class BuiltFunction:
    function: HostFunction


@dataclass(frozen=True)
class HostTensor:
    shape: tuple[int | None, ...] | None
    dtype: str | None


@dataclass(frozen=True)
class TransformPass:
    """A pass or pipeline. The module that it returns may have other functions, with other parameters."""


@dataclass(frozen=True, eq=False)
class ParameterValues:
    """What `tvm.testing.parameter` gives. Pytest runs a test once for each value."""

    values: Sequence[Value]


@dataclass(frozen=True, eq=False)
class HostSchedule:
    module: HostModule
    family: object
    """A schedule and its copies accept each other's handles. This is None if its origin is not known."""
    key: str = field(default_factory=new_key)


@dataclass(frozen=True, eq=False)
class ScheduleProgress:
    """The state of a schedule, which is bound to its key."""

    working_on: Value
    """The name of the function in which blocks are looked up, None if there is none, or Unknown."""
    nests: Mapping[str, Nest] = field(default_factory=dict)
    """The functions that steps have changed."""
    is_lost: bool = False
    """Whether code that was not followed may have changed the other functions."""


@dataclass(frozen=True, eq=False)
class ScheduleHandle:
    """A `LoopRV` or an `SBlockRV`."""

    is_loop: bool
    family: object = None
    function: str | None = None
    target: Holder | None = None
    """The loop or block as it was when the handle was made, if that is known."""


@dataclass(frozen=True, eq=False)
class BoundMethod:
    receiver: Value
    name: str


class StepResult(NamedTuple):
    """This is recorded at the name of a primitive."""

    primitive: str
    nest: Nest
    focus: Sequence[Hashable] = ()
    is_query: bool = False


class NameArgument(NamedTuple):
    """This is recorded at a string that should name something."""

    noun: str
    choices: Sequence[str]
    name: DerivedName | None = None
    """What the string does name, if it is a block, buffer or function of a script."""
    block: NestBlock | None = None


class KeywordChoices(NamedTuple):
    """This is recorded at a call whose keywords are the constants of a script."""

    names: Sequence[str]
