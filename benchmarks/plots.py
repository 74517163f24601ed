"""The plots of docs/results.md."""

from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
from matplotlib.transforms import Bbox

_STYLE = {"svg.fonttype": "none", "svg.hashsalt": "relzoo", "axes.spines.top": False, "axes.spines.right": False}


@plt.rc_context(_STYLE)
def plot_speed(points: list[tuple[float, float, str]], path: Path) -> None:
    """Test F1 against prediction speed. A point is sentences a second, F1 and a model's name."""
    figure, axes = plt.subplots(figsize=(10, 8), layout="constrained")
    axes.set(xscale="log", xlabel="Sentences a second, predicting on two cores", ylabel="SemEval test F1")
    axes.scatter([x for x, _, _ in points], [y for _, y, _ in points], s=18)
    axes.margins(0.16, 0.05)
    figure.draw_without_rendering()
    occupied_boxes = [Bbox.from_bounds(*axes.transData.transform((x, y)) - 3, 6, 6) for x, y, _ in points]
    for x, y, name in points:  # each label gets the first position that overlaps nothing
        for dx, dy in ((5, 0), (-5, 0), (5, 8), (-5, 8), (5, -8), (-5, -8)):
            style: Any = {"textcoords": "offset points", "ha": "left" if dx > 0 else "right", "va": "center"}
            label = axes.annotate(name, (x, y), (dx, dy), fontsize=8, **style)
            if not (box := label.get_window_extent()).count_overlaps(occupied_boxes) or dy < 0 > dx:
                break
            label.remove()
        occupied_boxes.append(box)
    figure.savefig(path, metadata={"Date": None})


@plt.rc_context(_STYLE)
def plot_studies(variants: dict[str, list[dict[str, Any]]], path: Path) -> None:
    """A panel for each study, with a point for each seed's test F1 and the base in orange."""
    figure = plt.figure(figsize=(9, 2.7 * (rows := (len(variants) + 1) // 2)), layout="constrained")
    for index, (name, study) in enumerate(variants.items(), 1):
        axes = figure.add_subplot(rows, 2, index, title=name, xlabel="Test F1")
        for row in reversed(study):
            runs = row["test_f1"]["runs"]
            axes.scatter(runs, [row["name"]] * len(runs), s=18, color="C0" if row["against_base"] else "C1")
        axes.margins(0.1, 0.15)
        axes.grid(axis="y", alpha=0.3)
    figure.savefig(path, metadata={"Date": None})
