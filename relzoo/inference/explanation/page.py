"""Explanations as one HTML page that needs no script and no other file."""

from collections.abc import Iterator
from dataclasses import dataclass
from html import escape
from pathlib import Path
from typing import NamedTuple

from relzoo._utils.files import write_text
from relzoo.errors import OptionError
from relzoo.inference.explanation.attribution import Explanation
from relzoo.inference.explanation.tree_layout import compute_layout


class Word(NamedTuple):
    """A word or an entity marker. `intensity` is its weight as a fraction of the sentence's largest."""

    text: str
    weight: float
    intensity: float
    role: str
    is_pruned: bool = False
    is_unknown: bool = False


@dataclass
class Page:
    """What `Predictor.explain` returns. A notebook shows it as the page.

    Attributes:
        model: The model's name.
        explanations: One for each input.
    """

    model: str
    explanations: list[Explanation]

    def html(self) -> str:
        """The page. Whatever a sentence or a label contains stays text in it."""
        import jinja2

        loader = jinja2.PackageLoader(__package__, ".")
        environment = jinja2.Environment(loader=loader, autoescape=True, undefined=jinja2.StrictUndefined)
        return environment.get_template("page.html").render(
            page=self, iterate_words=_iterate_words, compute_layout=compute_layout
        )

    def save(self, path: str | Path) -> None:
        """Write the page. `path` must end in `.html` or `.htm`, or have no suffix."""
        check_html_suffix(Path(path))
        write_text(Path(path).expanduser(), self.html())

    def _repr_html_(self) -> str:
        return f'<iframe sandbox srcdoc="{escape(self.html())}" style="width:100%;height:640px;border:0"></iframe>'


def check_html_suffix(path: Path) -> None:
    """Raise `OptionError` if the suffix of `path` names another format than HTML."""
    if path.suffix.lower() not in ("", ".html", ".htm"):
        raise OptionError(f"an explanation is an HTML page, but {path} has the suffix {path.suffix}. Use .html")


def _iterate_words(explanation: Explanation) -> Iterator[Word]:
    tokens, markers, tree = explanation.tokens, explanation.markers, explanation.tree
    # Below this, an occlusion weight is rounding, and colouring it in full would mislead.
    largest = max(1e-3, *map(abs, [*explanation.weights, *markers.values()]))
    (a, b), (c, d) = tokens.subject, tokens.object

    def make_markers(*candidates: tuple[str, bool]) -> list[Word]:
        names = [name for name, is_present in candidates if is_present and name in markers]
        return [Word(name, markers[name], markers[name] / largest, "marker") for name in names]

    for i, (text, weight) in enumerate(zip(tokens.words, explanation.weights)):
        role = " ".join(name for name, inside in (("subject", a <= i < b), ("object", c <= i < d)) if inside)
        yield from make_markers(("<e2>", i == c), ("<e1>", i == a))
        is_pruned = tree is not None and i not in tree.kept
        yield Word(text, weight, weight / largest, role, is_pruned, i in explanation.unknown_indices)
        yield from make_markers(("</e1>", i == b - 1), ("</e2>", i == d - 1))
