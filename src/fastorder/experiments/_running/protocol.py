"""What an experiment consists of: its settings, its tasks, its folds and its label noise."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import partial
from itertools import product
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.model_selection import KFold

from ..._decisions import RULES, abstention
from ..._labels import UNKNOWN
from ..._variants import VARIANTS, check_option
from .noise import Level, check_levels, list_rates

# Methods of one family share their fitted models, so they are run and stored together.
_FAMILIES = {
    **{name: variant.order for name, variant in VARIANTS.items()},
    "BR": "labels",
    "CC": "chain",
    "CLR": "labels",
    "CLR-original": "labels",
    "ECC": "chains",
}
# The parameters of the methods that are an `OrderClassifier` with a noise model.
CORRECTED: dict[str, dict[str, Any]] = {
    "corrected": {"noise": "auto", "rule": "f1"},
    "corrected-missing": {"noise": (0, "auto"), "rule": "f1"},
    "corrected-both": {"noise": ("auto", "auto"), "rule": "f1"},
    "corrected-macro": {"noise": "auto", "rule": "macro-f1"},
}
# These all rest on held-out scores, and each is a family of its own.
ON_REQUEST = {"BR-tuned": "tuned", **{name: name for name in CORRECTED}}
METHODS = (*_FAMILIES, *ON_REQUEST)
CHAINS = ("CC", "ECC")
# Part of the folder's format: a variant's labels are stored under these rules, and the settings'.
STORED_RULES = ("consistent", "paper")
PAPER = {"folds": 5, "seed": 6, "rule": "paper"}
MAX_RUNS = 10_000
# As `Learner.revision`, for the held-out scores and the calibration.
_CALIBRATION = 2


class Task(NamedTuple):
    """One family of models on one fold: the unit that is run, stored and resumed."""

    dataset: str
    noise: Level
    repeat: int
    fold: int
    family: str


class Cell(NamedTuple):
    """What one mean is taken over the folds of."""

    dataset: str
    method: str
    noise: Level


class Scope(NamedTuple):
    """The three ways in which an experiment can grow."""

    datasets: tuple[str, ...]
    methods: tuple[str, ...]
    noise: tuple[Level, ...]

    def cells(self) -> list[Cell]:
        return list(map(Cell._make, product(*self)))


def check_own_name(name: Any) -> None:
    if not isinstance(name, str) or not name.strip():
        raise ValueError(f"an estimator's name must be text; got {name!r}")
    if name in METHODS:
        raise ValueError(f"{name} is a built-in method: give your estimator another name")


def uses_recall(methods: Iterable[str]) -> bool:
    return any(method in CORRECTED for method in methods)


def default_methods(with_chains: bool) -> tuple[str, ...]:
    return tuple(method for method in _FAMILIES if with_chains or method not in CHAINS)


@dataclass(frozen=True)
class Settings:
    """Everything besides the data that the results depend on, as the folder records it.

    The learner, its parameters and the user's estimators stand here as text, so that a folder can
    be read without their code. `one_model` and `learner_revision` are the learner's own.
    `calibrations` has the revision of the calibration behind each method that has one. An
    estimator's place in `estimators` numbers its files.
    """

    methods: tuple[str, ...] = tuple(_FAMILIES)
    noise: tuple[Level, ...] = (0.0, 0.1, 0.2, 0.3)
    folds: int = 5
    repeats: int = 5
    learner: str = "forest"
    rule: str = "consistent"
    seed: int = 0
    paper: bool = False
    time_limit: float | None = 30.0
    fixed_test: bool = False
    learner_params: str = ""
    one_model: bool = False
    learner_revision: int = 1
    estimators: dict[str, str] = field(default_factory=dict)
    per: str = "pair"
    recall: float | None = None
    calibrations: dict[str, int] = field(default_factory=dict)

    def __post_init__(self) -> None:
        assign = partial(object.__setattr__, self)
        self._check_methods()
        # The order in which they were listed makes no other experiment.
        assign("methods", tuple(method for method in METHODS if method in self.methods))
        calibrated = (method for method in self.methods if method in ON_REQUEST)
        assign("calibrations", {m: self.calibrations.get(m, _CALIBRATION) for m in calibrated})
        assign("noise", check_levels(self.noise))
        if not self.all_methods or not self.noise:
            raise ValueError("an experiment needs at least one method and one noise level")
        if self.fixed_test and self.folds != 1:
            raise ValueError("a fixed test set takes the place of the folds: give only one of them")
        for name, low, high in (
            ("folds", 1 if self.fixed_test else 2, MAX_RUNS),
            ("repeats", 1, MAX_RUNS),
            ("seed", 0, 2**32 - 1),
        ):
            value = getattr(self, name)
            if not isinstance(value, Integral) or not low <= int(value) <= high:
                raise ValueError(f"{name} must be an integer from {low} to {high}; got {value!r}")
            assign(name, int(value))
        if self.folds * self.repeats * len(self.noise) > MAX_RUNS:
            raise ValueError(f"folds x repeats x noise levels is past the limit of {MAX_RUNS}")
        if (limit := self.time_limit) is not None:
            if not isinstance(limit, Real) or not limit > 0:
                raise ValueError(f"the time limit must be positive; got {limit!r}")
            assign("time_limit", None if limit == np.inf else float(limit))
        check_option("rule", self.rule, RULES)
        if self.recall is not None:
            abstention(recall=self.recall)  # which checks it
            assign("recall", float(self.recall))
            if not uses_recall(self.methods):
                raise ValueError(f"recall needs one of the methods {', '.join(CORRECTED)}")
        for name, value in PAPER.items():
            replaced = name == "folds" and self.fixed_test
            if self.paper and not replaced and getattr(self, name) != value:
                raise ValueError(f"the paper's {name} is {value}, not {getattr(self, name)}")

    def _check_methods(self) -> None:
        for method in self.methods:
            if not isinstance(method, str):
                raise ValueError(f"methods are names, and your own go in `estimators`: {method!r}")
            check_option("a method", method, METHODS)
            if method in CHAINS and self.one_model:
                raise ValueError(
                    f"{method} fits a model to each label in turn, so it cannot use "
                    f"{self.learner}{' per label' * (self.per == 'label')}"
                )
        for name in self.estimators:
            check_own_name(name)

    @property
    def all_methods(self) -> tuple[str, ...]:
        """The built-in methods, and then the names of the user's estimators."""
        return (*self.methods, *sorted(self.estimators))

    @property
    def needs_pairs(self) -> bool:
        return any(method in VARIANTS or method.startswith("CLR") for method in self.methods)

    def scope(self, datasets: Iterable[str]) -> Scope:
        return Scope(tuple(sorted(datasets)), self.all_methods, self.noise)

    def key(self, method: str) -> str:
        """What the names of a method's arrays start with."""
        return self.family(method) if method in self.estimators else method

    def family(self, method: str) -> str:
        if method in self.estimators:
            # A number, since the user's name for it need not be a valid file name.
            return f"estimator{list(self.estimators).index(method)}"
        if method in ON_REQUEST:
            return ON_REQUEST[method]
        return "joint" if self.one_model else _FAMILIES[method]

    def task(self, dataset: str, noise: Level, repeat: int, fold: int, method: str) -> Task:
        """The task that holds a method's predictions.

        Repeats that share their rows differ only in their noise, so without it they are one task.
        """
        repeat = 0 if (self.paper or self.fixed_test) and noise == 0 else repeat
        return Task(dataset, noise, repeat, fold, self.family(method))

    def runs(self) -> list[tuple[int, int]]:
        """Each repeat with each fold."""
        return list(product(range(self.repeats), range(self.folds)))

    def tasks(self, scope: Scope) -> dict[Task, list[str]]:
        """Each task, with the methods that it serves."""
        tasks: dict[Task, list[str]] = {}
        everything = product(scope.datasets, scope.noise, self.runs(), scope.methods)
        for name, noise, run, method in everything:
            methods = tasks.setdefault(self.task(name, noise, *run, method), [])
            if method not in methods:
                methods.append(method)
        return tasks

    def split(self, n_rows: int, task: Task) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """The training rows and the test rows of a cross-validation."""
        # Unlike Generator, RandomState gives the same stream in every version of NumPy.
        seed = self.seed if self.paper else np.random.RandomState([self.seed, task.repeat])
        return list(KFold(self.folds, shuffle=True, random_state=seed).split(range(n_rows)))[
            task.fold
        ]

    def add_noise(self, Y: NDArray[np.int8], task: Task) -> NDArray[np.int8]:
        """`Y` with each cell flipped or hidden independently. A higher rate hits a superset."""

        def draw(stream: int) -> NDArray[np.float64]:
            # The last word keeps these streams apart from the one that shuffles the folds.
            seed = [self.seed, task.repeat, task.fold, stream]
            return np.random.RandomState(seed).random_sample(Y.shape)

        of_zero, of_one, hidden = list_rates(task.noise)
        noisy = Y ^ (draw(1) < np.take([of_zero, of_one, 0], Y))
        if hidden:
            noisy[draw(2) < hidden] = UNKNOWN
        return noisy
