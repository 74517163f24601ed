"""Prediction from an int8 ONNX export, beside the same model in fp32 PyTorch."""

from collections.abc import Iterator
from pathlib import Path

import relzoo
from benchmarks.inputs import FILENAMES, write_examples
from benchmarks.measure import run_isolated
from benchmarks.models import predict_by_python
from relzoo.testing import build_model

HEADER = ["Sentences a second", "fp32", "int8", "Ratio"]

_SENTENCE_COUNTS = {"FacebookAI/roberta-base": 100, "sentence-transformers/all-MiniLM-L6-v2": 600}


def measure_int8(directory: Path, work_directory: Path) -> Iterator[list[object]]:
    """A row for each model and encoder. The heads are untrained, which does not change their speed."""
    test = relzoo.read(directory / FILENAMES["test"])
    for name in ("entity-markers", "span-pair"):
        for encoder, count in _SENTENCE_COUNTS.items():
            root = work_directory / "int8" / name / encoder
            if not (root / "int8").exists():
                run_isolated(_export_model, name, encoder, directory, root)
            files = [write_examples(test[:size], root / f"{size}.json") for size in (count, 1)]
            fp32, int8 = (
                count / run_isolated(predict_by_python, root / form, *files, "32")[0] for form in ("fp32", "int8")
            )
            yield [f"`{name}`, {encoder.partition('/')[2]}", fp32, int8, int8 / fp32]


def _export_model(name: str, encoder: str, directory: Path, output_directory: Path) -> None:
    model = build_model(relzoo.create_model(name, encoder=encoder), relzoo.read(directory / FILENAMES["val"]))
    predictor = relzoo.Predictor(model.eval(), device="cpu")
    predictor.export(output_directory / "fp32")
    predictor.export(output_directory / "int8", "onnx", quantize=True)
