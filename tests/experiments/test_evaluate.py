"""`fastorder.experiments.evaluate`, and the options of the command that reach it."""

import json
from functools import partial

import numpy as np
import pandas as pd
import pytest
from experimenting import X, Y, Zeros, command, contents, quick, read_rows, stored, write_table
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.compose import make_column_transformer
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import hamming_loss
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.multioutput import MultiOutputClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.tree import DecisionTreeClassifier

from fastorder import baselines
from fastorder.datasets import load

TRAIN, TEST = (X[:30], Y[:30]), (X[30:], Y[30:])
SMALL = ["--methods", "BR", "--param", "n_estimators=3", "--repeats", "2"]


def test_an_own_estimator_gets_the_folds_and_noise_of_the_others(tmp_path):
    own = {"mine/../file": MultiOutputClassifier(GaussianNB())}
    scores = quick((X, Y), tmp_path, estimators=own, noise=[0, 0.2, (0.1, 0.4)], repeats=2)
    built_in, mine = (
        scores[scores["method"] == name].drop(columns="method").reset_index(drop=True)
        for name in ("BR", *own)
    )
    pd.testing.assert_frame_equal(built_in, mine)
    assert mine.groupby("noise")["f1"].mean().nunique() == 3
    assert mine["noise"].unique().tolist() == ["0.0", "0.1:0.4", "0.2"]
    pd.testing.assert_frame_equal(scores, pd.read_csv(tmp_path / "scores.csv"))


def test_the_table_has_a_row_per_fold_and_numbers_in_every_metric():
    scores = quick({"b": TRAIN, "a": TEST}, methods=["PR-H", "BR"], folds=np.int64(2))
    keys = [(d, m, 0.2, 0, fold) for d in "ab" for m in ("PR-H", "BR") for fold in range(2)]
    assert list(scores.iloc[:, :5].itertuples(index=False, name=None)) == keys
    assert set(scores.dtypes.iloc[5:]) == {np.dtype(float)}
    assert scores["aabs"].isna().tolist() == (scores["method"] == "BR").tolist()


def test_every_form_of_the_data_gives_the_same_scores(tmp_path):
    path = write_table(tmp_path / "data.csv")
    run = partial(quick, folds=2, learner=DecisionTreeClassifier(max_depth=1))
    expected = run((X, Y))
    frames = pd.DataFrame(X, index=range(80, 0, -2)), pd.DataFrame(Y.astype(bool))
    for data in (
        *(path, str(path), [path], tmp_path.glob("*.csv"), {"data": path}, load(path, -3)),
        *(frames, [X.tolist(), 2 * Y - 1], (sparse.coo_array(X), sparse.csr_array(Y))),
    ):
        pd.testing.assert_frame_equal(run(data, labels=-3), expected)


def test_a_pipeline_can_pick_columns_by_name():
    picker = make_column_transformer(("passthrough", ["b", "d"]))
    run = partial(quick, methods=[], folds=2)
    frame = pd.DataFrame(X, columns=list("abcd"))
    found = run((frame, Y), estimators={"k": make_pipeline(picker, KNeighborsClassifier())})
    assert found.equals(run((X[:, [1, 3]], Y), estimators={"k": KNeighborsClassifier()}))


def test_an_estimator_is_seeded_unless_it_has_a_seed():
    guessers = {
        str(seed): MultiOutputClassifier(DummyClassifier(strategy="uniform", random_state=seed))
        for seed in (None, 7, 8)
    }
    scores = quick((X, Y), methods=[], estimators=guessers, seed=7).groupby("method")["f1"]
    means = scores.mean()
    assert means["None"] == means["7"] != means["8"]
    assert guessers["None"].estimator.random_state is None


def test_only_the_same_estimators_resume(tmp_path):
    def run(k=3, smoothing=0.5):
        own = make_pipeline(FunctionTransformer(lambda X: X), KNeighborsClassifier(k))
        params = {"var_smoothing": smoothing}
        return quick((X, Y), tmp_path, estimators={"k": own}, learner_params=params, folds=2)

    expected, before = run(), contents(tmp_path)
    stored(tmp_path)[0].unlink()
    with pytest.raises(ValueError, match=r"n_neighbors=3.*, not .*n_neighbors=4"):
        run(k=4)
    with pytest.raises(ValueError, match=r"var_smoothing=0\.5, not var_smoothing=0\.25"):
        run(smoothing=0.25)
    assert run().equals(expected)
    assert contents(tmp_path) == before


def test_estimators_are_told_apart_where_repr_fails(tmp_path):
    class Holder(Zeros):
        def __init__(self, part=None):
            self.part = part

    def run(middle=0, seed=0, **params):
        grid = np.ones(5000)
        grid[2500] = middle
        folds = KFold(3, shuffle=True, random_state=np.random.RandomState(seed))
        model = LogisticRegression(**{"C": 2.0} | params)
        search = GridSearchCV(model, {"C": grid}, scoring=partial(lambda: 1), cv=folds)
        return quick((X, Y), tmp_path, methods=[], estimators={"a": Holder(search)}, folds=2)

    assert run().equals(run(C=np.float64(2), tol=1e-4))
    for change in {"middle": 2}, {"seed": 1}:
        with pytest.raises(ValueError, match=r"another experiment .*LogisticRegression\(C=2.0\)"):
            run(**change)


def test_a_fixed_test_set_with_the_learners_parameters(tmp_path):
    train, test = write_table(tmp_path / "train.csv", slice(30)), tmp_path / "test.csv"
    write_table(test, slice(30, 40))
    options = [train, "--labels", "x,y,z", "--out", tmp_path / "run", *SMALL, "--noise", "0,0:1"]
    result = command(*options, "--test", test)
    assert result.exit_code == 0, result.output
    model = baselines.BinaryRelevance(
        estimator_params={"n_estimators": 3}, random_state=0, n_jobs=1
    )
    clean = 1 - hamming_loss(TEST[1], model.fit(*TRAIN).predict(TEST[0]))
    rows = read_rows(tmp_path / "run" / "scores.csv")
    assert [row["noise"] for row in rows] == ["0.0", "0.0", "0.0:1.0", "0.0:1.0"]
    found = [float(row["hamming_accuracy"]) for row in rows]
    assert found == pytest.approx([clean, clean, 1 - TEST[1].mean(), 1 - TEST[1].mean()])
    assert len(stored(tmp_path / "run")) == 3
    assert "other features or labels" in command(*options, "--test", train).output
    assert "takes the place of the folds" in command(*options, "--test", test, "--folds", 5).output
    assert "2 test sets" in command(*options, "--test", test, "--test", test).output
    by_path = quick(train, test=test, labels=list("xyz"), paper=True)
    assert by_path.equals(quick({"train": TRAIN}, test=TEST, paper=True))


def test_a_test_file_is_read_with_the_codes_and_tags_of_its_training_file(tmp_path):
    train, test = tmp_path / "train.csv", tmp_path / "test.csv"
    rows = [f"{i},{row}" for i, row in enumerate(["blue,sea/sky", "green,leaf", "red,rose"] * 4)]
    train.write_text("\n".join(["id,colour,tags", *rows]))
    # Read by itself, this file would have other codes for its colours, and two labels.
    test.write_text("tags,colour\nrose,red\nleaf,green\n")
    reading = ["--labels", "tags", "--drop", "id", "--tag-separator", "/", "--noise", "0"]
    result = command(train, "--test", test, "--out", tmp_path / "run", *reading, *SMALL)
    assert result.exit_code == 0, result.output
    with np.load(stored(tmp_path / "run")[0]) as arrays:
        assert arrays["truth"].tolist() == arrays["BR"].tolist() == [[0, 1, 0, 0], [1, 0, 0, 0]]


def test_each_file_can_have_its_labels_elsewhere(tmp_path):
    files = [write_table(tmp_path / name) for name in ("one.csv", "two.csv")]
    xml = tmp_path / "names.xml"
    xml.write_text('<labels><label name="x"/><label name="y"/></labels>')
    options = ["--xml", xml, "--labels-for", "two", "-3", "--noise", "0", "--folds", "2", *SMALL]
    result = command(*files, "--out", tmp_path / "run", *options)
    assert result.exit_code == 0, result.output
    found = json.loads((tmp_path / "run" / "experiment.json").read_text())["datasets"]
    assert [entry["labels"] for entry in found] == [2, 3]

    scores = quick(files, labels=-3, drop={"two": ["a", "b"]}, folds=2)
    assert scores.equals(quick({"one": (X, Y), "two": (X[:, 2:], Y)}, folds=2))


def test_label_files_unknown_cells_and_models_per_label(tmp_path):
    labels = np.where(X[:, :3] == 12, np.nan, Y)
    parts = {"train": slice(30), "test": slice(30, 40)}
    for name, rows in parts.items():
        pd.DataFrame(X[rows], columns=list("abcd")).to_csv(tmp_path / f"{name}.csv", index=False)
        table = pd.DataFrame(labels[rows], columns=list("xyz"))
        table.to_csv(tmp_path / f"{name}-labels.csv", index=False)
    options = [tmp_path / "train.csv", "--test", tmp_path / "test.csv", "--out", tmp_path / "run"]
    options += ["--label-file", tmp_path / "train-labels.csv", "--per", "label", *SMALL]
    assert "one for each test file" in command(*options).output
    options += ["--label-file", tmp_path / "test-labels.csv", "--noise", "0:0.1:0.2"]
    assert "--missing unknown" in command(*options).output
    result = command(*options, "--missing", "unknown")
    assert result.exit_code == 0, result.output

    train, test = ((X[rows], labels[rows]) for rows in parts.values())
    learner = {"learner": "forest", "learner_params": {"n_estimators": 3}, "per": "label"}
    expected = quick({"train": train}, test=test, noise=[(0, 0.1, 0.2)], repeats=2, **learner)
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "run" / "scores.csv"), expected)


class OneColumn(BaseEstimator):
    def fit(self, X, Y):
        return self

    def predict(self, X):
        return np.zeros(len(X))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"data": X}, "a path, a name, a Dataset or a pair"),
        ({"data": [TRAIN, TEST]}, "several are a list of paths or a dict by name"),
        ({"data": ["file.arff", TEST]}, "several are a list of paths or a dict by name"),
        ({"learner": GaussianNB}, "cannot use this learner.*instance"),
        ({"data": []}, "at least one data set"),
        ({"data": {1: TRAIN}}, "named by text"),
        ({"data": (X, Y[1:])}, "X has 40 rows, but Y has 39"),
        ({"data": (X, Y * 2)}, "only 0 and 1"),
        ({"data": ([["a"]] * 40, Y)}, "strings"),
        ({"test": (X[:, 1:], Y)}, "4 features, but its test set 3"),
        ({"test": (X, Y[:, 1:])}, "3 labels, but its test set 2"),
        ({"test": {"other": TEST}}, r"the test sets are for \['other'\]"),
        (
            {"data": (pd.DataFrame(X), Y), "test": (pd.DataFrame(X).iloc[:, ::-1], Y)},
            "other features, or has them in another order",
        ),
        ({"drop": {"other": "id"}}, "a data set in `drop` must be one of 'data'; got 'other'"),
        ({"methods": []}, "at least one method"),
        ({"methods": [GaussianNB()]}, "go in `estimators`"),
        ({"noise": [(0.1, 0.2, 0.3, 0.4)]}, "or two or three of them"),
        ({"noise": [(0, 0, 1)]}, "hides every label"),
        ({"noise": [(0, 0, 0.5)], "methods": ["CC"]}, "cannot learn from unknown or hidden"),
        ({"per": "label", "methods": ["CC"]}, r"cannot use GaussianNB\(\) per label"),
        ({"per": "row"}, "per must be one of"),
        ({"rule": "f2"}, "rule must be one of"),
        ({"recall": 0.9}, "recall needs one of the methods corrected, "),
        ({"recall": 90, "methods": "corrected"}, "recall must be above 0 and at most 1"),
        ({"label_file": "labels.csv"}, "that makes 0"),
        ({"noise": "0.1"}, "noise is a probability"),
        ({"learner_params": {"depth": 2}}, "Invalid parameter 'depth'"),
        ({"estimators": [GaussianNB()]}, "a dict by name"),
        ({"estimators": {"BR": GaussianNB()}}, "BR is a built-in method"),
        ({"estimators": {"a": GaussianNB(), 1: GaussianNB()}}, "name must be text"),
        ({"estimators": {"a": GaussianNB}}, "must be a scikit-learn estimator"),
        ({"estimators": {"a": GaussianNB()}}, "in the method a, which must fit"),
        (
            {"estimators": {"a": LinearRegression()}},
            "predict of the method a must give only 0, 1; got",
        ),
        ({"estimators": {"a": OneColumn()}}, r"of shape \(8, 3\); got \(8,\)"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        quick(**{"data": (X, Y)} | arguments)
