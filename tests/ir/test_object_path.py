"""`ObjectPath` as a value, and its notation."""

import dataclasses
import random

import pytest

from ir_parser import GlobalName, ObjectPath, PrintedKey, StepKind
from ir_parser.ir.paths.object_path import mentions

ROOT = ObjectPath()
BODY = ROOT.attribute("body")


def random_path(rng):
    def key():
        text = "".join(rng.choices("ab.0 \"'\\[]<>:\n\té漢)", k=rng.randrange(6)))
        return rng.choice([text, GlobalName(text), PrintedKey("A_handle")])

    path = ROOT
    for _ in range(rng.randrange(12)):
        path = rng.choice(
            [
                path.attribute(rng.choice(["body", "def", "__dict__", "a1"])),
                path.array_index(rng.randrange(1000)),
                path.missing_array_element(rng.randrange(1000)),
                path.map_value(key()),
                path.missing_map_entry(rng.choice([None, key()])),
            ]
        )
    return path


@pytest.mark.parametrize("seed", range(3))
def test_printing_then_parsing_gives_the_path_back(seed):
    rng = random.Random(seed)
    for path in (random_path(rng) for _ in range(500)):
        parsed = ObjectPath.parse(str(path))
        assert (parsed, hash(parsed)) == (path, hash(path))
        assert [found.path for found in mentions(f"lhs at {path}:\n")] == [path]
        assert all(path.prefix(length + 1).is_prefix_of(path) for length in range(len(path)))


@pytest.mark.parametrize(
    ("text", "path"),
    [
        ("<root>.body[<missing element #2>]", BODY.missing_array_element(2)),
        ("<root>.body[<missing:2>]", BODY.missing_array_element(2)),
        ("<root>.body[<missing entry>]", BODY.missing_map_entry()),
        ('<root>.body[<missing:"k">]', BODY.missing_map_entry("k")),
        ('<root>.body[<missing:I.GlobalVar("f")>]', BODY.missing_map_entry(GlobalName("f"))),
        (r"<root>.body[I.GlobalVar(\"f\")]", BODY.map_value(GlobalName("f"))),
        (" <root>.body['k']\n", BODY.map_value("k")),
    ],
)
def test_spellings(text, path):
    assert ObjectPath.parse(text) == path


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "starts with `<root>`"),
        ("body.seq[0]", "starts with `<root>`"),
        ("<root>.", "column 7: expected a field's name"),
        ("<root>.seq[", "column 11: expected a step such as"),
        ("<root>.seq[-1]", "column 11"),
        ("<root>.seq[<missing:2]", "column 11"),
        ("<root>.body seq", "column 12: expected `.` or"),
    ],
)
def test_a_malformed_path_is_refused_with_its_place(text, message):
    with pytest.raises(ValueError, match=message):
        ObjectPath.parse(text)


def test_parent_length_and_prefix():
    path = BODY.attribute("seq").array_index(2)
    assert (len(ROOT), len(path)) == (1, 4)
    assert (ROOT.parent, path.parent.parent) == (None, BODY)
    assert (path.prefix(1), path.prefix(4)) == (ROOT, path)
    assert BODY.is_prefix_of(path)
    assert not path.is_prefix_of(BODY)
    assert not ROOT.attribute("params").is_prefix_of(path)
    for length in (0, 5):
        with pytest.raises(IndexError, match=f"1 to 4 steps, not {length}"):
            path.prefix(length)


def test_kinds_of_step_are_told_apart():
    paths = [
        ROOT.array_index(0),
        ROOT.missing_array_element(0),
        ROOT.map_value("0"),
        ROOT.missing_map_entry("0"),
    ]
    assert len({*paths, ROOT.map_value(GlobalName("0")), ROOT.array_index(0)}) == 5


def test_an_unknown_attribute_is_equal_to_nothing():
    path = BODY.attribute(None)
    assert str(path) == "<root>.body.<unknown attribute>"
    assert ObjectPath.parse(str(path)).steps[-1].kind is StepKind.UNKNOWN_ATTRIBUTE
    assert path != path
    assert not path.is_prefix_of(path.attribute("a"))
    assert BODY.is_prefix_of(path)


def test_a_path_is_immutable_and_always_printable():
    with pytest.raises(dataclasses.FrozenInstanceError):
        BODY.steps = ()
    with pytest.raises(ValueError, match="negative"):
        BODY.array_index(-1)
    with pytest.raises(ValueError, match="not the name"):
        BODY.attribute("a.b")


def test_a_path_that_a_log_cut_short_is_not_taken_for_a_shorter_one():
    log = "at <root>.body.seq[1]: and <root>.body.se... and <root>.functions[I.Glo\nsee <root>.params."
    assert [str(found.path) for found in mentions(log)] == ["<root>.body.seq[1]", "<root>.params"]
