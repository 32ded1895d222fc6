"""Time ir-lsp and its peer on the same keystrokes, in turn and in one run.

    python tools/benchmark.py kernel.py model.py:4000

Lines are drawn at random from each file, unless one is given. The last six keys of each are deleted and typed
again, and the diagnostics are pulled after every key.
"""

import argparse
import json
import random
import shlex
import statistics
import subprocess
import time
from contextlib import ExitStack
from pathlib import Path

import psutil

CAPABILITIES = {"textDocument": {"diagnostic": {}}, "general": {"positionEncodings": ["utf-32"]}}
COLUMNS = ("start", "key", "key p95", "worst key", "hover", "completion", "memory")
KEYS = 6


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


def code_lines(lines):
    """Return the numbers of the lines that are worth typing on: signatures, macros and host code too."""
    return [n for n, line in enumerate(lines) if len(line.strip()) > KEYS and "#" not in line]


def retype(document, line, content):
    """Delete the end of a line and type it again. Return the waits for the keys, a hover and a completion."""
    first, end = len(content) - KEYS, len(content)
    document.edit((line, first), (line, end), "")
    keys = [timed(document.edit, (line, at), (line, at), content[at]) for at in range(first, end)]
    return keys, *(timed(document.ask, feature, (line, first)) for feature in ("hover", "completion"))


def compare(commands, path, drawn):
    """Return a row of figures for each server. The servers take turns on each line."""
    text = path.read_text(encoding="utf-8-sig")
    lines = text.split("\n")
    with ExitStack() as stack:
        documents = []
        starts = [
            timed(lambda each: documents.append(start(stack, each, path, text)), each) for each in commands
        ]
        waits = [[retype(document, line, lines[line]) for document in documents] for line in drawn]
        for document, first, own in zip(documents, starts, zip(*waits, strict=True), strict=True):
            typed, hovers, completions = zip(*own, strict=True)
            keys = sorted(wait for line in typed for wait in line)
            slow = keys[int(0.95 * (len(keys) - 1))]
            asked = map(statistics.median, (hovers, completions))
            yield first, statistics.median(keys), slow, keys[-1], *asked, document.server.megabytes()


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
    """Return the path of FILE or FILE:LINE, and the lines that may be typed on."""
    path, _, line = (
        argument.rpartition(":") if argument.rpartition(":")[2].isdecimal() else (argument, "", "")
    )
    if not Path(path).is_file():
        raise argparse.ArgumentTypeError(f"{path} is not a file")
    lines = code_lines(Path(path).read_text(encoding="utf-8-sig").split("\n"))
    if not (lines := [n for n in lines if not line or n == int(line) - 1]):
        raise argparse.ArgumentTypeError(f"{argument} has no line of code to type on")
    return Path(path).resolve(), lines


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("places", nargs="+", type=place, metavar="FILE[:LINE]")
    parser.add_argument("--lines", type=int, default=40, help="how many lines to draw")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--server", default="ir-lsp --stdio")
    parser.add_argument("--peer", default="ty server", help='"" for none')
    parser.add_argument(
        "--endure", nargs=2, type=int, metavar=("EDITS", "OPENINGS"), help="watch memory instead"
    )
    options = parser.parse_args()
    commands = [command for command in (options.server, options.peer) if command]
    if options.endure:
        for path, lines in options.places:
            endure(options.server, path, random.Random(options.seed).choice(lines), *options.endure)
        return
    print("| ms, or MB | server |", " | ".join(COLUMNS), "|")
    print("|---" * (len(COLUMNS) + 2) + "|")
    for path, lines in options.places:
        drawn = random.Random(options.seed).sample(lines, min(options.lines, len(lines)))
        for command, row in zip(commands, compare(commands, path, drawn), strict=True):
            figures = " | ".join(f"{figure:.{int(figure < 100)}f}" for figure in row)
            print(f"| {path.name} | {Path(shlex.split(command)[0]).name} | {figures} |", flush=True)


if __name__ == "__main__":
    main()
