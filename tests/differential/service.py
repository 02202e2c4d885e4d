"""Makes calls on a real tensorand-server, through the stock stubs."""

import contextlib
import subprocess

import grpc
import numpy as np
from tensorand.v1 import service_pb2, service_pb2_grpc, tensor_pb2

from tests.differential.values import index_of


def _bytes_of(key, values):
    is_integer = key in ("low", "high_inclusive", "n") and isinstance(values[0], int)
    return np.array(values, "<i8" if is_integer else "<f8").tobytes()


def _tensor(call):
    message = tensor_pb2.TensorSpec.DESCRIPTOR.fields_by_name[call["op"].replace("-", "_")]
    names = [field.name.removesuffix("_inclusive") for field in message.message_type.fields]
    parameters = {key: call[key] for key in names if key in call}
    if call["op"] == "randint":
        parameters["high_inclusive"] = (np.array(parameters.pop("high")) - 1).tolist()
    operands = [
        {"parameter": key, "shape": [len(values)], "data": _bytes_of(key, values)}
        for key, values in parameters.items()
        if isinstance(values, list)
    ]
    for operand in operands:
        del parameters[operand["parameter"]]
    return {
        "operands": operands,
        "shape": call["shape"],
        "dtype": f"DTYPE_{call['dtype'].upper()}",
        call["op"].replace("-", "_"): parameters,
    }


class Service:
    def __init__(self, channel):
        self._stub = service_pb2_grpc.TensorandStub(channel)

    def gpu_geometry(self):
        """Of gpu:0; empty if there is none."""
        devices = self._stub.ListDevices(service_pb2.ListDevicesRequest()).devices
        return next((device.geometry for device in devices if device.name == "gpu:0"), "")

    def seed(self, stream, seed, offset=0):
        self._set(tensor_pb2.State(format_version=1, stream=stream, seed=seed, offset=offset))

    def draw(self, call, run_on="cpu", portable=False):
        ranges = [{"start": part.start, "stop": part.stop} for part in index_of(call)]
        arithmetic = "ARITHMETIC_PORTABLE" if portable else "ARITHMETIC_HARDWARE"
        request = service_pb2.DrawRequest(
            tensor=_tensor(call),
            source={"op_seed": call.get("op_seed"), "arithmetic": arithmetic},
            delivery={
                "selection": {"box": {"ranges": ranges}},
                "run_on": run_on,
                "no_fallback": call["op"] != "permutation",
            },
        )
        return b"".join(chunk.data for chunk in self._stub.StreamDraw(request))

    def framework_state(self):
        (current,) = self._stub.GetState(service_pb2.GetStateRequest()).states
        return self._stub.EncodeFrameworkState(current.state).data

    def set_framework_state(self, stream, data):
        state = service_pb2.FrameworkState(stream=stream, data=data)
        self._set(self._stub.DecodeFrameworkState(state))

    def _set(self, state):
        self._stub.SetState(service_pb2.SetStateRequest(states=[state]))


@contextlib.contextmanager
def serving(folder):
    command = [folder / "tensorand-server", "--listen=127.0.0.1:0", "--state=memory"]
    with subprocess.Popen([*command, "--memory-budget=4GiB"], stdout=subprocess.PIPE) as server:
        try:
            address = server.stdout.readline().decode().removeprefix("listening on ").strip()
            with grpc.insecure_channel(address) as channel:
                yield Service(channel)
        finally:
            server.terminate()
