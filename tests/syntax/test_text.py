from random import Random

import pytest

from ir_parser.syntax.text import Encoding, Position, Text
from support.syntax_trees import random_range


def test_only_lf_cr_and_crlf_end_a_line():
    assert Text("a\nb\r\nc\rd\f\v\x85\u2028e").lines == ["a\n", "b\r\n", "c\r", "d\f\v\x85\u2028e"]


def test_a_final_newline_starts_an_empty_line():
    assert Text("a\n").lines == ["a\n", ""]
    assert Text("").lines == [""]


@pytest.mark.parametrize(
    ("encoding", "units"),
    [(Encoding.UTF8, [0, 1, 3, 7, 8]), (Encoding.UTF16, [0, 1, 2, 4, 5]), (Encoding.UTF32, [0, 1, 2, 3, 4])],
)
def test_columns_convert_both_ways(encoding, units):
    text = Text("\naé😀b\r\n")
    positions = [Position(1, column) for column in range(5)]
    assert [text.units(position, encoding) for position in positions] == units
    assert [text.position(1, count, encoding) for count in units] == positions


@pytest.mark.parametrize("encoding", Encoding)
def test_positions_are_clamped_to_the_text(encoding):
    text = Text("é\r\nabc")
    assert text.position(0, 99, encoding) == (0, 1)
    assert text.position(1, 99, encoding) == (1, 3)
    assert text.position(9, 0, encoding) == (1, 3)


def test_a_column_inside_a_character_means_its_start():
    assert Text("a😀").position(0, 2, Encoding.UTF16) == (0, 1)


@pytest.mark.parametrize("seed", range(5))
def test_replace_equals_string_surgery(seed):
    random = Random(seed)
    text = Text("")
    for _ in range(300):
        replaced = random_range(random, text, 2)
        new = "".join(random.choices(["a", "😀", "\n", "\r", "\r\n", "\f"], k=random.randint(0, 6)))
        start, end = (len("".join(text.lines[:line])) + column for line, column in replaced)
        expected = text.source[:start] + new + text.source[end:]
        text = text.replace(replaced, new)
        assert text.lines == Text(expected).lines
