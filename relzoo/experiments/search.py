"""The state of a hyperparameter search: which trials to run next, and what the finished ones show."""

import logging
from collections.abc import Iterator
from typing import Any

import optuna
from optuna.importance import PedAnovaImportanceEvaluator, get_param_importances
from optuna.trial import FrozenTrial, TrialState, create_trial

from relzoo.experiments.search_space import Choices, Range
from relzoo.experiments.trials import STARTUP_TRIALS, get_trial

log = logging.getLogger(__name__)

_MAX_SAMPLING_ATTEMPTS = 50
_MIN_IMPORTANCE_TRIALS = 10
_STATE_NAMES = {TrialState.COMPLETE: "complete", TrialState.PRUNED: "pruned", TrialState.FAIL: "failed"}


class Search:
    """Samples trials and records their outcomes. Trial 0 has the default values, even outside the search space.

    Args:
        optuna_study: The stored trials.
        space: The domain of each searched option.
        defaults: The default recipe's value of each searched option.
        seed: The sampler's seed.
    """

    def __init__(
        self, optuna_study: optuna.Study, space: dict[str, Choices | Range], defaults: dict[str, Any], seed: int
    ) -> None:
        self.optuna_study, self.space, self.defaults, self.seed = optuna_study, space, defaults, seed

    def generate_trials(self, trial_count: int) -> Iterator[tuple[int, dict[str, Any]]]:
        """Yield the number and changed options of each interrupted trial, then of new ones up to `trial_count`."""
        for interrupted in self.optuna_study.get_trials(deepcopy=False, states=[TrialState.RUNNING]):
            yield interrupted.number, self._resolve_options(get_trial(self.optuna_study, interrupted.number))
        while (number := len(self._list_started_trials())) < trial_count:
            if not self.optuna_study.get_trials(deepcopy=False, states=[TrialState.WAITING]):
                parameters = self._sample_new_parameters(number) if number else self._get_default_parameters()
                if parameters is None:
                    log.info("The search ends after %d trials, because it found no untried combination", number)
                    return
                self.optuna_study.enqueue_trial(parameters)
            yield number, self._resolve_options(self.optuna_study.ask())

    def record_outcome(self, number: int, val_f1: float | None, error: str | None) -> None:
        """Finish trial `number`: as failed with an `error`, as complete with a `val_f1`, and otherwise as pruned."""
        if error:
            get_trial(self.optuna_study, number).set_user_attr("error", error)
        state = TrialState.FAIL if error else TrialState.PRUNED if val_f1 is None else TrialState.COMPLETE
        self.optuna_study.tell(number, val_f1, state)

    def describe_trials(self) -> list[dict[str, Any]]:
        """Return the finished trials as JSON-serializable data. A pruned trial has its last reported score."""
        return [
            {
                "number": trial.number,
                "state": _STATE_NAMES[trial.state],
                "val_f1": trial.value,
                "options": self.defaults | trial.user_attrs["options"],
                "error": trial.user_attrs.get("error"),
            }
            for trial in self.optuna_study.get_trials(deepcopy=False, states=list(_STATE_NAMES))
        ]

    def estimate_importances(self) -> dict[str, float]:
        """Return each option's importance, in descending order, or nothing if there are too few trials."""
        scored = self.optuna_study.get_trials(deepcopy=False, states=[TrialState.COMPLETE, TrialState.PRUNED])
        # The estimator reads only complete trials and uses only their ranks, so a pruned trial is given the lowest.
        trials = [
            create_trial(params=trial.params, distributions=trial.distributions, value=_get_ranking_value(trial))
            for trial in scored
            if len(trial.params) == len(self.space)
        ]
        if len(trials) < _MIN_IMPORTANCE_TRIALS or len({trial.value for trial in trials}) < 2:
            return {}
        # The default quantile, 0.1, would select only one or two trials in a search of typical length.
        evaluator = PedAnovaImportanceEvaluator(target_quantile=0.25)
        importances = get_param_importances(_copy_trials(trials), evaluator=evaluator)
        return {name: float(importance) for name, importance in importances.items()}

    def _list_started_trials(self) -> list[FrozenTrial]:
        return self.optuna_study.get_trials(deepcopy=False, states=[TrialState.RUNNING, *_STATE_NAMES])

    def _get_default_parameters(self) -> dict[str, Any]:
        """Return Optuna's parameters for the default values that are in the search space."""
        parameters = {name: domain.to_parameter(self.defaults[name]) for name, domain in self.space.items()}
        return {name: parameter for name, parameter in parameters.items() if parameter is not None}

    def _sample_new_parameters(self, number: int) -> dict[str, Any] | None:
        """Sample parameters that no trial has. The seed depends on `number`, so a restart repeats no sample."""
        trials, seed = self._list_started_trials(), hash((self.seed, number)) % 2**32
        history = _copy_trials(trials)
        history.sampler = optuna.samplers.TPESampler(seed=seed, n_startup_trials=STARTUP_TRIALS)
        for attempt in range(_MAX_SAMPLING_ATTEMPTS + len(trials) * 10):
            candidate = history.ask()
            for name, domain in self.space.items():
                domain.suggest_value(candidate, name)
            if all(trial.params != candidate.params for trial in trials):
                return candidate.params
            if not attempt:  # TPE would keep proposing the best known combination
                history.sampler = optuna.samplers.RandomSampler(seed)
        return None

    def _resolve_options(self, trial: optuna.Trial) -> dict[str, Any]:
        """Convert the enqueued parameters of `trial` to options. Trial 0 changes no option."""
        names = self.space if trial.number else self._get_default_parameters()
        values = {name: self.space[name].suggest_value(trial, name) for name in names}
        trial.set_user_attr("options", options := values if trial.number else {})
        return options


def _copy_trials(trials: list[FrozenTrial]) -> optuna.Study:
    """Return an in-memory study with `trials`."""
    copy = optuna.create_study(direction="maximize")
    copy.add_trials(trials)
    return copy


def _get_ranking_value(trial: FrozenTrial) -> float:
    """Return the trial's F1, shifted below that of every complete trial if the trial was pruned."""
    return (trial.value or 0) - (101 if trial.state == TrialState.PRUNED else 0)
