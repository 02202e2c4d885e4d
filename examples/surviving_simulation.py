"""Eight workers simulate years of insurance claims. One is killed, and the result is the same.

Each task's numbers depend only on its label, so it does not matter who runs it, or how often.
"""

import multiprocessing
import tempfile
from pathlib import Path

import numpy as np
import tensorand

WORKERS, TASKS, YEARS = 8, 64, 20_000


def ruined_years(task: int) -> int:
    generator = tensorand.Generator(2026).fork(f"task-{task}")
    storminess = generator.gamma(YEARS, concentration=4, scale=0.25)
    claims = generator.poisson(rate=30 * storminess)
    losses = generator.gamma(concentration=0.5 * claims, scale=2)
    return int(np.count_nonzero(losses > 80))


def work(folder: Path, tasks: list[int], pause_at: int | None = None) -> None:
    for task in tasks:
        result = ruined_years(task)
        if task == pause_at:  # It waits to be killed, with a task half done.
            (folder / "paused").touch()
            multiprocessing.Event().wait()
        (folder / f"{task}.new").write_text(str(result))
        (folder / f"{task}.new").rename(folder / f"{task}.done")


def simulate(kill_one: bool) -> float:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        while left := [task for task in range(TASKS) if not (folder / f"{task}.done").exists()]:
            shares = [left[i::WORKERS] for i in range(WORKERS)]
            pause_at = shares[0][3] if kill_one else None
            workers = [
                multiprocessing.Process(target=work, args=(folder, share, pause_at))
                for share in shares
            ]
            for worker in workers:
                worker.start()
            if kill_one:
                while workers[0].is_alive() and not (folder / "paused").exists():
                    workers[0].join(0.01)
                workers[0].kill()
                print(f"killed a worker in task {pause_at}")
                kill_one = False
            for worker in workers:
                worker.join()
                if worker.exitcode is not None and worker.exitcode > 0:
                    raise RuntimeError("a worker failed")
        return sum(int(path.read_text()) for path in folder.glob("*.done")) / (TASKS * YEARS)


if __name__ == "__main__":
    undisturbed, disturbed = simulate(kill_one=False), simulate(kill_one=True)
    assert disturbed == undisturbed
    print(f"the chance of ruin is {disturbed:.5f} both times")
