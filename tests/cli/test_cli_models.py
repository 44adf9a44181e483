"""The commands info, fit and predict."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from commands import fail, invoke, run

import fastorder
from fastorder._cli._options import parse_labels
from fastorder._learners.registry import LEARNERS

# The shade decides the first label and the size the second.
TRAIN = "size,shade,süß,=big\n" + "1,red,1,0\n9,red,1,1\n1,green,0,0\n9,blue,0,1\n1,blue,0,0\n" * 25
FIT = "fit train.csv --labels -2 -o model -j 1 --trees 10"


@pytest.fixture(autouse=True)
def _folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("train.csv").write_text(TRAIN, "utf-8")
    Path("new.csv").write_text("id;Shade;size\nA7;red;1,0\nB2;red;9\nC1;green;1\n")


@pytest.mark.parametrize(
    ("text", "labels"),
    [
        ("6", 6),
        ("-6", -6),
        ("tags", "tags"),
        ("a, b c", ["a", "b c"]),
        ('"a, b",c', ["a, b", "c"]),
        ("2020,", ["2020"]),
        ('"2020"', "2020"),
    ],
)
def test_labels_option(text, labels):
    assert parse_labels(text) == labels


def test_info():
    Path("a.csv").write_text("x,a,b,c,d\nu,1,1,1,0\nv,1,1,0,0\nu,1,0,0,0\nu,1,0,0,0\n")
    # Counts 4, 2 and 1 give the ratios 1, 2 and 4, with mean 7/3 and variance 7/3.
    assert run("info a.csv --labels -4").splitlines() == [
        "rows          4",
        "features      1",
        "labels        4",
        "cardinality   1.750",
        "MeanIR        2.333",
        "CVIR          0.655",
        "pair models   6",
        "label names   'a', 'b', 'c', 'd'",
        "nominal       'x'",
        "never present 'd' (not in MeanIR and CVIR)",
    ]
    assert "MeanIR        undefined" in run("info a.csv --labels d")


@pytest.mark.parametrize("learner", ["forest", "extra-trees", "lightgbm", "joint-forest"])
def test_fit_then_predict_other_columns_and_fewer_nominal_values(learner):
    assert run(f"{FIT} --learner {learner}") == (
        "Wrote model (rows: 125, features: 2, labels: 2)\nNominal features: 'shade'\n"
    )
    assert run("predict model new.csv") == "süß,'=big\n1,0\n1,1\n0,0\n"
    assert run("predict model new.csv --abstain") == "süß,'=big\n1,0\n-1,-1\n-1,-1\n"


def test_what_the_model_stores():
    run(f"{FIT} --variant pa-s-2 --rule paper --seed 4")
    model = fastorder.load("model")
    assert list(model.feature_names_in_) == ["size", "shade"]
    assert list(model.label_names_in_) == ["süß", "=big"]
    assert model.metadata_ == {"categories": {"shade": ["blue", "green", "red"]}}
    assert (model.order, model.target, model.height) == ("partial", "subset", 2)
    assert (model.rule, model.random_state) == ("paper", 4)
    assert model.estimator_params == {"n_estimators": 10}


def test_predict_to_a_file_and_warn_of_a_new_value():
    run(FIT)
    Path("odd.csv").write_text("size,shade\n1,red\n1,mauve\n")
    result = invoke("predict model odd.csv -o out.csv")
    assert (result.exit_code, result.stdout) == (0, "")
    assert result.stderr.startswith("Warning: odd.csv: line 3, column 'shade': new values")
    assert len(Path("out.csv").read_text("utf-8").splitlines()) == 3


def test_sparse_files_of_different_widths():
    Path("train.svm").write_text("0 0:1\n1 1:1\n0,1 2:1\n" * 10)
    Path("new.svm").write_text("1:1\n")
    run("fit train.svm -o model -j 1 --trees 10")
    assert run("predict model new.svm") == "y0,y1\n0,1\n"


def test_models_saved_from_python():
    model = fastorder.OrderClassifier(
        estimator_params={"n_estimators": 5}, n_jobs=1, random_state=0
    )
    X, Y = np.array([[1], [9]] * 10), [[1, 0], [0, 1]] * 10
    model.fit(X, Y).save("nameless")
    assert "the model has no feature names" in fail("predict nameless new.csv")
    model.fit(pd.DataFrame(X, columns=["size"]), Y).save("named")
    assert run("predict named new.csv") == "y0,y1\n1,0\n0,1\n1,0\n"
    model.metadata_ = {"categories": {"size": 3}}
    model.save("odd")
    assert "must map names to lists of strings" in fail("predict odd new.csv")


def test_force_replaces_the_output():
    Path("model").write_text("precious")
    assert "give --force" in fail(FIT)
    run(f"{FIT} --force")
    assert fastorder.load("model").n_features_in_ == 2


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("info train.csv", "does not say which columns are labels"),
        ("info absent.csv", "absent.csv"),
        ("info .", "is a directory"),
        ("info train.csv --labels '\"a'", "cannot split"),
        ("fit train.csv --labels 1 -o model --force", "line 3, column 'size'"),
        ("fit train.csv --labels -2 -o ./train.csv --force", "is an input of this command"),
        ("fit train.csv --labels -2 -o nowhere/model", "there is no folder nowhere"),
        ("fit train.csv --labels -2 -o other --learner svm", "'svm' is not one of"),
        ("fit train.csv --labels -2 -o other -j 0", "n_jobs"),
        ("predict train.csv model", "cannot load train.csv"),
        ("predict model model", "not text"),
        ("predict model new.csv -o model --force", "is an input of this command"),
        ("predict model new.csv -o train.csv", "give --force"),
    ],
)
def test_bad_input_gets_one_line_and_changes_no_file(line, message):
    run(FIT)
    assert message in fail(line)


def test_predictions_are_utf8_in_any_locale():
    run(FIT)
    result = subprocess.run(
        [sys.executable, "-m", "fastorder", "predict", "model", "new.csv"],
        env=os.environ | {"PYTHONIOENCODING": "cp1252"},
        capture_output=True,
        check=True,
    )
    assert result.stdout.decode().splitlines()[0] == "süß,'=big"


def test_predict_imports_no_library_that_is_slow_to_start():
    lines = []
    for learner in LEARNERS:
        drop = "--labels süß, --drop shade,=big" if learner == "precomputed" else "--labels -2"
        trees = "" if learner in ("auto", "linear", "precomputed") else "--trees 2"
        fit = f"fit train.csv {drop} --learner {learner} {trees} -j 1 -o {learner}"
        assert invoke(fit).exit_code == 0
        lines.append(f"predict {learner} new.csv --id id")
    run("fit train.csv --labels -2 --text shade -o texts")
    Path("ranks.csv").write_text("size,a,b\n" + "1,1,2\n9,2,1\n" * 5)
    run("fit ranks.csv --labels -2 --ranks --trees 2 -o ranks")
    lines += ["predict ranks new.csv", "predict forest new.csv --abstain -o out.jsonl"]
    lines += [f"predict texts new.csv {option}" for option in ("--tags", "--proba", "--top 1")]
    program = (
        "import sys; from fastorder._cli import main\n"
        "for line in sys.argv[1:]:\n"
        "    main(line.split(), standalone_mode=False)\n"
        "    assert not {'sklearn', 'pandas', 'scipy.stats'} & set(sys.modules), line"
    )
    subprocess.run([sys.executable, "-c", program, *lines], check=True, stdout=subprocess.DEVNULL)
