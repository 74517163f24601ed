"""The search on synthetic objectives, without training."""

import math

import pytest

from relzoo.experiments.page import render_search_page
from relzoo.experiments.search import Search
from relzoo.experiments.search_space import parse_search_space
from relzoo.experiments.trials import open_optuna_study

SPACE = {"lr": {"low": "1e-4", "high": 1, "log": True}, "layers": {"low": 1, "high": 4}, "windows": [[2, 3], None]}
DEFAULTS = {"lr": 0.5, "layers": 9, "windows": None}


def run_search(directory, trial_count, space=SPACE, defaults=DEFAULTS):
    directory.mkdir(exist_ok=True)
    with open_optuna_study(directory) as optuna_study:
        search = Search(optuna_study, parse_search_space(space), defaults, seed=0)
        for number, changes in search.generate_trials(trial_count):
            search.record_outcome(number, -abs(math.log10((defaults | changes)["lr"]) + 2), None)
        return search.describe_trials(), search.estimate_importances()


def test_search_starts_with_the_defaults_and_finds_the_relevant_option(tmp_path):
    trials, importances = run_search(tmp_path, 30)
    assert trials[0]["options"] == DEFAULTS
    assert max(trial["val_f1"] for trial in trials) > -0.2
    assert {trial["options"]["layers"] for trial in trials[1:]} <= {1, 2, 3, 4}
    assert next(iter(importances)) == "lr"
    assert sum(importances.values()) == pytest.approx(1)


def test_interrupted_search_equals_an_uninterrupted_one(tmp_path):
    run_search(tmp_path / "interrupted", 3)
    with open_optuna_study(tmp_path / "interrupted") as optuna_study:
        next(Search(optuna_study, parse_search_space(SPACE), DEFAULTS, seed=0).generate_trials(8))
    assert run_search(tmp_path / "interrupted", 8) == run_search(tmp_path / "uninterrupted", 8)


def test_finite_space_is_exhausted_without_duplicates(tmp_path):
    trials, _ = run_search(tmp_path, 40, {"lr": [0.5, 0.1, 0.01, 0.001], "windows": [[2, 3], None]})
    assert len(trials) == len({str(trial["options"]) for trial in trials}) == 8


def test_pruned_trials_count_towards_importance_and_appear_in_the_page(tmp_path):
    with open_optuna_study(tmp_path) as optuna_study:
        search = Search(optuna_study, parse_search_space(SPACE), DEFAULTS, seed=0)
        for number, changes in search.generate_trials(24):
            is_pruned = changes.get("layers", 4) < 4
            search.record_outcome(number, None if is_pruned else 50 + number % 5, None)
        trials, importances = search.describe_trials(), search.estimate_importances()
    assert next(iter(importances)) == "layers"
    results = {"name": "", "description": "", "folds": None, "search": list(SPACE), "best": trials[0]}
    page = render_search_page(results | {"trials": trials, "importances": importances})
    assert f"<td>{importances['layers']:.0%}</td>" in page
    assert page.count("<td>pruned</td>") == sum(trial["state"] == "pruned" for trial in trials) > 0
