"""Passes calls on to a server, and does damage to its replies."""

from concurrent.futures import ThreadPoolExecutor

import grpc
from tensorand.v1 import service_pb2, service_pb2_grpc


class Relay:
    """Passes calls on to a server. Each of `faults` is given one reply or chunk, in turn."""

    def __init__(self, stub):
        self.faults, self.calls = [], []
        servicer = service_pb2_grpc.TensorandServicer()
        for method in service_pb2.DESCRIPTOR.services_by_name["Tensorand"].methods:
            relay = self._stream if method.server_streaming else self._unary
            setattr(servicer, method.name, relay(method.name, getattr(stub, method.name)))
        self.server = grpc.server(ThreadPoolExecutor(4))
        service_pb2_grpc.add_TensorandServicer_to_server(servicer, self.server)
        self.address = f"127.0.0.1:{self.server.add_insecure_port('127.0.0.1:0')}"
        self.server.start()

    def _pass(self, reply, context):
        fault = self.faults.pop(0) if self.faults else None
        return fault(reply, context) if fault else reply

    def _unary(self, name, forward):
        def handle(request, context):
            self.calls.append((name, request))
            return self._pass(forward(request), context)

        return handle

    def _stream(self, name, forward):
        def handle(request, context):
            self.calls.append((name, request))
            for chunk in forward(request):
                if (passed := self._pass(chunk, context)) is None:
                    return
                yield passed

        return handle

    def methods(self):
        return [name for name, _ in self.calls]


def fail(code):
    return lambda _, context: context.abort(grpc.StatusCode[code], "injected")


def corrupt(reply, _):
    tensor = reply.tensors[-1] if hasattr(reply, "tensors") else reply
    tensor.data = bytes([tensor.data[0] ^ 1]) + tensor.data[1:]
    return reply


def misplace(chunk, _):
    chunk.start_byte += 4
    return chunk


def end_early(chunk, _):
    return None
