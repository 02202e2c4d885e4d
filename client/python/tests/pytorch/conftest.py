import pytest
import torch
from tensorand.torch import _call, _kernels, _plans, _sources


@pytest.fixture(params=["cpu", "cuda"])
def device(request):
    if request.param == "cuda" and not torch.cuda.is_available():
        pytest.skip("there is no GPU")
    return request.param


@pytest.fixture(params=["native", "torch-cpu", "torch-cuda:a100"])
def stream(request):
    return request.param


@pytest.fixture
def ours_only(monkeypatch, request):
    """For a comparison with PyTorch, which proves nothing where PyTorch's own kernel draws.

    No stream is then a device's own, so what we cannot serve is refused. We must draw or refuse
    something.
    """
    if "device" in request.fixturenames:
        request.getfixturevalue("device")  # It may skip the test.
    for source in vars(_sources).values():
        if hasattr(source, "is_own"):
            monkeypatch.setattr(source, "is_own", lambda *_: False)
    served = []
    for owner, name in ((_call.Call, "move"), (_kernels, "_rehearse"), (_plans, "_our_plan")):
        usual = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *a, usual=usual: served.append(1) or usual(*a))
    yield
    assert served
