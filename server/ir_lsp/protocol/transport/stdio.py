"""Run the server over standard input and output."""

import asyncio
import contextlib
import gc
import logging
import os
import sys
import threading
from collections.abc import Callable
from typing import NoReturn

from ir_lsp.protocol.transport.editor_process import watch
from ir_lsp.protocol.transport.framing import bodies
from ir_lsp.protocol.transport.lazy_types import import_protocol_types


class _Output:
    """The real standard output, taken away from `print` so that nothing else can write to the client."""

    def __init__(self) -> None:
        self._stream = os.fdopen(os.dup(1), "wb")
        os.dup2(2, 1)
        sys.stdout = sys.stderr

    def write(self, data: bytes) -> None:
        try:
            self._stream.write(data)
            self._stream.flush()
        except OSError:
            _exit(1)  # The editor is gone.

    def close(self) -> None:
        self._stream.close()


def _take_input() -> int:
    """Return a descriptor of the real standard input, and leave the null device in its place.

    On Windows, loading numpy hangs while another thread waits on descriptor 0 (numpy's issue 24290).
    """
    descriptor, null = os.dup(0), os.open(os.devnull, os.O_RDONLY)
    os.dup2(null, 0)
    os.close(null)
    return descriptor


def serve(version: str, editor_process: int | None = None) -> NoReturn:
    """Serve one client, then end the process. It also ends when the editor's process does."""
    source, output = _take_input(), _Output()
    if editor_process:
        watch(editor_process, lambda: _exit(1))
    logging.basicConfig(format="%(levelname)s %(name)s: %(message)s")
    logging.getLogger("pygls").setLevel(logging.ERROR)  # It warns of races as ordinary as a late cancel.
    asyncio.run(_serve(version, source, output))


async def _serve(version: str, source: int, output: _Output) -> NoReturn:
    # Imported only now, when whatever an import prints is harmless.
    import_protocol_types()
    from ir_lsp.protocol.server import create_server

    gc.freeze()  # Modules are never garbage, so no collection needs to look at them.
    gc.enable()
    server = create_server(version)
    connection = server.protocol
    connection.set_writer(output)
    connection.on_editor = lambda process_id: watch(process_id, lambda: _exit(1))
    loop = asyncio.get_running_loop()
    inbox: asyncio.Queue[bytes | None] = asyncio.Queue()
    threading.Thread(
        target=_read,
        args=[source, lambda body: loop.call_soon_threadsafe(inbox.put_nowait, body)],
        daemon=True,
    ).start()

    while not connection.exited and (body := await inbox.get()) is not None:
        try:
            connection.receive(body)
        except Exception as error:
            server.report_server_error(error, None)
        # Let a request's handler take its snapshot before the next message can edit the text.
        await asyncio.sleep(0)
    _exit(connection.exit_code)


def _read(source: int, deliver: Callable[[bytes | None], object]) -> None:
    with contextlib.suppress(OSError):
        for body in bodies(iter(lambda: os.read(source, 1 << 16), b"")):
            deliver(body)
    deliver(None)


def _exit(code: int) -> NoReturn:
    # An ordinary exit would wait for the worker, and for the collector to take every tree apart.
    with contextlib.suppress(OSError):
        sys.stderr.flush()
    os._exit(code)
