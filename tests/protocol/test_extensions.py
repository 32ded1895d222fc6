"""The requests that tell an editor a document's profile, its scripts, and the path at a place."""

import pytest
from pygls.exceptions import JsonRpcInvalidParams

from support.lsp_client import at
from support.scripts import VALID

SOURCE = """\
from tvm.script import ir as I, tirx as T

@T.inline
def nothing():
    pass

def test_it():
    x = 1
    @I.ir_module
    class Module:
        @T.prim_func
        def main(A: T.Buffer((1,), "int32")):
            T.evaluate(T.call_extern("int32", "😀")); A[0] = 7
    return Module
"""


def test_scripts_are_the_outermost_ranges_and_include_macros(client, path):
    assert client.request("irLsp/documentInfo", textDocument=client.open(path, SOURCE).id) == {
        "profile": "0.27",
        "installedVersion": None,
        "scripts": [{"start": at(2, 0), "end": at(4, 8)}, {"start": at(8, 4), "end": at(12, 62)}],
    }


def test_the_profile_follows_the_file_s_own_spelling(client, path):
    document = client.open(path, VALID.replace("tirx", "tir"))
    assert client.request("irLsp/documentInfo", textDocument=document.id)["profile"] == "legacy"


def test_plain_python_has_no_scripts(client, path):
    document = client.open(path, "@decorated\ndef f(): pass\n")
    assert client.request("irLsp/documentInfo", textDocument=document.id)["scripts"] == []


@pytest.mark.parametrize(
    ("position", "answer"),
    [(at(12, 61), {"path": '<root>.functions[I.GlobalVar("main")].body.seq[1].value'}), (at(7, 4), None)],
)
def test_the_path_at_a_position(client, path, position, answer):
    assert (
        client.request("irLsp/pathAt", textDocument=client.open(path, SOURCE).id, position=position) == answer
    )


@pytest.mark.parametrize("method", ["irLsp/documentInfo", "irLsp/pathAt", "irLsp/locatePath"])
def test_a_closed_document_gives_null_and_a_missing_one_an_error(client, path, method):
    rest = {"position": at(0, 0), "path": "<root>"}
    assert client.request(method, textDocument={"uri": path.as_uri()}, **rest) is None
    assert client.error_code(method, **rest) == JsonRpcInvalidParams.CODE
    assert client.shown() == []
