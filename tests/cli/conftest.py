import pytest


@pytest.fixture(autouse=True)
def _every_command_is_without_tvm(no_installed_tvm):
    """Some tests start the command without the `run` fixture."""
