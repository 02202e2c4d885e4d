"""A comparison, for a reader and for a program."""

from __future__ import annotations

import os
import textwrap
from collections.abc import Iterator
from typing import Any

from tensorand._intercept._diff._causes import TITLES, differences
from tensorand._intercept._diff._compare import Comparison, Finding
from tensorand._intercept._diff._read import FRAMEWORK, Draw, Trace
from tensorand._intercept._trace._writer import MAIN

_MOST_SHOWN = 12
_WIDTH = 100
_NEVER_SEEN = {
    "data": "the data and its order, as of a folder's files or a set",
    "arithmetic": "what is done with the values, and how it rounds",
    "other generators": "other generators, such as JAX's, C++ code's or a tensorand.Generator",
}


def _draws(count: int, adjective: str = "") -> str:
    return f"one {adjective}draw" if count == 1 else f"{count:,} {adjective}draws"


def _value(value: Any, digits: int = 6) -> str:
    if isinstance(value, float):
        return f"{value:.{digits}g}"
    if isinstance(value, list):
        return f"[{', '.join(_value(one, digits) for one in value)}]"
    if isinstance(value, dict) and "digest" in value:
        known = [f"mean {_value(value['mean'], digits)}"] if "mean" in value else []
        name = f"{value.get('shape', '')} #{str(value['digest'])[:8]}".lstrip()
        return f"<{', '.join([name, *known])}>"
    return "not set" if value is None else str(value)


def _call(one: Draw) -> str:
    parameters = {**one.draw["parameters"], **one.draw.get("given", {})}
    names = sorted(parameters, key=lambda name: name.startswith("high"))
    listed = ", ".join(f"{name}={_value(parameters[name])}" for name in names)
    shape = f" {one.draw['shape']}" if one.draw["shape"] else ""
    return f"{one.draw['distribution']}({listed}){shape} {one.draw['dtype']}".rstrip()


def _place(one: Draw) -> str:
    site = one.site
    owner = site.get("module") or (
        site.get("target") if "class" not in site or site.get("built_in") else ""
    )
    if "class" in site:
        owner = f"{owner} ({site['class']})" if owner else site["class"]
    line = site["line"].rpartition("site-packages/")[2].removeprefix(os.getcwd() + os.sep)
    inside = f" {'in' if 'class' in site else 'for'} {owner}" if owner else ""
    worker = site.get("thread") or (site.get("worker") if one.process.startswith("pool") else "")
    return f"{site['operator'].partition('.')[0]}{inside}, at {line}" + (
        f", in {worker}" if worker else ""
    )


def _heading(finding: Finding) -> str:
    i, j = finding.index_a + 1, finding.index_b + 1
    whose = "" if finding.library == FRAMEWORK else f"{TITLES[finding.library]}'s "
    number = f"{whose}draw {i:,}" + ("" if i == j else f" (B's {j:,})")
    if finding.length == 1:
        moved = f"draw {i:,} of A is draw {j:,} of B"
    else:
        moved = f"draws {i:,} to {i + finding.length - 1:,} of A come at draw {j:,} in B"
    more = _draws(finding.length, "more ")
    text = {
        "changed": f"{number} differs",
        "values": f"{number} asks for the same, and gets other values",
        "moved": f"{whose}{moved}",
        "swapped": f"{number} has the same values, but they go to another place",
        "only_a": f"A has {more} here, at {whose or 'its '}draw {i:,}",
        "only_b": f"B has {more} here, at {whose or 'its '}draw {j:,}",
        "unaligned": f"from {number} on they differ too often to be lined up",
    }[finding.kind]
    if finding.process != MAIN:
        text = f"in {finding.process}, {text}"
    return f"{text[0].upper()}{text[1:]}:"


def _wrapped(text: str, indent: str = "  ", later: str = "  ") -> str:
    return textwrap.fill(
        text, _WIDTH, initial_indent=indent, subsequent_indent=later, break_on_hyphens=False
    )


def _finding(finding: Finding) -> Iterator[str]:
    yield _heading(finding)
    a, b = finding.a, finding.b
    for side, one in (("A", a), ("B", b)):
        if one is not None:
            yield f"  {side}: {_call(one)}"
            yield f"     {_place(one)}"
    if a and b and finding.kind == "changed":
        for name, pair in differences(a, b).items():
            shown = [_value(one) for one in pair]
            is_listed = any(
                name in {*one.draw["parameters"], *one.draw.get("given", ())} for one in (a, b)
            )
            if shown[0] == shown[1]:
                yield f"  {name}: {_value(pair[0], 17)} != {_value(pair[1], 17)}"
            elif not is_listed and name not in ("distribution", "shape", "dtype"):
                yield f"  {name}: {shown[0]} != {shown[1]}"
    for cause in finding.causes:
        yield _wrapped(cause.text)
    if count := finding.then_agree:
        agree = "The next draw agrees" if count == 1 else f"The next {count:,} agree"
        yield f"  {agree}{'' if finding.then_equal else ', though the values do not'}."
    if finding.times > 1:
        yield f"  The same happens {finding.times:,} times at these lines."


def _summary(side: str, trace: Trace) -> str:
    streams = f", from {', '.join(sorted(trace.streams))}" if len(trace) else ""
    return f"{side}: {trace.path} has {_draws(len(trace)) if len(trace) else 'no draws'}{streams}"


def _shown(comparison: Comparison) -> list[Finding]:
    return [one for one in comparison.findings if not one.may_follow][:_MOST_SHOWN]


def _verdict(comparison: Comparison) -> str:
    equal, findings = comparison.equal, comparison.findings
    if findings:
        hidden, effects = (
            len(findings) - len(_shown(comparison)),
            sum(one.may_follow for one in findings),
        )
        rest = f" --json lists {hidden:,} more difference{'s' * (hidden > 1)}"
        rest += ", which may only follow from these." if hidden == effects else "."
        return f"The runs differ.{rest if hidden else ''}"
    if all(one.is_whole for one in comparison.traces):
        return f"The runs have the same {'draw' if equal == 1 else _draws(equal)}."
    return f"As far as the traces go, {_draws(equal)} in each are equal."


def _unseen(comparison: Comparison) -> dict[str, str]:
    return {**comparison.caveats, **_NEVER_SEEN}


def as_text(comparison: Comparison) -> str:
    parts = [
        "\n".join(map(_summary, "AB", comparison.traces)),
        *("\n".join(_finding(one)) for one in _shown(comparison)),
        _verdict(comparison),
    ]
    unseen = (_wrapped(text, "  - ", "    ") for text in _unseen(comparison).values())
    parts[-1] += "\n".join(["\nThis comparison cannot see:", *unseen])
    return "\n\n".join(parts)


def _finding_as_json(finding: Finding) -> dict[str, Any]:
    a, b = finding.a, finding.b
    return {
        **vars(finding),
        "a": a and a._asdict(),
        "b": b and b._asdict(),
        "differences": differences(a, b) if a and b else {},
        "causes": dict(finding.causes),
    }


def as_json(comparison: Comparison) -> dict[str, Any]:
    is_whole = all(one.is_whole for one in comparison.traces)
    return {
        "same": not comparison.findings if is_whole else None,
        "equal_draws": comparison.equal,
        "traces": [
            {
                "path": str(one.path),
                "format": one.format,
                "whole": one.is_whole,
                "draws": len(one),
                "streams": sorted(one.streams),
            }
            for one in comparison.traces
        ],
        "findings": [_finding_as_json(one) for one in comparison.findings],
        "cannot_see": _unseen(comparison),
    }
