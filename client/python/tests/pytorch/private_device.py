"""Adds a PrivateUse1 device, and checks its draws. Run it with `tensorand run --stream=native`."""

import pytest
import tensorand
import torch
from tensorand.torch import UnservedError, use
from torch.nn import functional
from torch.utils import backend_registration

backend_registration._setup_privateuseone_for_python_backend("toy")
library, memories = torch.library.Library("aten", "IMPL"), {}


def empty(size, *_, dtype=None, **__):
    tensor = torch._C._acc.create_empty_tensor(size, dtype or torch.float32)
    memories[tensor._cdata] = torch.zeros(size, dtype=dtype)
    return tensor


def memory_of(tensor):
    return tensor if tensor.is_cpu else memories[tensor._cdata]


def copy(source, target, non_blocking=False):
    memory_of(target).copy_(memory_of(source))
    return target


def sevens(tensor, *_, **__):
    memory_of(tensor).fill_(7)
    return tensor


kernels = {"empty.memory_format": empty, "empty_strided": empty, "_copy_from": copy}
kernels |= {"uniform_": sevens, "randn": lambda size, **_: sevens(empty(size))}
for name, kernel in kernels.items():
    library.impl(name, kernel, "PrivateUse1")


def draws(device):
    torch.manual_seed(5)
    chances, x = torch.full([3, 8], 0.5).to(device), torch.ones(1, 1, 8, 8).to(device)
    drawn = [
        torch.rand(9, device=device),
        torch.randn(4, 5, device=device),
        torch.empty(6, device=device).uniform_(2, 3),
        torch.randperm(30, device=device),
        torch.randint(9, [20], out=torch.empty(20, dtype=torch.int64, device=device)),
        torch.bernoulli(chances),
        torch.normal(chances, chances),
        torch.multinomial(chances, 2),
        functional.dropout(x, 0.3),
        torch.rand(3, device=device, generator=torch.Generator().manual_seed(1)),
    ]
    assert {one.device.type for one in drawn} == {device}
    return [one.cpu().tolist() for one in drawn]


assert draws("toy") == draws("cpu")
assert draws("toy")[0] == tensorand.Generator(5).uniform(9).tolist()
for stream in ("torch-cpu", "torch-cuda:a100"):
    with use(stream):
        expected = draws("cpu")
        assert draws("toy") == expected


def attended(device):
    x = torch.linspace(0, 1, 64).view(1, 1, 8, 8).to(device)
    torch.manual_seed(5)
    return functional.scaled_dot_product_attention(x, x, x, dropout_p=0.5).cpu()


with use("torch-cuda:a100"):
    assert torch.equal(attended("toy"), attended("cpu"))

with use(cuda="torch-cuda:a100"):
    assert draws("toy") == expected
    on_the_cpu = torch.rand(3)
    assert torch.equal(on_the_cpu, torch.rand(3, generator=torch.Generator().manual_seed(5)))
with use(cpu="native"):
    assert torch.randn(2, device="toy").cpu().tolist() == [7, 7]
with pytest.raises(UnservedError, match="only that device has it"):
    torch._fused_dropout(torch.empty(3, device="toy"), 0.5)
print("checked")
