"""The base protocol: message bodies behind a `Content-Length` header."""

import re
from collections.abc import Iterable, Iterator

_HEADER = re.compile(rb"content-length:[ \t]*(\d{1,12})[ \t]*\r?\n(?:[^\r\n]+\r?\n)*\r?\n", re.IGNORECASE)
_LONGEST_HEADER = 1024


def bodies(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """Yield the body of each message in a stream.

    A wrong length costs that message at most. JSON has no raw line break in a string, so a header cannot
    occur within a body: what precedes a header is skipped, and a body ends early where the next one begins.
    """
    buffer = bytearray()
    for chunk in chunks:
        buffer += chunk
        while header := _HEADER.search(buffer):
            start = header.end()
            end = start + int(header[1])
            unsearched = max(start, len(buffer) - len(chunk) - _LONGEST_HEADER)
            if following := _HEADER.search(buffer, unsearched, end + _LONGEST_HEADER):
                end = min(end, following.start())
            if end > len(buffer):
                break
            yield bytes(buffer[start:end])
            del buffer[:end]
