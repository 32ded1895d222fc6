"""The languages that follow TVM 0.27 have the editor's features, through the real process."""

from typing import NamedTuple

import pytest

from support.lsp_client import at


class Sample(NamedTuple):
    """A kernel that reads `source` one element past its end, into `value`."""

    text: str
    namespace: str
    member: str
    """A builtin of this language that TVM 0.27 lacks."""


SAMPLES = {
    "tvm_tirx": Sample(
        """\
from tvm_tirx.script import tirx as T

@T.function
def shift(source: T.Tensor((32,), T.float32), target: T.Tensor((32,), T.float32)):
    T.device_entry(launch=T.cuda.LaunchConfig(grid=1, block=32))
    index = T.cuda.thread_idx("x")
    value = source[index + 1]
    target[index] = T.select(index > 0, value, 0.0)
""",
        "T.",
        "alloc_tensor",
    ),
    "main": Sample(
        """\
from tvm.s_tir import script as Ts
from tvm_tirx.script import tirx as T

@Ts.function
def shift(source: T.Tensor((32,), "float32"), target: T.Tensor((32,), "float32")):
    for i in range(32):
        with Ts.sblock("shift"):
            index = Ts.axis.spatial(32, i)
            value = source[index + 1]
            target[index] = T.select(index > 0, value, 0.0)
""",
        "Ts.",
        "sblock_alloc_tensor",
    ),
    "tirx_lite": Sample(
        """\
import tirx_kernels.tirx_lite as txl

@txl.kernel(warps=1, grid=1)
def shift(source: txl.gptr[txl.f32, (32,)], target: txl.gptr[txl.f32, (32,)]):
    index = txl.thread_id()
    value = txl.local_scalar(txl.f32)
    txl.ptx.ld.global_.f32(value, source.ptr_to([index + 1]))
    txl.ptx.st.global_.f32(target.ptr_to([index]), value)
""",
        "txl.",
        "smem_pool",
    ),
}


@pytest.fixture(params=SAMPLES.values(), ids=SAMPLES)
def sample(request):
    return request.param


@pytest.fixture
def document(client, sample, tmp_path):
    return client.open(tmp_path / "shift.py", sample.text)


def position(sample, offset):
    before = sample.text[:offset]
    return before.count("\n"), len(before.rpartition("\n")[2])


def last(sample, word):
    return position(sample, sample.text.rindex(word))


def ask(document, method, place, **params):
    return document.client.request(
        f"textDocument/{method}", textDocument=document.id, position=at(*place), **params
    )


def test_a_bug_is_found_and_goes_with_its_cause(document, sample):
    assert document.codes() == ["out-of-bounds"]
    line, column = last(sample, " + 1")
    document.edit(line, column, column + len(" + 1"), "")
    assert document.codes() == []


def test_hover_has_the_shape_and_the_dtype(document, sample):
    assert "(32,)" in document.hover(*last(sample, "source"))["contents"]["value"]
    assert "float32" in document.hover(*last(sample, "value"))["contents"]["value"]


def test_a_name_leads_to_its_definition_and_its_uses(document, sample):
    found = document.definition(*last(sample, "value"))
    (location,) = found if isinstance(found, list) else [found]
    assert location["range"]["start"] == at(*position(sample, sample.text.index("value")))
    uses = ask(document, "references", last(sample, "index"), context={"includeDeclaration": True})
    assert len(uses) == sample.text.count("index")


def test_completion_has_the_language_s_own_names(document, sample):
    line, column = last(sample, sample.namespace)
    found = ask(document, "completion", (line, column + len(sample.namespace)))
    items = found if isinstance(found, list) else found["items"]
    assert sample.member in {item["label"] for item in items}
