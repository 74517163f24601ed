"""The options that turn `relzoo fit` into `relzoo distill`."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, ClassVar

from relzoo.data import RelationDataModule
from relzoo.distillation import Lessons, calibrate, teach
from relzoo.errors import OptionError
from relzoo.models import RelationModel
from relzoo.serialization.checkpoint import import_class


@dataclass
class DistillationOptions:
    """Distillation from a trained model.

    Args:
        teacher: The trained model whose predictions are the training targets.
        teacher_class: The teacher's class as FILE.CLASS, if it is a custom one.
        lessons: The examples that the teacher labels, and the weights of the loss terms.
    """

    teacher: str | None = None
    teacher_class: str | type | None = None
    lessons: Lessons = field(default_factory=Lessons)

    SOURCE_OPTION: ClassVar[str] = "teacher"
    """The option that the positional argument of `relzoo distill` sets."""
    RESUMABLE_OPTIONS: ClassVar[tuple[str, ...]] = ("teacher", "lessons")
    """The options that a checkpoint may set. `teacher_class` would import code."""

    def __post_init__(self) -> None:
        if not self.teacher and (self.teacher_class or self.lessons != Lessons()):
            option = "--teacher_class" if self.teacher_class else "--lessons"
            raise OptionError(f"{option} is for a run with a teacher. Use relzoo distill TEACHER")

    def get_provenance(self) -> dict[str, Any]:
        """Return the entries for `run.json`."""
        return {"teacher": self.teacher}

    def list_input_names(self) -> list[str | None]:
        """Return the option values that may be paths of files that the run reads."""
        return [self.teacher, self.lessons.substitutes, *self.lessons.unlabelled]

    def get_resume_options(self) -> dict[str, Any]:
        """Return the options to store in `last.ckpt`, with paths that are valid in any working directory."""
        if not self.teacher:
            return {}
        lessons = asdict(self.lessons) | {
            "unlabelled": [_make_absolute(path) for path in self.lessons.unlabelled],
            "substitutes": _make_absolute(self.lessons.substitutes),
        }
        custom_class = {"teacher_class": self.teacher_class} if self.teacher_class else {}
        return {"teacher": _make_absolute(self.teacher), "lessons": lessons, **custom_class}

    @contextmanager
    def apply_distillation(
        self, model: RelationModel, datamodule: RelationDataModule, checkpoint_path: Path | None
    ) -> Iterator[None]:
        """Attach the teacher's targets to `datamodule` before a fit, and calibrate `checkpoint_path` after it.

        Calibration requires a validation split, so a refitted model is not calibrated.
        """
        if self.teacher:
            teacher_class: Any = self.teacher_class
            if isinstance(teacher_class, str):
                teacher_class = import_class(teacher_class, RelationModel, "--teacher_class")
            teach(datamodule, self.teacher, self.lessons, teacher_class)
        yield
        if self.teacher and datamodule.validates and checkpoint_path is not None and checkpoint_path.exists():
            calibrate(checkpoint_path, datamodule.examples("val"), type(model))


def _make_absolute(name: str | None) -> str | None:
    """Return the absolute path if `name` is an existing path. A model name or URL is returned unchanged."""
    return str(Path(name).absolute()) if name and Path(name).exists() else name
