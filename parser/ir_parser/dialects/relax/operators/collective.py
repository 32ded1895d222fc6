"""Communication between workers, and the placement of distributed tensors."""

from __future__ import annotations

from ir_parser.affine.polynomial import floordiv
from ir_parser.dialects.relax.operators import operands, require
from ir_parser.dialects.relax.operators.call import OperatorCall
from ir_parser.dialects.relax.operators.family import Result, family
from ir_parser.dialects.relax.operators.operands import tensor
from ir_parser.dialects.relax.operators.settings import amount, integer
from ir_parser.dialects.relax.operators.tensor import Tensor, replaced
from ir_parser.ir.relax_types import RelaxType

_SAME_TYPE = {
    "ccl.allreduce": "Combines the tensors of all the workers, and gives each the result.",
    "ccl.broadcast_from_worker0": "Gives every worker the first worker's tensor.",
    "dist.redistribute": "Moves a distributed tensor to another mesh or placement.",
}
_SCATTERS = {
    "ccl.scatter_from_worker0": "Gives each worker its share of the first worker's tensor, along an axis.",
    "dist.redistribute_replica_to_shard": "Keeps only each worker's share of a replicated tensor.",
}


@family(_SAME_TYPE, tensor)
def _same_type(site: OperatorCall, x: Tensor) -> Result:
    site.choice("op_type", "sum", "prod", "min", "max", "avg")
    site.is_distributed |= site.name == "dist.redistribute"
    return x


@family({"dist.annotate_sharding": "Says how a tensor is to be distributed."}, operands.expression)
def _annotate(site: OperatorCall, x: RelaxType | None) -> Result:
    return x


@family(
    {"ccl.allgather": "Joins the tensors of all the workers along the first axis."},
    tensor,
    num_workers=amount,
)
def _gather(site: OperatorCall, x: Tensor) -> Result:
    if x.shape is None:
        return x
    require.least_rank(x, 1)
    return x.shaped(replaced(x.shape, 0, x.shape[0] * site["num_workers"]))


@family(_SCATTERS, tensor, num_workers=amount, axis=integer)
def _scatter(site: OperatorCall, x: Tensor) -> Result:
    if site.is_distributed and site.name.startswith("dist."):
        # A distributed tensor's shape is that of the whole.
        return x
    require.known_shape(x)
    if x.shape is None or (axis := site.axis("axis", x)) is None:
        return x.blurred()
    if site["axis"] < 0:
        raise site.fault("axis", f"cannot be negative here; write {axis}")
    require.divisible(x, x.shape[axis], site["num_workers"], f"slices along axis {axis}", "workers")
    return x.shaped(replaced(x.shape, axis, floordiv(x.shape[axis], site["num_workers"])))
