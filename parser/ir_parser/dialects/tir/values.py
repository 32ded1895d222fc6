"""Values that exist while TIR is being parsed, but are no part of the IR."""

from __future__ import annotations

from dataclasses import dataclass

from ir_parser.ir.expr import Buffer, TensorLoad, Type
from ir_parser.ir.kinds import Kind
from ir_parser.ir.layout import Placement
from ir_parser.ir.omission import Made
from ir_parser.ir.span import Span
from ir_parser.ir.types import DType
from ir_parser.script.values import Argument, Value


class TirScopeKind(Kind):
    ASSERTION = "assertion"
    DECLARATION = "buffer declaration"
    CALLER = "caller"
    ATTR = "`T.attr`"
    HINT = "`T.hint`"
    IF = "`T.If`"
    INIT = "`T.init`"
    LAUNCH_THREAD = "`T.launch_thread`"
    DEVICE_ENTRY = "`T.device_entry`"
    LAUNCH_CONFIG = "launch configuration"


@dataclass(eq=False, slots=True)
class NewScalar(TensorLoad):
    """A scalar that was just allocated. An assignment names it, whereas any other load is copied."""

    ir_class = "TensorLoad"


@dataclass(frozen=True, eq=False)
class Meta:
    """The value of `T.meta_var(value)`. An assignment binds the Python value itself."""

    value: Value


@dataclass(frozen=True, eq=False)
class LetAnnotation:
    type: Argument


@dataclass(frozen=True, eq=False)
class ArrayAnnotation:
    """An annotation such as `T.float32[4]`, which declares a local buffer."""

    dtype: DType | None
    shape: Argument


@dataclass(frozen=True, eq=False)
class OptionalAnnotation:
    type: Argument


@dataclass(frozen=True, eq=False)
class SubIndexer:
    """The value of `buffer.sub`, whose subscript is a view."""

    buffer: Buffer


@dataclass(frozen=True)
class Foreign(Made):
    """An object of TVM's, such as a layout, of which only the class is known."""

    label: str
    catalog_type: str = ""
    placement: Placement | None = None
    """For a layout in memory, where it puts each element."""
    fields: tuple[tuple[str, Value], ...] = ()
    """The attributes that are known."""
    has_threads: bool = False
    """Whether it is an axis of threads, or a stride or a layout that is known to have one."""


@dataclass(eq=False)
class LibraryObject:
    """An object of `tvm.tirx.lang`, such as a pool or a pipeline. The catalog has its methods."""

    span: Span
    class_name: str
    fields: dict[str, Value]
    name: str = ""


@dataclass(frozen=True)
class ModuleFunction:
    """A function as the other members of its module see it."""

    name: str
    signature: str
    result: Type | None
