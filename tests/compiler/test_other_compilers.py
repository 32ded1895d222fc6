"""The packages that TVM's driver serves besides TVM, each in its own interpreter."""

import pytest

from ir_lsp.features.compiler.outputs import changes, output

pytestmark = pytest.mark.long

TIRX = """
    from tvm_tirx.script import tirx as T

    @T.function
    def scale(X: T.Tensor((128,), "float32")):
        T.device_entry(launch=T.cuda.LaunchConfig(grid=2, block=64))
        t = T.cuda.thread_idx("x")
        S = T.alloc_shared((64,), "float16")
        S[t] = T.float16(X[t])
        X[t] = T.float32(S[INDEX])  # here
        X[0] = 1.0
    """


def test_tvm_tirx(build):
    result = build(TIRX.replace("INDEX", "63 - t"), "tvm_tirx", wants_passes=True)
    assert output(result, "resources").text == "scale_kernel: 64 threads, 128 bytes of shared memory"
    assert "SplitHostDevice" in [change.name for change in changes(result)]

    result = build(TIRX.replace("INDEX", 'T.dynamic("unbound")'), "tvm_tirx")
    (error,) = result.diagnostics
    assert "undefined variable unbound" in error.message
    assert result.subject.text.line(error.range.start.line).endswith("# here")
