"""Finds the first draw in which two traces differ."""

from __future__ import annotations

import hashlib
import json
from collections import defaultdict
from collections.abc import Iterator
from itertools import zip_longest
from pathlib import Path
from typing import Any, NamedTuple

from tensorand._core._errors import InvalidArgumentError

_LONGEST_VALUE = 64


class _Draw(NamedTuple):
    place: str
    fields: dict[str, str]


def _flattened(name: str, value: Any) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict) and value:
        for key, member in value.items():
            yield from _flattened(f"{name}.{key}".lstrip("."), member)
        return
    text = f"[{', '.join(map(str, value))}]" if isinstance(value, list) else str(value)
    if name.endswith("engine") and len(text) > _LONGEST_VALUE:
        text = f"sha256:{hashlib.sha256(text.encode()).hexdigest()[:16]}"
    yield name, text


def _read(path: Path) -> dict[str, list[_Draw]]:
    """Each process's draws, which may come between those of the others."""
    processes = defaultdict(list)
    for number, line in enumerate(path.read_bytes().splitlines(keepends=True), 1):
        if not line.strip():
            continue
        try:
            entry = json.loads(line)
            recipe = entry["recipe"] or {"drawn by PyTorch itself": entry["operator"]}
            fields = dict(_flattened("", recipe))
            fields.pop("checksum", None)
            draw = _Draw(f"{entry['operator']} at {entry['line']}", fields)
            processes[entry["process"]].append(draw)
        except (ValueError, KeyError, TypeError):
            raise InvalidArgumentError(
                f"{path}: line {number} is not a whole draw of a trace"
            ) from None
    return processes


def _differences(first: _Draw, second: _Draw) -> Iterator[str]:
    for name in {**first.fields, **second.fields}:
        values = [draw.fields.get(name, "not set") for draw in (first, second)]
        if values[0] != values[1]:
            yield f"  {name}: {values[0]} != {values[1]}"


def compare(first: Path, second: Path) -> tuple[bool, str]:
    """Whether the traces have the same draws, and a report. Calling lines may differ."""
    ours, theirs = _read(first), _read(second)
    for process in sorted({*ours, *theirs}, key=lambda name: (name != "MainProcess", name)):
        for number, pair in enumerate(zip_longest(ours[process], theirs[process]), 1):
            how = list(_differences(*pair)) if all(pair) else None
            if how != []:
                places = [
                    f"  {path}: {draw.place if draw else 'has ended'}"
                    for path, draw in zip((first, second), pair, strict=True)
                ]
                heading = f"The runs part at draw {number} of {process}:"
                return False, "\n".join([heading, *places, *(how or [])])
    return True, f"The runs have the same {sum(map(len, ours.values()))} draws."
