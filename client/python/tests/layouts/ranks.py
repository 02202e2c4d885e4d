"""`python ranks.py FILE` runs all that needs several ranks, and writes the results as JSON."""

import copy
import json
import os
import sys
from pathlib import Path

import tensorand.torch
import torch
import torch.distributed as dist
import transformers
from launch import on_four_ranks
from models import MODELS, WORDS, built
from tensorand.torch import declare, defer, materialize, step
from torch import nn
from torch.distributed import tensor as dtensor
from torch.distributed.device_mesh import DeviceMesh
from torch.distributed.fsdp import fully_shard
from torch.distributed.pipelining import PipelineStage, ScheduleGPipe
from torch.distributed.tensor import Replicate, Shard, parallel
from training import Training, every_layout, without_step

torch.set_num_threads(1)  # A pool of threads would not survive the fork.
BERT, TOKENS = built(MODELS["BERT"]), torch.randint(WORDS, (48, 8))


def refusal_of(action):
    """The messages of all the ranks that are refused."""
    message, messages = None, [None] * dist.get_world_size()
    try:
        action()
    except tensorand.FailedPreconditionError as error:
        message = str(error)
    dist.all_gather_object(messages, message)
    return [one for one in messages if one]


def seeds(rank, mesh):
    def open_a_step():
        with step(nn.Identity(), 0, rows=[rank]):
            pass

    actions = {
        "step": open_a_step,
        "materialize": lambda: materialize(fully_shard(defer(nn.Linear, 4, 4), mesh=mesh)),
        "a replicated DTensor": lambda: dtensor.randn(3, device_mesh=mesh),
        "a sharded DTensor": lambda: dtensor.ones(
            8, device_mesh=mesh, placements=[Shard(0)]
        ).normal_(),
    }
    results = {}
    for name, action in actions.items():
        # The first rank's seed is the same both times.
        for how, seed in (("one seed", 1337), ("a seed for each rank", 1337 + rank)):
            torch.manual_seed(seed)
            results[f"{name}, {how}"] = refusal_of(action)
    torch.manual_seed(0)
    return results


class Adapted(nn.Module):
    """As LoRA does, it drops from a layer's input after the layer, whose shard is as wide."""

    def __init__(self):
        super().__init__()
        self.up, self.down = nn.Linear(6, 24), nn.Linear(24, 6)
        self.of_input, self.of_hidden = nn.Dropout(0.5), nn.Dropout(0.5)

    def forward(self, x):
        hidden = self.up(x)
        beside = self.of_input(x)
        return self.down(self.of_hidden(hidden)) + beside


def output_of(model, x):
    with step(model, 3, rows=range(len(x))):
        out = model(x)
    return out.full_tensor() if isinstance(out, dtensor.DTensor) else out


def splits(mesh):
    """For each plan, how far its output is from that of the whole model."""
    columns, rows = parallel.ColwiseParallel, parallel.RowwiseParallel
    gathered = parallel.PrepareModuleOutput(
        output_layouts=Shard(1), desired_output_layouts=Replicate()
    )
    mlp = nn.Sequential(nn.Linear(6, 10), nn.Dropout(0.5), nn.Linear(10, 6), nn.Dropout(0.5))
    even = nn.Sequential(nn.Linear(6, 24), *mlp[1:2], nn.Linear(24, 6), *mlp[3:])
    plans = {
        "plain features": (even, {"0": columns(), "2": rows()}),
        "uneven DTensors": (mlp, {"0": columns(use_local_output=False), "2": rows()}),
        "a plain sequence": (
            even,
            {"0": columns(), "2": rows(output_layouts=Shard(1)), "3": gathered},
        ),
        "SequenceParallel": (
            even,
            {"0": columns(), "2": rows(output_layouts=Shard(1)), "3": parallel.SequenceParallel()},
        ),
        "a dropout of the layer's input": (Adapted(), {"up": columns(), "down": rows()}),
    }
    x, results = torch.randn(3, 8, 6, dtype=torch.float64), {}
    for name, (model, plan) in plans.items():
        split = parallel.parallelize_module(copy.deepcopy(model.double()), mesh, plan)
        results[name] = (output_of(split, x) - output_of(model, x)).abs().max().item()

    folding = nn.Sequential(nn.Linear(6, 24), nn.Flatten(), nn.Dropout(0.5))
    parallel.parallelize_module(folding.double(), mesh, {"0": columns()})
    results["an unclear split"] = refusal_of(lambda: output_of(folding, x))
    held = range(24)[6 * mesh.get_rank() :][:6]
    declare(folding[2], "batch (_ hidden)", hidden=held)
    kept = output_of(folding, x).view(3, 8, 6) != 0
    whole = nn.Sequential(nn.Identity(), nn.Identity(), nn.Dropout(0.5))
    wrong = kept != (output_of(whole, torch.ones(3, 8, 24))[..., held] != 0)
    results["a declared split"] = wrong.sum().item()
    return {f"{name}, rank {mesh.get_rank()}": value for name, value in results.items()}


def renumbered_stages(rank):
    """Each stage calls its own dropout "1". Those that are refused go on, so that none waits."""
    refusals = []

    class Layer(nn.Dropout):
        def forward(self, x):
            try:
                return super().forward(x)
            except tensorand.torch.UnservedError as error:
                refusals.append(error)
                return x

    def run():
        module = nn.Sequential(nn.Linear(3, 3), Layer())
        schedule = ScheduleGPipe(PipelineStage(module, rank, 4, torch.device("cpu")), 4)
        with step(module, 0, rows=range(8)), torch.no_grad():
            schedule.step(*([torch.ones(8, 3)] if rank == 0 else []))
        for error in refusals:
            raise error

    return {"renumbered stages": refusal_of(run)}


def train(model, arguments, samples):
    trainer = transformers.Trainer(model, arguments, train_dataset=samples)
    tensorand.torch.use_steps(trainer)  # the added line
    trainer.train()


def trained_by_trainer(folder, batch, parts):
    """The weights that BERT ends with, after more than an epoch. Its loss is in float64."""
    arguments = transformers.TrainingArguments(
        folder,
        per_device_train_batch_size=batch,
        gradient_accumulation_steps=parts,
        max_steps=5,
        optim="sgd",
        learning_rate=0.1,
        use_cpu=True,
        save_strategy="no",
        disable_tqdm=True,
        ddp_find_unused_parameters=False,
    )
    model = copy.deepcopy(BERT)
    model.accepts_loss_kwargs = False
    samples = [{"input_ids": one, "labels": one} for one in TOKENS]
    train(model, arguments, samples)
    return model.bert.encoder.layer[0].output.dense.weight[0].tolist()


def work(rank, folder):
    mesh = DeviceMesh("cpu", range(4))
    results = seeds(rank, mesh) | splits(mesh) | renumbered_stages(rank)
    results |= every_layout(rank, folder, MODELS)
    place = {"RANK": rank, "LOCAL_RANK": rank, "WORLD_SIZE": 4, "LOCAL_WORLD_SIZE": 4}
    os.environ.update({name: str(value) for name, value in place.items()}, MASTER_ADDR="127.0.0.1")
    return results | {"Trainer, 4 ranks of 2 parts": trained_by_trainer(folder, 2, 2)}


if __name__ == "__main__":
    for kind in MODELS.values():
        kind.build()  # Hugging Face imports a model when it is first used.
    assert transformers.Trainer
    path = Path(sys.argv[1])
    results = on_four_ranks(work)
    results["Trainer, one process"] = trained_by_trainer(path.parent, 16, 1)
    results["Trainer, 4 parts"] = trained_by_trainer(path.parent, 4, 4)
    for name, kind in MODELS.items():
        layouts = Training.one_process, Training.accumulation
        losses = [run(Training(kind, without_step), range(1))[0] for run in layouts]
        results[f"{name}, first losses without step"] = losses
    path.write_text(json.dumps(results))
