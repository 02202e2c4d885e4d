"""The private names by which a step follows modules, pipelines, recomputation and Dynamo."""

from __future__ import annotations

import contextlib
import operator
import re
import sys
from collections.abc import Callable, Iterator
from typing import Any

import torch

from tensorand._intercept._patches import patched

# Functions whose frames tell where a draw is.
MODULE_CALL = "_wrapped_call_impl"  # has `self`, `args` and `kwargs`
BACKWARD = "_engine_run_backward"
STAGE_CALL = "forward_one_chunk"  # `self` is the stage
MICRO_BATCH_IN = {STAGE_CALL: "fwd_chunk_id", "_maybe_compute_loss": "mb_index"}
SCHEDULE_RUN = "_step_microbatches"  # `self` is the schedule
SCHEDULE_REHEARSALS = ("_initialize_stage", "_initialize_stages")  # likewise; they find shapes

micro_batches_of: Callable[[Any], int] = operator.attrgetter("_n_microbatches")
children_of: Callable[[Any], dict[str, Any]] = operator.attrgetter("_modules")
WRAPPED = frozenset(["_orig_mod", "_checkpoint_wrapped_module", "_fsdp_wrapped_module"])
IS_REPLICA = "_is_replica"  # of a module that DataParallel runs in a thread
LATER_CALL = re.compile(r"@\d+$")  # An exported model has a copy of a module for each call.

current_backward: Callable[[], int] = torch._C._current_graph_task_id
NO_BACKWARD = -1

CHECKPOINT = "torch.utils.checkpoint"
DYNAMO_UTILS = "torch._dynamo.utils"


def default_store() -> Any:
    return torch.distributed.distributed_c10d._get_default_store()


def count_collectives() -> int:
    """On the group of all ranks. A back end that does not count them gives 0."""
    world: Any = torch.distributed.group.WORLD
    try:
        return int(world._get_sequence_number_for_group())
    except RuntimeError:
        return 0


def is_fake(tensor: torch.Tensor) -> bool:
    return isinstance(tensor, torch._subclasses.FakeTensor)


@contextlib.contextmanager
def recomputing_with(wrap: Callable[[Any], Any]) -> Iterator[None]:
    """Each checkpoint calls `wrap(function)` as it begins, and later recomputes with the result."""
    module = sys.modules[CHECKPOINT]
    begin, forward = module._CheckpointFrame.__init__, module.CheckpointFunction.forward

    def begin_wrapped(frame: Any, function: Any, *args: Any, **kwargs: Any) -> None:
        begin(frame, wrap(function), *args, **kwargs)

    def forward_wrapped(context: Any, function: Any, *args: Any) -> Any:
        again = wrap(function)
        result = forward(context, function, *args)
        context.run_function = again
        return result

    with (
        patched(module._CheckpointFrame, __init__=begin_wrapped),
        patched(module.CheckpointFunction, forward=staticmethod(forward_wrapped)),
    ):
        yield


def breaking_graphs(
    is_wanted: Callable[[], bool], at: Callable[[Any, Any, Any], bool], why: str
) -> contextlib.AbstractContextManager[None]:
    """Dynamo leaves out of its graphs each call that reaches `at(operator, args, kwargs)`, and each
    that makes a DTensor local."""
    utils = sys.modules[DYNAMO_UTILS]
    run_node = utils.run_node

    def run_or_break(output: Any, node: Any, *rest: Any) -> Any:
        if not is_wanted():
            return run_node(output, node, *rest)
        mode = output.fake_mode
        dispatch, reached = mode.dispatch, ["to_local" in node.name or "full_tensor" in node.name]

        def watch(function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
            reached.append(at(function, args, kwargs or {}))
            return dispatch(function, types, args, kwargs or {})

        with patched(mode, dispatch=watch):
            result = run_node(output, node, *rest)
        if any(reached):
            raise torch._dynamo.exc.Unsupported(why)
        return result

    return patched(utils, run_node=run_or_break)
