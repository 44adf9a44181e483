"""From the `estimator` argument to a learner, and from a file's kinds to a model."""

from collections.abc import Callable, Mapping
from numbers import Integral
from typing import Any

from sklearn.base import clone
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier
from sklearn.utils import check_random_state

from .._saving import Stored
from .._utils.arrays import require
from .._variants import check_option
from .base import Learner, Model
from .joint_forest.growth import JointSettings
from .joint_forest.learner import JointLearner
from .pairwise.boosting import BoostedLearner, make_lightgbm
from .pairwise.learner import SeparateLearner
from .random_forest.learner import ForestLearner
from .random_forest.plain import PlainForestLearner

# Each name's learner, and what makes its prototype.
LEARNERS: dict[str, tuple[type[Learner], Callable[[], Any]]] = {
    "forest": (ForestLearner, RandomForestClassifier),
    "extra-trees": (PlainForestLearner, ExtraTreesClassifier),
    "lightgbm": (BoostedLearner, make_lightgbm),
    "joint-forest": (JointLearner, JointSettings),
}

_READERS = {kind: model for own, _ in LEARNERS.values() for kind, model in own.readers.items()}


def make_learner(
    estimator: Any,
    params: Mapping[str, Any] | None = None,
    random_state: Any = None,
    n_jobs: int | None = None,
    verbose: int = 0,
) -> Learner:
    """The learner of a name or a classifier, with its parameters and seed."""
    if not isinstance(params, Mapping | None):
        raise ValueError(f"estimator_params must be a dict or None; got {params!r}")
    if isinstance(estimator, str):
        check_option("estimator", estimator, LEARNERS)
        kind, make = LEARNERS[estimator]
        prototype = make()
    elif hasattr(estimator, "fit") and hasattr(estimator, "predict_proba"):
        # A subclass may predict in a way of its own, so only the exact types are packed.
        kinds = (kind for kind, make in LEARNERS.values() if make is type(estimator))
        kind, prototype = next(kinds, SeparateLearner), clone(estimator)
    else:
        raise ValueError(
            f"estimator must be one of {', '.join(map(repr, LEARNERS))}, or a classifier with "
            f"predict_proba (CalibratedClassifierCV adds it to one without); got {estimator!r}"
        )
    for part in (prototype, *prototype.get_params().values()):
        # To LightGBM, None means every core, in each of joblib's workers.
        if _is_lightgbm(part) and part.n_jobs is None:
            part.set_params(n_jobs=1)
    if random_state is not None:
        drawn = check_random_state(random_state).randint(2**31 - 1)
        seed = int(random_state if isinstance(random_state, Integral) else drawn)
        names = [name for name in prototype.get_params() if name.split("__")[-1] == "random_state"]
        prototype.set_params(**dict.fromkeys(names, seed))
    return kind(prototype.set_params(**params) if params else prototype, n_jobs, verbose)


def read_model(stored: Stored) -> Model:
    require(stored.kinds, "models are missing")
    return _READERS[next(iter(stored.kinds.values()))].from_arrays(stored)


def _is_lightgbm(part: Any) -> bool:
    is_theirs = any(kind.__module__.startswith("lightgbm") for kind in type(part).__mro__)
    return is_theirs and hasattr(part, "n_jobs")
