"""The threads and memory scopes that TVM can compile. Its parser takes any string for either."""

from __future__ import annotations

_UNITS = ("threadIdx", "blockIdx", "vthread", "clusterCtaIdx", "preferredClusterCtaIdx")

THREAD_TAGS = (*(f"{unit}.{axis}" for unit in _UNITS for axis in "xyz"), "vthread", "cthread")
MEMORY_SCOPES = (
    *("global", "shared", "shared.dyn", "local", "warp", "tmem"),
    *("wmma.matrix_a", "wmma.matrix_b", "wmma.accumulator"),
    *("m16n8k8.matrixA", "m16n8k8.matrixB", "m16n8k8.matrixC"),
    *("metal.simdgroup", "metal.cooperative_tensor", "trn.sbuf", "trn.psum", "amx.tmm", "texture"),
)
"""The memory scopes that TVM knows. A backend may add a suffix of its own to any of them."""
