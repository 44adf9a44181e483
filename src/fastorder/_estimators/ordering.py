"""What the estimators that predict orders have in common: their model, its search and its file."""

import os
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from .._decisions import Fitted, Predictor, make_search, read_fit_options, read_fitted
from .._features import check_features, read_new_features
from .._learners.registry import LEARNERS
from .._legacy import upgrade_state
from .._orders import Orders
from .._saving import OPTIONAL_ATTRIBUTES, Contents, load_model, save_model
from .._utils.aliases import FeatureMatrix, FeatureTypes, MatrixLike
from .._utils.alignment import align
from .._utils.tables import get_names
from .._variants import check_option, count_pairs
from .base import LearnerEstimator


class OrderEstimator(LearnerEstimator):
    """Pair probabilities from a learner, and their optimal orders from the solver."""

    verbose: int
    _saved_name: ClassVar[str]  # of the class in a file, also for a user's subclass
    _fitted: Fitted

    def predict_orders(self, X: MatrixLike) -> Orders:
        """The optimal order of each row."""
        return self._predictor(X).orders()

    def predict_pair_proba(self, X: MatrixLike) -> NDArray[np.float64]:
        """The probabilities of each pair's states, `(n, pairs, 4 or 3)`, as `solve` takes them."""
        return self._predictor(X).pair_proba()

    @property
    def feature_importances_(self) -> NDArray[np.float64]:
        """For forests, each feature's share of the decrease in impurity: the mean over models."""
        check_is_fitted(self)
        importances = self._fitted.model.feature_importances()
        if importances is None:
            raise AttributeError(
                "only forests have feature_importances_, and those of releases before 0.3 need a "
                "refit for it"
            )
        return importances

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model for `fastorder.load`, replacing `path` only once the file is complete.

        This works for the named learners. The file also keeps `metadata_`, if you set that
        attribute to a dict that JSON can hold.
        """
        self._check_fitted()
        self._check_options(self._fitted.n_labels)
        if not isinstance(self.estimator, str):
            raise ValueError(
                f"save supports the named learners ({', '.join(map(repr, LEARNERS))}), whose "
                "parameters go in estimator_params; for any other estimator use joblib.dump"
            )
        check_option("estimator", self.estimator, LEARNERS)
        groups = self._fitted.to_arrays()
        if any(array.dtype == object for array in groups[1].values()):
            raise ValueError("arrays cannot hold these models: use joblib.dump")
        params = self.get_params(deep=False)
        save_model(Contents(self._saved_name, params, dict(vars(self)), groups), path)

    def __sklearn_is_fitted__(self) -> bool:
        return "_fitted" in vars(self)

    def __getstate__(self) -> dict[str, Any]:
        """The model goes as arrays, so that a pickle names none of our private classes."""
        state = dict(super().__getstate__())
        fitted = state.get("_fitted")
        if fitted is not None:
            n_features = state.get("n_features_in_", 0)  # texts have none
            options = fitted.order, fitted.noise, fitted.allow_empty
            state["_fitted"] = fitted.to_arrays(), n_features, *options
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = align(upgrade_state(state))
        if "_fitted" in state:
            state["_fitted"] = Fitted.from_arrays(*state["_fitted"])
        super().__setstate__(state)

    def _check_options(self, n_labels: int) -> None:
        make_search(vars(self)).check(count_pairs(n_labels))

    def _check_features_to_fit(
        self, X: MatrixLike, y: ArrayLike, dtype: FeatureTypes
    ) -> tuple[FeatureMatrix, dict[str, Any]]:
        """X, and the attributes for `_adopt`: a fit that fails leaves the earlier one whole."""
        fresh = BaseEstimator()
        X = check_features(fresh, X, dtype, reset=True)
        names = get_names(y)
        if names is not None:
            fresh.label_names_in_ = np.array(names, object)
        return X, vars(fresh)

    def _adopt(self, fitted: Fitted, attributes: dict[str, Any]) -> None:
        """Replace all that an earlier fit left."""
        for name in ("n_features_in_", *OPTIONAL_ATTRIBUTES):
            if name in vars(self):
                delattr(self, name)
        for name, value in attributes.items():
            setattr(self, name, value)
        self._fitted = fitted

    def _check_fitted(self) -> None:
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self)  # words the error, but is slow
        for name, now in read_fit_options(vars(self)).items():
            then = getattr(self._fitted, name)
            if now != then:
                raise ValueError(
                    f"{name} is {now!r}, but the model was fitted with {then!r}: "
                    f"changing {name} needs a refit"
                )

    def _predictor(self, X: MatrixLike) -> Predictor:
        self._check_fitted()
        X = read_new_features(self, X, self._fitted.model.dtype, self._fitted.vocabulary)
        return Predictor(self._fitted, X, make_search(vars(self)), self.verbose)


def load(path: str | os.PathLike[str]) -> Any:
    """Read an estimator that `save` wrote.

    Nothing in the file is run as code, and every index in it is checked. A file that is
    truncated, altered or of a newer format raises a ValueError.
    """
    return load_model(path, _build)


def _build(contents: Contents) -> OrderEstimator:
    classes = {kind._saved_name: kind for kind in OrderEstimator.__subclasses__()}
    check_option("class", contents.name, classes)
    model = classes[contents.name](**contents.params)
    check_option("estimator", model.estimator, LEARNERS)
    fitted = read_fitted(contents)
    model._check_options(fitted.n_labels)
    model._adopt(fitted, contents.attributes)
    return model
