"""Notices that the editor has ended, even if another of its children keeps our input open."""

import contextlib
import os
import sys
import threading
import time
from collections.abc import Callable
from functools import partial

_POLL_SECONDS = 1


def watch(process_id: int, on_end: Callable[[], object]) -> None:
    """Call `on_end` when a process ends. One that is invisible, as from a container, is ignored."""
    with contextlib.suppress(OSError):
        wait = _waiter(process_id)
        threading.Thread(target=lambda: (wait(), on_end()), daemon=True).start()


if sys.platform == "win32":
    import _winapi

    def _waiter(process_id: int) -> Callable[[], object]:
        handle = _winapi.OpenProcess(_winapi.SYNCHRONIZE, False, process_id)
        return partial(_winapi.WaitForSingleObject, handle, _winapi.INFINITE)

else:

    def _waiter(process_id: int) -> Callable[[], object]:
        probe = partial(os.kill, process_id, 0)  # Signal 0 is never sent.
        probe()

        def wait() -> None:
            with contextlib.suppress(OSError):
                while True:
                    time.sleep(_POLL_SECONDS)
                    probe()

        return wait
