"""A surface of the product as facts: a mapping from each name to the set of what is true of it."""

from pathlib import Path

RECORDED = Path(__file__).parent / "recorded"

# The one kind of fact that may go, but that a released name may not gain.
REQUIRES = "requires "


def read(surface):
    lines = (RECORDED / f"{surface}.txt").read_text().splitlines()
    return {name: set(facts) for name, *facts in (line.split(" | ") for line in lines)}


def write(surface, names):
    lines = (" | ".join([name, *sorted(facts)]) + "\n" for name, facts in sorted(names.items()))
    (RECORDED / f"{surface}.txt").write_text("".join(lines))


def breaks(released, current):
    """What a program that relies on `released` would trip over in `current`."""
    found = [f"{name} is gone" for name in released.keys() - current.keys()]
    for name in released.keys() & current.keys():
        lost, gained = released[name] - current[name], current[name] - released[name]
        found += [f"{name}: no longer {fact}" for fact in lost if not fact.startswith(REQUIRES)]
        found += [f"{name}: now {fact}" for fact in gained if fact.startswith(REQUIRES)]
    return sorted(found)
