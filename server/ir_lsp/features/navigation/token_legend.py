"""The kinds of semantic token, which the server announces before it loads the code that finds them."""

from enum import IntEnum, IntFlag, auto


class Type(IntEnum):
    """The token types. All are standard in the protocol, so every theme has a colour for them."""

    VARIABLE = 0
    PARAMETER = auto()
    ENUM_MEMBER = auto()
    TYPE_PARAMETER = auto()
    FUNCTION = auto()
    MACRO = auto()
    CLASS = auto()


class Modifier(IntFlag):
    DECLARATION = auto()
    READONLY = auto()
    MODIFICATION = auto()
    BUFFER = auto()
    TENSOR = auto()
    MUTABLE = auto()
    LOOP = auto()
    THREAD = auto()
    SPATIAL = auto()
    REDUCTION = auto()
    DIMENSION = auto()


Token = tuple[int, int, int, int, int]
"""A line, a column, a length, a `Type` and `Modifier`s. Columns count in the encoding that was asked for."""
