"""Compiles the attention kernels for a card that is not here, and prints their shared memory."""

import itertools
import sys
from types import SimpleNamespace

import torch
import triton
from tensorand.torch._attention import _fused
from triton.backends.compiler import GPUTarget


def compile_only(kernel, grid, tensors, numbers, stages):
    print(kernel.warmup(*tensors, *numbers, grid=grid, num_stages=stages).metadata.shared)


card = SimpleNamespace(
    get_current_device=lambda: 0,
    get_current_stream=lambda _: 0,
    get_current_target=lambda: GPUTarget("cuda", int(sys.argv[1]), 32),
)
triton.runtime.driver.set_active(card)
_fused._launch = compile_only
for dtype, width in itertools.product([torch.bfloat16, torch.float32], [64, 128]):
    q = torch.zeros(2, 2, 256, width, dtype=dtype, requires_grad=True)
    bias, kept = torch.zeros(2, 2, 256, 256), _fused.empty_bits(q, 256)
    settings = _fused.Settings(0.1, 0.9, False)
    _fused.FusedAttention.apply(q, q, q, bias, kept, settings).backward(q)
