"""The base of the enums whose members are shown to users."""

from enum import Enum


class Kind(Enum):
    """An enum whose values are labels. Code compares the members, so a label may be reworded freely."""

    _value_: str

    def __str__(self) -> str:
        return self._value_
