"""Records what unedited programs do on this machine's GPU, with plain PyTorch.

Each runs twice untouched, to show that it is stable. A third run lists its random operators.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import torch
from runs import HERE, NANOGPT_SPEED, OURS, PROGRAMS, RECORDS, THEIRS, Run, differences, sha256

Report = dict[str, Any]


def observe(run: Run, source: Path, watch: bool) -> Report:
    """Runs the program in a copy of its folder, with empty compiler caches."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = shutil.copytree(source, Path(scratch, "copy")) / run.folder
        report = Path(scratch, "report.json")
        environment = os.environ | {
            "OMP_NUM_THREADS": "1",
            "TORCHINDUCTOR_COMPILE_THREADS": "1",
            "TORCHINDUCTOR_CACHE_DIR": f"{scratch}/inductor",
        }

        def python(*arguments: str | Path) -> str:
            return subprocess.run(
                [sys.executable, *arguments],
                cwd=folder,
                env=environment,
                capture_output=True,
                text=True,
                check=True,
            ).stdout

        if run.after:
            python(*run.after.split())
        printed = python(HERE / "observe.py", *["--watch"] * watch, report, *run.command.split())
        return json.loads(report.read_text()) | {
            "printed": NANOGPT_SPEED.sub("", printed).splitlines()
        }


def card() -> Report:
    properties = torch.cuda.get_device_properties(0)
    return {
        "name": properties.name,
        "capability": f"{properties.major}.{properties.minor}",
        "grid": f"{properties.multi_processor_count}x{properties.max_threads_per_multi_processor}",
        "cudnn": torch.backends.cudnn.version(),
        "host": torch.backends.cpu.get_cpu_capability(),
    }


def check_alike(one: Report, other: Report) -> None:
    if one["generators"] != other["generators"]:
        raise ValueError(f"one run ended at {one['generators']}, another at {other['generators']}")
    # Some of the card's sums have no fixed order, so the last digits can differ between runs.
    if lines := differences(one["printed"], other["printed"], tolerance=1e-4):
        raise ValueError(f"two runs printed different lines: {lines}")


def untouched(run: Run, source: Path, first: Report, second: Report) -> Report:
    check_alike(first, second)
    record = {key: value for key, value in vars(run).items() if value}
    record["source_sha256"] = sha256(source / run.folder / run.command.split()[0])
    if run.upstream:
        record["make_data_sha256"] = sha256(HERE / "make_data.py")
    record["card"] = card()
    record |= {key: first[key] for key in ("libraries", "generators", "printed")}
    if second["printed"] != first["printed"]:
        record["printed_again"] = second["printed"]
    return record


def draws(record: Report, watched: Report) -> Report:
    """What the third run adds, provided that watching did not change it."""
    check_alike(record, watched)
    # Other people's programs print only a few digits of their losses.
    keys = ["scalars", "draws"] if "upstream" in record else ["draws"]
    return {key: watched[key] for key in keys}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="the runs to record; all by default")
    parser.add_argument(
        "--upstream", type=Path, help="the folder that holds nanoGPT/ and examples/"
    )
    args = parser.parse_args()
    runs = (THEIRS if args.upstream else {}) | OURS
    if unknown := set(args.names) - set(runs):
        parser.error(f"there is no run {min(unknown)}; other people's programs need --upstream")
    if not torch.cuda.is_available():
        parser.error("there is no GPU")

    RECORDS.mkdir(exist_ok=True)
    status = 0
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        started = []
        for name in args.names or runs:
            run = runs[name]
            source = args.upstream if run.upstream else PROGRAMS
            tries = [pool.submit(observe, run, source, watch) for watch in (False, False, True)]
            started.append((name, run, source, tries))
        for name, run, source, (first, second, watched) in started:
            record: Report = {}
            try:
                record |= untouched(run, source, first.result(), second.result())
                record |= draws(record, watched.result())
            except (subprocess.CalledProcessError, ValueError) as error:
                print(f"{name}: {error}", getattr(error, "stderr", ""), file=sys.stderr)
            if record:
                (RECORDS / f"{name}.json").write_text(json.dumps(record, indent=1) + "\n")
                print(name, "recorded", "with" if "draws" in record else "without", "its draws")
            else:
                status = 1
    return status


if __name__ == "__main__":
    sys.exit(main())
