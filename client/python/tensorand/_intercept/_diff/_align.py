"""Lines up two sequences of draws by what they ask for, whatever values they then get."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Literal, NamedTuple

import numpy as np

from tensorand._intercept._diff._read import Column, Lane

_WINDOW = 256  # draws that are weighed against each other after a mismatch
_MOST_WINDOWS = 300  # Runs that part more often than this have little in common.
_MOST_CHANGES = 2000  # likewise
_ANCHOR = 8  # draws that must agree after a long stretch that only one side has


class Step(NamedTuple):
    kind: Literal["agree", "changed", "only_a", "only_b", "unaligned"]
    a: int  # the indices at which it begins
    b: int
    length: int


def _common_length(a: Column, b: Column) -> int:
    done, size, most = 0, 64, min(len(a), len(b))
    while done < most:
        stop = min(done + size, most)
        if len(unequal := np.flatnonzero(a[done:stop] != b[done:stop])):
            return done + int(unequal[0])
        done, size = stop, size * 4
    return most


def _foreign_length(a: Column, b: Column) -> int:
    """The length of a long stretch at the start of `a`, after which `b` begins."""
    if len(a) < _WINDOW or np.isin(a[: _WINDOW // 4], b[:_WINDOW]).any():
        return 0
    starts = np.flatnonzero(a[: len(a) - _ANCHOR] == b[0])
    for shift, call in enumerate(b[:_ANCHOR]):
        starts = starts[a[starts + shift] == call]
    return int(starts[0]) if len(starts) else 0


class Aligner:
    """Its work is bounded, over all the lanes that it is given."""

    def __init__(self) -> None:
        self._windows = self._changes = 0
        self._traits: dict[int, tuple[int, ...]] = {}  # by the hash of a call

    def _traits_of(self, lane: Lane, start: int, stop: int) -> Column:
        """Hashes of a draw's sizes in any order, their product, and its distribution and rank."""
        calls = lane.calls[start:stop].tolist()
        for index, call in enumerate(calls, start):
            if call not in self._traits:
                draw = lane.draw(index).draw
                sizes = tuple(sorted(size for size in draw["shape"] if size != 1))
                kind = draw["distribution"], len(draw["shape"])
                self._traits[call] = hash(sizes), hash(math.prod(sizes)), hash(kind)
        return np.array([self._traits[call] for call in calls]).T

    def _likeness(self, a: Lane, b: Lane, rows: slice, columns: slice) -> Column:
        """Of each pair; 0 where one cannot stand for the other."""
        ours = self._traits_of(a, rows.start, rows.stop)
        theirs = self._traits_of(b, columns.start, columns.stop)
        sizes, counts, kinds = (np.equal.outer(*pair) for pair in zip(ours, theirs, strict=True))
        calls = np.equal.outer(a.calls[rows], b.calls[columns])
        names = np.equal.outer(a.names[rows], b.names[columns]) & (a.names[rows, None] != 0)
        places = np.equal.outer(a.positions[rows], b.positions[columns])
        points = 5 * sizes + 3 * counts + 2 * kinds + 6 * calls
        points += (points > 0) * (2 * names + places)
        # Of equal pairings, the one that skips least at the start is the likeliest.
        likeness: Column = points * (_WINDOW**2 - np.add.outer(*map(np.arange, points.shape)))
        return likeness

    def _window(self, a: Lane, b: Lane, i: int, j: int) -> Iterator[Step]:
        """The likeliest pairing, as far as the window's edge cannot have swayed it."""
        surplus = max(-_WINDOW // 4, min(_WINDOW // 4, (len(a) - i) - (len(b) - j)))
        rows = slice(i, min(len(a), i + _WINDOW + max(surplus, 0)))
        columns = slice(j, min(len(b), j + _WINDOW + max(-surplus, 0)))
        likeness = self._likeness(a, b, rows, columns)
        height, width = likeness.shape
        best = np.zeros((height + 1, width + 1), np.int64)  # of what follows each pair of places
        for row in reversed(range(height)):
            choices = np.maximum(best[row + 1, :-1], best[row + 1, 1:] + likeness[row])
            best[row, :-1] = np.maximum.accumulate(choices[::-1])[::-1]
        is_last = rows.stop == len(a) and columns.stop == len(b)
        row = column = 0
        while row < height and column < width and (is_last or max(row, column) < _WINDOW // 2):
            here, pair = best[row, column], likeness[row, column]
            if pair and here == best[row + 1, column + 1] + pair:
                agrees = a.calls[i + row] == b.calls[j + column]
                yield Step("agree" if agrees else "changed", i + row, j + column, 1)
                row, column = row + 1, column + 1
            elif here == best[row + 1, column]:
                yield Step("only_a", i + row, j + column, 1)
                row += 1
            else:
                yield Step("only_b", i + row, j + column, 1)
                column += 1

    def _next_steps(self, a: Lane, b: Lane, i: int, j: int) -> list[Step]:
        ours, theirs = a.calls[i:], b.calls[j:]
        if not len(ours) or not len(theirs):
            return [Step("only_a" if len(ours) else "only_b", i, j, len(ours) + len(theirs))]
        if length := _common_length(ours, theirs):
            return [Step("agree", i, j, length)]
        if self._windows >= _MOST_WINDOWS or self._changes >= _MOST_CHANGES:
            return [Step("unaligned", i, j, max(len(ours), len(theirs)))]
        self._windows += 1
        if length := _foreign_length(ours, theirs):
            return [Step("only_a", i, j, length)]
        if length := _foreign_length(theirs, ours):
            return [Step("only_b", i, j, length)]
        steps = list(self._window(a, b, i, j))
        self._changes += sum(step.kind != "agree" for step in steps)
        return steps

    def steps(self, a: Lane, b: Lane) -> list[Step]:
        """They cover both lanes in order."""
        steps: list[Step] = []
        i = j = 0
        while i < len(a) or j < len(b):
            for step in self._next_steps(a, b, i, j):
                steps.append(step)
                i += 0 if step.kind == "only_b" else step.length
                j += 0 if step.kind == "only_a" else step.length
        return _joined(_without_chance_pairs(steps, a, b))


def _without_chance_pairs(steps: list[Step], a: Lane, b: Lane) -> Iterator[Step]:
    """Two unlike draws are no pair if the very like of one is left over elsewhere."""
    ours = {a.calls[step.a] for step in steps if step.kind == "only_a"}
    theirs = {b.calls[step.b] for step in steps if step.kind == "only_b"}
    for step in steps:
        if step.kind == "changed" and (a.calls[step.a] in theirs or b.calls[step.b] in ours):
            yield from (step._replace(kind="only_a"), Step("only_b", step.a + 1, step.b, 1))
        else:
            yield step


def _joined(steps: Iterator[Step]) -> list[Step]:
    joined: list[Step] = []
    for step in steps:
        if joined and joined[-1].kind == step.kind != "changed":
            joined[-1] = joined[-1]._replace(length=joined[-1].length + step.length)
        else:
            joined.append(step)
    return joined
