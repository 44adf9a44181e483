"""The multi-label classifier: pair models, then the solver, then decoding."""

from collections.abc import Mapping
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator
from sklearn.utils import check_scalar
from sklearn.utils.validation import check_is_fitted

from .._calibration import Noise
from .._decisions import RULES, Fitted, abstention, read_fit_options
from .._labels import find_constants
from .._plan import check_settings
from .._saving import LATER_PARAMS
from .._utils.aliases import LabelsLike, MatrixLike, Seed
from .._utils.names import number_names
from .._variants import N_STATES, check_option
from .base import takes_own_params
from .multilabel import MultiLabelClassifier, list_classes, split_by_label
from .ordering import OrderEstimator
from .training import read_training


class OrderClassifier(MultiLabelClassifier, OrderEstimator):
    """Multi-label classification by the optimal order over each instance's labels.

    One model per pair of labels estimates the probabilities of the pair's states. `solve` finds
    the best order for them, and the order gives the labels (Nguyen et al., 2026).

    Parameters
    ----------
    estimator : str or classifier
        The learner. "forest", "extra-trees" and "lightgbm" fit a model for each pair or label, and
        so does a classifier, which is cloned. "auto", "joint-forest" and "linear" serve all labels
        at once. With "precomputed", X holds another model's scores, `(n, K)`, as probabilities,
        logits or margins. A `FrozenEstimator` gives such scores itself, and is not fitted. These
        two need training rows that the other model has not seen.
    estimator_params : dict, optional
        Parameters for the learner. `set_params(estimator__name=value)` adds to them, so a grid
        search reaches a named learner's parameters as it does a classifier's.
    per : {"pair", "label"}
        "label" fits K models instead of K(K-1)/2, or one if the classifier takes a table of labels.
        Their scores are calibrated, and joined by one odds ratio per pair. A classifier then needs
        only `decision_function`, instead of `predict_proba`.
    order : {"preorder", "partial"}
    target, height, reward, time_limit
        As in `solve`, also with `target="f1"`. Changing them needs no refit.
    total_time_limit : float or None
        Seconds for a whole prediction, as in `solve`. The models' own time counts against it,
        but only the search is cut short.
    rule : {"consistent", "paper", "f1", "macro-f1"}
        The first two read the order, as in `Orders.to_labels`. Under "consistent", a label that is
        constant in training is predicted as that constant. "f1" gives the label vector of highest
        expected F1, and "macro-f1" gives each label the threshold that is best for its own F1.
        Changing the rule needs no refit, except to "macro-f1" on a model that is not calibrated.
    calibrate : "auto" or bool
        Whether the probabilities are fitted to the labels of held-out rows. "auto" does so where it
        is needed: with `noise`, "macro-f1", `per="label"`, a learner that only scores labels, or
        unknown cells. False is then an error.
    noise : None, float, "auto" or a pair
        The share of training labels that were flipped, in [0, 0.5); or (spurious, missing), the
        shares of true 0s given as 1 and of true 1s given as 0. All probabilities, and so the
        orders, are then those of the clean labels. "auto" estimates a share.
    allow_empty : bool
        False says that every row has a label. The calibration assumes it, and every rule obeys it.
    hierarchy : dict, optional
        `{child: [parents]}`, by name or position. A training label implies its ancestors, and all
        probabilities and predictions obey that. Except for "joint-forest", it needs a calibration.
    n_jobs : int or None
        joblib workers for fitting and threads for predicting; -1 is every core.
    random_state : int, RandomState or None
        Every model gets this same seed. With None, a classifier keeps its own.
    verbose : int
        If nonzero, show progress and the time left.

    Attributes
    ----------
    classes_ : list of K arrays [0, 1]
    calibrated_ : bool
    per_ : {"pair", "label"}
        What the fit did. Unknown cells, and learners that only score labels, give "label".
    noise_ : float, pair of floats or None
        The noise that the model corrects for: `noise`, with estimates in place of "auto".
    n_features_in_ : int
    feature_names_in_, label_names_in_ : arrays of str
        Present if X, or Y, had column names that are all strings, or if Y had tag names.

    Examples
    --------
    >>> X, Y = [[0], [1], [2]] * 5, [[1, 0, 0], [1, 1, 0], [0, 0, 0]] * 5
    >>> model = OrderClassifier(n_jobs=1, random_state=0).fit(X, Y)
    >>> model.predict([[1], [2]]).tolist()
    [[1, 1, 0], [0, 0, 0]]
    >>> model.predict_partial([[1], [2]]).tolist()
    [[1, 1, 0], [-1, -1, -1]]
    """

    __module__ = "fastorder"
    _saved_name = "OrderClassifier"

    @takes_own_params
    def __init__(
        self,
        estimator: str | BaseEstimator = "forest",
        *,
        estimator_params: dict[str, Any] | None = None,
        per: str = "pair",
        order: str = "preorder",
        target: str = "hamming",
        height: int | None = None,
        reward: ArrayLike | None = None,
        rule: str = "consistent",
        calibrate: bool | str = "auto",
        noise: Noise = None,
        allow_empty: bool = True,
        hierarchy: Mapping[Any, Any] | None = None,
        time_limit: float | None = 30.0,
        total_time_limit: float | None = None,
        n_jobs: int | None = -1,
        random_state: Seed = None,
        verbose: int = 0,
    ) -> None:
        self.estimator = estimator
        self.estimator_params = estimator_params
        self.per = per
        self.order = order
        self.target = target
        self.height = height
        self.reward = reward
        self.rule = rule
        self.calibrate = calibrate
        self.noise = noise
        self.allow_empty = allow_empty
        self.hierarchy = hierarchy
        self.time_limit = time_limit
        self.total_time_limit = total_time_limit
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def fit(
        self,
        X: MatrixLike,
        y: LabelsLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> "OrderClassifier":
        """Fit on features `(n, d)` and labels `(n, K)`: 0/1 or boolean, dense or sparse.

        X may instead be texts: a list or Series of strings, or a DataFrame with one such column.
        y may instead have a list of tag names for each row. Its labels are then the sorted names.
        NaN, `pandas.NA` or a masked cell is an unknown label, which counts as neither 0 nor 1.
        `groups` names each row's group, such as its patient. The calibration then judges a row only
        by models that have seen no row of its group. Near copies are kept together without it.
        """
        check_option("rule", self.rule, RULES)
        check_option("order", self.order, N_STATES)
        training = read_training(
            X,
            y,
            sample_weight,
            groups,
            self.hierarchy,
            estimator=self.estimator,
            goal=self.order,
            estimator_params=self.estimator_params,
            per=self.per,
            rule=self.rule,
            calibrate=self.calibrate,
            noise=self.noise,
            allow_empty=self.allow_empty,
            n_jobs=self.n_jobs,
            random_state=self.random_state,
            verbose=self.verbose,
        )
        self._check_options(training.Y.shape[1])
        model = training.plan.fit(training.X, training.Y, training.weights, training.groups)
        fitted = Fitted(
            model=model,
            constants=getattr(model, "constants", find_constants(training.Y)),
            hierarchy=training.plan.hierarchy,
            vocabulary=training.vocabulary,
            **read_fit_options(vars(self)),
        )
        self._adopt(fitted, training.attributes)
        return self

    @property
    def calibrated_(self) -> bool:
        """Whether the fit calibrated the probabilities."""
        check_is_fitted(self)
        return self._fitted.is_calibrated

    @property
    def per_(self) -> str:
        """Whether the fit made models of each "pair", or only scores of each "label"."""
        check_is_fitted(self)
        return self._fitted.per

    @property
    def noise_(self) -> float | tuple[float, float] | None:
        """The rate of noise that the model corrects for, or the pair (spurious, missing)."""
        check_is_fitted(self)
        return self._fitted.rate

    @property
    def coef_(self) -> NDArray[np.float64]:
        """For "linear", `(K, d)`: a row without NaN or outliers scores `coef_ @ x + intercept_`."""
        return self._coefficients()[:, :-1]

    @property
    def intercept_(self) -> NDArray[np.float64]:
        """For "linear", each label's intercept, `(K,)`."""
        return self._coefficients()[:, -1]

    def predict(self, X: MatrixLike, *, sparse_output: bool = False) -> Any:
        """Label vectors of 0 and 1, `(n, K)`: an array, or with `sparse_output` a CSR array."""
        check_option("rule", self.rule, RULES)
        return self._predictor(X).decide(RULES[self.rule], sparse_output)

    def predict_tags(self, X: MatrixLike, top: int | None = None) -> list[list[str]]:
        """Each row's tag names, likeliest first: those of `predict`, or else the `top` likeliest.

        Labels without names are called "y0", "y1" and so on.
        """
        check_option("rule", self.rule, RULES)
        if top is not None:
            check_scalar(top, "top", Integral, min_val=1)
        rows = self._predictor(X).list_labels(RULES[self.rule], top)
        names = getattr(self, "label_names_in_", None)
        if names is None:
            names = np.array(number_names("y", self._fitted.n_labels), object)
        return [names[labels].tolist() for labels in rows]

    def predict_partial(
        self,
        X: MatrixLike,
        cost: float | None = None,
        *,
        recall: float | None = None,
        sparse_output: bool = False,
    ) -> Any:
        """Label vectors, `(n, K)`, with -1 for an abstention.

        With a `cost` in (0, 0.5], abstain where the chance of being wrong exceeds it. With a
        `recall` in (0, 1], give so few cells as 0 that they miss at most 1 - recall of a row's true
        labels, on average; this needs a calibrated model. With neither, abstain where the order
        leaves a label undecided. `sparse_output` gives a CSR array.
        """
        return self._predictor(X).decide(abstention(cost, recall), sparse_output)

    def predict_marginals(self, X: MatrixLike, *, sparse_output: bool = False) -> Any:
        """The probability of each label, `(n, K)`: an array, or with `sparse_output` a CSR array.

        With a model per pair, a preorder's marginal is the mean of those that the label's K - 1
        pairs give, and a partial order's comes from one more model per label.
        """
        return self._predictor(X).marginals(sparse_output)

    def predict_proba(self, X: MatrixLike) -> list[NDArray[np.float64]]:
        """The marginals in scikit-learn's multi-output form: K arrays `(n, 2)`."""
        return split_by_label(self.predict_marginals(X), self.classes_)

    def _coefficients(self) -> NDArray[np.float64]:
        check_is_fitted(self)
        table = self._fitted.model.coefficients()
        if table is None:
            raise AttributeError('only the learner "linear" has coef_ and intercept_')
        return table

    def _adopt(self, fitted: Fitted, attributes: dict[str, Any]) -> None:
        super()._adopt(fitted, attributes | {"classes_": list_classes(fitted.n_labels)})

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(LATER_PARAMS | state)

    def _check_fitted(self) -> None:
        super()._check_fitted()
        if self.calibrate != "auto" and self.calibrate != self._fitted.is_calibrated:
            raise ValueError(
                f"calibrate is {self.calibrate!r}, but calibrated_ is {self.calibrated_}: "
                "changing calibrate needs a refit"
            )
        if (self.hierarchy is None) != (self._fitted.hierarchy is None):
            raise ValueError("hierarchy is not that of the fit: changing hierarchy needs a refit")

    def _check_options(self, n_labels: int) -> None:
        check_option("rule", self.rule, RULES)
        check_settings(self.per, self.calibrate, self.noise, self.allow_empty)
        super()._check_options(n_labels)
