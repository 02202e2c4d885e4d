"""Many clients draw while faults happen; afterwards their histories are checked.

with Clients([address]) as clients:
    for _ in range(20):
        clients.let_run()
        server.restart()
assert clients.violations(server.stub) == []
"""

import collections
import random
import threading
import time
import uuid
import zlib

import grpc
from tensorand.v1 import service_pb2 as api
from tensorand.v1 import service_pb2_grpc
from tensorand.v1 import tensor_pb2 as values

SEED = 11
# A counter, a sequential stream within a transaction, and one that has to run outside it.
GENERATORS = {"cpu": ("native", 4), "short:0": ("torch-cpu", 4), "long:0": ("torch-cpu", 70_000)}
BLOCKS = "blocks:0"  # a counter from which blocks of several sizes are taken, between draws
TRANSIENT = (
    grpc.StatusCode.UNAVAILABLE,
    grpc.StatusCode.CANCELLED,
    grpc.StatusCode.DEADLINE_EXCEEDED,
)
CHANNEL = [
    ("grpc.use_local_subchannel_pool", 1),
    ("grpc.initial_reconnect_backoff_ms", 20),
    ("grpc.max_reconnect_backoff_ms", 100),
]


def draw_from(device):
    return {
        "tensor": {"shape": [GENERATORS.get(device, GENERATORS["cpu"])[1]], "uniform": {}},
        "source": {"device": device},
        "delivery": {
            "run_on": "cpu",
            "selection": values.Selection(box={"ranges": [{"stop": 4}]}),
        },
    }


def result_of(tensor):
    return tensor.info.recipe.SerializeToString(), tensor.data


def ask(stub, namespace, device, request_id):
    names = {"namespace": namespace, "request_id": request_id}
    size = zlib.crc32(request_id.encode()) % 4
    if device == BLOCKS and size:
        request = api.ReserveBlockRequest(device=device, size=size**5, **names)
        block = stub.ReserveBlock(request, timeout=30)
        return range(block.start.offset, block.end_offset)
    tensor = stub.Draw(api.DrawRequest(**names, **draw_from(device)), timeout=30)
    offset = tensor.info.recipe.offset
    return range(offset, offset + 1) if device == BLOCKS else result_of(tensor)


def seed_generators(stub, namespace):
    for device, (stream, _) in {**GENERATORS, BLOCKS: GENERATORS["cpu"]}.items():
        request = api.SeedRequest(namespace=namespace, device=device, seed=SEED, stream=stream)
        stub.Seed(request, wait_for_ready=True, timeout=60)


class Clients:
    """Stock stubs that send each request id, to any of the addresses, until it is answered."""

    def __init__(self, addresses, count=32):
        self.namespace = f"history-{uuid.uuid4().hex}"
        self.results = collections.defaultdict(list)  # by (device, request id)
        self.retries = 0
        self._addresses = addresses
        self._failures = []
        self._stopping = threading.Event()
        self._threads = [threading.Thread(target=self._run, args=(i,)) for i in range(count)]

    def __enter__(self):
        with grpc.insecure_channel(self._addresses[0]) as channel:
            seed_generators(service_pb2_grpc.TensorandStub(channel), self.namespace)
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, *_):
        self._stopping.set()
        for thread in self._threads:
            thread.join()
        assert self._failures == []

    def let_run(self, draws=40):
        """Returns once that many more draws have been answered."""
        goal, deadline = len(self.results) + draws, time.monotonic() + 120
        while len(self.results) < goal:
            assert self._failures == []
            assert time.monotonic() < deadline, "the clients are stuck"
            time.sleep(0.005)

    def _run(self, number):
        chance = random.Random(number)
        channels = [grpc.insecure_channel(address, CHANNEL) for address in self._addresses]
        stubs = [service_pb2_grpc.TensorandStub(channel) for channel in channels]
        sent = []
        try:
            while not self._stopping.is_set():
                (device,) = chance.choices([*GENERATORS, BLOCKS], weights=(6, 3, 1, 3))
                sent.append((device, f"{number}-{len(sent)}"))
                self._send(stubs, chance, *sent[-1])
                if chance.random() < 0.2:
                    self._send(stubs, chance, *chance.choice(sent))
        except grpc.RpcError as error:
            self._failures.append(error)
        for channel in channels:
            channel.close()

    def _send(self, stubs, chance, device, request_id):
        deadline = time.monotonic() + 120
        while True:
            try:
                result = ask(chance.choice(stubs), self.namespace, device, request_id)
            except grpc.RpcError as error:
                if error.code() not in TRANSIENT or time.monotonic() > deadline:
                    raise
                self.retries += 1
                time.sleep(chance.uniform(0.01, 0.05))
            else:
                self.results[device, request_id].append(result)
                return

    def violations(self, stub):
        """Compares the histories with as many draws made one by one in a quiet namespace."""
        found = [
            f"two results: {key}" for key, results in self.results.items() if len(set(results)) > 1
        ]
        quiet = f"quiet-{uuid.uuid4().hex}"
        seed_generators(stub, quiet)
        for device in GENERATORS:
            given = [results[0] for key, results in self.results.items() if key[0] == device]
            expected = set()
            for start in range(0, len(given), 500):
                batch = [draw_from(device)] * min(500, len(given) - start)
                reply = stub.DrawBatch(api.DrawBatchRequest(namespace=quiet, draws=batch))
                expected.update(map(result_of, reply.tensors))
            if repeated := len(given) - len(set(given)):
                found.append(f"given twice: {repeated} positions of {device}")
            if lost := len(expected - set(given)):
                found.append(f"lost: {lost} positions of {device}")
            ends = [
                stub.GetState(api.GetStateRequest(namespace=name, device=device)).states[0].state
                for name in (self.namespace, quiet)
            ]
            if ends[0] != ends[1]:
                found.append(f"wrong end: {device} is not where {len(given)} draws leave it")
        return found + self._block_violations(stub)

    def _block_violations(self, stub):
        given = [i for key, results in self.results.items() if key[0] == BLOCKS for i in results[0]]
        request = api.GetStateRequest(namespace=self.namespace, device=BLOCKS)
        end = stub.GetState(request).states[0].state.offset
        if len(set(given)) < len(given):
            return [f"given twice: {len(given) - len(set(given))} positions of {BLOCKS}"]
        return [] if sorted(given) == list(range(end)) else [f"lost: positions of {BLOCKS}"]
