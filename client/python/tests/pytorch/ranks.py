"""One of two ranks. `python ranks.py RANK STORE` fails unless its shards are the eager model's."""

import sys

import torch
import torch.distributed as dist
import transformers
from tensorand.torch import defer, materialize, use
from torch.distributed import tensor as dtensor
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.fsdp import fully_shard


def build():
    sizes = {"hidden_size": 18, "intermediate_size": 35, "vocab_size": 101, "head_dim": 6}
    heads = {"num_attention_heads": 3, "num_key_value_heads": 3, "num_hidden_layers": 2}
    config = transformers.LlamaConfig(**sizes, **heads, tie_word_embeddings=True, pad_token_id=70)
    return transformers.LlamaForCausalLM(config)


def check_model(mesh):
    torch.manual_seed(0)
    eager, after = build(), torch.rand(3)
    torch.manual_seed(0)
    model = defer(build)
    assert torch.equal(torch.rand(3), after)
    for part in (*model.model.layers, model):
        fully_shard(part, mesh=mesh)
    materialize(model)
    for ours, theirs in zip(model.parameters(), eager.parameters(), strict=True):
        assert ours.to_local().numel() < theirs.numel()
        assert torch.equal(ours.full_tensor(), theirs)
    torch.testing.assert_close(list(model.buffers()), list(eager.buffers()), rtol=0, atol=0)

    ids = torch.arange(20).reshape(2, 10)
    for one in (model, eager):
        optimiser = torch.optim.SGD(one.parameters(), lr=0.1)
        one(ids, labels=ids).loss.backward()
        optimiser.step()
    torch.testing.assert_close(model(ids).logits, eager(ids).logits)


DRAWS = [
    lambda x: x.uniform_(),
    lambda x: x.t().normal_(),
    lambda x: x.exponential_(),
    lambda x: x.random_(9),
    lambda x: torch.randn_like(x.t()),
    lambda x: torch.bernoulli(x),
    lambda x: torch.normal(x, x),
    lambda x: torch.nn.functional.dropout(x, 0.3),
    lambda x: torch.multinomial(x, 1),
    lambda x: torch.nn.init.trunc_normal_(x),
]


def check_tensors(mesh):
    for placement in (dtensor.Shard(0), dtensor.Shard(1), dtensor.Replicate()):
        for shape in ((37, 12), (1, 20)):
            for number, draw in enumerate(DRAWS):
                torch.manual_seed(1)
                whole = draw(torch.full(shape, 0.5)), torch.rand(3)
                torch.manual_seed(1)
                part = draw(dtensor.full(shape, 0.5, device_mesh=mesh, placements=[placement]))
                assert torch.equal(part.full_tensor(), whole[0]), (placement, shape, number)
                assert torch.equal(torch.rand(3), whole[1]), (placement, shape, number)
            torch.manual_seed(1)
            made = dtensor.randn(shape, device_mesh=mesh, placements=[placement])
            torch.manual_seed(1)
            assert torch.equal(made.full_tensor(), torch.randn(shape))


if __name__ == "__main__":
    dist.init_process_group("gloo", f"file://{sys.argv[2]}", rank=int(sys.argv[1]), world_size=2)
    mesh = init_device_mesh("cpu", (2,))
    for stream in ("native", "torch-cpu", "torch-cuda:a100"):
        with use(stream):
            check_model(mesh)
            check_tensors(mesh)
    dist.destroy_process_group()
