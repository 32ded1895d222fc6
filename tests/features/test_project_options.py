"""A search of the project analyses a closed file under the same options as an open one."""

from ir_lsp.features.navigation.project import Project
from ir_lsp.settings import Configuration

KERNEL = """\
import tilelang.language as T

@T.prim_func
def kernel(A: T.Tensor((64, 64), "float32")):
    with T.Kernel(1, threads=128):
        tile = T.alloc_shared((64, 64), "float32")
        T.copy(A, tile)
        T.copy(tile, A)
"""


def codes(folder, settings, **arguments):
    configuration = Configuration(print)
    configuration.set_options(settings)
    (folder / "kernel.py").write_text(KERNEL, encoding="utf-8")
    analysis = Project(configuration, **arguments).source(folder / "kernel.py").analysis
    return [item.code for item in analysis.diagnostics]


def test_the_memory_limit_and_the_rules_apply(tmp_path):
    assert codes(tmp_path, {}) == []
    assert codes(tmp_path, {"sharedMemoryLimit": 1024}) == ["block-limit"]
    assert codes(tmp_path, {"sharedMemoryLimit": 1024, "rules": {"block-limit": "off"}}) == []


def test_the_installed_library_is_asked_for(tmp_path):
    asked = []
    codes(tmp_path, {}, installed=asked.append)
    assert asked == ["tilelang"]
