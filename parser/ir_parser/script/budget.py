"""The bound on the work that calls, macro expansions and unrolled loops may add to one function."""

from __future__ import annotations

from ir_parser.script.values import LARGEST

HOST_BUDGET = 5_000
SCRIPT_BUDGET = 60_000
ITEMS_PER_COST = 50
"""Going through this many items of a container costs as much as one statement."""
TOO_LARGE = f"a value is over the limit of {LARGEST:,} items, characters or bits, and is not worked out"


class Budget:
    """Counts down the statements that a parse may still expand. `Parser.spend` draws on it."""

    def __init__(self, total: int) -> None:
        self.total = self.left = total
        self.limits_met: list[str] = []
        """The message of a limit is added each time that the parse meets the limit."""
        self.reported: set[str] = set()

    @property
    def message(self) -> str:
        return f"the code expands past the limit of {self.total:,} steps; later calls are not checked"
