"""Foreseeing the time and the memory that a model for each pair or label will take.

A random sample of the models is fitted first, as the first pairs in order all share one label.
Each piece of work is timed where it runs, so starting the workers does not count as fitting.
"""

import time
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from typing import Any, TypeVar

import numpy as np
from joblib import effective_n_jobs
from sklearn.utils.parallel import delayed

from ..._utils.memory import find_memory_limit, measure_bytes
from ..._utils.progress import may_show_bar, name_duration, progress
from ..._utils.warn import warn_caller
from ..._utils.workers import run_calls
from ..packed.trees import Forest

Result = TypeVar("Result")
# The columns of Y that one model learns: a pair, or a single label.
Columns = tuple[int, ...]

SAMPLE_MODELS = 32
_LONG_SECONDS = 60
# Less work than this may be mostly the cost of a first call.
_TRUSTED_SECONDS = 1
# Models differ in size, so a refusal waits for this many, unless they fill such a part of memory.
_TRUSTED_MODELS = 8
# Any machine holds a model of this size, so the limit need not be looked up.
_SMALL_BYTES = 2**27


class Forecast:
    """Serves one fit, which may have several groups of models, and warns of it only once."""

    def __init__(self) -> None:
        self.has_warned = False
        self.n_rounds = 1

    @contextmanager
    def repeating(self, n_rounds: int) -> Iterator[None]:
        """Within this, the same models are fitted so many times, as for cross-validation."""
        self.n_rounds = n_rounds
        try:
            yield
        finally:
            self.n_rounds = 1

    def fit_each(
        self,
        fit: Callable[..., Result],
        shared: tuple[Any, ...],
        columns: Sequence[Columns],
        n_jobs: int | None,
        verbose: int,
    ) -> Generator[Result]:
        """Yield `fit(*shared, pair_or_label)` for each of the `columns` in turn."""
        if not columns:
            return
        order = put_sample_first(len(columns))
        n_jobs = n_jobs if len(columns) > 1 else 1
        n_workers = min(effective_n_jobs(n_jobs), len(columns))
        # What is shared stands as arguments of their own, so that Dask sends each only once.
        calls = (delayed(run_timed)(fit, *shared, columns[number]) for number in order)

        def follow(tracker: Tracker, results: Iterator[tuple[Result, float]]) -> Iterator[Result]:
            for number, (result, seconds) in enumerate(results):
                if number < SAMPLE_MODELS:
                    tracker.add_size(1, 1, _measure(result, shared))
                tracker.add_work(1, seconds)
                yield result

        with (
            Tracker(self, columns, n_workers, verbose) as tracker,
            closing(run_calls(calls, n_jobs)) as results,
        ):
            yield from restore_order(order, follow(tracker, results))


class Tracker(ExitStack):
    """Follows one group of models, to show progress, warn of a long fit and refuse a huge one.

    Work is counted in parts: whole models, or else the `n_trees` trees of each forest. The bar
    counts these if `shows_trees`.
    """

    def __init__(
        self,
        forecast: Forecast,
        columns: Sequence[Columns],
        n_workers: int,
        verbose: int,
        n_trees: int = 1,
        shows_trees: bool = False,
    ) -> None:
        super().__init__()
        self._forecast = forecast
        self._n_workers = max(n_workers, 1)  # a cluster that scales itself may have none yet
        self._n_models, self._n_parts = len(columns), len(columns) * n_trees
        self._noun = "label" if len(columns[0]) == 1 else "pair"
        self._unit, self._step_parts = ("tree", 1) if shows_trees else (self._noun, n_trees)
        self._n_done, self._seconds = 0, 0.0
        self._n_sized_models = self._n_sized_parts = self._n_bytes = 0
        self._advance: Callable[[int], object] | None = None
        if verbose:
            self._show_bar()

    def add_size(self, n_models: int, n_parts: int, n_bytes: int) -> None:
        """Count the bytes of some parts, among which are the first of `n_models` models."""
        self._n_sized_models += n_models
        self._n_sized_parts += n_parts
        self._n_bytes += n_bytes
        if self._expected_bytes <= _SMALL_BYTES:
            return
        limit = find_memory_limit()
        is_trusted = (
            self._n_sized_models >= min(_TRUSTED_MODELS, self._n_models)
            or self._n_bytes > limit / _TRUSTED_MODELS
        )
        if is_trusted and self._expected_bytes > limit:
            raise MemoryError(
                f"{self._subject} would take about {_name_bytes(self._expected_bytes)}, but there "
                f"are only {_name_bytes(limit)} of memory. {self._advice}"
            )

    def add_work(self, n_parts: int, seconds: float) -> None:
        """Count parts that one worker has made in this time."""
        n_steps_before = self._n_done // self._step_parts
        self._n_done += n_parts
        self._seconds += seconds
        if self._advance is not None:
            self._advance(self._n_done // self._step_parts - n_steps_before)

        n_all = self._n_parts * self._forecast.n_rounds
        expected = self._seconds * n_all / self._n_done / self._n_workers
        if self._seconds < _TRUSTED_SECONDS or expected <= _LONG_SECONDS or self._n_done == n_all:
            return
        if not self._forecast.has_warned:
            self._forecast.has_warned = True
            warn_caller(
                f"{self._subject} will take about {name_duration(expected)} and "
                f"{_name_bytes(self._expected_bytes)}. {self._advice}"
            )
        if self._advance is None and may_show_bar():
            self._show_bar()

    def _show_bar(self) -> None:
        n_left = self._n_parts // self._step_parts - self._n_done // self._step_parts
        self._advance = self.enter_context(progress("Fitting", n_left, self._unit, verbose=1))

    @property
    def _expected_bytes(self) -> float:
        return self._n_bytes * self._n_parts / self._n_sized_parts

    @property
    def _subject(self) -> str:
        return f"Fitting a model for each {self._noun}, {self._n_models:,} in all,"

    @property
    def _advice(self) -> str:
        joint = 'estimator="joint-forest" (--learner joint-forest)'
        if self._noun == "label":
            return f'{joint} and "linear" fit all labels at once, far faster'
        return f"{joint} fits a single model for all pairs, far faster"


def run_timed(work: Callable[..., Result], *arguments: Any) -> tuple[Result, float]:
    """The result of `work`, and its seconds."""
    start = time.perf_counter()
    result = work(*arguments)
    return result, time.perf_counter() - start


def put_sample_first(n_models: int) -> list[int]:
    """The models' numbers: the first, some random ones, and then the rest in order."""
    n_drawn = min(SAMPLE_MODELS, n_models) - 1
    drawn = 1 + np.random.default_rng(0).choice(n_models - 1, n_drawn, replace=False)
    return list(dict.fromkeys([0, *drawn.tolist(), *range(n_models)]))


def restore_order(order: Sequence[int], results: Iterable[Result]) -> Iterator[Result]:
    """Yield results that arrive in this `order` by their numbers, holding only the early ones."""
    early: dict[int, Result] = {}
    wanted = 0
    for number, result in zip(order, results, strict=True):
        early[number] = result
        while wanted in early:
            yield early.pop(wanted)
            wanted += 1


def _measure(model: object, shared: object) -> int:
    if isinstance(model, Forest):
        return model.splits.nbytes + model.roots.nbytes + model.values.nbytes
    return measure_bytes(model, beside=shared)


def _name_bytes(count: float) -> str:
    return f"{count / 1e9:,.1f} GB" if count >= 1e9 else f"{max(count / 1e6, 1):.0f} MB"
