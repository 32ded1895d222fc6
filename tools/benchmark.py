"""Time ir-lsp and its peer on the same keystrokes, in turn and in one run.

    python tools/benchmark.py kernel.py:120 model.py:4000

Each line is emptied and typed again, and the diagnostics are pulled after every key.
"""

import argparse
import json
import shlex
import statistics
import subprocess
import time
from contextlib import ExitStack
from pathlib import Path

import psutil

CAPABILITIES = {"textDocument": {"diagnostic": {}}, "general": {"positionEncodings": ["utf-32"]}}
COLUMNS = ("start", "key", "key p95", "key CPU", "new line", "hover", "completion", "memory")


class Server:
    def __init__(self, command, root):
        self.process = psutil.Popen(
            shlex.split(command), stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
        )
        self.count = 0
        folders = [{"uri": root.as_uri(), "name": root.name}]
        self.request("initialize", processId=None, workspaceFolders=folders, capabilities=CAPABILITIES)
        self.send(method="initialized", params={})

    def send(self, **message):
        body = json.dumps({"jsonrpc": "2.0", **message}).encode()
        self.process.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self.process.stdin.flush()

    def receive(self):
        length = None
        while header := self.process.stdout.readline().strip():
            name, _, value = header.partition(b":")
            length = int(value) if name.lower() == b"content-length" else length
        if length is None:
            raise SystemExit("the server ended")
        return json.loads(self.process.stdout.read(length))

    def request(self, method, **params):
        self.count += 1
        self.send(id=self.count, method=method, params=params)
        while "method" in (message := self.receive()) or message["id"] != self.count:
            if "method" in message and "id" in message:
                self.send(id=message["id"], result=None)
        if "error" in message:
            raise SystemExit(f"{method}: {message['error']}")

    def cpu_seconds(self):
        return sum(self.process.cpu_times()[:2])

    def megabytes(self):
        return self.process.memory_info().rss / 1e6


class Document:
    def __init__(self, server, path, text):
        self.server, self.id, self.version = server, {"uri": path.as_uri()}, 1
        item = {
            **self.id,
            "languageId": "mlir" if path.suffix == ".mlir" else "python",
            "version": 1,
            "text": text,
        }
        server.send(method="textDocument/didOpen", params={"textDocument": item})
        self.diagnose()

    def diagnose(self):
        self.server.request("textDocument/diagnostic", textDocument=self.id)

    def edit(self, start, end, text):
        self.version += 1
        change = {"range": {"start": position(*start), "end": position(*end)}, "text": text}
        params = {"textDocument": {**self.id, "version": self.version}, "contentChanges": [change]}
        self.server.send(method="textDocument/didChange", params=params)
        self.diagnose()

    def ask(self, feature, at):
        self.server.request(f"textDocument/{feature}", textDocument=self.id, position=position(*at))

    def close(self):
        self.server.send(method="textDocument/didClose", params={"textDocument": self.id})


def position(line, column):
    return {"line": line, "character": column}


def timed(action, *arguments):
    started = time.perf_counter()
    action(*arguments)
    return 1000 * (time.perf_counter() - started)


def start(stack, command, path, text):
    server = Server(command, path.parent)
    stack.callback(server.process.kill)
    return Document(server, path, text)


def compare(commands, path, line, keys):
    """Return a row of figures for each server."""
    text = path.read_text(encoding="utf-8-sig")
    content = text.split("\n")[line]
    margin = len(content) - len(content.lstrip())
    end = min(len(content), margin + keys)
    with ExitStack() as stack:
        documents = []
        starts = [
            timed(lambda each: documents.append(start(stack, each, path, text)), each) for each in commands
        ]
        for document in documents:
            document.edit((line, margin), (line, len(content)), "")
        spent = [document.server.cpu_seconds() for document in documents]
        waits = [
            [timed(document.edit, (line, column), (line, column), content[column]) for document in documents]
            for column in range(margin, end)
        ]
        for document, first, before, own in zip(
            documents, starts, spent, zip(*waits, strict=True), strict=True
        ):
            cpu = 1000 * (document.server.cpu_seconds() - before) / len(own)
            document.edit((line, end), (line, end), content[end:])
            asked = [
                statistics.median(
                    timed(document.ask, feature, (line, column)) for column in range(margin, end)
                )
                for feature in ("hover", "completion")
            ]
            new_line = statistics.median(timed(document.edit, (line, 0), (line, 0), "\n") for _ in range(5))
            slow = sorted(own)[int(0.95 * (len(own) - 1))]
            yield first, statistics.median(own), slow, cpu, new_line, *asked, document.server.megabytes()


def endure(command, path, line, edits, openings):
    """Print the server's memory as it takes many edits, and then many opens and closes."""
    text = path.read_text(encoding="utf-8-sig")
    end = line, len(text.split("\n")[line])
    with ExitStack() as stack:
        document, typed = start(stack, command, path, text), ""
        server = document.server
        for count in range(edits + 1):
            before, typed = typed, f" + {count}"
            document.edit(end, (line, end[1] + len(before)), typed)
            if count % max(edits // 5, 1) == 0:
                print(f"{count:,} edits: {server.megabytes():.0f} MB", flush=True)
        for count in range(openings + 1):
            document.close()
            document = Document(server, path.with_stem(f"{path.stem}_{count}"), text)
            if count % max(openings // 5, 1) == 0:
                print(f"{count:,} openings: {server.megabytes():.0f} MB", flush=True)


def place(argument):
    path, _, line = argument.rpartition(":")
    if not (line.isdecimal() and Path(path).is_file()):
        raise argparse.ArgumentTypeError(f"{argument!r} is not FILE:LINE")
    lines = Path(path).read_text(encoding="utf-8-sig").split("\n")
    if not (0 < int(line) <= len(lines) and lines[int(line) - 1].strip()):
        raise argparse.ArgumentTypeError(f"{path} has no text on line {line}")
    return Path(path).resolve(), int(line) - 1


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("places", nargs="+", type=place, metavar="FILE:LINE")
    parser.add_argument("--keys", type=int, default=30, help="how much of the line to type")
    parser.add_argument("--server", default="ir-lsp --stdio")
    parser.add_argument("--peer", default="ty server", help='"" for none')
    parser.add_argument(
        "--endure", nargs=2, type=int, metavar=("EDITS", "OPENINGS"), help="watch memory instead"
    )
    options = parser.parse_args()
    commands = [command for command in (options.server, options.peer) if command]
    if options.endure:
        for path, line in options.places:
            endure(options.server, path, line, *options.endure)
        return
    print("| ms, or MB | server |", " | ".join(COLUMNS), "|")
    print("|---" * (len(COLUMNS) + 2) + "|")
    for path, line in options.places:
        for command, row in zip(commands, compare(commands, path, line, options.keys), strict=True):
            figures = " | ".join(f"{figure:.{int(figure < 100)}f}" for figure in row)
            print(
                f"| {path.name}:{line + 1} | {Path(shlex.split(command)[0]).name} | {figures} |", flush=True
            )


if __name__ == "__main__":
    main()
