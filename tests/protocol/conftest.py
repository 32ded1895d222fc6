"""Servers that the tests share, since starting one costs more than most tests do."""

import pytest

from support.lsp_client import PULL, PUSH, RICH, Client
from support.scripts import FAULTS

# A text with `# stall` holds the worker until it is cancelled; `# print` writes to standard output.
PROBES = """
import os, threading, time
import numpy
from ir_lsp.protocol import server as factory
from ir_parser.workspace import Cancelled

stalled, analysed = threading.Event(), []

def probed(self, key, text, real=Workspace.analyze, **kwargs):
    analysed.append(text.source)
    if "# print" in text.source:
        print("noise", flush=True)
        os.write(1, b"more noise")
    if "# stall" in text.source:
        stalled.set()
        while not kwargs["cancelled"]():
            time.sleep(0.005)
        raise Cancelled
    return real(self, key, text, **kwargs)

def create_server(version, real=factory.create_server):
    server = real(version)
    probes = {
        "stalled": lambda _: stalled.is_set() and not stalled.clear(),
        "analysed": lambda _: analysed,
        "futures": lambda _: len(server.protocol._request_futures),
        "methods": lambda _: [*server.protocol.fm.features],
        "set": lambda _: {"value": {1}},
        "numpy": lambda _: {"value": numpy.int64(1)},
    }
    for name, probe in probes.items():
        server.feature(f"probe/{name}")(probe)
    return server

Workspace.analyze, factory.create_server = probed, create_server
"""


def shared(capabilities, patch=None):
    @pytest.fixture(scope="session")
    def process():
        with Client(patch) as client:
            yield client.initialize(capabilities=capabilities)

    return process


pulling_process = shared(PULL)
pushing_process = shared(PUSH, FAULTS + PROBES)
probed_process = shared(RICH, FAULTS + PROBES)


@pytest.fixture
def client(pulling_process):
    yield pulling_process
    pulling_process.forget()


@pytest.fixture
def pushing(pushing_process):
    yield pushing_process
    pushing_process.forget()


@pytest.fixture
def probed(probed_process):
    yield probed_process
    probed_process.forget()


@pytest.fixture
def path(tmp_path):
    return tmp_path / "kernel.py"
