"""Replays tests/vectors through the C interface, and through the Python SDK's local draws."""

import hashlib
import json
from ctypes import c_int64

import numpy as np
import tensorand

from tests.core.library import longs
from tests.harness import ROOT
from tests.release.bits import is_withdrawn

FILES = sorted((ROOT / "tests/vectors").glob("*.jsonl"))
_FLAGS = ("replace", "shuffle")
_NOT_PARAMETERS = {
    *("op", "dtype", "shape", "slice", "op_seed", "diag_num", "diag_step", "diag_val"),
    *("head", "atol", "sha256", "hash_binds", "offset_after"),
}


def _parameters(draw):
    def typed(name, value):
        if isinstance(value, list):
            return [typed(name, item) for item in value]
        is_integer = draw["op"] == "randint" or name in ("n", "pack", "samples", *_FLAGS)
        return int(value) if is_integer else float(value)

    return {name: typed(name, value) for name, value in draw.items() if name not in _NOT_PARAMETERS}


def _arithmetic(draw):
    return "hardware" if "hash_binds" in draw else "portable"


def _diagonal(draw):
    return draw["diag_num"], draw.get("diag_step", 0), float(draw.get("diag_val", 1))


def _box(draw):
    return [tuple(map(int, part.split(":"))) for part in draw["slice"].split(",")]


def _check(path, open_state, replay):
    for case in map(json.loads, path.read_text().splitlines()):
        if any(is_withdrawn(case["stream"], draw) for draw in case["draws"]):
            continue
        state = {"format_version": 1, "stream": case["stream"], "seed": case["seed"]}
        generator = open_state(json.dumps(state))
        for draw in case["draws"]:
            values = replay(generator, draw)
            if draw.get("sha256") and draw.get("hash_binds") != "libm":
                assert hashlib.sha256(values.tobytes()).hexdigest() == draw["sha256"], case["name"]
            elif values.dtype.kind != "c":
                head = values.ravel()[: len(draw["head"])].astype(float)
                np.testing.assert_allclose(head, draw["head"], 0, draw.get("atol", 0))


def check_through_c(core, path):
    def replay(generator, draw):
        spec = core.spec(draw["op"], draw["shape"], draw["dtype"], **_parameters(draw))
        core.call("spec_set_arithmetic", spec, _arithmetic(draw))
        if "op_seed" in draw:
            core.call("spec_set_op_seed", spec, c_int64(draw["op_seed"]))
        if "diag_num" in draw:
            core.call("spec_set_diagonal", spec, *_diagonal(draw))
        box = None
        if "slice" in draw:
            starts, stops = zip(*_box(draw), strict=True)
            box = core.make("selection_box", longs(starts), longs(stops), len(starts))
        return core.draw(generator, spec, box)[0]

    _check(path, lambda state: core.load("generator", state), replay)


def check_through_python(path):
    def replay(generator, draw):
        parameters = _parameters(draw)
        parameters |= {name: bool(parameters[name]) for name in _FLAGS if name in parameters}
        return getattr(generator, draw["op"].replace("-", "_"))(
            tuple(draw["shape"]),
            dtype=draw["dtype"],
            arithmetic=_arithmetic(draw),
            op_seed=draw.get("op_seed"),
            diagonal=_diagonal(draw) if "diag_num" in draw else None,
            select=tuple(slice(*ends) for ends in _box(draw)) if "slice" in draw else None,
            **parameters,
        )

    _check(path, lambda state: tensorand.Generator(tensorand.State.from_json(state)), replay)
