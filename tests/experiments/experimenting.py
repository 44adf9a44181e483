"""What the tests of experiments share."""

import csv
import time
from pathlib import Path

import numpy as np
from click.testing import CliRunner
from sklearn.datasets import make_multilabel_classification

from fastorder._cli import main
from fastorder.experiments._running.data import Data

VERSION_1 = Path(__file__).parent / "version-1"
X, Y = make_multilabel_classification(40, 4, n_classes=3, allow_unlabeled=False, random_state=0)
DATA = Data(X, Y.astype(np.int8))
OPTIONS = "--labels -3 --learner lightgbm --methods PR-H,BR,CLR --noise 0,0.2 --folds 2 --repeats 2"
N_TASKS = 16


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
