"""Seeds, generators, saved states and a side stream."""

import io

import torch


def show(name, tensor):
    print(name, tensor.device, tensor.tolist())


torch.manual_seed(18)
torch.cuda.manual_seed(1818)
print(torch.initial_seed(), torch.cuda.initial_seed())
show("host", torch.rand(3))
show("card", torch.rand(3, device="cuda:0"))

own = torch.Generator(device="cuda").manual_seed(7)
show("own generator", torch.randn(3, device="cuda", generator=own))
print(own.initial_seed(), own.get_offset(), own.get_state().tolist())

with torch.random.fork_rng(devices=[0]):
    torch.manual_seed(99)
    show("forked", torch.rand(3, device=0))
show("after the fork", torch.rand(3, device="cuda"))

file = io.BytesIO()
weight = torch.empty(3, device="cuda").uniform_(-1, 1)
torch.save(
    {"weight": weight, "cpu": torch.get_rng_state(), "cuda": torch.cuda.get_rng_state_all()}, file
)
show("before loading", torch.randn_like(weight))
file.seek(0)
saved = torch.load(file)
torch.set_rng_state(saved["cpu"])
torch.cuda.set_rng_state_all(saved["cuda"])
show("after loading", torch.randn_like(saved["weight"]))
show("back on the host", torch.randn_like(saved["weight"].cpu()))

stream = torch.cuda.Stream()
with torch.cuda.stream(stream):
    noise = torch.randint(1000, (3,), device="cuda")
torch.cuda.current_stream().wait_stream(stream)
show("side stream", noise)
