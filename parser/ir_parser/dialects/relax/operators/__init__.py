"""Type inference for Relax's operators, by family."""

from ir_parser.dialects.relax.operators import (  # noqa: F401 (each registers its operators)
    broadcast,
    convolution,
    creation,
    elementwise,
    joining,
    linear_algebra,
    reduction,
    reshaping,
)
