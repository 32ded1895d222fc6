"""What the tests of the command line share, beside fixtures."""

import os
import re

import pytest

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX terminals, signals or file names")


def places(result):
    return re.findall(r"^error.*\n *--> (.*)", result.stdout.replace("\\", "/"), re.MULTILINE)
