"""From the `estimator` argument to a learner."""

from collections.abc import Callable, Mapping
from numbers import Integral
from typing import Any

from sklearn.base import BaseEstimator, clone
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.utils import check_random_state

from .._utils.aliases import Seed
from .._utils.arrays import require
from .._variants import check_option
from .auto import AutoLearner, AutoSettings
from .base import Learner
from .joint_forest.growth import JointSettings
from .joint_forest.learner import JointLearner
from .linear.learner import LinearLearner, LinearSettings
from .pairwise.boosting import BoostedLearner, make_lightgbm
from .pairwise.learner import SeparateLearner
from .random_forest.learner import ForestLearner
from .random_forest.plain import PlainForestLearner
from .scores.classifiers import ClassifierLearner
from .scores.frozen import FrozenLearner
from .scores.precomputed import PrecomputedLearner


class NoSettings(BaseEstimator):
    """The prototype of a learner without parameters."""


# Each name's learner, and what makes its prototype.
LEARNERS: dict[str, tuple[type[Learner], Callable[[], Any]]] = {
    "auto": (AutoLearner, AutoSettings),
    "forest": (ForestLearner, RandomForestClassifier),
    "extra-trees": (PlainForestLearner, ExtraTreesClassifier),
    "lightgbm": (BoostedLearner, make_lightgbm),
    "joint-forest": (JointLearner, JointSettings),
    "linear": (LinearLearner, LinearSettings),
    "precomputed": (PrecomputedLearner, NoSettings),
}


def make_learner(
    estimator: str | BaseEstimator,
    params: Mapping[str, Any] | None = None,
    random_state: Seed = None,
    n_jobs: int | None = None,
    verbose: int = 0,
    per: str = "pair",
) -> Learner:
    """The learner of a name or a classifier, with its parameters and seed."""
    if not isinstance(params, Mapping | None):
        raise ValueError(f"estimator_params must be a dict or None; got {params!r}")
    kind: type[Learner]
    if isinstance(estimator, FrozenEstimator):
        require(not params, "a FrozenEstimator is not fitted, so it takes no estimator_params")
        _check_scores(estimator)
        kind, prototype = FrozenLearner, estimator
    elif isinstance(estimator, str):
        check_option("estimator", estimator, LEARNERS)
        kind, make = LEARNERS[estimator]
        prototype = make()
    elif per == "label":
        _check_scores(estimator)
        kind, prototype = ClassifierLearner, clone(estimator)
    elif hasattr(estimator, "fit") and hasattr(estimator, "predict_proba"):
        # A subclass may predict in a way of its own, so only the exact types are packed.
        kinds = (kind for kind, make in LEARNERS.values() if make is type(estimator))
        kind, prototype = next(kinds, SeparateLearner), clone(estimator)
    else:
        raise ValueError(
            "estimator must be a learner's name, or a classifier with predict_proba, which "
            f'CalibratedClassifierCV adds; got {estimator!r}. With per="label", decision_function '
            "is enough, but only OrderClassifier has that parameter"
        )
    seed = None
    if random_state is not None:
        drawn = check_random_state(random_state).randint(2**31 - 1)
        seed = int(random_state if isinstance(random_state, Integral) else drawn)
    if prototype is not estimator:
        _configure(prototype, params, seed)
    learner = kind(prototype, n_jobs, verbose)
    # Without a seed of the estimator's, the folds follow that of the user's classifier.
    if seed is None:
        seed = getattr(prototype, "random_state", None)
    learner.seed = int(seed) if isinstance(seed, Integral) else 0
    return learner


def _check_scores(estimator: Any) -> None:
    has_scores = hasattr(estimator, "predict_proba") or hasattr(estimator, "decision_function")
    require(
        hasattr(estimator, "fit") and has_scores,
        f"estimator must be one of {', '.join(map(repr, LEARNERS))}, or a classifier with "
        f"predict_proba or decision_function; got {estimator!r}",
    )


def _configure(
    prototype: BaseEstimator, params: Mapping[str, Any] | None, seed: int | None
) -> None:
    for part in (prototype, *prototype.get_params().values()):
        # To LightGBM, None means every core, in each of joblib's workers.
        if _is_lightgbm(part) and part.n_jobs is None:
            part.set_params(n_jobs=1)
    if seed is not None:
        names = [name for name in prototype.get_params() if name.split("__")[-1] == "random_state"]
        prototype.set_params(**dict.fromkeys(names, seed))
    if params:
        prototype.set_params(**params)


def _is_lightgbm(part: Any) -> bool:
    is_theirs = any(kind.__module__.startswith("lightgbm") for kind in type(part).__mro__)
    return is_theirs and hasattr(part, "n_jobs")
