"""Score reports as text for the terminal."""

from typing import Any

METRIC_NAMES = {"semeval": "macro-F1 over directed relations", "micro": "micro-F1", "macro": "macro-F1"}


def describe_no_predictions(report: dict[str, Any]) -> str | None:
    """Return a message with the likely cause if `report` has no predicted relation, and otherwise None."""
    rows = report["relations"].values()
    if any(row["predicted"] for row in rows):
        return None
    if not (gold_count := sum(row["gold"] for row in rows)):
        return f"No relation was predicted, and every gold label is {report['negative']}, so F1 is 0 by definition."
    if report["negative"] is None or report["unanswered"] == report["examples"]:
        return "No relation was predicted, because no example has a prediction."
    return (
        f"No relation was predicted: every prediction is {report['negative']}, but {gold_count:,} of "
        f"{report['examples']:,} pairs have a relation. The likely cause is too little training, too many negative "
        "pairs or too high a threshold. Raise --trainer.max_epochs, add examples or lower --data.negative_ratio."
    )


def format_report(report: dict[str, Any]) -> str:
    """Format a report as a table for the terminal."""
    averages = {name: report[name] for name in ("19-way", "undirected", "micro", "official") if name in report}
    width = max(map(len, [*report["relations"], "undirected"]))
    lines = [f"{'':{width}}  precision  recall      F1    gold"]
    for rows in (report["relations"], averages):
        for name, row in rows.items():
            scores = f"{row['precision']:9.2f} {row['recall']:7.2f} {row['f1']:7.2f}"
            lines.append(f"{name:{width}}  {scores} {row.get('gold', ''):>7}".rstrip())
        lines.append("")
    if message := describe_no_predictions(report):
        lines.append(message)
    if report["unanswered"]:
        lines.append(f"Skipped or unanswered pairs: {report['unanswered']:,}. Each relation among them is a miss.")
    if baseline := report.get("baseline"):
        lines.append(f"Baseline F1: {baseline['f1']:.2f} ({baseline['name']})")
    lines += format_end_to_end(report)
    exclusion = f" without {report['negative']}" if report["negative"] else ""
    unanswered = f", {report['unanswered']:,} unanswered" if report["unanswered"] else ""
    details = f"{METRIC_NAMES[report['metric']]}{exclusion}; {report['examples']:,} examples{unanswered}"
    details += "; with the gold entities" if "end_to_end" in report else ""
    return "\n".join([*lines, f"Official F1: {report['f1']:.2f} ({details})"])


def format_end_to_end(report: dict[str, Any]) -> list[str]:
    """Return a line for each of the report's `entities` and `end_to_end` scores."""
    rows = {"Entity": report["entities"]} if "entities" in report else {}
    rows |= {f"End-to-end {name}": scores for name, scores in report.get("end_to_end", {}).items()}
    return [
        f"{name} F1: {row['f1']:.2f} (precision {row['precision']:.2f}, recall {row['recall']:.2f})"
        for name, row in rows.items()
    ]
