"""Enums whose members are shown to users, and the kinds of variable and buffer."""

from enum import Enum
from typing import Self


class Kind(Enum):
    """An enum whose members carry a label. Code compares the members, so a label may be reworded freely."""

    label: str

    def __new__(cls, label: str) -> Self:
        member = object.__new__(cls)
        member._value_, member.label = len(cls.__members__), label  # Equal labels must not make an alias.
        return member

    __hash__ = object.__hash__  # Enum's own is slow, and kinds are looked up for every name at every key.

    def __str__(self) -> str:
        return self.label


class NameKind(Kind):
    """What a variable or buffer of the IR is for."""

    VARIABLE = "variable"
    BINDING = "binding"
    PARAMETER = "parameter"
    OPTIONAL_PARAMETER = "optional parameter"
    LOOP_VARIABLE = "loop variable"
    THREAD_INDEX = "thread index"
    BLOCK_INDEX = "block index"
    SCOPE_ID = "scope id"
    SPATIAL_AXIS = "spatial axis"
    REDUCTION_AXIS = "reduction axis"
    SCAN_AXIS = "scan axis"
    OPAQUE_AXIS = "opaque axis"
    DIMENSION = "symbolic dimension"
    DYNAMIC_EXTENT = "dynamic extent"
    PRIMITIVE = "primitive value"
    BUFFER = "buffer"
    BUFFER_VIEW = "buffer view"
    BUFFER_FIELD = "buffer field"
    OUTPUT = "output"
    SCALAR = "mutable scalar"
