"""`relzoo list`: print the models, datasets and pretrained models."""

import argparse
import json
from dataclasses import asdict

from relzoo.presets import PRETRAINED, list_datasets, list_models


def run_command(parser: argparse.ArgumentParser, argv: list[str]) -> None:
    parser.add_argument("--json", action="store_true", help="print everything, with citations, as JSON")
    sections = {"datasets": list_datasets(), "pretrained": PRETRAINED}
    if parser.parse_args(argv).json:
        records = {
            section: [{"name": name, "summary": summary} for name, summary in summaries.items()]
            for section, summaries in sections.items()
        }
        print(json.dumps({"models": list(map(asdict, list_models())), **records}, indent=1))
        return
    print(f"{'Models':18}{'Paper':34}Published F1: SemEval  TACRED")
    for model in list_models():
        paper = f"{model.citation['authors']} ({model.citation['year']})"
        semeval, tacred = (model.published.get(dataset, "") for dataset in ("semeval", "tacred"))
        print(f"  {model.name:16}{paper:48}{semeval:>7} {tacred:>7}".rstrip())
    for section, summaries in sections.items():
        print(f"\n{section.title()}")
        for name, summary in summaries.items():
            print(f"  {name:16}{summary}")
    print("\nTrain a model with: relzoo fit --preset MODEL/DATASET")
