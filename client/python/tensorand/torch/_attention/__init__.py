"""Dropout that a GPU does inside another kernel: that of attention, and of recurrent layers."""

from tensorand.torch._attention._attend import attend
from tensorand.torch._attention._choice import answering_as, noted_priorities
from tensorand.torch._attention._on_gpu import run_fused_kernel
from tensorand.torch._attention._recurrent import recur
from tensorand.torch._attention._seedings import counted_seedings

__all__ = [
    "answering_as",
    "attend",
    "counted_seedings",
    "noted_priorities",
    "recur",
    "run_fused_kernel",
]
