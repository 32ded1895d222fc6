"""Block names and the handles of a schedule, as they appear on the wire."""

import pytest

from support.lsp_client import PULL, Client, at, span

SOURCE = """\
import tvm
from tvm.script import tirx as T

@T.prim_func(s_tir=True)
def total(A: T.Buffer((16, 8)), B: T.Buffer((16,))):
    for i, k in T.grid(16, 8):
        with T.sblock("sum"):
            vi, vk = T.axis.remap("SR", [i, k])
            with T.init():
                B[vi] = 0.0
            B[vi] = B[vi] + A[vi, vk]

sch = tvm.s_tir.Schedule(total)
i, k = sch.get_loops("sum")
\N{MATHEMATICAL BOLD CAPITAL A}, inner = sch.split(i, [None, 4])
sch.decompose_reduction("sum", k)
\N{MATHEMATICAL BOLD CAPITAL B} = sch.get_sblock("sum_init")
"""
# The mathematical letters take two units each.
SUM_IN_SCRIPT, SUM_OF_INIT = span(6, 23, 26), span(16, 21, 24)


@pytest.fixture(scope="module")
def client():
    with Client() as started:
        yield started.initialize(capabilities=PULL)


@pytest.fixture(params=["\n", "\r\n"], ids=["lf", "crlf"])
def document(request, client, tmp_path):
    return client.open(tmp_path / "kernel.py", SOURCE.replace("\n", request.param))


def ask(document, method, **params):
    return document.client.request(f"textDocument/{method}", textDocument=document.id, **params)


def test_a_block_completes_as_it_is_at_that_step(document):
    answer = ask(document, "completion", position=at(16, 22))
    items = answer["items"] if isinstance(answer, dict) else answer
    assert [item["label"] for item in items] == ["sum_init", "sum_update", "root"]
    assert items[0]["textEdit"]["range"] == span(16, 21, 29)


def test_a_made_name_leads_to_its_block_and_its_step(document):
    found = [each["range"]["start"]["line"] for each in document.definition(16, 22)]
    assert sorted(found) == [6, 15]


def test_a_block_is_renamed_in_every_string(document):
    [edits] = ask(document, "rename", position=at(16, 22), newName="rows")["changes"].values()
    wanted = [SUM_IN_SCRIPT, span(13, 22, 25), span(15, 25, 28), SUM_OF_INIT]
    assert sorted((each["range"] for each in edits), key=lambda each: each["start"]["line"]) == wanted


@pytest.mark.parametrize("line, column", [(6, 24), (16, 22)])
def test_the_references_to_a_block_are_its_strings(document, line, column):
    found = ask(document, "references", position=at(line, column), context={"includeDeclaration": False})
    assert [each["range"]["start"]["line"] for each in found] == [13, 15, 16]


def test_handles_show_their_extents(document):
    hints = ask(document, "inlayHint", range={"start": at(12, 0), "end": at(17, 0)})
    assert [(each["position"], each["label"]) for each in hints] == [
        (at(13, 1), ": 16"),
        (at(13, 4), ": 8"),
        (at(14, 2), ": 4"),
        (at(14, 9), ": 4"),
    ]


def test_a_step_shows_the_loops_after_it(document):
    assert "for i_0, i_1, k in grid(4, 4, 8):" in document.hover(14, 18)["contents"]["value"]


def test_an_edit_of_the_script_reaches_the_schedule(document):
    assert document.codes() == []
    document.edit(6, 23, 26, "add")
    assert set(document.codes()) == {"unknown-block"}
