"""A progress bar, for a run that keeps someone at a terminal waiting."""

import itertools
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from ir_lsp.cli.terminal import is_terminal

_DELAY_SECONDS = 0.3
_FORMAT = "Checking {percentage:3.0f}%|{bar}| {desc} [{elapsed}<{remaining}]"


@contextmanager
def progress(files: int, size: int) -> Iterator[Callable[[int], None]]:
    """Yield a function to call with the size of each finished file. Sizes predict the time best."""
    if files < 2 or not is_terminal(sys.stderr):
        yield lambda size: None
        return
    from tqdm import tqdm

    tqdm.monitor_interval = 0  # No thread may run while workers are forked.
    done = itertools.count(1)
    with tqdm(
        total=size, bar_format=_FORMAT, delay=_DELAY_SECONDS, leave=False, dynamic_ncols=True, miniters=0
    ) as bar:

        def advance(size: int) -> None:
            bar.set_description_str(f"{next(done)}/{files} files", refresh=False)
            bar.update(size)

        yield advance
