"""Reports work-done progress to the client, without making the work wait for it."""

import asyncio
import uuid

from lsprotocol import types as lsp
from pygls.exceptions import JsonRpcException
from pygls.lsp.server import LanguageServer


async def show_progress(
    server: LanguageServer, title: str, steps: asyncio.Queue[str | None], cancel_token: str | None = None
) -> None:
    """Show each step until None comes. Work without steps shows nothing. A token makes it cancellable."""
    if (step := await steps.get()) is None:
        return
    token = cancel_token or str(uuid.uuid4())
    try:
        await server.window_work_done_progress_create_async(lsp.WorkDoneProgressCreateParams(token))
    except JsonRpcException:
        return
    server.progress(
        lsp.ProgressParams(
            token,
            lsp.WorkDoneProgressBegin(title=title, message=step, cancellable=bool(cancel_token) or None),
        )
    )
    while (step := await steps.get()) is not None:
        server.progress(lsp.ProgressParams(token, lsp.WorkDoneProgressReport(message=step)))
    server.progress(lsp.ProgressParams(token, lsp.WorkDoneProgressEnd()))
