"""1 GiB of float32 uniforms from Python: local expansion, and the wire."""

import time
from collections.abc import Callable, Iterator
from functools import partial

import grpc
import numpy as np
import tensorand
import torch
from tensorand.v1 import service_pb2, service_pb2_grpc

from bench.harness import Programs, Row, host_buffer, host_rate
from bench.peers import cores, gpu_rate, need_gpu
from bench.python_bare import bare_stream

SIZE = 1 << 30
COUNT = SIZE // 4

Drawer = tensorand.BlockGenerator | tensorand.Generator


def _wall_rate(fill: Callable[[], object]) -> float:
    return host_rate(fill, SIZE, clock=time.perf_counter)


def _into_host(drawer: Drawer | tensorand.Client) -> float:
    out = np.frombuffer(host_buffer(SIZE), np.float32)
    return _wall_rate(lambda: drawer.uniform(out=out))


def _into_gpu(drawer: Drawer) -> float:
    """Draws follow each other as a program's do: the host does not wait for each."""
    need_gpu()
    out, draws = torch.empty(COUNT, device="cuda"), 20
    return gpu_rate(lambda: [drawer.uniform(out=out) for _ in range(draws)], draws * SIZE)


def _bare_stream_rate() -> float:
    with bare_stream(SIZE) as read:
        return _wall_rate(read)


def _stock_stub_rate(address: str) -> float:
    request = service_pb2.DrawRequest(tensor={"shape": [COUNT], "uniform": {}})
    with grpc.insecure_channel(address) as channel:
        stub = service_pb2_grpc.TensorandStub(channel)
        return _wall_rate(lambda: sum(len(chunk.data) for chunk in stub.StreamDraw(request)))


def rows(programs: Programs) -> Iterator[Row]:
    kernel_rate = partial(programs.kernel_rate, f"--bytes={SIZE}")
    with (
        tensorand.serve(listen="127.0.0.1:0") as server,
        server.client(tune_process=True) as client,
    ):
        yield Row(
            f"Python, 1 GiB from a block, {cores()} threads",
            "the kernel alone",
            partial(_into_host, client.generator()),
            partial(kernel_rate, "--threads=0"),
            at_least=0.9,
            rounds=3,
        )
        drawers: dict[str, Drawer] = {
            "from a block": client.generator(),
            "from a Generator": tensorand.Generator(),
        }
        for how, drawer in drawers.items():
            yield Row(
                f"Python, 1 GiB {how}, into a CUDA tensor",
                "the kernel alone",
                partial(_into_gpu, drawer),
                partial(kernel_rate, "--device=gpu"),
                at_least=0.9,
                rounds=3,
            )
        wire = partial(_into_host, client)
        work = "Python, 1 GiB over loopback, checked and stored"
        yield Row(
            work, "a bare Python gRPC stream", wire, _bare_stream_rate, at_least=0.7, rounds=3
        )
        yield Row(
            work,
            "the stock stub, keeping nothing",
            wire,
            partial(_stock_stub_rate, server.address),
        )
