import pytest
import torch  # noqa: F401 - First, or Paddle loads a C++ library that is too old for it.

STREAMS = ["native", "torch-cpu", "torch-cuda@2.14:a100", "paddle-cpu", "paddle-gpu:a100"]


@pytest.fixture(params=STREAMS)
def stream(request):
    return request.param
