"""From an estimator's arguments to the plan of its fit, and from that to a model."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit
from sklearn.base import BaseEstimator

from ._calibration import Noise, read_noise
from ._calibration.fitting import Calibrator
from ._calibration.groups import find_groups
from ._decisions import RULES
from ._hierarchy import Hierarchy
from ._labels import find_frequencies, has_unknown
from ._learners import Holdout, Learner, Model, PairLearner, Scorer, Targets, Weights
from ._learners.joint_forest.learner import JointLearner
from ._learners.random_forest.plain import PlainForestLearner
from ._learners.registry import make_learner
from ._learners.scores.base import FixedLearner
from ._utils.aliases import FeatureMatrix, LabelMatrix, Seed
from ._utils.arrays import require
from ._variants import N_STATES, check_option

PER = ("pair", "label")
# Models per label are chosen for their speed, so they are held out in fewer folds.
_FOLDS = {"pair": 5, "label": 3}


@dataclass(frozen=True)
class Plan:
    """What a fit does, for a `goal` of `PairLearner.fit`.

    Without a `calibrator`, the learner fits the probabilities itself. With one, it gives the scores
    to calibrate, and `pairs` says where the labels' correlations come from: "models" for each pair,
    the "last scorer", or "odds ratios" of the held-out rows.
    """

    learner: Learner
    goal: str
    calibrator: Calibrator | None
    pairs: str
    hierarchy: Hierarchy | None = None

    def fit(
        self,
        X: FeatureMatrix,
        Y: Targets,
        weights: Weights = None,
        groups: NDArray[np.intp] | None = None,
    ) -> Model:
        """The model. X and Y are as `_learners/base.py` describes them."""
        if self.calibrator is None:
            return self._fit_learner(X, Y, weights, self.goal)
        self.calibrator.check_size(*Y.shape)
        pairs: Scorer | None = None
        if self.pairs == "models":
            pairs = self._fit_learner(X, Y, weights, "preorder")
        held_out = self.calibrator.hold_out(X, Y, weights, groups)
        if self.pairs == "last scorer":
            pairs = held_out.scorers[-1]
        n_states = N_STATES.get(self.goal, N_STATES["partial"])
        model = self.calibrator.make_model(held_out, pairs, n_states)
        return replace(model, hierarchy=self.hierarchy)

    def fit_held_out(self, X: FeatureMatrix, Y: LabelMatrix) -> tuple[Model, NDArray[np.float64]]:
        """For the goal "labels": the model, and each row's marginals by models that lack it."""
        if self.calibrator is not None:
            held_out = self.calibrator.hold_out(X, Y, None, None)
            model = self.calibrator.make_model(held_out, None, N_STATES["partial"])
            return model, held_out.spread(held_out.marginals(), held_out.constants)
        random = np.random.RandomState(self.learner.seed)
        holdout = Holdout(random, _FOLDS["pair"], find_groups(X))
        ((scorer, scores, are_marginals),) = self.learner.fit_held_out(X, Y, None, holdout)
        assert isinstance(scorer, Model)
        marginals = scores if are_marginals else expit(scores)
        # A row that every tree has seen, or the only one, is told nothing but the frequencies.
        marginals[np.isnan(marginals).any(axis=1)] = find_frequencies(Y)
        return scorer, marginals

    def _fit_learner(self, X: FeatureMatrix, Y: Targets, weights: Weights, goal: str) -> Model:
        assert isinstance(self.learner, PairLearner)
        return self.learner.fit(X, Y, weights, goal)


def make_plan(
    estimator: str | BaseEstimator,
    Y: Targets,
    goal: str,
    *,
    estimator_params: Mapping[str, Any] | None = None,
    per: str = "pair",
    rule: str | None = None,
    calibrate: bool | str = "auto",
    noise: Noise = None,
    allow_empty: bool = True,
    hierarchy: Hierarchy | None = None,
    n_jobs: int | None = None,
    random_state: Seed = None,
    verbose: int = 0,
) -> Plan:
    """The plan for these arguments of `OrderClassifier` and these checked labels."""
    check_settings(per, calibrate, noise, allow_empty)
    learner = make_learner(estimator, estimator_params, random_state, n_jobs, verbose, per)
    if goal == "ranks":
        require(
            isinstance(learner, PairLearner),
            'this learner does not learn rankings: use "joint-forest", "forest", "extra-trees", '
            '"lightgbm" or a classifier that is not frozen',
        )
        return Plan(learner, goal, None, "models")

    # What leaves no model of pairs, so that only a calibration can give them.
    label_reasons = []
    if per == "label":
        label_reasons.append('per="label"')
    elif not isinstance(learner, PairLearner):
        label_reasons.append("a learner that only scores labels")
    if has_unknown(Y) and goal != "labels":
        label_reasons.append("an unknown cell in Y")
    reasons = list(label_reasons)
    if noise is not None:
        reasons.append(f"noise={noise!r}")
    if rule is not None and RULES[rule].needs_calibration:
        reasons.append(f'rule="{rule}"')
    # A joint forest's probabilities are frequencies among training rows, which obey the hierarchy.
    if hierarchy is not None and not isinstance(learner, JointLearner):
        reasons.append("a hierarchy")
    if reasons and not calibrate:
        raise ValueError(
            f"calibrate=False (--no-calibrate) cannot be honoured, since {reasons[0]} needs a "
            'calibration: leave it at "auto"'
        )
    if not reasons and (calibrate == "auto" or not calibrate):
        return Plan(learner, goal, None, "models", hierarchy)

    n_labels = Y.shape[1]
    if label_reasons or goal == "labels":
        pairs = "odds ratios"
    elif isinstance(learner, JointLearner) or n_labels == 1:
        pairs = "last scorer"
    else:
        pairs = "models"
    is_forest = isinstance(learner, JointLearner | PlainForestLearner)
    calibrator = Calibrator(
        learner,
        read_noise(noise),
        bool(allow_empty),
        n_folds=_FOLDS[per],
        has_second_forest=is_forest,
        has_fixed_scores=isinstance(learner, FixedLearner),
    )
    return Plan(learner, goal, calibrator, pairs, hierarchy)


def check_settings(per: str, calibrate: object, noise: Noise, allow_empty: object) -> None:
    """Refuse a value that none of these arguments takes."""
    check_option("per", per, PER)
    is_auto = isinstance(calibrate, str) and calibrate == "auto"
    if not (is_auto or isinstance(calibrate, bool | np.bool_)):
        raise ValueError(f'calibrate must be "auto", True or False; got {calibrate!r}')
    if not isinstance(allow_empty, bool | np.bool_):
        raise ValueError(f"allow_empty must be True or False; got {allow_empty!r}")
    read_noise(noise)
