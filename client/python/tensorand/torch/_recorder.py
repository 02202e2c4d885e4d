"""Runs a model's construction on the meta device, and records how to make each tensor later."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

from tensorand.torch import _compat, _fill
from tensorand.torch._call import Call
from tensorand.torch._compat import pytree
from tensorand.torch._errors import CannotServeError, UnservedError
from tensorand.torch._history import Draw, Memory, Operation, Replay, View
from tensorand.torch._scalar_fills import SCALAR_FILLS
from tensorand.torch._session import sessions
from tensorand.torch._stand_in import running

_META = torch.device("meta")
# PyTorch makes these from an empty tensor and a scalar fill.
_RANDOM_FACTORIES = {"rand", "randn", "randint", "rand_like", "randn_like", "randint_like"}
_NEEDS_VALUES = {torch.Tag.data_dependent_output, torch.Tag.dynamic_output_shape}


def view_of(value: Any) -> View | None:
    """None unless it is a tensor whose making has been recorded."""
    if not isinstance(value, Tensor) or not value.is_meta or value.layout != torch.strided:
        return None
    memory = getattr(value.untyped_storage(), "tensorand_memory", None)
    return None if memory is None else View.of(value, memory)


class Disguise(TorchFunctionMode):
    """Initialisers skip meta tensors, so ours answer as the real ones would."""

    def __torch_function__(self, func: Any, _: Any, args: Any = (), kwargs: Any = None) -> Any:
        name = getattr(getattr(func, "__self__", func), "__name__", "")
        if args and (view := view_of(args[0])) is not None:
            device = view.memory.device
            if name == "device":
                return device
            if name in ("is_meta", "is_cpu", "is_cuda"):
                return name == f"is_{device.type}"
            if name in ("tolist", "numpy", "__array__"):
                with _compat.disable_dispatch_modes():
                    return func(Replay().whole(view), *args[1:], **(kwargs or {}))
        return func(*args, **(kwargs or {}))


class Recorder(_compat.TorchDispatchMode):
    def __init__(self) -> None:
        super().__init__()  # type: ignore[no-untyped-call]

    def __torch_dispatch__(self, func: Any, _: Any, args: Any = (), kwargs: Any = None) -> Any:
        with _compat.DisableTorchFunction():
            return self._dispatch(func, args, kwargs or {})

    def _dispatch(self, operator: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        tensors = [one for one in pytree.tree_leaves((args, kwargs)) if isinstance(one, Tensor)]
        recorded = [view for one in tensors if (view := view_of(one)) is not None]
        is_factory = not tensors and any(
            a.name == "device" for a in _compat.schema_of(operator).arguments
        )
        on_meta = sum(one.is_meta for one in tensors) > len(recorded)
        if (
            on_meta
            or not (recorded or is_factory)
            or (is_factory and kwargs.get("device") == _META)
        ):
            return operator(*args, **kwargs)
        if running.card is not None:  # The meta device has no room for a stand-in's marks.
            return self._run_now(operator, args, kwargs)
        written = _compat.written_by(operator, args, kwargs)
        if torch.Tag.nondeterministic_seeded in operator.tags:
            return self._draw(operator, args, kwargs)
        if operator.is_view or operator.overloadpacket.__name__ in (
            "t_",
            "transpose_",
            "squeeze_",
            "unsqueeze_",
            "detach_",
        ):
            return operator(*args, **kwargs)
        if _NEEDS_VALUES & set(operator.tags) or not all(one.is_meta for one in written):
            return self._run_now(operator, args, kwargs)
        try:
            return self._record(operator, args, kwargs, recorded)
        except NotImplementedError:  # It has no kernel for the meta device.
            return self._run_now(operator, args, kwargs)

    def _draw(self, operator: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        name = operator.name().removeprefix("aten::")
        if name.partition(".")[0] in _RANDOM_FACTORIES and "out" not in kwargs:
            with self:
                key = _compat.DispatchKey.CompositeExplicitAutograd
                return _compat.kernel_caller_of(operator)(key, *args, **kwargs)
        target = view_of(args[0]) if name in SCALAR_FILLS else None
        source = sessions[-1].source_for(target.memory.device.type) if target else None
        if target is None or source is None or (name, target.dtype) == ("random_", torch.int32):
            return self._run_now(operator, args, kwargs)
        call = Call(sessions[-1], source, name, target.memory.device, kwargs.get("generator"))
        order = tuple(_fill.order_of(call, _fill.whole_of(args[0])))
        try:
            distribution = SCALAR_FILLS[name](target.dtype, *args[1:])
            recipe = _fill.reserve(call, args[0], distribution)
        except CannotServeError:
            return self._run_now(operator, args, kwargs)
        target.memory.writes.append(Draw(target, recipe, order))
        return args[0]

    def _record(
        self, operator: Any, args: tuple[Any, ...], kwargs: dict[str, Any], recorded: list[View]
    ) -> Any:
        views: dict[int, View | Tensor] = {}

        def keep(tensor: Tensor) -> View | Tensor:
            if id(tensor) not in views:
                views[id(tensor)] = view_of(tensor) or tensor.detach().clone()
            return views[id(tensor)]

        def to_meta(tensor: Tensor) -> Tensor:
            return tensor if tensor.ndim == 0 and tensor.is_cpu else tensor.to(_META)

        # PyTorch's own code sees the meta device, and means the device of the tensor it asked.
        usual = max((one.memory.device for one in recorded), key=str, default=torch.device("cpu"))
        device = usual if kwargs.get("device") in (None, _META) else kwargs["device"]
        places = any(one.name == "device" for one in _compat.schema_of(operator).arguments)
        kept = pytree.tree_map_only(
            Tensor, keep, (args, kwargs | ({"device": device} if places else {}))
        )
        meta_args, meta_kwargs = pytree.tree_map_only(Tensor, to_meta, (args, kwargs))
        results = operator(*meta_args, **meta_kwargs | ({"device": _META} if places else {}))

        written = _compat.written_by(operator, args, kwargs)
        for tensor in written:
            target = views[id(tensor)]
            if not isinstance(target, View) or target.shape != tensor.shape:
                raise UnservedError(f"{operator}: defer() cannot follow a tensor that is resized")
            target.memory.writes.append(Operation(target, operator, kept))
        for number, tensor in enumerate([] if written else pytree.tree_leaves(results)):
            if isinstance(tensor, Tensor) and view_of(tensor) is None:
                storage = tensor.untyped_storage()
                memory = vars(storage)["tensorand_memory"] = Memory(storage.nbytes(), device)
                memory.writes.append(Operation(View.of(tensor, memory), operator, kept, number))
        return results

    def _run_now(self, operator: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        """For what needs values. Its results are real, or constants where it writes in place."""
        replay, real = Replay(), {}
        written = _compat.written_by(operator, args, kwargs)

        def make(tensor: Tensor) -> Tensor:
            if id(tensor) not in real:
                view = view_of(tensor)
                mine = any(tensor is one for one in written)
                real[id(tensor)] = (Replay() if mine else replay).whole(view) if view else tensor
            return real[id(tensor)]

        real_args, real_kwargs = pytree.tree_map_only(Tensor, make, (args, kwargs))
        results = operator(*real_args, **real_kwargs)
        for tensor in written:
            if (view := view_of(tensor)) is not None:
                self._record(torch.ops.aten.copy_.default, (tensor, real[id(tensor)]), {}, [view])
        return written[0] if len(written) == 1 and isinstance(results, Tensor) else results
