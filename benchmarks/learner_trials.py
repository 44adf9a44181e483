"""What the benchmarks of the learners share: splits, timed fits and peak memory."""

import multiprocessing
import resource
import time
from concurrent.futures import ProcessPoolExecutor

import numpy as np
from threadpoolctl import threadpool_limits

from fastorder import OrderClassifier

TEN = (
    *("emotions", "scene-train", "Yeast", "GpositivePseAAC", "VirusPseAAC", "PlantPseAAC"),
    *("CHD_49", "Water-quality", "enron", "medical"),
)


def split(data, noise=0):
    """A random 70% of the rows, with this share of their labels flipped, and the other rows."""
    random = np.random.RandomState(0)
    train, test = np.split(random.permutation(len(data.Y)), [int(0.7 * len(data.Y))])
    given = data.Y[train] ^ (random.rand(*data.Y[train].shape) < noise)
    return data.X[train], given, data.X[test], data.Y[test]


def time_call(work, *arguments):
    """The result, and the CPU seconds that it took on one thread."""
    with threadpool_limits(1):
        start = time.process_time()
        result = work(*arguments)
        return result, time.process_time() - start


def fit(X, Y, learner, **params):
    """A model with the F1 rule, and the seconds of its fit."""
    model = OrderClassifier(learner, rule="f1", n_jobs=1, random_state=0, **params)
    return time_call(model.fit, X, Y)


def run_apart(work):
    """The figures that `work` gives in a new process, and that process's peak memory."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as pool:
        return pool.submit(_add_peak, work).result()


def _add_peak(work):
    figures = work()
    return figures | {"peak_gigabytes": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6}
