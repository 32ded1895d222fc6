"""Diagnostics by pull and by push, and what renews them."""

from support.lsp_client import ERROR, span
from support.scripts import BODY_LINE, IMPORTER, ONE_INDEX, THREE_AXES, TWO_AXES, UNDEFINED, VALID, kernel


def codes(report):
    return [found["code"] for found in report["diagnostics"]]


def test_a_diagnostic_has_its_rule_and_related_place(client, path):
    [found] = client.open(path, ONE_INDEX).diagnostics()
    assert (found["code"], found["severity"], found["source"]) == ("index-count", ERROR, "ir-lsp")
    assert "`A` has 2 dimensions but 1 index is given" in found["message"]
    assert found["range"]["start"]["line"] == BODY_LINE
    assert found["relatedInformation"][0]["location"] == {"uri": path.as_uri(), "range": span(2, 9, 10)}


def test_a_pull_says_when_nothing_changed(client, path):
    document = client.open(path, ONE_INDEX)
    first = document.pull()
    document.rewrite(ONE_INDEX + "# a comment\n")
    assert document.pull(previousResultId=first["resultId"]) == {
        "kind": "unchanged",
        "resultId": first["resultId"],
    }
    document.rewrite(VALID)
    second = document.pull(previousResultId=first["resultId"])
    assert (second["kind"], second["items"]) == ("full", [])


def test_a_client_that_pulls_gets_no_push(client, path):
    document = client.open(path, ONE_INDEX)
    assert document.codes() == ["index-count"]
    document.close()
    assert client.taken("textDocument/publishDiagnostics") == []


def test_pushes_are_versioned_and_cleared_on_close(pushing, path):
    document = pushing.open(path, ONE_INDEX)
    assert codes(document.pushed(version=1)) == ["index-count"]
    document.rewrite(UNDEFINED)
    assert codes(document.pushed(version=2)) == ["undefined-name"]
    document.close()
    assert codes(document.pushed(version=None)) == []


def test_an_ignore_comment_silences_its_line(client, path):
    assert client.open(path, kernel("A[i] = 0.0  # ir-lsp: ignore[index-count]")).diagnostics() == []


def test_an_open_import_is_seen_instead_of_the_disk(pushing, path):
    path.with_name("sizes.py").write_text(TWO_AXES)
    importer = pushing.open(path, IMPORTER)
    assert codes(importer.pushed()) == []
    sizes = pushing.open(path.with_name("sizes.py"), THREE_AXES)
    assert codes(importer.pushed()) == ["index-count"]
    sizes.rewrite("SHAPE = (128,)\n")
    assert "has 1 dimension" in importer.pushed()["diagnostics"][0]["message"]
    sizes.close()
    assert codes(importer.pushed()) == []


def test_an_edit_in_an_import_asks_for_a_new_pull(client, path):
    path.with_name("sizes.py").write_text(TWO_AXES)
    sizes = client.open(path.with_name("sizes.py"), TWO_AXES)
    importer = client.open(path, IMPORTER)
    assert importer.codes() == []
    sizes.rewrite(THREE_AXES)
    client.expect("workspace/diagnostic/refresh")
    assert importer.codes() == ["index-count"]


def test_a_new_file_on_disk_can_satisfy_an_import(pushing, path):
    importer = pushing.open(path, IMPORTER)
    assert codes(importer.pushed()) == []
    sizes = path.with_name("sizes.py")
    sizes.write_text(THREE_AXES)
    pushing.notify("workspace/didChangeWatchedFiles", changes=[{"uri": sizes.as_uri(), "type": 1}])
    assert codes(importer.pushed()) == ["index-count"]


def test_imports_are_searched_in_the_current_workspace_folders(pushing, tmp_path):
    (tmp_path / "sizes.py").write_text(THREE_AXES)
    folders = [{"uri": tmp_path.as_uri(), "name": "project"}]
    importer = pushing.open("untitled:importer", IMPORTER)
    assert codes(importer.pushed()) == []
    pushing.notify("workspace/didChangeWorkspaceFolders", event={"added": folders, "removed": []})
    assert codes(importer.pushed()) == ["index-count"]
    pushing.notify("workspace/didChangeWorkspaceFolders", event={"added": [], "removed": folders})
    assert codes(importer.pushed()) == []
