"""Adding methods, data sets and noise levels to an experiment."""

import json
import shutil
from functools import partial
from pathlib import Path

import pandas as pd
import pytest
from experimenting import VERSION_1, X, Y, Zeros, contents, quick, read_arrays, stored
from pandas.testing import assert_frame_equal
from sklearn.linear_model import LinearRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier

KEYS = ["dataset", "method", "noise", "repeat", "fold"]
FIRST = {
    "data": {"m": (X, Y)},
    "methods": ["PR-S", "BR"],
    "estimators": {"near": KNeighborsClassifier(1)},
    "noise": [0.2],
}
# Each sorts before what is there already, which must not renumber the files.
MORE = {
    "data": {"a": (X[:30], Y[:30]), **FIRST["data"]},
    "methods": ["PR-H", "PA-H", "CLR", *FIRST["methods"]],
    "estimators": {"far": KNeighborsClassifier(7), **FIRST["estimators"]},
    "noise": [0.1, 0.2],
}


@pytest.mark.parametrize(
    ("learner", "added", "n_files"),
    [
        *((GaussianNB(), *case) for case in zip(MORE, (6, 6, 2, 6), strict=True)),
        ("joint-forest", "methods", 2),
    ],
)
def test_a_grown_experiment_is_a_fresh_one_and_keeps_its_files(tmp_path, learner, added, n_files):
    run = partial(quick, learner=learner, folds=2)
    earlier = run(out=tmp_path / "grown", **FIRST)
    files = {path: (path.stat().st_ino, path.read_bytes()) for path in stored(tmp_path / "grown")}
    grown, fresh = (
        run(out=tmp_path / name, **FIRST | {added: MORE[added]}) for name in ("grown", "fresh")
    )
    assert_frame_equal(grown, fresh, check_exact=True)
    assert_frame_equal(earlier[KEYS].merge(grown), earlier, check_exact=True)
    assert {path: (path.stat().st_ino, path.read_bytes()) for path in files} == files
    assert len(stored(tmp_path / "grown")) == len(files) + n_files
    for table in "scores.csv", "summary.csv":
        assert (
            contents(tmp_path / "grown")[Path(table)] == contents(tmp_path / "fresh")[Path(table)]
        )


@pytest.mark.parametrize("learner", ["forest", "joint-forest", "linear"])
@pytest.mark.parametrize("level", [0.1, (0, 0, 0.3)])
def test_a_method_alone_scores_as_it_does_among_others(learner, level):
    params = None if learner == "linear" else {"n_estimators": 5}
    run = partial(quick, (X[:30], Y[:30]), test=(X[30:], Y[30:]), noise=[level])
    run = partial(run, learner=learner, learner_params=params)
    methods = ["PA-H", "BR", "CLR"]
    alone = pd.concat([run(methods=method) for method in methods], ignore_index=True)
    assert_frame_equal(alone, run(methods=methods), check_exact=True)


def test_only_the_new_method_of_a_family_is_run(tmp_path):
    for methods in ["PR-S"], ["PR-H", "PR-S"]:
        quick((X, Y), tmp_path, methods=methods, folds=2)
    names = read_arrays(tmp_path, "*fold0-preorder-part1")
    assert {name.partition(".")[0] for name in names} == {"rows", "truth", "PR-H"}


def test_a_call_that_names_only_what_is_new_keeps_the_rest(tmp_path):
    earlier = quick(out=tmp_path, **FIRST)
    new = quick({"a": (X[:30], Y[:30])}, tmp_path, methods=["CLR"], noise=0.1)
    assert set(new[KEYS[:3]].itertuples(index=False, name=None)) == {("a", "CLR", 0.1)}
    assert_frame_equal(
        pd.read_csv(tmp_path / "scores.csv"),
        pd.concat([new, earlier], ignore_index=True),
        check_dtype=False,
    )
    files = stored(tmp_path)
    assert_frame_equal(quick(out=tmp_path, **FIRST), earlier)
    assert stored(tmp_path) == files


def test_an_addition_that_failed_can_be_corrected_or_dropped(tmp_path):
    run = partial(quick, (X, Y), tmp_path, folds=2)
    run()
    before = contents(tmp_path)
    for repair in {}, {"mine": Zeros()}:
        with pytest.raises(ValueError, match="must give only 0, 1"):
            run(estimators={"mine": LinearRegression()})
        assert set(run(estimators=repair)["method"]) == {"BR", *repair}
        assert repair or contents(tmp_path) == before


def test_recall_binds_only_the_methods_that_use_it(tmp_path):
    run = partial(quick, (X, Y), tmp_path, folds=2)
    run()
    first = run(methods=["corrected"], recall=0.8)
    run(methods=["CLR"])
    for recall, shown in (0.9, "0.9"), (None, "none"):
        with pytest.raises(ValueError, match=rf"\(recall 0.8, not {shown}\)"):
            run(methods=["corrected"], recall=recall)
    assert_frame_equal(run(methods=["corrected"], recall=0.8), first)
    assert first["safe_recall"].notna().all()


def test_scores_whose_predictions_are_gone_are_not_replaced_by_others(tmp_path):
    expected = quick((X, Y), tmp_path)
    shutil.rmtree(tmp_path / "predictions")
    with pytest.raises(ValueError, match="scores that would be lost"):
        quick((X, Y), tmp_path, noise=0.1)
    assert_frame_equal(quick((X, Y), tmp_path), expected)


@pytest.mark.filterwarnings("ignore:.*other versions")
def test_version_1_grows(tmp_path):
    old = shutil.copytree(VERSION_1, tmp_path / "old")
    options = {"labels": -3, "learner": "forest", "noise": 0.1, "folds": 2}
    found = quick(old / "tiny.csv", old, methods=["PR-H", "PR-S", "BR"], **options)
    before = pd.read_csv(VERSION_1 / "scores.csv")
    assert_frame_equal(before[KEYS].merge(found)[before.columns], before, check_dtype=False)
    assert found["order_f1"].notna().tolist() == (found["method"] == "PR-S").tolist()
    assert json.loads((old / "experiment.json").read_text())["format_version"] == 4
