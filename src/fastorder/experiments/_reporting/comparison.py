"""One metric of an experiment, arranged for tables and plots."""

from dataclasses import dataclass
from itertools import product

import numpy as np
from numpy.typing import NDArray

from .._running.folder import Folder
from .._running.noise import Level
from .._running.scores import LABEL_METRICS, LOWER_IS_BETTER, Scores
from .._running.tasks import Cell
from .ranks import Ranking, rank_methods


@dataclass(frozen=True)
class Comparison:
    """Arrays of shape `(noise levels, data sets, methods)`, with NaN where there is no value.

    `gain` is how much better the metric is on the decided cells than on the full prediction. It
    leaves out folds with nothing decided. Only a metric of labels has it, and `abstained`.
    """

    metric: str
    noise: tuple[Level, ...]
    datasets: tuple[str, ...]
    methods: tuple[str, ...]
    mean: NDArray[np.float64]
    std: NDArray[np.float64]
    abstained: NDArray[np.float64]
    gain: NDArray[np.float64]

    @property
    def merit(self) -> NDArray[np.float64]:
        """The means, signed so that higher is better."""
        return _sign(self.metric) * self.mean

    def rankings(self) -> dict[Level, Ranking]:
        """For each noise level, over the data sets on which every method is finished."""
        finished = (table[~np.isnan(table).any(axis=1)] for table in self.merit)
        return {
            noise: rank_methods(table)
            for noise, table in zip(self.noise, finished, strict=True)
            if len(table)
        }


def compare(folder: Folder, scores: Scores, metric: str) -> Comparison:
    """Compare the methods that have the metric."""
    of_labels = metric in LABEL_METRICS
    having = {cell.method for cell, values in scores.items() if metric in values}
    methods = tuple(name for name in folder.scope.methods if of_labels or name in having)
    if not having:
        raise ValueError(
            f"no finished method in {folder.path} has the metric {metric}: it needs abstentions or "
            "orders, as the variants such as PR-H give; results of fastorder 0.2 lack the orders"
        )
    axes = folder.scope.noise, folder.scope.datasets, methods
    mean, std, abstained, gain = np.full((4, *map(len, axes)), np.nan)
    for index, (noise, dataset, method) in zip(np.ndindex(mean.shape), product(*axes), strict=True):
        values = scores.get(Cell(dataset, method, noise), {})
        if metric in values:
            mean[index], std[index] = values[metric].mean(), values[metric].std()
        if of_labels and "aabs" in values:
            abstained[index] = values["aabs"].mean()
            gains = (values[f"{metric}_pa"] - values[metric])[values["aabs"] < 1]
            if len(gains):
                gain[index] = _sign(metric) * gains.mean()
    return Comparison(metric, *axes, mean, std, abstained, gain)


def _sign(metric: str) -> int:
    return -1 if metric in LOWER_IS_BETTER else 1
