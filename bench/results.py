"""The results of a run, as JSON and as a table."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

TABLE_HEADER = (
    "| Work | Tensorand | Peer | Peer's figure | Ratio | Target | Met |\n"
    "|---|--:|---|--:|--:|--:|---|"
)
# Rows whose work begins so are drawn as a chart, and not listed.
SWEEP = "Python, a new array of float32 uniforms, size "


def rounded(figure: float) -> str:
    return f"{figure:,.0f}" if figure >= 99.95 else f"{figure:#.3g}"


@dataclass(frozen=True)
class Result:
    work: str
    peer: str
    unit: str
    ours: float
    theirs: float
    at_least: float | None
    at_most: float | None

    @property
    def ratio(self) -> float:
        return self.ours / self.theirs

    @property
    def margin(self) -> float | None:
        """How many times better than its target the ratio is, if it has one."""
        if self.at_least is not None:
            return self.ratio / self.at_least
        return None if self.at_most is None else self.at_most / self.ratio

    def table_line(self) -> str:
        target = verdict = ""
        if self.margin is not None:
            target = f"≤ {self.at_most:g}" if self.at_least is None else f"≥ {self.at_least:g}"
            verdict = "yes" if self.margin >= 1 else "**no**"
        ours, theirs = (f"{rounded(figure)} {self.unit}" for figure in (self.ours, self.theirs))
        cells = (self.work, ours, self.peer, theirs, rounded(self.ratio), target, verdict)
        return f"| {' | '.join(cells)} |"


@dataclass(frozen=True)
class Run:
    machine: str
    results: list[Result]


def save(runs: list[Run], path: Path) -> None:
    text = json.dumps([asdict(run) for run in runs], indent=1, ensure_ascii=False)
    path.write_text(text + "\n", "utf-8")


def load(path: Path) -> list[Run]:
    return [
        Run(saved["machine"], [Result(**result) for result in saved["results"]])
        for saved in json.loads(path.read_text("utf-8"))
    ]
