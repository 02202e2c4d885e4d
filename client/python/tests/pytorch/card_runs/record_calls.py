"""Records single random operators on this machine's GPU, and its choice of attention kernel."""

import argparse
import itertools
import json
import zlib
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from calls import CALLS, COMPILED, attention_operands
from observe import digest
from record import card
from runs import HERE
from torch.nn.attention import SDPBackend

# A case's name, its function in CALLS, its dtype, and the arguments of each call in turn.
Case = tuple[str, str, str, list[dict[str, Any]]]
MOST_BITS = 2048


def samplers() -> Iterator[Case]:
    options = {
        "gamma": {"top": 4},
        "poisson": {"top": 128},
        "binomial": {"n": 60},
        "cauchy": {},
        "geometric": {"p": 0.25},
        "log_normal": {},
        "rrelu": {},
    }
    for call, option in options.items():
        for dtype in ("float16", "bfloat16", "float64"):
            yield "sizes", call, dtype, [{"shape": s, **option} for s in ([13], [601, 733])]
        turned = {"shape": [37, 21], "transposed": True}
        layouts = [{"shape": []}, {"shape": [0]}, turned, {"shape": [1409, 1013]}]
        yield "layouts", call, "float32", [layout | option for layout in layouts]
    for dtype in ("int64", "int32", "uint8"):
        yield "integers", "geometric", dtype, [{"shape": [41, 9], "p": 0.25}]
    for dtype in ("float32", "float64", "bfloat16"):
        shapes = ([5], [40, 3], [3, 7, 33], [6, 1500])
        yield "rows", "dirichlet", dtype, [{"shape": shape, "top": 4} for shape in shapes]
    for dtype in ("float32", "float64"):
        yield "edges", "gamma_of", dtype, [{"values": [0, 1e-6, 1e-2, 1, 1e4, 1e9]}]
        yield "edges", "poisson_of", dtype, [{"values": [0, 1e-6, 63.5, 64, 4000, 4001, 1e9]}]
        edges = {"counts": [0, 7, 7, 20, 19, 1e6, 1e6], "values": [0.5, 0, 1, 0.5, 0.5, 1e-6, 0.9]}
        yield "edges", "binomial_of", dtype, [edges]
        huge = {"counts": [2**24, 2**30, 2**40], "values": [0.3, 0.77, 1e-7]}
        yield "huge", "binomial_of", dtype, [huge]
    for dtype in ("float32", "float16"):
        shapes = ([9, 128], [7, 131], [1, 9001], [18, 8195], [3000, 100])
        yield "unaligned", "dirichlet", dtype, [{"shape": shape, "top": 4} for shape in shapes]


def multinomial() -> Iterator[Case]:
    # With replacement, one long row is summed in no fixed order, and the card differs from itself.
    sizes = [
        ([5], 3),
        ([300], 1),
        ([300], 290),
        ([7, 29], 20),
        ([2, 1025], 600),
        ([3, 50257], 9),
        ([2000, 6], 4),
        ([2, 600_000], 50),
    ]
    for dtype, replacement in itertools.product(("float32", "float64", "bfloat16"), (True, False)):
        calls = [{"shape": s, "count": n, "replacement": replacement} for s, n in sizes]
        yield "replaced" if replacement else "distinct", "multinomial", dtype, calls
    # In 16 bits, every choice shows the order of the sums, and many values tie.
    for dtype in ("float16", "bfloat16"):
        shapes = ([33], [1000], [7680], [5, 70], [300, 300], [2, 5000], [66_000, 40])
        calls = [{"shape": s, "count": 2 if s[0] > 9999 else 200} for s in shapes]
        yield "sums", "multinomial", dtype, [call | {"replacement": True} for call in calls]
        calls = [{"shape": [40, 3000], "count": n} for n in (2, 17, 32, 33, 200, 3000)]
        yield "ties", "multinomial", dtype, [call | {"replacement": False} for call in calls]
    yield "many", "multinomial", "float32", [{"shape": [10], "count": 700_000, "replacement": True}]
    yield "many", "two_tiers", "float32", [{"count": 200_000}]


def attention() -> Iterator[Case]:
    variants = {
        "grouped": [
            {"shape": [1, 4, 16, 32, 32], "key_heads": 2},
            {"shape": [2, 8, 70, 70, 64], "key_heads": 1, "causal": True},
        ],
        "masked": [{"shape": [2, 3, 45, 61, 64], "masked": True}],
        "one_query": [{"shape": [2, 4, 1, 40, 64]}, {"shape": [2, 4, 1, 40, 64], "key_heads": 2}],
        "widths": [{"shape": [2, 2, 33, 50, width]} for width in (8, 72, 256, 20)],
        "long": [
            {"shape": [1, 2, 1030, 1100, 64]},
            {"shape": [2, 2, 600, 600, 128], "causal": True},
        ],
        "oblong_causal": [{"shape": [1, 2, 20, 50, 64], "causal": True}],
        # Enough weights for some to lie on each side of the threshold's last unit.
        "rates": [{"shape": [4, 8, 512, 128, 128], "p": p} for p in (0.1, 0.2, 0.3, 0.0625, 0.9)],
    }
    kernels = {
        "FLASH_ATTENTION": "bfloat16",
        "CUDNN_ATTENTION": "bfloat16",
        "EFFICIENT_ATTENTION": "float32",
        "MATH": "bfloat16",
    }
    for (kernel, dtype), (name, calls) in itertools.product(kernels.items(), variants.items()):
        arguments = [{"p": 0.25, "kernel": kernel} | call for call in calls]
        yield f"{kernel.lower()}-{name}", "attention", dtype, arguments


def recurrent() -> Iterator[Case]:
    small = {"shape": [4, 4, 32], "p": 0.5}
    for dtype in ("float32", "float16", "float64"):
        yield "again", "recurrent", dtype, [small] * 3
    variants = {
        "one_step": [{"shape": [1, 1, 2048]}] * 2,
        "odd": [{"shape": [3, 5, 7]}] * 2,
        "rates": [{"p": 0.1}, {"p": 0.75}],
        "three_layers": [{"layers": 3}] * 2,
        "both_ways": [{"directions": 2}] * 2,
        "both_ways_odd": [{"shape": [3, 5, 7], "directions": 2, "layers": 3}] * 2,
        "lstm": [
            {"cell": "LSTM"},
            {"cell": "LSTM", "layers": 3},
            {"cell": "LSTM", "directions": 2},
        ],
        "gru": [{"cell": "GRU"}, {"cell": "GRU", "layers": 3}],
        "batch_first": [{"shape": [3, 5, 32], "cell": "LSTM", "batch_first": True}] * 2,
        "packed": [{"cell": "LSTM", "lengths": [4, 3, 3, 1], "directions": n} for n in (1, 1, 2)],
        "large_lstm": [{"shape": [50, 64, 256], "cell": "LSTM", "layers": 3}, {}],
        "large": [{"shape": [50, 64, 256]}, {}],
    }
    for name, calls in variants.items():
        yield name, "recurrent", "float32", [small | call for call in calls]
    yield "seeds", "recurrent_state", "uint8", [{"seed": seed} for seed in (0, 1, 2**62 + 12345)]


def inductor() -> Iterator[Case]:
    small = {"shape": [37, 20]}
    for function in COMPILED:
        yield function, "compiled", "float32", [{"function": function} | small] * 2
    for function, dtype in itertools.product(("rand", "randn", "dropout"), ("bfloat16", "float64")):
        yield function, "compiled", dtype, [{"function": function} | small]
    for function in ("rand_like", "dropout"):
        layouts = [small | {"transposed": True}, {"shape": [1409, 1013]}]
        yield (
            f"{function}-layouts",
            "compiled",
            "float32",
            [{"function": function} | layout for layout in layouts],
        )


def record_call(call: str, dtype: str, arguments: dict[str, Any]) -> dict[str, Any]:
    record = {"call": call, "dtype": dtype, "arguments": arguments}
    try:
        result = CALLS[call](**arguments, dtype=getattr(torch, dtype), device="cuda")
    except RuntimeError as error:
        record["error"] = str(error).splitlines()[0]
    else:
        flat = result.detach().cpu().flatten()
        record["sha256"] = digest(result)
        if not result.is_contiguous():
            record["strides"] = result.stride()
        if flat.dtype != torch.bool:
            record["head"] = flat[: 36 if call == "recurrent_state" else 6].tolist()
            record["size"] = len(flat)
        else:
            record["kept"] = int(flat.sum())
            # A rule can be fitted to the bits, but not to their digest.
            bits = MOST_BITS if call == "recurrent" or len(flat) <= MOST_BITS else 64
            record["head_bits"] = np.packbits(flat[:bits].numpy()).tobytes().hex()
    return record | {"offset_after": torch.cuda.default_generators[0].get_offset()}


def record_case(case: Case) -> dict[str, Any]:
    variant, call, dtype, calls = case
    name = f"{call}-{variant}-{dtype}"
    seed = zlib.crc32(name.encode()) * 1_000_003
    torch.manual_seed(seed)
    records = [record_call(call, dtype, arguments) for arguments in calls]
    records.append(record_call("rand", "float32", {"shape": [2]}))
    release = ".".join(torch.__version__.split(".")[:2])
    return {
        "name": name,
        "source": f"PyTorch {torch.__version__} on {card()['name']}",
        "seed": seed,
        "stream": f"torch-cuda@{release}:{card()['grid']}",
        "calls": records,
    }


def chosen_kernel(
    dtype: str,
    width: int,
    lengths: list[int],
    mask: str,
    p: float,
    key_heads: int,
    training: bool,
    form: str,
) -> str:
    """The initial of Math, Flash, Efficient or Cudnn, for two batches of four heads."""
    where = {"dtype": getattr(torch, dtype), "device": "cuda"}
    operands = attention_operands(form, width, lengths, mask, key_heads, training, **where)
    torch.use_deterministic_algorithms(form == "deterministic")
    choice = torch._fused_sdp_choice(*operands, p, mask == "causal", enable_gqa=key_heads != 4)
    return SDPBackend(choice).name[0]


def kernel_choice() -> Iterator[dict[str, Any]]:
    """`chosen` has a letter for each point of the axes' product, with the last axis fastest."""
    axes = {
        "width": [4, 8, 20, 64, 72, 128, 192, 256, 264],
        "lengths": [[1, 1], [1, 64], [16, 16], [70, 17], [2048, 2048]],
        "mask": ["none", "causal", "boolean", "additive", "learned"],
        "p": [0.0, 0.1, 0.25],
        "key_heads": [4, 2],
        "training": [False, True],
    }
    grids = [
        {"dtype": [dtype], "form": ["plain"]} | axes
        for dtype in ("float16", "bfloat16", "float32", "float64")
    ]
    forms = ["heads_inside", "width_outside", "no_batch", "narrow_values", "deterministic"]
    few = axes | {"width": [64], "lengths": [[16, 16]], "p": [0.1]}
    for grid in [*grids, {"dtype": ["bfloat16", "float32"], "form": forms} | few]:
        points = (
            dict(zip(grid, point, strict=True)) for point in itertools.product(*grid.values())
        )
        chosen = "".join(chosen_kernel(**point) for point in points)
        yield {"torch": torch.__version__, "card": card(), "axes": grid, "chosen": chosen}


GROUPS = {
    group.__name__: group for group in (samplers, multinomial, attention, recurrent, inductor)
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("group", choices=[*GROUPS, "kernel_choice"])
    group = parser.parse_args().group
    torch.cuda.init()
    lines = map(record_case, GROUPS[group]()) if group in GROUPS else kernel_choice()
    text = "".join(json.dumps(line, separators=(",", ":")) + "\n" for line in lines)
    (HERE / "operators").mkdir(exist_ok=True)
    (HERE / "operators" / f"{group}.jsonl").write_text(text)
