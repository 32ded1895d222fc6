"""Values of the inputs and loop variables for which a result does not fit a dtype."""

from __future__ import annotations

import math
from collections.abc import Hashable

from ir_parser.affine.evaluate import evaluate
from ir_parser.affine.intervals import Box, interval
from ir_parser.affine.polynomial import Integer, variable, variables
from ir_parser.checks.effects.events import Access
from ir_parser.checks.effects.reader import IntegerReader
from ir_parser.checks.effects.witness import relevant, values_of, witness
from ir_parser.ir.expr import Binary, Buffer, TensorLoad
from ir_parser.ir.types import DType


class Inputs(IntegerReader):
    """Reads an element of a parameter as a variable that can hold anything in its dtype."""

    def __init__(self, reader: IntegerReader, parameters: frozenset[Buffer]) -> None:
        super().__init__(reader.scope._replace(box=reader.scope.box.copy()), reader.values)
        self._parameters = parameters
        self.texts: dict[Hashable, str] = {}

    def load(self, load: TensorLoad) -> Integer | None:
        if load.source not in self._parameters or not (load.dtype and load.dtype.is_integer):
            return super().load(load)
        key = load.source, load.span.text(200)
        self.scope.box[key], self.texts[key] = load.dtype.limits(), load.span.text()
        return variable(key)


def find_overflow(value: Integer | None, dtype: DType, reader: IntegerReader) -> str | None:
    """Describe a value that does not fit a dtype."""
    if value is None:
        return None
    scope, (least, greatest) = reader.scope, dtype.limits()
    low, high = interval(value, scope.box)
    if least <= low and high <= greatest:
        return None
    texts = reader.texts if isinstance(reader, Inputs) else {}
    # The plainest witness has no negative input.
    natural: Box = {key: (0, scope.box[key][1]) for key in texts}
    for goal, data in (
        (value - greatest - 1, natural),
        (least - 1 - value, natural),
        (least - 1 - value, {}),
    ):
        if (point := witness(scope, goal, data=data)) is not None:
            inputs = [f"{text} = {point[key]}" for key, text in texts.items() if key in variables(value)]
            given = ", ".join([*inputs, *values_of(scope, point, relevant(scope, value))])
            return f"{evaluate(value, point)}{f' when {given}' if given else ''}"
    return None


def terms_summed(store: Access, inputs: frozenset[Buffer]) -> int:
    """Return how many different elements of the inputs a store adds to one element."""
    indices = (index for read in store.reads if read.buffer in inputs for index in read.element or ())
    summed = variables(*indices) - variables(*store.element or ())
    return math.prod(high - low + 1 for key, (low, high) in store.scope.box.items() if key in summed)


def excessive_sum(store: Access, dtype: DType, inputs: frozenset[Buffer]) -> str | None:
    """Describe equal inputs for which a store, repeated by its loops, adds up more than a dtype holds."""
    total, scope, element = store.value, store.scope, store.element
    is_sum = isinstance(total, Binary) and total.op == "Add" and store.is_update
    if not (isinstance(total, Binary) and is_sum) or scope.conditions or element is None:
        return None
    reader = Inputs(store.reader, inputs)
    is_first = isinstance(total.a, TensorLoad) and total.a.source is store.buffer
    term = reader.integer(total.b if is_first else total.a)
    if term is None or not reader.texts or not variables(term) <= reader.texts.keys():
        return None
    count = terms_summed(store, inputs)
    greatest = min(reader.scope.box[key][1] for key in reader.texts)
    for each in (1 << bit for bit in range(greatest.bit_length() if count > 1 else 0)):
        if (result := count * evaluate(term, dict.fromkeys(reader.texts, each))) > dtype.limits()[1]:
            given = " and ".join(f"`{text}`" for text in reader.texts.values())
            return f"{result}, the sum of {count} terms when every {given} is {each}"
    return None
