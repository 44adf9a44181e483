"""Results of other code, other weights or an earlier fastorder are never mixed with new ones."""

import json
import os
import pickle
import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from experimenting import X, Y, Zeros, contents, quick, stored
from pandas.testing import assert_frame_equal
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_selection import SelectKBest, chi2
from sklearn.frozen import FrozenEstimator
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from fastorder import OrderClassifier
from fastorder.experiments._running.digest import digest

LEGACY = Path(__file__).parents[1] / "legacy"


def freeze(rows):
    return FrozenEstimator(RandomForestClassifier(5, random_state=0).fit(X[rows], Y[rows]))


def define(source):
    names = {"__name__": "script", "np": np, "Zeros": Zeros}
    exec(source, names)
    return names["it"]


def after(function):
    return make_pipeline(FunctionTransformer(function), KNeighborsClassifier(1))


@pytest.mark.parametrize(
    "arguments",
    [
        lambda rows: {"learner": freeze(rows)},
        lambda rows: {"estimators": {"mine": freeze(rows)}},
        lambda rows: {"estimators": {"mine": OrderClassifier(freeze(rows), n_jobs=1)}},
        lambda rows: {"estimators": {"mine": after(lambda X: X[:, rows.start // 20 :])}},
    ],
)
def test_a_changed_model_is_run_again(tmp_path, arguments):
    run = partial(quick, (X, Y), folds=2, noise=0)
    first = run(tmp_path, **arguments(slice(0, 20)))
    before = contents(tmp_path)
    assert_frame_equal(run(tmp_path, **arguments(slice(0, 20))), first)
    assert contents(tmp_path) == before

    with pytest.warns(UserWarning, match="other code or weights.* tasks of (BR|mine) are to run"):
        second = run(tmp_path, **arguments(slice(20, 40)))
    assert_frame_equal(second, run(**arguments(slice(20, 40))))
    assert not second.equals(first)
    assert contents(tmp_path / "revision1") == before


@pytest.mark.parametrize(
    "source",
    [
        "it = lambda X: X * %d",
        "def it(X, power=%d): return X ** power",
        "SCALE = np.array([%d])\ndef it(X): return X * SCALE",
        "COLUMNS = [%d]\ndef it(X): return [row[COLUMNS] for row in X]",
        "def inner(X): return X + %d\ndef it(X): return inner(X) if X else it(X)",
        "import functools\ndef add(X, n): return X + %d\nit = functools.partial(add, n=1)",
        "m = type(np)('m')\nm.cut = lambda X: X > %d\ndef it(X): return m.cut(X)",
        "import functools\nit = functools.cache(lambda X: X + %d)",
        "class A(Zeros):\n  def predict(self, X): return X > %d\nit = A()",
        "class A(Zeros):\n  @staticmethod\n  def cut(): return %d\nclass B(A): pass\nit = B()",
    ],
)
def test_the_digest_follows_what_the_code_does(source):
    first, moved, other = (
        digest(after(define(s))) for s in (source % 1, "\n" + source % 1, source % 2)
    )
    assert first == moved != other


def test_only_hidden_parts_have_a_digest():
    assert digest(make_pipeline(SelectKBest(chi2), after(np.log1p), OrderClassifier())) == ""
    model = freeze(slice(20))
    assert digest(model) == digest(pickle.loads(pickle.dumps(model))) != ""


def test_another_process_has_the_same_digest():
    script = "from test_renewal import *; print(digest([freeze(slice(20)), after(in_set)]))"
    path = os.pathsep.join(sys.path)
    printed = subprocess.check_output(
        [sys.executable, "-c", script], env=os.environ | {"PYTHONPATH": path}
    )
    assert printed.decode().strip() == digest([freeze(slice(20)), after(in_set)])


def in_set(word):
    return word in {"a", "b", "c", "d"}


@pytest.mark.filterwarnings("ignore:.*other versions")
@pytest.mark.parametrize("release", ["0.2", "0.3"])
def test_two_calibrations_are_never_mixed(tmp_path, release):
    old = shutil.copytree(LEGACY / release / "experiment", tmp_path / "old")
    with np.load(LEGACY / release / "expected.npz") as arrays:
        data = arrays["X_train"], arrays["Y_train"]
    run = partial(quick, data, learner="forest", learner_params={"n_estimators": 2}, folds=2)
    before = contents(old / "predictions")

    run(old, methods=["corrected", "CLR"], noise=0.1)
    assert before.items() <= contents(old / "predictions").items()
    scores = (old / "scores.csv").read_bytes()

    grown = {"methods": ["corrected", "BR-tuned"], "noise": [0.1, (0, 0.3)]}
    with pytest.warns(UserWarning, match="tasks of corrected are to run again"):
        found = run(old, **grown)
    assert_frame_equal(found, run(**grown))
    assert before.items() <= contents(old / "revision1" / "predictions").items()
    assert (old / "revision1" / "scores.csv").read_bytes() == scores
    others = {name: content for name, content in before.items() if "corrected" not in name.name}
    assert others.items() <= contents(old / "predictions").items()


@pytest.mark.parametrize(
    "options",
    [
        {"per": "label"},
        {"rule": "macro-f1"},
        {"noise": [(0, 0, 0.2)]},
        {"data": (X, np.where(X[:, :3] == 12, np.nan, Y))},
        {"learner": "precomputed", "data": (Y + X[:, :3] / 10, Y)},
        {"methods": [], "estimators": {"mine": OrderClassifier("linear", n_jobs=1)}},
    ],
)
def test_every_method_that_calibrates_follows_the_revision(tmp_path, options):
    options = {"data": (X, Y), "out": tmp_path, "methods": ["PR-H"], "folds": 2} | options
    quick(**options)
    manifest = json.loads((tmp_path / "experiment.json").read_text())
    manifest["settings"]["calibration_revision"] -= 1
    (tmp_path / "experiment.json").write_text(json.dumps(manifest))
    quick(**options)
    assert not (tmp_path / "revision1").exists()
    stored(tmp_path)[0].unlink()
    with pytest.warns(UserWarning, match="a version of fastorder that gave other models"):
        quick(**options)
    stored(tmp_path)[0].unlink()
    quick(**options)
    assert not (tmp_path / "revision2").exists()
