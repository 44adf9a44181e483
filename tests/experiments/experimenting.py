"""What the tests of experiments share."""

import csv
import time
from functools import partial
from pathlib import Path

import numpy as np
from click.testing import CliRunner
from sklearn.base import BaseEstimator
from sklearn.datasets import make_multilabel_classification
from sklearn.naive_bayes import GaussianNB

from fastorder._cli import main
from fastorder.experiments import evaluate

VERSION_1 = Path(__file__).parent / "version-1"
X, Y = make_multilabel_classification(40, 4, n_classes=3, allow_unlabeled=False, random_state=0)
OPTIONS = "--labels -3 --learner lightgbm --methods PR-H,BR,CLR --noise 0,0.2 --folds 2 --repeats 2"
N_TASKS = 16

quick = partial(evaluate, methods=["BR"], learner=GaussianNB(), noise=0.2, repeats=1, n_jobs=1)


class Zeros(BaseEstimator):
    """A method to derive others from."""

    def fit(self, X, Y):
        self.width_ = Y.shape[1]
        return self

    def predict(self, X):
        return np.zeros((len(X), self.width_), int)


def watch(labels=Y, **options):
    """The training rows and labels that a method is given, in each task."""
    seen = []

    class Watcher(Zeros):
        def fit(self, X, Y):
            seen.append((X[:, 0].astype(int), Y))
            return super().fit(X, Y)

    numbers = np.arange(len(labels))[:, None]
    quick((numbers, labels), methods=[], estimators={"watcher": Watcher()}, **options)
    return seen


def read_arrays(folder, pattern="*"):
    """The arrays of all files that match, which must be those of one fold."""
    found = {}
    for path in folder.glob(f"predictions/{pattern}.npz"):
        with np.load(path) as arrays:
            found |= arrays
    return found


def command(*arguments):
    return CliRunner().invoke(main, ["evaluate", "-j1", *map(str, arguments)])


def contents(folder):
    return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("[!.]*") if p.is_file()}


def read_rows(path):
    with path.open(encoding="utf-8") as stream:
        return list(csv.DictReader(stream))


def stored(folder):
    return list(folder.glob("predictions/*.npz"))


def wait_until(condition, seconds=300):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def write_table(path, rows=slice(None)):
    np.savetxt(path, np.hstack([X, Y])[rows], "%d", ",", header="a,b,c,d,x,y,z", comments="")
    return path
