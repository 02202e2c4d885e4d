"""Remembers what a kernel's call came to. Working out a small draw takes longer than making it.

A plan holds the call's Spec and its generator. The kernels reserve and check its draw as any other.
"""

from __future__ import annotations

import contextlib
from typing import Any

import torch
from torch import Tensor

from tensorand._core._errors import InvalidArgumentError
from tensorand._core._native import kernels
from tensorand.torch import _call, _compat, _positions
from tensorand.torch._call import Call
from tensorand.torch._card import Kernel
from tensorand.torch._compat.inductor import is_running_a_graph
from tensorand.torch._compiled import why_refused_in_graphs
from tensorand.torch._errors import CannotServeError
from tensorand.torch._fill import draw, is_shard, spec_for
from tensorand.torch._operators import is_pytorchs_to_draw, one_draw_for
from tensorand.torch._routing import call_of, host
from tensorand.torch._session import sessions
from tensorand.torch._sources import Plan
from tensorand.torch._stand_in import card_of
from tensorand.torch._steps import may_be_keyed

_MOST_PLANS = 1024
_MOST_UNDER_LOCK = 2**14  # bytes
_read = kernels.CallReader.of(_compat.LIBRARY, Tensor, torch.nn.Parameter, torch.Generator).read


def _no_plan(*_: Any) -> bool:
    return False


def _pytorchs_plan(call: Call, pytorchs: Kernel) -> Plan:
    is_count_safe = _positions.count_check(call.generator)
    call.position()  # It tells the watch of a draw.

    def follow(_: int, args: tuple[Any, ...], kwargs: dict[str, Any]) -> bool:
        with _call.lock:
            return is_count_safe() and pytorchs(*args, **kwargs) is not None

    return follow


def _our_plan(call: Call, spec: kernels.Spec, tensor: Tensor, may_be_refused: bool) -> Plan:
    size, gpu = tensor.nbytes, tensor.get_device()
    generator, shared = call.position()
    is_short = gpu < 0 and size <= _MOST_UNDER_LOCK and call.session.trace is None
    position = call.source.position_in(generator) if is_short else None

    def follow(address: int, _: tuple[Any, ...], __: dict[str, Any]) -> bool:
        if may_be_refused and is_running_a_graph():
            return False
        if position is not None and not (shared and torch.cuda.is_initialized()):
            with _call.lock:
                return position.fill(spec, size, address) is not None
        if gpu >= 0 and _compat.is_capturing():
            return False
        queue = _compat.current_raw_stream(gpu) if gpu >= 0 else 0
        try:
            draw(call, spec, (address, size, gpu, queue, None))
        except CannotServeError:  # Nothing has changed, and the general way will say why.
            return False
        return True

    return follow


def _plan(call: Call, pytorchs: Kernel, tensor: Tensor, args: tuple[Any, ...]) -> Plan:
    distribution = one_draw_for(call, tensor, args)
    if distribution is None or not tensor.is_contiguous():
        return _no_plan
    may_be_refused = why_refused_in_graphs(call, args) is not None
    if not is_pytorchs_to_draw(call, tensor, None):
        return _our_plan(call, spec_for(tensor, distribution), tensor, may_be_refused)
    return _no_plan if may_be_refused or call.session.trace else _pytorchs_plan(call, pytorchs)


def with_plans(name: str, kind: str, general: Kernel, pytorchs: Kernel) -> Kernel:
    """For an operator that fills one tensor, and takes only numbers beside it."""

    def learn(key: bytes, tensor: Tensor, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Plan:
        plan: Plan = _no_plan
        with _compat.DisableTorchFunction():
            if (call := call_of(name, kind, args, kwargs)) is not None:
                with contextlib.suppress(CannotServeError, InvalidArgumentError):
                    plan = _plan(call, pytorchs, tensor, args)
                if len(plans := call.source.plans) >= _MOST_PLANS:
                    plans.clear()
                plans[key] = plan
        return plan

    def kernel(*args: Any, **kwargs: Any) -> Any:
        try:
            session = sessions[-1]
        except IndexError:  # Another thread has ended the block.
            return general(*args, **kwargs)
        if (
            not (is_shard() or host.works_for_a_gpu or may_be_keyed())
            and (source := session.source_for(kind))
            and (read := _read(name, args, kwargs))
        ):
            key, tensor, address = read
            if not session.pretended or card_of(tensor) is None:
                plan = source.plans.get(key) or learn(key, tensor, args, kwargs)
                if plan(address, args, kwargs):
                    return tensor
        return general(*args, **kwargs)

    return kernel
