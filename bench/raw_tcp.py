"""The rate of one loopback connection that carries constant bytes into a buffer."""

import socket
import threading
import time

from bench.harness import host_buffer, host_rate

_CHUNK = bytes(1 << 20)


def raw_tcp_rate(size: int) -> float:
    out = memoryview(host_buffer(size))
    with (
        socket.create_server(("127.0.0.1", 0)) as listener,
        socket.create_connection(listener.getsockname()) as reader,
        listener.accept()[0] as writer,
    ):

        def write() -> None:
            for _ in range(size // len(_CHUNK)):
                writer.sendall(_CHUNK)

        def transfer() -> None:
            threading.Thread(target=write).start()
            done = 0
            while done < size:
                done += reader.recv_into(out[done:])

        return host_rate(transfer, size, time.perf_counter, repeats=3)
