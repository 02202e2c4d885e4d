"""Draws the manual's picture: `python plot.py docs/layouts.svg`. It needs matplotlib."""

import sys

import matplotlib.pyplot as plt
import torch
from launch import on_four_ranks
from models import MODELS
from tensorand.torch import step
from training import every_layout, without_step

PANELS = {"Without step": without_step, "With step": step}


def work(rank, folder):
    model = {"ViT": MODELS["ViT"]}
    return {
        f"{title}/{name.partition(', ')[2]}": losses
        for title, opener in PANELS.items()
        for name, losses in every_layout(rank, folder, model, opener).items()
    }


def draw(axes, title, curves):
    wanted = curves.pop("one process")
    steps = range(1, len(wanted) + 1)
    for (name, losses), marker in zip(sorted(curves.items()), "os^vD<>x", strict=True):
        axes.plot(steps, losses, marker=marker, markersize=4, fillstyle="none", lw=1, label=name)
    axes.plot(steps, wanted, color="black", lw=1.5, label="one process")
    gap = max(abs(a - b) for one in curves.values() for a, b in zip(one, wanted, strict=True))
    axes.set(title=f"{title}: they differ by up to {gap:.1g}", xlabel="Step", xticks=steps[4::5])
    axes.spines[["top", "right"]].set_visible(False)


if __name__ == "__main__":
    torch.set_num_threads(1)  # A pool of threads would not survive the fork.
    results = on_four_ranks(work)
    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "layouts"})
    figure, panels = plt.subplots(1, 2, figsize=(10, 4.4), sharey=True, layout="constrained")
    for axes, title in zip(panels, PANELS, strict=True):
        own = {
            name.partition("/")[2]: one
            for name, one in results.items()
            if name.startswith(f"{title}/")
        }
        draw(axes, title, own)
    panels[0].set_ylabel("Loss")
    figure.legend(
        *panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=3, frameon=False
    )
    for path in sys.argv[1:]:
        figure.savefig(path, metadata={"Date": None})
