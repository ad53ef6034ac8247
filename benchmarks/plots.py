"""Draws the stored results into docs/images. It needs Matplotlib: run it with benchmarks/.peers/bin/python."""

import json
import statistics
from pathlib import Path

import matplotlib.pyplot as plt
from matplotlib.ticker import EngFormatter

RESULTS, IMAGES = Path(__file__).parent / "results", Path(__file__).parents[1] / "docs/images"
OURS, THEIRS = "#1f6fb2", "#a9b1b8"
plt.rcParams.update({"axes.spines.top": False, "axes.spines.right": False, "font.size": 9, "savefig.dpi": 110})
plt.rcParams["figure.constrained_layout.hspace"] = 0.1


def read(name: str) -> dict:
    return json.loads((RESULTS / f"{name}.json").read_text())


def speed() -> None:
    figure, panels = plt.subplots(2, 3, figsize=(10, 4.6), layout="constrained")
    # These are the lines that all of the general libraries can run, on any processor.
    lines = [read("speed")[name] for name in ("cartpole", "zoo", "cheetah", "dqn", "sac", "pong")]
    for panel, line in zip(panels.flat, lines, strict=True):
        to_the_end = "return" in line["contenders"][0]["runs"][0]
        for entry in line["contenders"]:
            values = [run["seconds" if to_the_end else "stepsPerSecond"] for run in entry["runs"]]
            median, mode = statistics.median(values), entry["way"].get("mode")
            name = f"KubeRL {mode}" if mode else entry["way"]["library"]
            spread = [[median - min(values)], [max(values) - median]]
            bar = panel.barh(name, median, xerr=spread, color=OURS if mode else THEIRS, error_kw={"linewidth": 0.8})
            panel.bar_label(bar, [f"{median:,.0f}"], padding=3)
        unit = "seconds for the whole command; less is better" if to_the_end else "steps per second"
        panel.set(title=line["title"], xlabel=unit, xticks=[], xmargin=0.25)
        panel.spines["bottom"].set_visible(False)
        panel.invert_yaxis()
    figure.savefig(IMAGES / "speed.png")


def learning() -> None:
    tasks = {name: task for name, task in read("learning").items() if "curve" in task["runs"][0]}
    figure, panels = plt.subplots(2, 4, figsize=(10, 4.6), layout="constrained")
    for panel, (name, task) in zip(panels.flat, tasks.items(), strict=False):
        for run in task["runs"]:
            [curve] = panel.plot(*zip(*run["curve"], strict=True), color=OURS, linewidth=1, alpha=0.7)
            [final] = panel.plot(run["steps"], run["return"], "o", color="#d9730d", markersize=4)
        published = panel.axhline(task["score"], color="black", linestyle="--", linewidth=0.8)
        panel.set(title=name, xlabel="steps")
        panel.xaxis.set_major_formatter(EngFormatter(sep=""))
    labels = ["Training return,\nlast 100 episodes", "The final policy,\n100 fresh episodes", "Published score"]
    panels.flat[-1].legend([curve, final, published], labels, loc="center", frameon=False, labelspacing=1)
    panels.flat[-1].axis("off")
    figure.savefig(IMAGES / "learning.png")


if __name__ == "__main__":
    speed()
    learning()
