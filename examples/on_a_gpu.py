"""Plain PyTorch, written for a GPU. Under `tensorand run` it gets an A100's numbers on a CPU."""

import torch

torch.manual_seed(42)
print(torch.cuda.get_device_name(), torch.randn(4, device="cuda"))
print(torch.nn.functional.dropout(torch.ones(8).cuda(), 0.5))
