"""The usual reasons why two draws differ. Each is a likely reading of what the traces hold."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

from tensorand._intercept._diff._read import Draw
from tensorand._intercept._trace._sites import POOL_THREAD

TITLES = {"torch": "PyTorch", "paddle": "Paddle", "numpy": "NumPy", "random": "`random`"}
TORCH_LOADER = "torch.utils.data.dataloader"
_LOADERS = ("torch.utils.data.", "paddle.io.")
_ENTROPY = 2**100  # NumPy takes 128 bits from the system; nobody types so long a seed.


class Cause(NamedTuple):
    name: str
    text: str


def differences(a: Draw, b: Draw) -> dict[str, tuple[Any, Any]]:
    def fields(draw: dict[str, Any]) -> dict[str, Any]:
        rest = {name: one for name, one in draw.items() if name not in ("parameters", "given")}
        return {**rest, **draw["parameters"], **draw.get("given", {})}

    ours, theirs = fields(a.draw), fields(b.draw)
    pairs = {name: (ours.get(name), theirs.get(name)) for name in {**ours, **theirs}}
    return {name: pair for name, pair in pairs.items() if pair[0] != pair[1]}


def _is_close(a: Any, b: Any) -> bool:
    if isinstance(a, dict) and isinstance(b, dict):
        summaries = ("shape", "ramped")
        return all(key in a and key in b and _is_close(a[key], b[key]) for key in summaries)
    if isinstance(a, list) and isinstance(b, list):
        return len(a) == len(b) and all(map(_is_close, a, b))
    if isinstance(a, float) or isinstance(b, float):
        return all(isinstance(x, int | float) for x in (a, b)) and math.isclose(a, b, rel_tol=1e-5)
    return bool(a == b)


def _variance(draw: dict[str, Any]) -> float:
    match draw["distribution"], draw["parameters"]:
        case "uniform", {"low": int(low) | float(low), "high": int(high) | float(high)}:
            return float(high**2 / 3) if low == -high else 0
        case "normal" | "truncated_normal", {"std": int(std) | float(std)}:
            return float(std**2)
    return 0


def _rule(one: Draw) -> str | None:
    """The initialiser's rule that gives this draw's spread."""
    shape = one.draw["shape"]
    if len(shape) < 2 or 0 in shape:
        return None
    field = math.prod(shape[2:])
    fan_out, fan_in = shape[0] * field, shape[1] * field
    if len(shape) == 2 and one.site["library"] == "paddle":
        fan_in, fan_out = fan_out, fan_in
    rules = {
        f"1 / (3 fan_in), PyTorch's default, with fan_in {fan_in}": 1 / (3 * fan_in),
        f"2 / (fan_in + fan_out), Xavier's rule, with {fan_in} + {fan_out}": 2 / (fan_in + fan_out),
        f"2 / fan_in, He's rule, with fan_in {fan_in}": 2 / fan_in,
        f"1 / fan_in, LeCun's rule, with fan_in {fan_in}": 1 / fan_in,
        f"1 / (3 fan_out), with fan_out {fan_out}": 1 / (3 * fan_out),
        f"2 / fan_out, He's rule, with fan_out {fan_out}": 2 / fan_out,
        f"1 / fan_out, with fan_out {fan_out}": 1 / fan_out,
    }
    variance = _variance(one.draw)
    return next(
        (rule for rule, its in rules.items() if math.isclose(its, variance, rel_tol=1e-5)), None
    )


def transposed(a: Draw, b: Draw) -> Cause:
    text = "One is the other transposed, so equal values land in other places."
    if {a.site["library"], b.site["library"]} == {"torch", "paddle"} and len(a.draw["shape"]) == 2:
        text += " Paddle keeps a Linear's weight as [in, out], and PyTorch as [out, in]."
    return Cause("transposed", f"{text} Draw it in A's shape, and transpose the result.")


def _of_shapes(a: Draw, b: Draw) -> list[Cause]:
    ours, theirs = a.draw["shape"], b.draw["shape"]
    if ours == theirs:
        return []
    if sorted(ours) == sorted(theirs):
        return [transposed(a, b)]
    if math.prod(ours) == math.prod(theirs):
        return [Cause("reshaped", "They have as many values, in other shapes.")]
    if len(ours) != len(theirs) or a.site.get("built_in") or _rule(a):
        return []
    if a.draw["distribution"] == b.draw["distribution"] == "permutation":
        return [Cause("length", f"A shuffles {ours[0]} items, and B {theirs[0]}.")]
    changed = [i for i, (x, y) in enumerate(zip(ours, theirs, strict=True)) if x != y]
    if changed == [0]:
        return [Cause("batch size", f"A batch of another size: {ours[0]} in A, {theirs[0]} in B.")]
    if len(ours) > 2 and 0 not in changed and len({(ours[i], theirs[i]) for i in changed}) == 1:
        sizes = f"{ours[changed[0]]} in A, {theirs[changed[0]]} in B"
        return [Cause("length", f"Another length or width: {sizes}. Check the padding.")]
    return []


def _of_tensors(changed: dict[str, tuple[Any, Any]]) -> list[Cause]:
    if "shape" not in changed and all(_is_close(*pair) for pair in changed.values()):
        text = "differ only in the last digits. The values may differ as little, or a few may flip"
        return [Cause("rounding", f"Their {', '.join(changed)} {text}.")]
    tensors = [
        name
        for name, pair in changed.items()
        if name not in ("shape", "order", "first") and all(isinstance(x, dict | list) for x in pair)
    ]
    if tensors and "shape" not in changed:
        text = "holds other values, so look at what computed it, before this draw"
        return [Cause("tensor parameter", f"The tensor `{tensors[0]}` {text}.")]
    return []


def of_change(a: Draw, b: Draw) -> list[Cause]:
    causes, changed = [], differences(a, b)
    if "stream" in changed:
        text = "They draw from different streams, so no values can agree. Put both on one stream."
        causes.append(Cause("stream", text))
    causes += _of_shapes(a, b)
    rules = _rule(a), _rule(b)
    spreads = _variance(a.draw), _variance(b.draw)
    if (
        any(rules)
        and all(spreads)
        and not _is_close(*spreads)
        and (sorted(a.draw["shape"]) == sorted(b.draw["shape"]))
    ):
        ours, theirs = (rule or f"{its:.4g}" for rule, its in zip(rules, spreads, strict=True))
        text = f"Another fan-in rule. A's variance is {ours}. B's is {theirs}."
        causes.append(Cause("fan-in rule", text))
    if "dtype" in changed:
        causes.append(Cause("dtype", "Another dtype, with which most streams give other values."))
    if "order" in changed:
        causes.append(
            Cause("layout", "Another memory layout, and this stream fills in memory's order.")
        )
    return causes + _of_tensors(changed) + of_seeds(a, b)


def of_seeds(a: Draw, b: Draw) -> list[Cause]:
    if a.seed is None or b.seed is None or a.seed == b.seed or a.position == b.position:
        return []
    unseeded = [side for side, seed in (("A", a.seed), ("B", b.seed)) if seed > _ENTROPY]
    if unseeded:
        return [Cause("no seed", f"This generator was given no seed in {' or '.join(unseeded)}.")]
    return [Cause("seed", f"The seed is {a.seed} in A, and {b.seed} in B.")]


def of_batches(a: Draw, b: Draw) -> list[Cause]:
    if a.batch is None or b.batch is None or a.batch == b.batch:
        return []
    text = f"A batch of another size: this is for batch {a.batch} in A, and for {b.batch} in B."
    return [Cause("batch size", text)]


def of_position(a: Draw, b: Draw) -> list[Cause]:
    text = (
        "The generator is in another state. It was seeded otherwise or not at all, a state was "
        "restored, or something drew from it that a trace cannot see."
    )
    return of_seeds(a, b) or of_batches(a, b) or [Cause("position", text)]


def of_extra(one: Draw, other_libraries: set[str]) -> list[Cause]:
    site, library = one.site, one.site["library"]
    is_port = bool({"torch", "paddle"} & other_libraries - {library})
    if site.get("via", "").startswith(_LOADERS):
        if "sampler" not in site["via"]:
            text = f"{TITLES[site['via'].partition('.')[0]]}'s loader draws a seed for its workers."
            return [Cause("loader", text)]
        if (other_libraries & {"torch", "paddle"}) - {site["via"].partition(".")[0]}:
            text = (
                "Paddle's loader shuffles with NumPy, and PyTorch's with a generator of its own. "
                "Give both one sampler."
            )
            return [Cause("loader", text)]
        return [Cause("loader", "A loader shuffles here.")]
    if is_port and library == "torch" and site.get("built_in"):
        if site["class"] == "MultiheadAttention":
            text = (
                "PyTorch draws the query's, key's and value's weights as one; Paddle draws three."
            )
            return [Cause("packed weights", text)]
        if len(one.draw["shape"]) == 1:
            return [Cause("bias", "PyTorch draws a layer's bias, where Paddle sets it to zero.")]
    return []


def of_order(one: Draw) -> list[Cause]:
    if one.site.get("built_in"):
        text = "Another order of construction: a layer takes its values when it is built."
        return [Cause("order of construction", text)]
    if one.site.get("thread", POOL_THREAD) != POOL_THREAD:
        return [Cause("race", "Threads share a generator, and reached it in another order.")]
    return [Cause("order", "Another order of draws, so each gets another's values.")]
