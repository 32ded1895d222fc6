"""However a file is saved, the same text is blamed, and `--fix` keeps the rest."""

import json
import re
import subprocess

import pytest

from support.lsp_client import PATIENCE_SECONDS, PULL, Client, command

# `mark` and `note` stand where each form puts its own characters.
OLD = """\
from tvm.script import tir as T  # note

@T.prim_func
def f(mark: T.Buffer((4, 4), "int32"), h: T.handle):
    T.func_attr({"note": "note", "tir.noalias": True})
    for i in range(4):
        with T.block("note"):
            T.evaluate("note"); mark[i] = 0
            T.evaluate("note"); mark[i, 0] = T.mark_ + (
                mark_)
"""
NEW = (
    OLD.replace("tir as", "tirx as")
    .replace('"tir.', '"tirx.')
    .replace("T.block", "T.sblock")
    .replace("prim_func", "prim_func(s_tir=True)")
)
BLAMED = [("index-count", "mark[i]"), ("unknown-attribute", "mark_"), ("undefined-name", "mark_")]


def mixed(text):
    endings = iter(["\r\n", "\n", "\r\n", "\r"] * 9)
    return re.sub("\n", lambda _: next(endings), text)


def written(mark, note):
    return lambda text: text.replace("mark", mark).replace("note", note)


def coded(coding, change, ending="\n"):
    header = f"#!/usr/bin/env python\n# coding: {coding}\n"
    return lambda text: (header * ("\n" in text) + change(text)).replace("\n", ending), coding


FORMS = {
    "plain": (str, "utf-8"),
    "crlf": (lambda text: text.replace("\n", "\r\n"), "utf-8"),
    "cr": (lambda text: text.replace("\n", "\r"), "utf-8"),
    "mixed": (mixed, "utf-8"),
    "no_final_newline": (str.rstrip, "utf-8"),
    "bom": (str, "utf-8-sig"),
    "tabs": (lambda text: text.replace("    ", "\t"), "utf-8"),
    "form_feeds": (lambda text: text.replace("\n\n", "\n\f\n\f").replace("    for", "\f    for"), "utf-8"),
    "separators": (written("mark", "\f\v\x1c\x85\u2028"), "utf-8"),
    "emoji": (written("mark", "👩‍🔬😀"), "utf-8"),
    "other_scripts": (written("行列𠮷", "שלום"), "utf-8"),
    "combining_marks": (written("मात्रा", "e\u0301"), "utf-8"),
    "names_that_python_normalises": (written("\ufb01\uff58e\u0301", "note"), "utf-8"),
    "latin_1": coded("latin-1", written("größe", "é")),
    "shift_jis": coded("shift_jis", written("表", "ソ"), "\r\n"),
    "cr_and_a_late_coding": (
        lambda text: re.sub("^from", "# a\n# b\n# encoding=no\nfrom", text).replace("\n", "\r"),
        "utf-8",
    ),
}


def lines_of(text):
    return re.split("\r\n|\r|\n", text)


def expected(form):
    return [(code, FORMS[form][0](blamed)) for code, blamed in BLAMED]


@pytest.fixture(scope="module")
def fixed(tmp_path_factory):
    """Return a folder with every form, after `--fix`, and the report."""
    folder = tmp_path_factory.mktemp("forms")
    for name, (change, encoding) in FORMS.items():
        (folder / f"{name}.py").write_bytes(change(OLD).encode(encoding))
    arguments = command("check", ".", "--fix", "--format", "json")
    result = subprocess.run(arguments, cwd=folder, stdout=subprocess.PIPE, timeout=PATIENCE_SECONDS)
    return folder, json.loads(result.stdout)


@pytest.fixture(scope="module")
def client():
    with Client() as client:
        yield client.initialize(capabilities=PULL)


@pytest.mark.parametrize("form", FORMS)
def test_fix_changes_only_what_it_migrates(fixed, form):
    change, encoding = FORMS[form]
    assert (fixed[0] / f"{form}.py").read_bytes() == change(NEW).encode(encoding)


@pytest.mark.parametrize("form", FORMS)
def test_the_command_line_counts_characters(fixed, form):
    lines = lines_of(FORMS[form][0](NEW))
    assert expected(form) == [
        (
            item["code"],
            lines[item["start"]["line"] - 1][item["start"]["column"] - 1 : item["end"]["column"] - 1],
        )
        for item in fixed[1]["diagnostics"]
        if (item["path"], item["severity"]) == (f"{form}.py", "error")
    ]


@pytest.mark.parametrize("form", FORMS)
def test_the_server_counts_utf_16(client, tmp_path, form):
    change, encoding = FORMS[form]
    text = "\ufeff" * (encoding == "utf-8-sig") + change(NEW)

    def covered(place):
        line = lines_of(text)[place["start"]["line"]].encode("utf-16-le")
        return line[2 * place["start"]["character"] : 2 * place["end"]["character"]].decode("utf-16-le")

    document = client.open(tmp_path / "kernel.py", text)
    errors = [item for item in document.diagnostics() if item["severity"] == 1]
    assert [(item["code"], covered(item["range"])) for item in errors] == expected(form)
    use = errors[0]["range"]["start"]
    [definition] = document.definition(**use)
    assert covered(definition["range"]) == covered(document.hover(**use)["range"]) == change("mark")


def test_fix_leaves_a_file_whose_other_bytes_it_would_change(tmp_path):
    # cp932 has two codes for this character, and Python writes the other.
    content = b"# coding: cp932\n# \x87\x90\n" + OLD.encode()
    (tmp_path / "a.py").write_bytes(content)
    result = subprocess.run(command("check", "a.py", "--fix"), cwd=tmp_path, capture_output=True, text=True)
    assert (result.returncode, (tmp_path / "a.py").read_bytes()) == (2, content)
    assert "cannot be written: cp932 would change its other characters" in result.stderr
