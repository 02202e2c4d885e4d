"""Puts saved runs into docs/: their JSON, the tables of figures.md, and the charts."""

import argparse
import re
from collections import Counter
from pathlib import Path

from matplotlib import rc_context
from matplotlib.figure import Figure

from bench.results import SWEEP, TABLE_HEADER, Result, Run, load, save

DOCS = Path(__file__).parents[1] / "docs"
_MET, _MISSED = "#2a7f62", "#c0492f"


def merged(runs: list[Run]) -> list[Run]:
    """One run for each machine. A later row replaces only that machine's, so a miss stays."""
    by_machine: dict[str, dict[tuple[str, str], Result]] = {}
    for run in runs:
        by_machine.setdefault(run.machine, {}).update(
            {(row.work, row.peer): row for row in run.results}
        )
    return [Run(machine, list(rows.values())) for machine, rows in by_machine.items()]


def table_of(run: Run) -> str:
    lines = "\n".join(
        result.table_line() for result in run.results if not result.work.startswith(SWEEP)
    )
    return f"## {run.machine}\n\n{TABLE_HEADER}\n{lines}\n"


def write_tables(runs: list[Run], page: Path) -> None:
    tables = "\n".join(map(table_of, runs))
    marked = r"(?<=<!-- table -->\n).*(?=<!-- end of table -->)"
    text, found = re.subn(marked, lambda _: tables, page.read_text("utf-8"), flags=re.DOTALL)
    if not found:
        raise ValueError(f"{page} has lost the comments that mark its table")
    page.write_text(text, "utf-8")


def draw_chart(results: list[Result], path: Path) -> None:
    """A line for each peer, with a mark for each row that has a target."""
    judged = [(one.peer, one.margin) for one in results if one.margin is not None]
    rows = Counter(peer for peer, _ in judged)
    margins: dict[str, list[float]] = {}
    for peer, margin in judged:
        label = peer.replace("`", "") if rows[peer] > 3 else "other peers"
        margins.setdefault(label, []).append(margin)
    peers = sorted(margins, key=lambda peer: (-len(margins[peer]), peer))
    figure = Figure(figsize=(9, 1 + 0.24 * len(peers)), layout="constrained")
    axes = figure.subplots()
    for line, peer in enumerate(peers):
        for margin in margins[peer]:
            mark, colour = ("o", _MET) if margin >= 1 else ("X", _MISSED)
            axes.plot(margin, line, mark, color=colour, alpha=0.6, markeredgewidth=0)
    axes.axvline(1, color="black", linewidth=1)
    axes.set_yticks(range(len(peers)), [f"{peer} ({len(margins[peer])})" for peer in peers])
    axes.set_xscale("log")
    axes.xaxis.set_major_formatter("{x:g}")
    axes.set_xlabel("How many times better than its target a row is:  ● met,  ✖ missed")
    axes.set_ylim(len(peers) - 0.4, -0.6)
    axes.grid(alpha=0.3)
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, metadata={"Date": None})


def draw_sweep(run: Run, path: Path) -> None:
    """Time against size, on logarithmic axes."""
    seconds: dict[str, dict[int, float]] = {"Tensorand": {}}
    for result in run.results:
        if result.work.startswith(SWEEP):
            size = int(result.work.removeprefix(SWEEP))
            seconds["Tensorand"][size] = result.ours / 1e6
            seconds.setdefault(result.peer, {})[size] = result.theirs / 1e6
    if not seconds["Tensorand"]:
        return
    figure = Figure(figsize=(7, 4.2), layout="constrained")
    axes = figure.subplots()
    for name, times in seconds.items():
        axes.loglog(list(times), list(times.values()), "o-", label=name)
    axes.set(xlabel="float32 uniforms in a new array", ylabel="seconds for one call from Python")
    axes.set_title(run.machine.partition(";")[0])
    axes.grid(alpha=0.3)
    axes.legend()
    figure.savefig(path, metadata={"Date": None})


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.publish", description=__doc__)
    parser.add_argument("runs", type=Path, nargs="+", help="files saved by --json")
    runs = merged([run for path in parser.parse_args().runs for run in load(path)])
    write_tables(runs, DOCS / "figures.md")
    save(runs, DOCS / "performance.json")
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "tensorand", "font.size": 9}):
        draw_chart([result for run in runs for result in run.results], DOCS / "performance.svg")
        for run in runs:
            draw_sweep(run, DOCS / "time-by-size.svg")


if __name__ == "__main__":
    main()
