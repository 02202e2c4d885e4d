"""Trains a model under each layout, and gives its losses."""

import contextlib
import itertools

import tensorand.torch
import torch
import torch.distributed as dist
from models import BATCH, built, share_of_loss
from torch import nn
from torch.distributed._composable import checkpoint
from torch.distributed.device_mesh import DeviceMesh
from torch.distributed.fsdp import fully_shard
from torch.distributed.pipelining import PipelineStage, Schedule1F1B
from torch.distributed.tensor import DTensor
from torch.distributed.tensor.parallel import parallelize_module

STEPS = 20


def without_step(*_, **__):
    return contextlib.nullcontext()


class Training:
    def __init__(self, kind, step=tensorand.torch.step):
        self.kind, self.step, self.model = kind, step, built(kind)

    def _update(self):
        """Plain gradient descent, which keeps no state and takes any mix of tensors."""
        with torch.no_grad():
            for parameter in self.model.parameters():
                if parameter.grad is not None:
                    values, gradient = parameter, parameter.grad
                    if isinstance(parameter, DTensor):
                        values, gradient = values.to_local(), gradient.to_local()
                    values.sub_(gradient, alpha=0.1)
                    parameter.grad = None

    def _run(self, model, parts, group=None, steps=range(STEPS)):
        """`group` has the ranks that hold the other parts, and whose gradients are averaged."""
        losses = torch.zeros(len(steps), dtype=torch.float64)
        device = next(model.parameters()).device
        for i, n in enumerate(steps):
            inputs, labels = (one.to(device) for one in self.kind.batch(n))
            for rows in parts:
                with self.step(model, n, rows=rows):
                    loss = share_of_loss(model(inputs[list(rows)]).logits, labels[list(rows)])
                    (loss * (1 if group is None else group.size())).backward()
                losses[i] += loss.item()
            self._update()
        if group is not None:
            dist.all_reduce(losses, group=group)
        return losses.tolist()

    def one_process(self, steps=range(STEPS)):
        return self._run(self.model, [range(BATCH)], steps=steps)

    def accumulation(self, steps=range(STEPS)):
        """In uneven parts, out of order. One has as many rows as a sample has tokens."""
        return self._run(self.model, [range(4, 12), [3], [2, 0, 1]], steps=steps)

    def ddp(self, group, steps=range(STEPS)):
        """Each rank has the rows that a DistributedSampler would deal it."""
        model = nn.parallel.DistributedDataParallel(self.model, process_group=group)
        return self._run(model, [range(group.rank(), BATCH, group.size())], group, steps)

    def fsdp(self, mesh):
        for module in (*self.kind.layers(self.model), self.model):
            fully_shard(module, mesh=mesh)
        rows = [range(7), range(7, BATCH)][mesh.get_local_rank()]
        return self._run(self.model, [rows], mesh.get_group())

    def _split_tensors(self, mesh):
        for layer in self.kind.layers(self.model):
            parallelize_module(layer, mesh, self.kind.plan())

    def tensor_parallel(self, mesh):
        self._split_tensors(mesh)
        return self.one_process()

    def fsdp_over_tensor_parallel(self, mesh):
        """With recomputation, as such a model would have."""
        self._split_tensors(mesh["tensor"])
        for layer in self.kind.layers(self.model):
            checkpoint(layer, preserve_rng_state=False)
        return self.fsdp(mesh["data"])

    def pipeline(self, group):
        index, module = group.rank(), nn.Module()
        module.whole, module.forward = self.model, lambda x: self.kind.stage(self.model, index, x)
        stage = PipelineStage(module, index, 2, torch.device("cpu"), group=group)
        schedule, losses = Schedule1F1B(stage, 3, share_of_loss, scale_grads=False), []
        for n in range(STEPS):
            (inputs, labels), shares = self.kind.batch(n), []
            with self.step(self.model, n, rows=range(BATCH)):
                if stage.is_first:
                    schedule.step(inputs)
                else:
                    schedule.step(target=labels, losses=shares)
            losses.append(sum(one.item() for one in shares))
            self._update()
        return losses if stage.is_last else None

    def resumed(self, two, three, path):
        """Only the weights are saved. The third rank has drawn nothing before it joins."""
        losses = []
        if three.rank() < 2:
            losses = self.ddp(two, range(STEPS // 2))
        if three.rank() == 0:
            torch.save(self.model.state_dict(), path)
        dist.barrier(three)
        self.model = built(self.kind)
        self.model.load_state_dict(torch.load(path))
        losses += self.ddp(three, range(STEPS // 2, STEPS))
        return losses if three.rank() == 0 else None


def every_layout(rank, folder, models, step=tensorand.torch.step):
    """This rank's curves, by "model, layout". Ranks that a layout leaves free run another."""
    mesh = DeviceMesh("cpu", [[0, 1], [2, 3]], mesh_dim_names=("data", "tensor"))
    pair, three = mesh["tensor"], dist.new_group([0, 1, 2])
    two = pair.get_group()
    layouts = {
        "FSDP2 over tensor parallelism": (range(4), Training.fsdp_over_tensor_parallel, mesh),
        "DDP on 3 ranks": (range(3), Training.ddp, three),
        "resumed on another number of ranks": (
            range(3),
            Training.resumed,
            two,
            three,
            folder / "w",
        ),
        "one process": ([3], Training.one_process),
        "accumulation": ([3], Training.accumulation),
        "DDP on 2 ranks": ([0, 1], Training.ddp, two),
        "tensor parallelism": ([0, 1], Training.tensor_parallel, pair),
        "FSDP2": ([2, 3], Training.fsdp, pair),
        "pipelining": ([2, 3], Training.pipeline, two),
    }
    curves = {}
    for (layout, (ranks, train, *args)), name in itertools.product(layouts.items(), models):
        if rank in ranks and (losses := train(Training(models[name], step), *args)) is not None:
            curves[f"{name}, {layout}"] = losses
    return curves
