"""What an experiment consists of: its settings, its tasks, its folds and its label noise."""

from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.model_selection import KFold

from .._learners import LEARNERS
from .._variants import ORDER_RULES, VARIANTS, check_option

# Methods of one family share their fitted models, so they are run and stored together.
_FAMILIES = {
    **{name: variant.order for name, variant in VARIANTS.items()},
    "BR": "labels",
    "CC": "chain",
    "CLR": "labels",
    "CLR-original": "labels",
    "ECC": "chains",
}
METHODS = tuple(_FAMILIES)
CHAINS = ("CC", "ECC")
PAPER = {"folds": 5, "seed": 6, "rule": "paper"}
MAX_RUNS = 10_000


class Task(NamedTuple):
    """One family of models on one fold: the unit that is run, stored and resumed."""

    dataset: str
    noise: float
    repeat: int
    fold: int
    family: str


@dataclass(frozen=True)
class Settings:
    """Everything besides the data that the results depend on."""

    methods: tuple[str, ...] = METHODS
    noise: tuple[float, ...] = (0.0, 0.1, 0.2, 0.3)
    folds: int = 5
    repeats: int = 5
    learner: str = "forest"
    rule: str = "consistent"
    seed: int = 0
    paper: bool = False
    time_limit: float | None = 30.0

    def __post_init__(self) -> None:
        if not self.methods or not self.noise:
            raise ValueError("an experiment needs at least one method and one noise level")
        check_option("learner", self.learner, LEARNERS)
        check_option("rule", self.rule, ORDER_RULES)
        for method in self.methods:
            check_option("a method", method, METHODS)
            if method in CHAINS and self.learner == "joint-forest":
                raise ValueError(
                    f"{method} needs one model per label, so it cannot use the joint forest"
                )
        for noise in self.noise:
            if not isinstance(noise, int | float) or not 0 <= noise <= 1:
                raise ValueError(f"noise is a probability, from 0 to 1; got {noise!r}")
        for name, low, high in (
            ("folds", 2, MAX_RUNS),
            ("repeats", 1, MAX_RUNS),
            ("seed", 0, 2**32 - 1),
        ):
            value = getattr(self, name)
            if not isinstance(value, int) or not low <= value <= high:
                raise ValueError(f"{name} must be an integer from {low} to {high}; got {value}")
        if self.folds * self.repeats * len(self.noise) > MAX_RUNS:
            raise ValueError(f"folds x repeats x noise levels is past the limit of {MAX_RUNS}")
        if self.time_limit is not None and not self.time_limit > 0:
            raise ValueError(f"the time limit must be positive; got {self.time_limit}")
        for name, value in PAPER.items():
            if self.paper and getattr(self, name) != value:
                raise ValueError(f"the paper's {name} is {value}, not {getattr(self, name)}")
        # The order in which they were listed makes no other experiment.
        object.__setattr__(self, "methods", tuple(m for m in METHODS if m in self.methods))
        object.__setattr__(self, "noise", tuple(sorted({abs(float(p)) for p in self.noise})))

    def family(self, method: str) -> str:
        return "joint" if self.learner == "joint-forest" else _FAMILIES[method]

    def task(self, dataset: str, noise: float, repeat: int, fold: int, method: str) -> Task:
        """The task that holds a method's predictions.

        The paper's repeats share their folds and seeds, so without noise they are one task.
        """
        repeat = 0 if self.paper and noise == 0 else repeat
        return Task(dataset, noise, repeat, fold, self.family(method))

    def tasks(self, datasets: list[str]) -> list[Task]:
        runs = product(datasets, self.noise, range(self.repeats), range(self.folds), self.methods)
        return list(dict.fromkeys(self.task(*run) for run in runs))

    def split(self, n_rows: int, task: Task) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """The training rows and the test rows."""
        # Unlike Generator, RandomState gives the same stream in every version of NumPy.
        seed = self.seed if self.paper else np.random.RandomState([self.seed, task.repeat])
        return list(KFold(self.folds, shuffle=True, random_state=seed).split(range(n_rows)))[
            task.fold
        ]

    def add_noise(self, Y: NDArray[np.int8], task: Task) -> NDArray[np.int8]:
        """`Y` with each label flipped independently. A higher level flips a superset."""
        # The last word keeps this stream apart from the one that shuffles the folds.
        random = np.random.RandomState([self.seed, task.repeat, task.fold, 1])
        return Y ^ (random.random_sample(Y.shape) < task.noise)
