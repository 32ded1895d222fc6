"""Scaled dot-product attention, on tensors of (batch, sequence, heads, head size)."""

from __future__ import annotations

from ir_parser.dialects.relax.operators import require
from ir_parser.dialects.relax.operators.call import OperatorCall
from ir_parser.dialects.relax.operators.family import Result, family
from ir_parser.dialects.relax.operators.operands import tensor
from ir_parser.dialects.relax.operators.settings import immediate, optional, text
from ir_parser.dialects.relax.operators.tensor import Tensor

_FIXED = {
    "nn.attention": "Attention on tensors of (batch, sequence, heads, head size).",
    "nn.attention_bias": "Attention, with a bias of (batch, heads, queries, keys) added to the scores.",
}
_VARIABLE = {"nn.attention_var_len": "Attention on sequences of different lengths, laid end to end."}
_SETTINGS = {"scale": optional(immediate), "causal_mask": optional(text), "window_size": optional(immediate)}


def _attend(query: Tensor, key: Tensor, value: Tensor) -> Tensor:
    for operand in (query, key, value):
        require.rank(operand, 4, "(batch, sequence, heads, head size)")
    require.known_shape(query, key, value)
    q, k, v = query.extents(4), key.extents(4), value.extents(4)
    for operand, extents in ((key, k), (value, v)):
        require.equal(query, q[0], operand, extents[0], "batch sizes")
        require.divisible(query, q[2], extents[2], "heads", f"heads of {operand.name}")
    require.equal(key, k[1], value, v[1], "sequence lengths")
    require.equal(query, q[3], key, k[3], "head sizes")
    return query.derived((*q[:3], v[3]))


@family(_FIXED, *[tensor] * 3, optional(tensor), **_SETTINGS)
def _attention(site: OperatorCall, query: Tensor, key: Tensor, value: Tensor, bias: Tensor | None) -> Result:
    site.op = "relax.nn.attention_bias" if bias else "relax.nn.attention"
    result = _attend(query, key, value)
    if bias:
        require.rank(bias, 4, "(batch, heads, queries, keys)")
        require.known_shape(bias)
        q, b = query.extents(4), bias.extents(4)
        shared = {"batch sizes": q[0], "numbers of heads": q[2], "numbers of queries": q[1]}
        for (what, wanted), given in zip(shared.items(), b, strict=False):
            if given != 1:
                require.equal(query, wanted, bias, given, what)
        require.equal(key, key.extents(4)[1], bias, b[3], "numbers of keys")
    return result


@family(_VARIABLE, *[tensor] * 5, *[optional(tensor)] * 2, **_SETTINGS)
def _variable_length(
    site: OperatorCall, query: Tensor, key: Tensor, value: Tensor, *_: Tensor | None
) -> Result:
    # The keys' starts and longest length default to the queries', and TVM puts both starts first.
    starts, longest, *given = site.args[3:]
    key_starts = starts if site.omitted("seqstart_k") else given[0]
    key_longest = longest if site.omitted("max_seqlen_k") else given[-1]
    site.args[3:] = starts, key_starts, longest, key_longest
    return _attend(query, key, value)
