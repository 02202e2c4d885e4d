"""Runs tests on a stream: all with `--tensorand-stream`, or one with the marker `tensorand`.

pytest loads this in every session, so it stands apart from the package and imports it only on need.
"""

from __future__ import annotations

import contextlib
from typing import Any

import pytest


def _block(*stream: Any, **options: Any) -> contextlib.AbstractContextManager[None]:
    """As for `tensorand run`, a card's stream stands in for that card."""
    from tensorand._intercept._choice import choose_for_program
    from tensorand._intercept._sessions import Block
    from tensorand.torch._use import entered

    return Block("torch", lambda: choose_for_program(*stream, **options), entered)


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.getgroup("tensorand").addoption(
        "--tensorand-stream",
        metavar="STREAM",
        help="native, torch-cpu, or torch-cuda:CARD to stand in for that card",
    )


def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    """So early, because conftest files and `skipif` ask for a GPU as they are imported."""
    if (stream := early_config.known_args_namespace.tensorand_stream) is None:
        return
    from tensorand import Error

    stack = contextlib.ExitStack()
    early_config.add_cleanup(stack.close)
    try:
        stack.enter_context(_block(stream))
    except Error as error:
        raise pytest.UsageError(f"--tensorand-stream: {error}") from None


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line(
        "markers",
        "tensorand(stream, cpu=, cuda=, unserved=, trace=): run the test and its fixtures on a "
        "stream; a card's stream stands in for that card",
    )


def pytest_report_header(config: pytest.Config) -> list[str]:
    stream = config.getoption("tensorand_stream")
    return [f"tensorand: drawing from {stream}"] if stream else []


_marked = contextlib.ExitStack()  # the block of the test that is running


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item: pytest.Item) -> None:
    if (marker := item.get_closest_marker("tensorand")) is not None:
        _marked.enter_context(_block(*marker.args, **marker.kwargs))


def pytest_runtest_logfinish() -> None:
    _marked.close()
