"""The tables of `report` and `tune`, for the terminal, Markdown and LaTeX."""

import re
from typing import Any

from relzoo.experiments.options import format_cli_value
from relzoo.scoring import METRIC_NAMES

HEADER = ["Variant", "Seeds", "Validation F1", "Test F1", "Difference", "95% interval", "p (Holm)"]
"""The columns of `format_row`."""

_LATEX_ESCAPES = {character: f"\\{character}" for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",  # after a row's \\, LaTeX would parse [ and * as its arguments
    "*": "{*}",
    "±": r"$\pm$",
}


def format_row(row: dict[str, Any]) -> list[str]:
    """Format a variant's cells under `HEADER`."""
    cells = [row["name"], str(len(row["test_f1"]["runs"])), format_mean(row["val_f1"]), format_mean(row["test_f1"])]
    if (test := row["against_base"]) is None:
        return [*cells, "", "", ""]
    p = test["p_holm"]
    p_text = "" if p is None else f"{p:.3f}" if p >= 0.001 else "<0.001"
    star = "*" if test["significant"] else ""
    return [*cells, f"{test['difference']:+.2f}{star}", format_interval(test["interval"]), p_text]


def build_table(results: dict[str, Any]) -> list[list[str]]:
    """Return the header and rows of a report: the columns of `HEADER`, with precision and recall before the F1."""
    table = [[*HEADER[:3], "Precision", "Recall", *HEADER[3:]]]
    for row in results["variants"]:
        cells = format_row(row)
        table.append(
            [*cells[:3], *(f"{row[key]['mean']:.2f}" for key in ("test_precision", "test_recall")), *cells[3:]]
        )
    if all(row["folds"] for row in results["variants"]):  # cross-validation has neither a validation nor a test split
        table[0][table[0].index("Test F1")] = "Out-of-fold F1"
        return [[*cells[:2], *cells[3:]] for cells in table]
    return table


def format_mean(scores: dict[str, Any], digits: int = 2) -> str:
    """Format the result of `summarize_scores` as `84.10 ± 0.25`, omitting a value that is None."""
    return " ± ".join(f"{scores[key]:.{digits}f}" for key in ("mean", "deviation") if scores[key] is not None)


def format_interval(interval: tuple[float, float]) -> str:
    """Format an interval as `[-0.10, +0.75]`."""
    return "[{:+.2f}, {:+.2f}]".format(*interval)


def format_caption(results: dict[str, Any]) -> str:
    """Describe the metric and the statistical tests of the table."""
    rows = results["variants"]
    base = next(row for row in rows if row["name"] == results["base"])
    tests = [row["against_base"] for row in rows if row["against_base"]]
    exclusion = f" without {base['negative']}" if base["negative"] else ""
    text = f"Scores are {METRIC_NAMES[base['metric']]}{exclusion}, as mean ± standard deviation over seeds."
    if base["folds"]:
        text += f" Each seed pools the predictions of {base['folds']}-fold cross-validation."
    if tests:
        split = "out-of-fold" if base["folds"] else "test"
        text += f" Differences are from {base['name']} on {base['examples']:,} {split} examples."
    if any(test["p"] is not None for test in tests):
        text += " A star marks p of at most 0.05 after Holm's correction; the intervals are not corrected."
    if any(test["p"] is None for test in tests):
        text += " A p-value needs two seeds on each side; a row without one compares only the trained models."
    if len(tests) < len(rows) - 1:
        text += " A row without a difference has another test set or metric."
    if results["missing"]:
        text += f" Runs that are not finished: {len(results['missing'])}."
    return text


def format_text(results: dict[str, Any]) -> str:
    """Format the table and its caption for a terminal."""
    return f"{format_columns(build_table(results))}\n\n{format_caption(results)}"


def format_columns(table: list[list[str]]) -> str:
    """Format any table for a terminal."""
    return "\n".join("  ".join(cells).rstrip() for cells in _align_columns(table))


def format_markdown(results: dict[str, Any]) -> str:
    """Format the table in GitHub's Markdown."""
    header, *rows = _align_columns([[_escape_markdown(cell) for cell in cells] for cells in build_table(results)])
    rule = ["-" * len(header[0]), *("-" * (len(cell) - 1) + ":" for cell in header[1:])]
    lines = [f"| {' | '.join(cells)} |" for cells in (header, rule, *rows)]
    return "\n".join([*lines, "", _escape_markdown(format_caption(results)), ""])


def format_latex(results: dict[str, Any]) -> str:
    """Format a `table*` environment that needs no package, and uses the rules of `booktabs` if that is loaded."""
    header, *rows = build_table(results)
    lines = [
        r"\begin{table*}",  # spans both columns of a two-column paper
        "".join(rf"\providecommand{{\{rule}rule}}{{\hline}}" for rule in ("top", "mid", "bottom")),
        r"\centering\footnotesize\setlength{\tabcolsep}{3pt}\medmuskip=1mu",
        rf"\begin{{tabular}}{{@{{}}l{'r' * (len(header) - 1)}@{{}}}}",
        r"\toprule",
        " & ".join(map(_escape_latex, header)) + r" \\",
        r"\midrule",
        *(_format_latex_row(*cells) for cells in rows),
        r"\bottomrule",
        r"\end{tabular}",
        rf"\caption{{{_escape_latex(results['name'])}. {_escape_latex(format_caption(results))}}}",
        r"\end{table*}",
    ]
    return "\n".join(lines) + "\n"


def build_trial_table(results: dict[str, Any]) -> list[list[str]]:
    """Return the header and a row for each trial of a search: the complete trials by score, and then the others."""
    table = [["Trial", "State", "Validation F1", *results["search"]]]
    for trial in sorted(results["trials"], key=lambda trial: (trial["state"] != "complete", -(trial["val_f1"] or 0))):
        score = "" if trial["val_f1"] is None else f"{trial['val_f1']:.2f}"
        table.append(
            [str(trial["number"]), trial["state"], score, *map(format_option_value, trial["options"].values())]
        )
    return table


def format_option_value(value: Any) -> str:
    """Format a searched value, with three significant digits for a float."""
    return f"{value:.3g}" if isinstance(value, float) else format_cli_value(value)


def format_search_summary(results: dict[str, Any]) -> str:
    """State the scores of the best trial and of the default recipe."""
    best, default_f1 = results["best"], results["trials"][0]["val_f1"]
    score_name = f"mean validation F1 over {results['folds']} folds" if results["folds"] else "validation F1"
    return (
        f"Trial {best['number']} is the best of {len(results['trials'])}, with {score_name} {best['val_f1']:.2f}. "
        f"The default recipe, trial 0, has {default_f1:.2f}."
    )


def _format_latex_row(name: str, *numbers: str) -> str:
    formulas = [cell.replace("±", r"\pm").replace("*", "^{*}") for cell in numbers]
    return " & ".join([_escape_latex(name), *(cell and f"${cell}$" for cell in formulas)]) + r" \\"


def _escape_latex(text: str) -> str:
    escaped = "".join(_LATEX_ESCAPES.get(character, character) for character in " ".join(text.split()))
    return escaped.replace("--", "-{}-")


def _escape_markdown(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|&~$])", r"\\\1", " ".join(text.split()))


def _align_columns(table: list[list[str]]) -> list[list[str]]:
    widths = [max(map(len, column)) for column in zip(*table)]
    return [[name.ljust(widths[0]), *map(str.rjust, numbers, widths[1:])] for name, *numbers in table]
