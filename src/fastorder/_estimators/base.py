"""What all of this package's estimators have in common: a learner with parameters of its own."""

from collections.abc import Callable, Mapping
from functools import wraps
from typing import Any, Self, TypeVar, cast

from sklearn.base import BaseEstimator, clone
from sklearn.utils import Tags, get_tags

from .._learners.registry import LEARNERS
from .._utils.alignment import align

_NESTED = "estimator__"
# The estimator has parameters of these names, which it hands on to its learner.
_HANDED_ON = ("random_state", "n_jobs", "verbose")

_Init = TypeVar("_Init", bound=Callable[..., None])


def takes_own_params(init: _Init) -> _Init:
    """Let a constructor take `estimator__name`, as `set_params` does and `get_params` gives it."""

    @wraps(init)
    def construct(self: Any, *args: Any, **params: Any) -> None:
        nested = {key: params.pop(key) for key in list(params) if key.startswith(_NESTED)}
        init(self, *args, **params)
        if not nested:
            return
        changed = _leave_out_same(nested, self.get_params())
        if changed and not isinstance(self.estimator, str):
            self.estimator = clone(self.estimator)
        self.set_params(**changed)

    return cast(_Init, construct)


def _leave_out_same(params: dict[str, Any], current: dict[str, Any]) -> dict[str, Any]:
    changed = {}
    for key, value in params.items():
        is_same = key in current and (value is current[key] or repr(value) == repr(current[key]))
        if not is_same:
            changed[key] = value
    return changed


class LearnerEstimator(BaseEstimator):
    """An estimator whose learner is a classifier, or a name with `estimator_params`."""

    estimator: str | BaseEstimator
    estimator_params: dict[str, Any] | None

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The parameters. With `deep`, also the learner's, each as `estimator__name`."""
        return super().get_params(deep) | (self._get_nested_params() if deep else {})

    def set_params(self, **params: Any) -> Self:
        """Set parameters. For a named learner, `estimator__name` goes to `estimator_params`."""
        # All of `get_params` comes back with names that the caller did not mean to set.
        if params.keys() >= self.get_params().keys():
            params = _leave_out_same(params, self._get_nested_params())
        if isinstance(params.get("estimator", self.estimator), str):
            keys = [key for key in params if key.startswith(_NESTED)]
            nested = {key.removeprefix(_NESTED): params.pop(key) for key in keys}
            if nested:
                earlier = params.get("estimator_params", self.estimator_params)
                params["estimator_params"] = {**(earlier or {}), **nested}
        return super().set_params(**params)

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(align(state))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        if hasattr(self.estimator, "__sklearn_tags__"):
            learner_tags = get_tags(self.estimator).input_tags
            tags.input_tags.sparse = learner_tags.sparse
            tags.input_tags.allow_nan = learner_tags.allow_nan
        else:
            tags.input_tags.sparse = True
            tags.input_tags.allow_nan = self.estimator != "precomputed"
        return tags

    def _get_nested_params(self) -> dict[str, Any]:
        if not (isinstance(self.estimator, str) and self.estimator in LEARNERS):
            return {}
        defaults = LEARNERS[self.estimator][1]().get_params()
        params = {name: value for name, value in defaults.items() if name not in _HANDED_ON}
        if isinstance(self.estimator_params, Mapping):
            params |= self.estimator_params
        return {f"{_NESTED}{name}": value for name, value in params.items()}
