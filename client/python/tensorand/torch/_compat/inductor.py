"""The private names of PyTorch's compiler."""

from torch._inductor import config

__all__ = ["config"]
