"""Which instruction a CUDA architecture takes for a product, and how it shares the result among warps."""

from __future__ import annotations

from enum import Enum
from typing import NamedTuple

from ir_parser.ir.types import DType

WARP = 32
ROWS = 16
"""Each warp takes a multiple of this many rows."""
WARP_GROUP = 4
AMPERE, ADA, HOPPER = 80, 89, 90
_VOLTA, _TURING = 70, 75
_DEPTH_BITS = 256


class Policy(Enum):
    """The members of `T.GemmWarpPolicy`, under their own names."""

    Square = 0
    FullRow = 1
    FullCol = 2


class MatrixInstruction(Enum):
    SCALAR = "fma"
    WARP = "mma"
    WARP_GROUP = "wgmma"


class Split(NamedTuple):
    """The number of warps along the rows and along the columns of a result."""

    rows: int
    columns: int

    def __str__(self) -> str:
        return f"{self.rows} x {self.columns}"


class Product(NamedTuple):
    """A product into a fragment. A part that is not known is None."""

    m: int | None
    n: int | None
    k: int | None
    a: DType | None
    b: DType | None
    c: DType | None
    transposes_a: bool | None
    transposes_b: bool | None
    is_b_shared: bool
    warps: int | None
    policy: Policy | None
    may_use_groups: bool = True
    """This is False if the file switches Hopper's warp-group instruction off."""

    def instruction(self, capability: int) -> MatrixInstruction | None:
        """Return the instruction, or None if it depends on something that is not known."""
        if capability >= AMPERE and not (capability == HOPPER and self.may_use_groups):
            return MatrixInstruction.WARP
        if capability == HOPPER and self.why_no_groups():
            return MatrixInstruction.WARP
        if None in (self.m, self.n, self.k, self.a, self.b, self.c):
            return None
        if capability == HOPPER:
            return MatrixInstruction.WARP_GROUP if self.warps else None
        return MatrixInstruction.WARP if self._fits_before_ampere(capability) else MatrixInstruction.SCALAR

    def _fits_before_ampere(self, capability: int) -> bool:
        is_half = str(self.a) == str(self.b) == "float16" and str(self.c) in ("float16", "float32")
        if capability >= _TURING:
            is_narrow = self.a is not None and self.a == self.b and self.a.is_integer and self.a.bits <= 8
            return is_half or (is_narrow and str(self.c) == "int32")
        is_whole = not any((size or 0) % unit for size, unit in ((self.m, 16), (self.n, 16), (self.k, 4)))
        return capability >= _VOLTA and is_half and is_whole and self.is_b_shared and not self.transposes_a

    def why_no_groups(self) -> str | None:
        """Say what surely keeps the product from Hopper's warp-group instruction."""
        if self.m and self.m < ROWS * WARP_GROUP:
            return f"M is {self.m}, and must be at least {ROWS * WARP_GROUP}"
        if self.warps and self.warps % WARP_GROUP:
            return f"there are {self.warps * WARP} threads, and they must be a multiple of 128"
        if not self.is_b_shared:
            return "B must be in shared memory"
        if self.a and self.a.code == "float" and self.a.bits > 16:
            return f"the operands cannot be {self.a}"
        if self.a and self.a.bits == 8 and (self.transposes_a or self.transposes_b is False):
            return f"operands of {self.a} need `transpose_B=True`, and no `transpose_A`"
        return None

    def units(self, capability: int) -> dict[str, int]:
        """Return the numbers of which M, N and K must be multiples."""
        if self.instruction(capability) is MatrixInstruction.SCALAR or (capability < AMPERE and not self.a):
            return {}
        if capability < AMPERE:
            return (
                {"M": ROWS, "N": 8 if capability >= _TURING else 16} if self.instruction(capability) else {}
            )
        is_plain = self.a and self.a.bits >= 8 and not self.a.is_vector
        return {"M": ROWS, "N": 8, "K": _DEPTH_BITS // self.a.bits if self.a and is_plain else 1}

    def splits(self, capability: int) -> list[Split] | None:
        """Return the ways to share the result, or None if they are not known or there is no need."""
        units = self.units(capability)
        if not (units and self.m and self.n) or self.warps is None:
            return None
        step = WARP_GROUP if self.instruction(capability) is MatrixInstruction.WARP_GROUP else 1
        return [
            Split(rows, self.warps // rows)
            for rows in range(step, self.warps + 1, step)
            if self.warps % rows == self.m % (rows * ROWS) == 0
            and self.n % (self.warps // rows * units["N"]) == 0
        ]

    def split(self, capability: int) -> Split | None:
        """Return the split that the policy chooses, if it is known."""
        splits = self.splits(capability)
        if not (splits and self.m and self.n and self.policy and self.instruction(capability)):
            return None
        if self.policy is not Policy.Square:
            return splits[-1] if self.policy is Policy.FullRow else splits[0]
        # It keeps the shape of a warp's part, counted in instructions, nearest to that of the result.
        ratio = self.units(capability)["N"] / ROWS
        return min(splits, key=lambda split: abs(ratio * split.columns / split.rows - 1))
