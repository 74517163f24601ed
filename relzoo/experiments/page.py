"""The HTML pages of `report` and `tune`. They have no script and no external resource.

Jinja escapes users' text, and the charts contain none.
"""

import io
from itertools import cycle, pairwise
from typing import Any

import matplotlib
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from relzoo.experiments import tables
from relzoo.experiments.options import format_cli_value
from relzoo.experiments.results import DISTANCE_BUCKETS

_BASE_COLOR = "#1c2430"
_TAB20 = [to_hex(color) for color in matplotlib.colormaps["tab20"](range(20))]
_PALETTE = _TAB20[::2] + _TAB20[1::2]  # dark shades first
_STYLE: Any = {
    "svg.fonttype": "none",
    "svg.hashsalt": "relzoo",
    "text.usetex": False,
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#aab2bd",
    "axes.grid": True,
    "axes.grid.axis": "y",
    "grid.color": "#e8ebef",
    "xtick.color": "#5b6675",
    "ytick.color": "#5b6675",
    "axes.labelcolor": "#5b6675",
}


def render_report_page(results: dict[str, Any]) -> str:
    """Render the contents of `results.json`."""
    rows, palette = results["variants"], cycle(_PALETTE)
    colors = {row["name"]: _BASE_COLOR if row["name"] == results["base"] else next(palette) for row in rows}
    with matplotlib.rc_context(_STYLE):
        curves = [
            _plot_curves(rows, colors, name, label)
            for name, label in (("val_f1", "Validation F1"), ("train_loss", "Training loss"))
            if any(row["curves"][name] for row in rows)
        ]
        distances = _plot_distances(rows, colors)
    bounds = [abs(bound) for row in rows if row["against_base"] for bound in row["against_base"]["interval"]]
    return _render_template(
        "report.html",
        results=results,
        colors=colors,
        curves=curves,
        distances=distances,
        axis_limit=max([*bounds, 0.01]),
        split_segments=_split_segments,
    )


def render_search_page(results: dict[str, Any]) -> str:
    """Render the contents of `tuning.json`."""
    trials = [trial for trial in results["trials"] if trial["state"] == "complete"]
    numbers, scores = [trial["number"] for trial in trials], [trial["val_f1"] for trial in trials]
    with matplotlib.rc_context(_STYLE):
        axes = _create_axes(9.8, "Trial", "Validation F1")
        axes.scatter(numbers, scores, color=_PALETTE[0], s=14, zorder=3)
        axes.step(numbers, [max(scores[: end + 1]) for end in range(len(scores))], where="post", color=_BASE_COLOR)
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        return _render_template("tuning.html", results=results, history=_render_svg(axes))


def _render_template(name: str, **variables: Any) -> str:
    environment = Environment(
        loader=PackageLoader("relzoo.experiments"), autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    return environment.get_template(name).render(tables=tables, format_cli_value=format_cli_value, **variables)


def _split_segments(record: dict[str, Any]) -> list[tuple[str, str]]:
    """Split a sentence at its entities' boundaries. Return each segment with the roles that cover it."""
    spans = {role: (record[role]["start"], record[role]["end"]) for role in ("subject", "object")}
    boundaries = sorted({0, len(record["text"]), *spans["subject"], *spans["object"]})
    return [
        (record["text"][start:end], " ".join(role for role, span in spans.items() if span[0] <= start < span[1]))
        for start, end in pairwise(boundaries)
    ]


def _plot_curves(rows: list[dict[str, Any]], colors: dict[str, str], name: str, label: str) -> Markup:
    axes = _create_axes(4.8, "Epoch", label)
    for row in rows:
        points = row["curves"][name]
        epochs, mean, low, high = ([point[key] for point in points] for key in ("epoch", "mean", "low", "high"))
        axes.fill_between(epochs, low, high, color=colors[row["name"]], alpha=0.08, linewidth=0)
        _plot_line(axes, epochs, mean, colors[row["name"]])
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    return _render_svg(axes)


def _plot_distances(rows: list[dict[str, Any]], colors: dict[str, str]) -> Markup:
    axes = _create_axes(9.8, "Words between the entities", "F1")
    sizes = {name: bucket["examples"] for row in reversed(rows) for name, bucket in row["distances"].items()}
    names = [name for name in DISTANCE_BUCKETS if name in sizes]
    for row in rows:
        scores = [row["distances"].get(name, {}).get("f1") for name in names]
        _plot_line(axes, list(range(len(names))), scores, colors[row["name"]])
    axes.set_xticks(range(len(names)), [f"{name}\nn = {sizes[name]:,}" for name in names])
    return _render_svg(axes)


def _create_axes(width: float, x_label: str, y_label: str) -> Axes:
    return Figure((width, 3.1), layout="constrained").add_subplot(xlabel=x_label, ylabel=y_label)


def _plot_line(axes: Axes, x: list[int], y: list[float], color: str) -> None:
    is_base, marker = color == _BASE_COLOR, "." if len(x) < 16 else ""
    axes.plot(x, y, color=color, linewidth=2.2 if is_base else 1.3, zorder=2 + is_base, marker=marker)


def _render_svg(axes: Axes) -> Markup:
    text, figure = io.StringIO(), axes.figure
    assert isinstance(figure, Figure)
    figure.savefig(text, format="svg", transparent=True, metadata=dict.fromkeys(["Date", "Creator", "Format", "Type"]))
    return Markup(text.getvalue()[text.getvalue().index("<svg") :])
