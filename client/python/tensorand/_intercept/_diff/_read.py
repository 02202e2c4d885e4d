"""Reads a trace into four numbers for each draw. The draw itself is read again if it matters."""

from __future__ import annotations

import array
import codecs
import functools
import json
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from google.protobuf import json_format

from tensorand._core._errors import InvalidArgumentError
from tensorand._intercept._trace import _draws
from tensorand._intercept._trace._file import END, FORMAT
from tensorand._intercept._trace._writer import MAIN, POOL
from tensorand.v1 import tensor_pb2

Column = np.ndarray[Any, np.dtype[np.int64]]
FRAMEWORK = "framework"  # PyTorch's and Paddle's draws stand for each other.
_HEADER = b'{"tensorand_trace":'
_LONGEST_LINE = 1 << 20


class Draw(NamedTuple):
    """One line of a trace."""

    process: str
    draw: dict[str, Any]
    position: str
    seed: int | None
    site: dict[str, Any]

    @property
    def batch(self) -> int | None:
        """For which a loader's worker made it."""
        number = self.position.partition(" in batch ")[2]
        return int(number) if number.isdigit() else None


class View(NamedTuple):
    """Which draws to read, and how, for a comparison with one other trace."""

    keeps: Callable[[str, dict[str, Any]], bool]  # by process and site
    merges_libraries: bool = False
    as_first_format: bool = False


@dataclass
class Lane:
    """The draws of one process from one library. Their order among the others' changes no value."""

    trace: Trace
    rows: array.array[int] = field(default_factory=lambda: array.array("q"))
    has_no_order: bool = False  # because threads or a pool's workers took turns by chance
    numbers: Column | None = None  # of its draws in the whole lane, if it is a part

    def __len__(self) -> int:
        return len(self.rows) // 4

    def _column(self, index: int) -> Column:
        return np.frombuffer(self.rows, np.int64)[index::4]

    # Hashes of what was drawn, of where in its generator, and of the name that it was given.
    calls = property(lambda self: self._column(0))
    positions = property(lambda self: self._column(1))
    names = property(lambda self: self._column(2))

    @property
    def identities(self) -> Column:
        """Equal for draws that have the same values."""
        return self._column(0) * 31 + self._column(1)

    def part(self, numbers: Column) -> Lane:
        rows = np.frombuffer(self.rows, np.int64).reshape(-1, 4)[numbers]
        return Lane(self.trace, array.array("q", rows.tobytes()), self.has_no_order, numbers)

    def number(self, index: int) -> int:
        if self.numbers is None or not len(self):
            return index
        return int(self.numbers[min(index, len(self) - 1)])

    def draw(self, index: int) -> Draw:
        return self.trace.draw_at(self.rows[4 * index + 3])


def _stripped(line: bytes) -> bytes:
    return line.removeprefix(codecs.BOM_UTF8).strip()


def _line(draw: Draw) -> bytes:
    fields = (f'"{name}":{_draws.compact(value)}' for name, value in draw._asdict().items())
    return f"{{{', '.join(fields)}}}".encode()


def _from_first_format(line: bytes) -> Draw:
    entry = json.loads(line)
    process = MAIN if entry["process"] == "MainProcess" else entry["process"]
    site = {"library": "torch", "operator": entry["operator"], "line": entry["line"]}
    site["worker"] = process
    if entry["recipe"] is None:
        draw = _draws.of_call("torch's own", entry["operator"], {}, [], "")
        return Draw(process, draw, "", None, site)
    recipe = json_format.ParseDict(entry["recipe"], tensor_pb2.Recipe())
    return Draw(process, _draws.of_recipe(recipe), _draws.position_of(recipe), recipe.seed, site)


def _in_first_format(draw: Draw) -> Draw | None:
    """As much of it as that would have held."""
    if draw.site["library"] != "torch" or draw.draw["stream"].startswith("torch's own"):
        return None
    return draw._replace(
        process=draw.site.get("worker", MAIN),
        draw={name: value for name, value in draw.draw.items() if name != "given"},
        position=draw.position.partition(" ")[0],
    )


class Trace:
    def __init__(self, path: Path, view: View) -> None:
        self.path, self._view = path, view
        self.lanes: dict[tuple[str, str], Lane] = {}  # by process and library
        self.libraries: set[str] = set()
        self.streams: set[str] = set()
        self.batches: dict[str, list[int]] = {}  # that were taken in each epoch of each loader
        self.left_out = 0
        self.format = format_of(path)
        self.is_whole = self.format == 1  # That has no end.
        self._is_converted = self.format == 1 or view.as_first_format
        self._read()

    def __len__(self) -> int:
        return sum(map(len, self.lanes.values()))

    def _draw(self, line: bytes) -> Draw | None:
        draw = _from_first_format(line) if self.format == 1 else Draw(**json.loads(line))
        return _in_first_format(draw) if self._view.as_first_format else draw

    def draw_at(self, offset: int) -> Draw:
        with self.path.open("rb") as file:
            file.seek(offset)
            try:
                draw = self._draw(_stripped(file.readline(_LONGEST_LINE)))
            except (ValueError, TypeError, KeyError):
                draw = None
        if draw is None or not _is_wellformed(draw):
            raise InvalidArgumentError(f"{self.path}: the draw at byte {offset} is damaged")
        return draw

    def _place(self, process_text: bytes, site_text: bytes) -> tuple[Any, int]:
        """Where the draws of a site go, and the hash of their name."""
        process, site = json.loads(process_text[11:]), json.loads(site_text[6:-1])
        if not self._view.keeps(process, site):
            return self._leave_out, 0
        self.libraries.add(library := site["library"])
        if self._view.merges_libraries or library not in ("numpy", "random"):
            library = FRAMEWORK
        lane = self.lanes.setdefault((process, library), Lane(self))
        lane.has_no_order |= process == POOL or process.startswith("subprocess") or "thread" in site
        name = site.get("module"), site.get("target"), site.get("thread")
        return lane.rows.extend, hash(name) if any(name) else 0

    def _leave_out(self, _: object) -> None:
        self.left_out += 1

    def _lines(self) -> Iterator[tuple[int, int, bytes]]:
        """Those of draws, with their numbers and offsets. The rest are dealt with here."""
        checksum, at_end, offset = 0, None, 0
        with self.path.open("rb") as file:
            for number, raw in enumerate(
                iter(functools.partial(file.readline, _LONGEST_LINE), b""), 1
            ):
                start, offset = offset, offset + len(raw)
                line = raw.strip() if start else _stripped(raw)
                checksum = zlib.crc32(line, checksum)
                if at_end is None and line.startswith(b'{"process":') and raw[-1] == 10:
                    yield number, start, line
                    continue
                if not line or (line.startswith(_HEADER) and checksum == zlib.crc32(line)):
                    continue
                try:
                    entry = json.loads(line)
                    if self.format == 1 or "process" in entry:
                        yield number, start, line
                    elif line == END and at_end is None:
                        at_end = checksum
                    elif "began" in entry:
                        self.batches.setdefault(entry["began"], [0]).append(0)
                    elif "took" in entry:
                        self.batches.setdefault(entry["took"], [0])[-1] += 1
                    elif entry["crc32"] == at_end:
                        self.is_whole = True
                    else:
                        raise InvalidArgumentError(
                            f"{self.path}: does not match its checksum; it was changed after it "
                            "was written, or two runs wrote to it"
                        )
                except InvalidArgumentError:
                    raise
                except (ValueError, TypeError, KeyError, RecursionError):
                    if self.is_whole or raw[-1] == 10 or len(raw) == _LONGEST_LINE:
                        raise self._damage(number) from None

    def _damage(self, number: int) -> InvalidArgumentError:
        return InvalidArgumentError(f"{self.path}: line {number} is not a whole draw of a trace")

    def _read(self) -> None:
        place, streams = functools.lru_cache(1 << 14)(self._place), set()
        for number, offset, line in self._lines():
            try:
                if self._is_converted:
                    if (converted := self._draw(line)) is None:
                        self.left_out += 1
                        continue
                    line = _line(converted)
                # Only the outermost fields have a space between them.
                process, call, position, _, site = line.split(b', "', 4)
                add, name = place(process, site)
            except (ValueError, TypeError, KeyError, AttributeError, json_format.ParseError):
                raise self._damage(number) from None
            add((hash(call), hash(position), name, offset))
            streams.add(call[call.rfind(b'"stream":') :])
        self.streams = {
            one.split(b'"')[3].decode(errors="replace") for one in streams if one.count(b'"') > 3
        }


def _is_wellformed(draw: Draw) -> bool:
    """A trace with no end has no checksum to vouch for it."""
    match draw:
        case Draw(
            draw={"stream": str(), "distribution": str(), "parameters": dict(), "dtype": str()},
            position=str(),
            site={"library": str(), "operator": str(), "line": str()},
        ):
            shape = draw.draw.get("shape")
            return isinstance(shape, list) and all(type(size) is int for size in shape)
    return False


def format_of(path: Path) -> int:
    """The first had no header."""
    with path.open("rb") as file:
        if not file.seekable():
            raise InvalidArgumentError(f"{path}: is a pipe, and a trace is read more than once")
        first = _stripped(file.read(4096)).partition(b"\n")[0]
    if not first:
        raise InvalidArgumentError(f"{path}: is empty, so there is nothing to compare")
    if b'"tensorand_trace"' not in first:
        if not first.startswith(b"{"):
            raise InvalidArgumentError(f"{path}: is not a trace, which is lines of JSON in UTF-8")
        return 1
    number = first.removeprefix(_HEADER).partition(b",")[0]
    if not number.isdigit():
        raise InvalidArgumentError(f"{path}: line 1 was changed after the trace was written")
    if int(number) != FORMAT:
        raise InvalidArgumentError(
            f"{path}: has format {int(number)}, which this release does not know; upgrade Tensorand"
        )
    return FORMAT
