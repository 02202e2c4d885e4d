"""Turns two traces into findings: each a way in which the runs differ, at its first occurrence."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import numpy as np

from tensorand._core._errors import InvalidArgumentError
from tensorand._intercept._diff import _causes
from tensorand._intercept._diff._align import Aligner, Step
from tensorand._intercept._diff._causes import Cause
from tensorand._intercept._diff._read import FRAMEWORK, Column, Draw, Lane, Trace, View, format_of
from tensorand._intercept._trace._writer import MAIN

Kind = Literal["changed", "values", "moved", "swapped", "only_a", "only_b", "unaligned"]
_FRAMEWORKS = {"torch", "paddle"}
_MOST_MOVED = 64  # A longer stretch is no misplaced layer.
_FIRST_DRAWS = 5000  # among which a model's weights are sought


@dataclass
class Finding:
    kind: Kind
    process: str
    library: str
    index_a: int
    index_b: int
    a: Draw | None
    b: Draw | None
    causes: list[Cause]
    length: int = 1
    times: int = 1  # that the same was found at these lines
    may_follow: bool = False  # from an earlier finding, and so may vanish with it
    then_agree: int = 0  # draws that follow and ask for the same
    then_equal: bool = True  # whether they get the same values too


@dataclass
class Comparison:
    traces: tuple[Trace, Trace]
    findings: list[Finding] = field(default_factory=list)
    equal: int = 0  # draws with the same values
    caveats: dict[str, str] = field(default_factory=dict)  # of this comparison, by name


def _read_both(a: Path, b: Path, ignored: Sequence[str]) -> Comparison:
    def keeps(process: str, site: dict[str, Any]) -> bool:
        places = [
            process,
            *(site.get(key, "") for key in ("library", "line", "via", "module", "class")),
        ]
        return not any(text in place for text in ignored for place in places)

    view = View(keeps, as_first_format=format_of(a) != format_of(b))
    traces, caveats = [Trace(path, view) for path in (a, b)], {}
    if ignored:
        caveats["ignored"] = f"the {sum(one.left_out for one in traces):,} draws that were left out"
    frameworks = [one.libraries & _FRAMEWORKS for one in traces]
    if all(map(len, traces)) and bool(frameworks[0]) != bool(frameworks[1]):
        traces.clear()  # NumPy's draws in one stand for a framework's in the other.
        traces += [Trace(path, view._replace(merges_libraries=True)) for path in (a, b)]
    elif sorted(map(sorted, frameworks)) == [["paddle"], ["torch"]]:
        side = frameworks.index({"torch"})
        # From a stream that the other run never uses, it moves nothing that is compared.
        if not any(one.startswith("torch") for one in traces[1 - side].streams):
            count = len(traces[side])
            traces[side] = Trace(
                traces[side].path,
                View(
                    lambda process, site: (
                        keeps(process, site) and site.get("via") != _causes.TORCH_LOADER
                    )
                ),
            )
            if len(traces[side]) < count:
                caveats["loader seeds"] = "the seeds that PyTorch's loader draws for its workers"
    if any(one.format == 1 for one in traces):
        caveats["first format"] = (
            "NumPy's and `random`'s draws, tensors of probabilities and PyTorch's own draws, "
            "which a trace of the first format does not hold"
        )
    if not any(map(len, traces)) and all(one.is_whole for one in traces):
        raise InvalidArgumentError(f"{a} and {b} have no draws, so there is nothing to compare")
    return Comparison((traces[0], traces[1]), caveats=caveats)


class _Lanes:
    """Compares the draws of one process from one library."""

    def __init__(self, comparison: Comparison, key: tuple[str, str]) -> None:
        self._comparison, self._key = comparison, key
        self.a, self.b = (one.lanes.get(key) or Lane(one) for one in comparison.traces)

    def _finding(self, kind: Kind, i: int, j: int, causes: list[Cause], length: int = 1) -> Finding:
        a = self.a.draw(i) if kind != "only_b" else None
        b = self.b.draw(j) if kind != "only_a" else None
        return Finding(kind, *self._key, self.a.number(i), self.b.number(j), a, b, causes, length)

    def _pairs(self) -> tuple[Column, Column] | None:
        """The indices of the draws that have the same values, if all have."""
        if len(self.a) != len(self.b):
            return None
        ours, theirs = self.a.identities, self.b.identities
        if not (self.a.has_no_order or self.b.has_no_order):
            return (np.arange(len(ours)),) * 2 if np.array_equal(ours, theirs) else None
        i, j = np.lexsort((self.a.names, ours)), np.lexsort((self.b.names, theirs))
        return (i, j) if np.array_equal(ours[i], theirs[j]) else None

    def _drop_common_draws(self) -> None:
        """Where they took other turns, they would hide the draws that do differ."""
        ours, theirs = self.a.identities, self.b.identities
        in_a, in_b = np.flatnonzero(~np.isin(ours, theirs)), np.flatnonzero(~np.isin(theirs, ours))
        if len(in_a) or len(in_b):
            self._comparison.equal += min(len(ours) - len(in_a), len(theirs) - len(in_b))
            self.a, self.b = self.a.part(in_a), self.b.part(in_b)

    def _is_read_ahead(self, step: Step) -> bool:
        """Whether a worker's last draws are for batches that the program never took."""
        loader, is_worker, _ = self._key[0].rpartition(", worker ")
        lane, start, other, end = (
            (self.a, step.a, self.b, step.b)
            if step.kind == "only_a"
            else (self.b, step.b, self.a, step.a)
        )
        taken = [one.batches.get(loader, [0]) for one in self._comparison.traces]
        if not is_worker or end < len(other) or taken[0] != taken[1]:
            return False
        batches = (lane.draw(index).batch for index in range(start, len(lane)))
        return all(batch is not None and batch >= taken[0][-1] for batch in batches)

    def _swapped(self, in_a: Column, in_b: Column) -> Iterator[Finding]:
        """Equal draws may still go to each other's layers. New names alone are no difference."""
        ours, theirs = self.a.names[in_a], self.b.names[in_b]
        renamed = np.flatnonzero((ours != theirs) & (ours != 0) & (theirs != 0))
        firsts = renamed[np.unique(ours[renamed] * 31 + theirs[renamed], return_index=True)[1]]
        while True:
            in_cycles = np.isin(ours[firsts], theirs[firsts]) & np.isin(
                theirs[firsts], ours[firsts]
            )
            if in_cycles.all():
                break
            firsts = firsts[in_cycles]
        if len(firsts):
            i, j = int(in_a[firsts.min()]), int(in_b[firsts.min()])
            yield self._finding("swapped", i, j, _causes.of_order(self.a.draw(i)), len(firsts))

    def _square_weights(self) -> Iterator[Finding]:
        """Such a weight has one shape in both frameworks, and yet is the other's transpose."""
        for i in np.sort(np.unique(self.a.calls[:_FIRST_DRAWS], return_index=True)[1]).tolist():
            a, b = self.a.draw(i), self.b.draw(i)
            shape = a.draw["shape"]
            if (
                len(shape) != 2
                or not 1 < shape[0] == shape[1]
                or a.draw["distribution"] == "dropout"
            ):
                continue
            if all(one.site.get("built_in") and one.site["class"] == "Linear" for one in (a, b)):
                yield self._finding("changed", i, i, [_causes.transposed(a, b)])
            else:
                self._comparison.caveats.setdefault(
                    "square", f"whether a square matrix, as at {b.site['line']}, is transposed"
                )

    def _moves(self, steps: list[Step]) -> dict[int, int]:
        """Pairs the draws that A alone has at one place, and B alone at another."""

        def alone(kind: str, lane: Lane) -> Iterator[tuple[Any, int]]:
            for step in steps:
                if step.kind == kind and step.length <= _MOST_MOVED:
                    start = step.a if kind == "only_a" else step.b
                    for index in range(start, start + step.length):
                        draw = lane.draw(index).draw
                        yield tuple(sorted(draw["shape"])) or draw["distribution"], index

        waiting: dict[Any, list[int]] = {}
        for key, j in alone("only_b", self.b):
            waiting.setdefault(key, []).append(j)
        return {i: waiting[key].pop(0) for key, i in alone("only_a", self.a) if waiting.get(key)}

    def _extra(self, step: Step, moves: dict[int, int]) -> Iterator[Finding]:
        """For a stretch that one side lacks here. A move is told at the earlier of its places."""
        is_a = step.kind == "only_a"
        start, lane, other = (step.a, self.a, self.b) if is_a else (step.b, self.b, self.a)
        moved = moves if is_a else {j: i for i, j in moves.items()}
        indices = range(start, start + step.length)
        rest = [index for index in indices[: _MOST_MOVED + 1] if index not in moved]
        later = [
            k for k in indices[:_MOST_MOVED] if moved.get(k, -1) >= (step.b if is_a else step.a)
        ]
        if later:
            i, j = (later[0], moved[later[0]]) if is_a else (moved[later[0]], later[0])
            yield self._finding("moved", i, j, _causes.of_order(lane.draw(later[0])), len(later))
        if rest:
            causes = _causes.of_extra(lane.draw(rest[0]), other.trace.libraries)
            i, j = (rest[0], step.b) if is_a else (step.a, rest[0])
            length = len(rest) if step.length <= _MOST_MOVED else step.length
            yield self._finding("only_a" if is_a else "only_b", i, j, causes, length)

    def _along(self, steps: list[Step]) -> list[Finding]:
        findings: list[Finding] = []
        moves = self._moves(steps)
        for step in steps:
            kind, i, j, length = step
            if kind == "agree":
                unequal = self.a.positions[i : i + length] != self.b.positions[j : j + length]
                count, first = int(unequal.sum()), int(unequal.argmax())
                self._comparison.equal += length - count
                if findings and not findings[-1].then_agree:
                    findings[-1].then_agree, findings[-1].then_equal = length, not count
                if count:
                    pair = self.a.draw(i + first), self.b.draw(j + first)
                    # After another difference, other positions are only its effect.
                    if not findings or _causes.of_seeds(*pair):
                        causes = _causes.of_position(*pair)
                        findings.append(
                            self._finding("values", i + first, j + first, causes, count)
                        )
                        findings[-1].then_agree = length - first - 1
                        findings[-1].then_equal = count == 1
            elif kind == "unaligned":
                findings.append(self._finding(kind, i, j, [], length))
            elif kind == "changed":
                causes = _causes.of_change(self.a.draw(i), self.b.draw(j))
                findings.append(self._finding(kind, i, j, causes))
            elif self._is_read_ahead(step):
                self._comparison.caveats["read ahead"] = (
                    "a loader's last draws, for batches that it made ready and nobody took"
                )
            else:
                findings += self._extra(step, moves)
        return findings

    def findings(self, aligner: Aligner) -> list[Finding]:
        comparison = self._comparison
        if (pairs := self._pairs()) is None:
            if self.a.has_no_order or self.b.has_no_order:
                self._drop_common_draws()
            return self._along(aligner.steps(self.a, self.b))
        comparison.equal += len(self.a)
        found = [*self._swapped(*pairs)]
        libraries = [one.libraries & _FRAMEWORKS for one in comparison.traces]
        if self.a.has_no_order or self.b.has_no_order:
            comparison.caveats["turns"] = "which task got which draws, in threads or in a pool"
        elif self._key[1] == FRAMEWORK and libraries[0] != libraries[1]:
            found += self._square_weights()
        return found


def _may_follow(finding: Finding) -> bool:
    """Tensors are computed from earlier draws, and so are the long seeds of loaders."""
    names = {cause.name for cause in finding.causes}
    if finding.kind == "changed":
        return bool(names) and names <= {"tensor parameter", "rounding"}
    if finding.kind != "values" or finding.a is None or names - {"seed", "position"}:
        return False
    return finding.process != MAIN if finding.a.seed is None else finding.a.seed >= 2**32


def _in_order(key: tuple[str, str]) -> Any:
    process, library = key
    words = [part.zfill(12) if part.isdigit() else part for part in re.split(r"(\d+)", process)]
    return process != MAIN, words, library


def compare(a: Path, b: Path, ignored: Sequence[str] = ()) -> Comparison:
    comparison, aligner = _read_both(a, b, ignored), Aligner()
    firsts: dict[Any, Finding] = {}
    for key in sorted({key for one in comparison.traces for key in one.lanes}, key=_in_order):
        for finding in _Lanes(comparison, key).findings(aligner):
            lines = [
                one and (one.site["line"], one.site.get("class")) for one in (finding.a, finding.b)
            ]
            like = (finding.kind, *lines, *(cause.name for cause in finding.causes))
            finding.may_follow = bool(firsts) and _may_follow(finding)
            if firsts.setdefault(like, finding) is not finding:
                firsts[like].times += 1
    comparison.findings = list(firsts.values())
    return comparison
