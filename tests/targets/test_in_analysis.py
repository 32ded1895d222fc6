"""A script's findings follow its target, wherever that is stated."""

import pytest

from ir_parser.syntax.text import Text
from ir_parser.targets.model import Target
from ir_parser.workspace import Workspace
from ir_parser.workspace.options import AnalysisOptions

# CUDA allows 1,024 threads in a block, and no limit is known for the other targets.
KERNEL = """\
import tilelang
import tilelang.language as T

@T.prim_func
def wide(A: T.Tensor((2048,), "float32")):
    with T.Kernel(1, threads=2048):
        T.fill(A, 0)
"""


def is_rejected(workspace, source, setting=None):
    options = AnalysisOptions(target=setting and Target.parse(setting))
    analysis = workspace.analyze("file", Text(source), options=options)
    assert not analysis.failures
    return any("2,048" in item.message or "2048" in item.message for item in analysis.diagnostics)


@pytest.mark.parametrize(("setting", "expected"), [(None, True), ("sm_80", True), ("vulkan", False)])
def test_the_setting_applies_where_the_file_names_no_target(setting, expected):
    assert is_rejected(Workspace(), KERNEL, setting) is expected


def test_editing_the_compile_call_renews_the_findings_of_the_untouched_script():
    workspace = Workspace()
    calls = [f'tilelang.compile(wide, target="{kind}")\n' for kind in ("cuda", "vulkan", "cuda")]
    found = [is_rejected(workspace, KERNEL + call, "vulkan") for call in (*calls, "")]
    assert found == [True, False, True, False]
