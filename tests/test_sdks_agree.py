"""One table of faults, against the Python SDK and, through the CLI, the C++ one."""

import os
import signal
import subprocess
import sys
import threading

import pytest

from tests.calls import own_seed, uniform
from tests.harness import BIN, clean_environment
from tests.relay import Relay, corrupt, end_early, fail, misplace

SMALL, LARGE = 5, 1_500_000
PYTHON = """
import sys, tensorand
try:
    client = tensorand.Client(retry_for=1)
    sys.stdout.buffer.write(client.uniform(int(sys.argv[1]), dtype="float32").tobytes())
except tensorand.Error as error:
    sys.exit(f"tensorand: {error}")
"""
COMMANDS = {
    "python": lambda size: [sys.executable, "-c", PYTHON, str(size)],
    "c++": lambda size: [
        *(BIN / "tensorand", "--retry-for=1s", "draw", "uniform", f"--shape={size}", "--out=-")
    ],
}
LOST = fail("UNAVAILABLE")
RESUMED = ["StreamDraw", "StreamExpand"]

# The size, what befalls each reply in turn, the calls that follow, and how the error starts.
CASES = {
    "a lost reply": (SMALL, [LOST], ["Draw"] * 2, None),
    "a server that is stopping": (SMALL, [fail("CANCELLED"), LOST], ["Draw"] * 3, None),
    "a lost first chunk": (LARGE, [LOST], ["StreamDraw"] * 2, None),
    "a cut stream": (LARGE, [None, LOST], RESUMED, None),
    "a damaged chunk": (LARGE, [None, corrupt], RESUMED, None),
    "a misplaced chunk": (LARGE, [None, misplace], RESUMED, None),
    "an early end": (LARGE, [None, end_early], RESUMED, None),
    "a damaged reply": (SMALL, [corrupt], None, None),
    "an overload": (SMALL, [fail("RESOURCE_EXHAUSTED")], ["Draw"], "injected"),
    "a damaged store": (SMALL, [fail("DATA_LOSS")], ["Draw"], "injected"),
    "a refusal in mid-stream": (LARGE, [None, fail("INTERNAL")], ["StreamDraw"], "injected"),
    "no answer for too long": (SMALL, [LOST] * 1000, None, "server: "),
}


@pytest.fixture
def relay(stub):
    running = Relay(stub)
    yield running
    running.server.stop(None).wait()


@pytest.fixture(params=COMMANDS)
def start_draw(request, relay, space):
    settings = {"TENSORAND_SERVER": relay.address, "TENSORAND_NAMESPACE": space.namespace}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    command = COMMANDS[request.param]
    return lambda size: subprocess.Popen(command(size), env=clean_environment(**settings), **pipes)


@pytest.mark.parametrize(("size", "faults", "calls", "error"), CASES.values(), ids=CASES)
def test_both_do_the_same(start_draw, relay, space, size, faults, calls, error):
    relay.faults = list(faults)
    output, errors = start_draw(size).communicate(timeout=60)
    if error is None:
        chunks = space.StreamDraw(tensor=uniform(size), source=own_seed(7))
        assert output == b"".join(chunk.data for chunk in chunks), errors
    else:
        assert errors.decode().startswith(f"tensorand: {error}")
    assert calls is None or relay.methods() == calls
    assert space.state().offset == 1


def test_neither_sends_an_id_again_after_being_stopped_past_its_time(start_draw, relay):
    def stop_for_a_while():
        os.kill(process.pid, signal.SIGSTOP)
        sent_before.append(len(relay.calls))
        threading.Timer(2.5, os.kill, (process.pid, signal.SIGCONT)).start()

    def lose_and_stop(reply, context):
        threading.Timer(0.02, stop_for_a_while).start()
        LOST(reply, context)

    sent_before = []
    relay.faults = [LOST] * 4 + [lose_and_stop] + [LOST] * 100
    process = start_draw(SMALL)
    assert process.communicate(timeout=60)[1].startswith(b"tensorand: server: ")
    assert len(relay.calls) == sent_before[0]
