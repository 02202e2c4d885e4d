"""Runs one unedited program, and writes where it left PyTorch's generators."""

import argparse
import contextlib
import hashlib
import json
import runpy
import sys
from pathlib import Path
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode


def digest(tensor: torch.Tensor) -> str:
    """The SHA-256 of the row-major bytes."""
    flat = tensor.detach().cpu().flatten().clone(memory_format=torch.contiguous_format)
    return hashlib.sha256(flat.view(torch.uint8).numpy()).hexdigest()


def layout(tensor: torch.Tensor) -> str:
    """As in `cuda float32[2,3]`. Strides follow a slash, unless the tensor is contiguous."""
    strides = "" if tensor.is_contiguous() else f"/{list(tensor.stride())}"
    dtype = str(tensor.dtype).removeprefix("torch.")
    return f"{tensor.device.type} " + f"{dtype}{list(tensor.shape)}{strides}".replace(" ", "")


class Watcher(TorchDispatchMode):
    """Lists the random operators, and the floats that the program reads from the card."""

    supports_higher_order_operators = True

    def __init__(self) -> None:
        super().__init__()
        self.draws: list[str] = []
        self.scalars: list[float] = []

    @classmethod
    def ignore_compile_internals(cls) -> bool:
        # Otherwise torch.compile would run the program eagerly.
        return True

    def __torch_dispatch__(
        self, operator: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        kwargs = kwargs or {}
        result = operator(*args, **kwargs)
        if operator is torch.ops.aten._local_scalar_dense.default:
            if self.is_on_card(args[0]) and isinstance(result, float):
                self.scalars.append(result)
        elif torch.Tag.nondeterministic_seeded in getattr(operator, "tags", ()):
            names = (argument.name for argument in operator._schema.arguments)
            arguments = dict(zip(names, args, strict=False)) | kwargs
            name = operator.overloadpacket.__name__
            # Attention has the tag even without dropout, and so has its backward pass.
            if "attention" not in name or (arguments.get("dropout_p") and "backward" not in name):
                self.draws.append(self.describe(name, arguments, result))
        return result

    def is_on_card(self, tensor: torch.Tensor) -> bool:
        return tensor.is_cuda

    def describe(self, name: str, arguments: dict[str, Any], result: Any) -> str:
        # Masks are digested rather than masked values, which depend on how the model was rounded.
        if name == "native_dropout":
            shown, drawn = result[0], result[1]
        elif name == "rrelu_with_noise":
            shown, drawn = result, arguments["noise"]
        elif isinstance(result, torch.Tensor):
            shown = drawn = result
        else:  # Fused attention and recurrent layers keep their masks to themselves.
            shown, drawn = result[0], None
        words = [name, layout(shown)]
        if shown.is_cuda:
            if torch.cuda.is_current_stream_capturing():
                return " ".join([*words, "captured"])
            generator = arguments.get("generator") or torch.cuda.default_generators[0]
            words.append(f"@{generator.get_offset()}")
        if drawn is not None:
            words.append(digest(drawn)[:8])
        return " ".join(words)


def generators() -> dict[str, Any]:
    states: dict[str, Any] = {"cpu_state": digest(torch.get_rng_state())[:16]}
    if torch.cuda.is_initialized():
        card = torch.cuda.default_generators[0]
        states |= {"cuda_seed": card.initial_seed(), "cuda_offset": card.get_offset()}
    return states


def libraries() -> dict[str, str]:
    names = (
        "torch",
        "triton",
        "torchvision",
        "transformers",
        "accelerate",
        "lightning",
        "diffusers",
    )
    return {name: sys.modules[name].__version__ for name in names if name in sys.modules}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--watch", action="store_true", help="list the random operators too")
    parser.add_argument("report", type=Path)
    parser.add_argument("command", nargs=argparse.REMAINDER)
    args = parser.parse_args()

    sys.argv = args.command
    sys.path[0] = str(Path(sys.argv[0]).resolve().parent)
    watcher = Watcher()
    with watcher if args.watch else contextlib.nullcontext():
        runpy.run_path(sys.argv[0], run_name="__main__")
    report = {"generators": generators(), "libraries": libraries()}
    args.report.write_text(
        json.dumps(report | {"draws": watcher.draws, "scalars": watcher.scalars})
    )


if __name__ == "__main__":
    main()
