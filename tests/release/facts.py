"""A surface of the product as facts: a mapping from each name to the set of what is true of it."""

from pathlib import Path

RECORDED = Path(__file__).parent / "recorded"
# Each release's commit, and the file of tests/vectors/ with the kernels that it added.
RELEASES = {"dae088c": "release-1.jsonl", "ffaa1a5": "release-2.jsonl"}

# The one kind of fact that may go, but that a released name may not gain.
REQUIRES = "requires "


def read(release, surface):
    lines = (RECORDED / release / f"{surface}.txt").read_text().splitlines()
    return {name: set(facts) for name, *facts in (line.split(" | ") for line in lines)}


def write(release, surface, names):
    lines = (" | ".join([name, *sorted(facts)]) + "\n" for name, facts in sorted(names.items()))
    (RECORDED / release).mkdir(exist_ok=True)
    (RECORDED / release / f"{surface}.txt").write_text("".join(lines))


def breaks(released, current):
    """What a program that relies on `released` would trip over in `current`."""
    found = [f"{name} is gone" for name in released.keys() - current.keys()]
    for name in released.keys() & current.keys():
        lost, gained = released[name] - current[name], current[name] - released[name]
        found += [f"{name}: no longer {fact}" for fact in lost if not fact.startswith(REQUIRES)]
        found += [f"{name}: now {fact}" for fact in gained if fact.startswith(REQUIRES)]
    return sorted(found)
