"""Runs unmodified PyTorch programs on a Tensorand stream.

with tensorand.torch.use("torch-cuda:a100"):
    torch.manual_seed(0)
    train()
"""

from tensorand.torch._errors import UnservedError, UnservedWarning
from tensorand.torch._materialize import defer, materialize
from tensorand.torch._use import use

__all__ = ["UnservedError", "UnservedWarning", "defer", "materialize", "use"]
