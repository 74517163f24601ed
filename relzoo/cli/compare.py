"""`relzoo compare`: test the difference between two runs or groups of seeds."""

import argparse
import json
from dataclasses import asdict

from relzoo.experiments import Comparison, compare
from relzoo.experiments.tables import format_interval, format_mean


def run_command(parser: argparse.ArgumentParser, argv: list[str]) -> None:
    parser.add_argument("a", metavar="RUN_A", help="a tested run, or a directory of runs that differ in their seed")
    parser.add_argument("b", metavar="RUN_B", help="the same, to compare with RUN_A")
    parser.add_argument("--json", action="store_true", help="print the result as JSON")
    parser.add_argument("--confidence", metavar="LEVEL", type=float, default=0.95, help="the interval's level (0.95)")
    parser.add_argument("--resamples", metavar="N", type=int, default=2000, help="resamples for each test (2000)")
    options = parser.parse_args(argv)
    result = compare(options.a, options.b, options.resamples, options.confidence)
    print(json.dumps(asdict(result), indent=2) if options.json else _format_comparison(result))


def _format_comparison(result: Comparison) -> str:
    lines = [
        f"{letter}: F1 {format_mean(side)}  {side['name']} ({len(side['runs'])} run{'s' * (len(side['runs']) > 1)})"
        for letter, side in (("A", result.a), ("B", result.b))
    ]
    interval = f"{100 * result.confidence:g}% interval {format_interval(result.interval)}"
    p_text = "" if result.p is None else f", p = {result.p:.4f}"
    lines.append(f"B - A: {result.difference:+.2f}, {interval}{p_text}, on {result.examples:,} examples")
    if result.p is None:
        lines.append("This compares only the trained models. For a p-value, train at least two seeds on each side.")
    elif result.significant:
        lines.append(f"B is {'better' if result.difference > 0 else 'worse'} than A.")
    else:
        lines.append("The difference is not significant.")
    if result.significant == (result.interval[0] <= 0 <= result.interval[1]):
        lines.append("The result is borderline: the interval and the test disagree.")
    return "\n".join(lines)
