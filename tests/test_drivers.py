"""A GPU that cannot be used is reported with the reason, and is never chosen."""

import subprocess

import pytest
from tensorand.v1 import service_pb2 as pb

from tests.harness import refused

# All that the CUDA runtime asks of a driver before it finds it too old.
OLD_DRIVER = "int cuDriverGetVersion(int* version) { *version = 11080; return 0; }"
REASON = "the NVIDIA driver is too old: it supports CUDA 11.8, and Tensorand needs 12.0 or later"


@pytest.fixture
def with_old_driver(start_server, server, tmp_path):
    kernels = server.stub.ListKernels(pb.ListKernelsRequest()).kernels
    if not any(kernel.backend == "cuda" for kernel in kernels):
        pytest.skip("this build has no CUDA")
    command = ["gcc", "-shared", "-fPIC", "-xc", "-", "-o", tmp_path / "libcuda.so.1"]
    subprocess.run(command, input=OLD_DRIVER, text=True, check=True)
    return start_server(environment={"LD_LIBRARY_PATH": str(tmp_path)})


def test_the_log_and_the_list_of_devices_give_the_reason(with_old_driver):
    listed = with_old_driver.stub.ListDevices(pb.ListDevicesRequest())
    assert [device.name for device in listed.devices] == ["cpu"]
    assert [(gpu.name, gpu.reason.startswith(REASON)) for gpu in listed.unusable] == [("gpu", True)]
    assert REASON in with_old_driver.cli()("devices")
    assert REASON in with_old_driver.log()


def test_a_draw_on_it_is_refused_with_the_reason_and_moves_nothing(with_old_driver):
    stub = with_old_driver.stub
    stub.Seed(pb.SeedRequest(seed=1))
    tensor = {"shape": [4], "uniform": {}}
    with refused("NOT_FOUND", f"device: gpu:0 cannot be used: {REASON}"):
        stub.Draw(pb.DrawRequest(tensor=tensor, source={"device": "gpu:0"}))
    with refused("NOT_FOUND", f"run_on: gpu:0 cannot be used: {REASON}"):
        stub.Draw(pb.DrawRequest(tensor=tensor, delivery={"run_on": "gpu:0"}))
    for device in ("cpu", "gpu:0"):
        assert stub.GetState(pb.GetStateRequest(device=device)).states[0].state.offset == 0


def test_nothing_is_reported_of_a_machine_whose_gpus_are_fine_or_absent(stub):
    assert not stub.ListDevices(pb.ListDevicesRequest()).unusable
