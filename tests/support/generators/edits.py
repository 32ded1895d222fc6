"""Seeded edits of any text, as an author makes them while typing. The result need not be valid."""

import contextlib
import re

from support.generators.slips import slip

_TOKEN = re.compile(r'\w+|"[^"\n]*"|\S')
_ODD_VALUES = ["0", "-1", "24", "1.5", "None", "()", '""', "2**70", "..."]
_KEYS = [*'()[]:,."x1 \n', "T.", "é😀"]


def random_edit(source, rng, around=None):
    """Return the source with one edit, which starts in the range of offsets `around` if that is given."""
    if around is None and rng.random() < 0.15:
        with contextlib.suppress(SyntaxError):
            return slip(source, rng)
    around = around or range(len(source))
    tokens = list(_TOKEN.finditer(source, around.start, around.stop))
    if not tokens:
        return source + rng.choice(_KEYS)
    start, end = rng.choice(tokens).span()
    inside = rng.randint(start, end)
    line_start, line_end = source.rfind("\n", 0, start) + 1, (source + "\n").index("\n", start)
    line = source[line_start:line_end]
    margin = line[: len(line) - len(line.lstrip())]
    other_line = rng.choice(source[around.start : around.stop].split("\n"))
    words = [token for token in tokens if token[0][-1].isalnum()] or tokens
    word = rng.choice(words).span()
    start, end, new = rng.choice(
        [
            (inside, inside, rng.choice(_KEYS)),
            (inside, line_end, ""),
            (start, start + rng.choice([end - start, 1, 3, 30, 300, len(source)]), ""),
            (start, end, rng.choice(["", rng.choice(tokens)[0]])),
            (*word, rng.choice(words)[0]),
            (*word, rng.choice(words)[0]),
            (*word, rng.choice(_ODD_VALUES)),
            (line_start, rng.choice([line_end + 1, line_start + 4]), ""),
            (line_start, line_start, rng.choice(["", line, other_line, f"{margin}pass"]) + "\n"),
            (line_start, line_end, margin + other_line.strip()),
        ]
    )
    return source[:start] + new + source[end:]


def versions(source, rng, count, around=None):
    """Yield `count` texts, starting with the source. Most edit the one before, and some undo edits."""
    history = [source]
    for _ in range(count):
        yield history[-1]
        earlier = rng.choice([source, rng.choice(history)])
        base = rng.choice([history[-1], history[-1], earlier])
        history.append(earlier if rng.random() < 0.15 else random_edit(base, rng, around))
