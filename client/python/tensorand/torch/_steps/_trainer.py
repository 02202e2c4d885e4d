"""Puts each training step of a Hugging Face Trainer inside `step`."""

from __future__ import annotations

import contextlib
import functools
from typing import Any

from tensorand._core import _arguments
from tensorand._core._errors import FailedPreconditionError
from tensorand.torch._session import sessions
from tensorand.torch._steps._step import step


def _rows(trainer: Any, inputs: Any, earlier: int) -> range:
    """Its loader deals consecutive batches to the ranks in turn, `earlier` times in this step."""
    from accelerate.utils import find_batch_size  # type: ignore[import-untyped]

    args, accelerator = trainer.args, trainer.accelerator
    if args.n_gpu > 1 or trainer.get_cp_size() * trainer.get_sp_size() > 1:
        raise FailedPreconditionError(
            "trainer: it splits a batch in ways that use_steps cannot see (DataParallel, or "
            "context or sequence parallelism); give each GPU a process, or use `step` and `declare`"
        )
    replicas = trainer.get_tp_size()
    ranks, rank = args.world_size // replicas, args.process_index // replicas
    dealt = trainer.get_total_train_batch_size(args) // args.gradient_accumulation_steps
    share = dealt // ranks // (ranks if accelerator.split_batches else 1)
    size = find_batch_size(inputs)
    if size > share or (size < share and not accelerator.gradient_state.end_of_dataloader):
        raise FailedPreconditionError(
            f"trainer: a batch has {size} rows for {share} samples, so their places are unknown; "
            "use `step` in training_step"
        )
    first = (earlier * ranks + rank) * share
    return range(first, first + size)


def use_steps(trainer: Any) -> None:
    """Gives a Hugging Face Trainer the same masks for any number of ranks and of accumulated parts.

    If no stream has been chosen, its `train` runs under `use("native")`.
    """
    from tensorand.torch._use import use

    if not hasattr(trainer, "training_step"):
        raise _arguments.refusal("trainer", trainer, "a Hugging Face Trainer")
    train, training_step = trainer.train, trainer.training_step
    parts: list[int] = []  # the step's number, once for each of its parts so far

    @functools.wraps(train)
    def train_on_native(*args: Any, **kwargs: Any) -> Any:
        parts.clear()
        with contextlib.nullcontext() if sessions else use("native"):
            return train(*args, **kwargs)

    @functools.wraps(training_step)
    def training_step_inside(model: Any, inputs: Any, *args: Any, **kwargs: Any) -> Any:
        number = trainer.state.global_step
        if number not in parts:
            parts.clear()
        rows = _rows(trainer, inputs, len(parts))
        parts.append(number)
        with step(model, number, rows=rows):
            return training_step(model, inputs, *args, **kwargs)

    trainer.train, trainer.training_step = train_on_native, training_step_inside
