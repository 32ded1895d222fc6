"""Completion, signature help and inlay hints, as they appear on the wire."""

import pytest

from support.lsp_client import PULL, Client, at, span

# The mathematical letter is a valid name that takes two units.
A = "\N{MATHEMATICAL BOLD CAPITAL A}"
KERNEL = f"""\
from tvm.script import tirx as T
@T.prim_func(s_tir=True)
def fill(A: T.Buffer((8, 4), "float32")):
    for i in range(8):
        {A}x = A[i, 0]
        {{}}
"""
RICH = {
    "workspace": {**PULL["workspace"], "inlayHint": {"refreshSupport": True}},
    "textDocument": {
        "completion": {"completionItem": {"snippetSupport": True, "documentationFormat": ["markdown"]}},
        "signatureHelp": {"signatureInformation": {"parameterInformation": {"labelOffsetSupport": True}}},
    },
}


@pytest.fixture(scope="module")
def rich():
    with Client() as client:
        yield client.initialize(capabilities=RICH)


def ask(client, path, method, typed):
    """Make a request at the end of what is typed on the kernel's last line."""
    document = client.open(path, KERNEL.format(typed))
    column = 8 + len(typed.encode("utf-16-le")) // 2
    return client.request(f"textDocument/{method}", textDocument=document.id, position=at(5, column))


def completions(client, path, typed):
    return {item["label"]: item for item in ask(client, path, "completion", typed)}


def test_items_are_in_order_and_documented_on_demand(rich, path):
    items = completions(rich, path, "for j in T.")
    assert sorted(items, key=lambda label: items[label]["sortText"])[0] == "grid"
    assert items["grid"]["detail"].startswith("(*extents")
    assert "documentation" not in items["grid"]
    resolved = rich.request("completionItem/resolve", **items["grid"])
    assert resolved["documentation"]["kind"] == "markdown"
    assert resolved["documentation"]["value"].startswith("Nested serial loops")


@pytest.mark.parametrize("data", [None, -1, 10**6, "text", {"a": 1}])
def test_an_item_that_is_not_ours_resolves_to_itself(rich, data):
    assert "documentation" not in rich.request("completionItem/resolve", label="other", data=data)


def test_a_string_is_replaced_in_the_clients_units(rich, path):
    item = completions(rich, path, f'{A} = T.alloc_buffer((8,), scope="shared.d')["shared.dyn"]
    assert item["textEdit"] == {"range": span(5, 41, 49), "newText": "shared.dyn"}


def test_a_snippet_has_placeholders_only_for_a_client_that_takes_them(rich, client, path):
    item = completions(rich, path, "blo")["block"]
    assert item["insertTextFormat"] == 2
    assert item["textEdit"] == {
        "range": span(5, 8, 11),
        "newText": 'with T.sblock("${1:name}"):\n    vi = T.axis.remap("${2:S}", [i])\n    $0',
    }
    item = completions(client, path, "blo")["block"]
    assert "insertTextFormat" not in item
    assert item["textEdit"]["newText"] == (
        'with T.sblock("name"):\n            vi = T.axis.remap("S", [i])\n            '
    )


def test_a_signature_marks_its_parameters_as_the_client_can(rich, client, path):
    found = ask(rich, path, "signatureHelp", "A[i, ")
    assert found["activeParameter"] == 1
    [signature] = found["signatures"]
    assert signature["label"] == "A[dim0: 8, dim1: 4] -> float32"
    assert signature["parameters"] == [{"label": [2, 9]}, {"label": [11, 18]}]
    assert signature["activeParameter"] == 1
    found = ask(client, path, "signatureHelp", "A[i, 0, ")
    assert found["activeParameter"] == 2
    assert found["signatures"][0]["parameters"] == [{"label": "dim0: 8"}, {"label": "dim1: 4"}]


def test_hints_follow_the_settings(rich, path):
    document = rich.open(path, KERNEL.format("y = A[i, "))

    def hints(first=0):
        lines = {"start": at(first, 0), "end": at(5, 0)}
        return rich.request("textDocument/inlayHint", textDocument=document.id, range=lines)

    assert hints() == [{"position": at(4, 11), "label": ": float32", "kind": 1}]
    assert hints(first=5) == []
    rich.configure({"inlayHints": {"dtypes": False}})
    rich.expect("workspace/inlayHint/refresh")
    assert hints() == []


@pytest.mark.parametrize("method", ["completion", "signatureHelp"])
def test_plain_python_is_left_to_its_own_server(client, path, method):
    document = client.open(path, KERNEL.format("pass") + "T.exp(T.")
    assert client.request(f"textDocument/{method}", textDocument=document.id, position=at(6, 8)) is None
