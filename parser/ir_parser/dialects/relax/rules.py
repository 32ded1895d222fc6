"""The rules of Relax."""

from __future__ import annotations

from ir_parser.script.findings import Rule


def _function(*body: str) -> str:
    header = '@R.function\ndef f(x: R.Tensor((4, 8), "float32"), y: R.Tensor((3,), "int32")):'
    return "\n    ".join((header, *body))


OPERAND_SHAPE = Rule(
    "operand-shape",
    "An operator's operands have shapes or ranks that it cannot combine.",
    _function("return R.matmul(x, x)"),
)
OPERAND_DTYPE = Rule(
    "operand-dtype",
    "An operator's operands have dtypes that it does not take. Relax never promotes.",
    _function("return R.exp(y)"),
)
OPERAND_KIND = Rule(
    "operand-kind",
    "An operator is given a tuple, shape or Python value where it needs a tensor, or the reverse.",
    _function("return R.add(x, 1.0)"),
)
OPERATOR_ATTRIBUTE = Rule(
    "operator-attribute",
    "An axis, layout or other setting of an operator is out of range or malformed.",
    _function("return R.sum(x, axis=2)"),
)
