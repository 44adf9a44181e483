"""An experiment's settings, and the tasks that follow from them."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import product
from math import inf
from numbers import Integral, Real

from ..._decisions import RULES, abstention
from ..._variants import VARIANTS, check_option
from .catalogue import (
    CHAINS,
    CLR_FORMS,
    CORRECTED,
    FAMILIES,
    METHODS,
    ON_REQUEST,
    check_method_name,
    uses_recall,
)
from .noise import Level, check_levels
from .tasks import Scope, Task

PAPER = {"folds": 5, "seed": 6, "rule": "paper"}
MAX_RUNS = 10_000
# As `Learner.revision`, for the held-out scores and the calibration.
_CALIBRATION_REVISION = 3


@dataclass
class Settings:
    """Everything besides the data that the results depend on, as the folder records it.

    The learner, its parameters and the user's estimators stand here as text, so that a folder can
    be read without their code. Their digests stand for what that text leaves out. `one_model` and
    `learner_revision` are the learner's. An estimator's place in `estimators` numbers its files.
    """

    methods: tuple[str, ...] = tuple(FAMILIES)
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
    calibration_revision: int = _CALIBRATION_REVISION
    learner_digest: str = ""
    estimator_digests: dict[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._check_methods()
        # The order in which they were listed makes no other experiment.
        self.methods = tuple(method for method in METHODS if method in self.methods)
        self.noise = check_levels(self.noise)
        if not self.all_methods or not self.noise:
            raise ValueError("an experiment needs at least one method and one noise level")
        self._check_runs()
        if self.time_limit is not None:
            if not isinstance(self.time_limit, Real) or not self.time_limit > 0:
                raise ValueError(f"the time limit must be positive; got {self.time_limit!r}")
            self.time_limit = None if self.time_limit == inf else float(self.time_limit)
        check_option("rule", self.rule, RULES)
        if self.recall is not None:
            abstention(recall=self.recall)  # which checks it
            self.recall = float(self.recall)
            if not uses_recall(self.methods):
                raise ValueError(f"recall needs one of the methods {', '.join(CORRECTED)}")
        for name, value in PAPER.items():
            is_replaced = name == "folds" and self.fixed_test
            if self.paper and not is_replaced and getattr(self, name) != value:
                raise ValueError(f"the paper's {name} is {value}, not {getattr(self, name)}")

    def _check_runs(self) -> None:
        if self.fixed_test and self.folds != 1:
            raise ValueError("a fixed test set takes the place of the folds: give only one of them")
        self.folds = _check_integer("folds", self.folds, 1 if self.fixed_test else 2, MAX_RUNS)
        self.repeats = _check_integer("repeats", self.repeats, 1, MAX_RUNS)
        self.seed = _check_integer("seed", self.seed, 0, 2**32 - 1)
        if self.folds * self.repeats * len(self.noise) > MAX_RUNS:
            raise ValueError(f"folds x repeats x noise levels is past the limit of {MAX_RUNS}")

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
            check_method_name(name)

    @property
    def all_methods(self) -> tuple[str, ...]:
        """The built-in methods, and then the names of the user's estimators."""
        return (*self.methods, *sorted(self.estimators))

    @property
    def needs_pairs(self) -> bool:
        return any(method in VARIANTS or method in CLR_FORMS for method in self.methods)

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
        return "joint" if self.one_model else FAMILIES[method]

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


def _check_integer(name: str, value: object, low: int, high: int) -> int:
    if not isinstance(value, Integral) or not low <= int(value) <= high:
        raise ValueError(f"{name} must be an integer from {low} to {high}; got {value!r}")
    return int(value)
