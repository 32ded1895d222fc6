"""Shows messages to the user. Each is shown once, because its cause may recur at every key."""

import logging
import traceback

from lsprotocol import types as lsp
from pygls.lsp.server import LanguageServer

logger = logging.getLogger(__name__)


def without_links(message: str) -> str:
    """Break Markdown links, since VS Code would make a quoted `[x](command:...)` into a button."""
    return message.replace("](", "] (")


class Messages:
    def __init__(self, server: LanguageServer) -> None:
        self._server = server
        self._said: set[str] = set()

    def warning(self, message: str) -> None:
        """Show a problem that the user can mend."""
        self._show(lsp.MessageType.Warning, message)

    def failure(self, subject: str, trace: str) -> None:
        """Log an internal error, and tell the user what it affected."""
        if self._is_new(entry := f"Internal error on {subject}\n{trace}"):
            logger.error("%s", entry)
            self._server.window_log_message(lsp.LogMessageParams(lsp.MessageType.Error, entry))
        self._show(lsp.MessageType.Error, f"ir-lsp had an internal error on {subject}. See its log.")

    def exception(self, subject: str, error: BaseException) -> None:
        self.failure(subject, "".join(traceback.format_exception(error)))

    def _show(self, kind: lsp.MessageType, message: str) -> None:
        if self._is_new(message):
            self._server.window_show_message(lsp.ShowMessageParams(kind, without_links(message)))

    def _is_new(self, message: str) -> bool:
        new = message not in self._said
        self._said.add(message)
        return new
