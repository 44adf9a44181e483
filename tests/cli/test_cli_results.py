"""What predict, score and info print, and what the commands do when they cannot write."""

import csv
import errno
import os
import shlex
import subprocess
import sys
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from commands import invoke, read_facts, read_table, run
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import metrics

import fastorder
from fastorder import datasets
from fastorder._cli import _file_models, predict

FIT = "--learner joint-forest --trees 20 -j 1"
NAMES = ["=big", "dark, red", "odd"]
IDENTIFIERS = ["007", "1e5", 'say "no", twice', "two\nlines", "=1+1", "", "NA", "007"]


def write_rows(path, identifiers, seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(len(identifiers), 3))
    Y = X + rng.normal(size=X.shape) > 0.3
    rows = zip(identifiers, X.tolist(), Y, strict=True)
    with path.open("w", newline="") as stream:
        table = ([name, *x, "/".join(np.compress(y, NAMES))] for name, x, y in rows)
        csv.writer(stream).writerows([["id", "u", "v", "w", "t"], *table])
    return X, Y


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("results")


@pytest.fixture(scope="module")
def rows(folder):
    """The features and labels of new.csv, beside a model of train.csv."""
    write_rows(folder / "train.csv", range(200), 0)
    train, model = (shlex.quote(str(folder / name)) for name in ("train.csv", "model"))
    run(f"fit {train} -o {model} --labels t --tag-separator / --drop id {FIT}")
    return write_rows(folder / "new.csv", IDENTIFIERS * 4, 1)


@pytest.fixture(autouse=True)
def model(folder, rows, monkeypatch):
    monkeypatch.chdir(folder)
    model = fastorder.load("model")
    del model.feature_names_in_
    return model


def test_identifiers_stay_text(model, rows):
    header, *table = read_table("predict model new.csv --id id")
    assert header == ["id", "'=big", "dark, red", "odd"]
    assert [row[0] for row in table] == [name.replace("=", "'=") for name in IDENTIFIERS * 4]
    assert_array_equal(np.array([row[1:] for row in table], int), model.predict(rows[0]))


def test_a_feature_can_be_the_identifier(rows):
    table = read_table("predict model new.csv --id u")
    assert [row[0].lstrip("'") for row in table[1:]] == list(map(repr, rows[0][:, 0].tolist()))


def test_tags_are_read_back_as_the_prediction(model, rows):
    Path("sizes.csv").write_text("n,u,v,w\n" + "".join(f"1,{u},{v},{w}\n" for u, v, w in rows[0]))
    run("predict model sizes.csv --id n --tags -o tags.csv")
    data = datasets.load("tags.csv", "tags", tag_separator="/")
    assert data.label_names == NAMES
    assert_array_equal(data.Y, model.predict(rows[0]))


def test_probabilities(model, rows):
    table = np.array(read_table("predict model new.csv --proba")[1:], float)
    assert_allclose(table, model.predict_marginals(rows[0]), rtol=1e-9)


@pytest.mark.parametrize("count", [1, 2, 9])
def test_the_likeliest_tags(model, rows, count):
    header, *table = read_table(f"predict model new.csv --top {count} --proba --tag-separator ';'")
    assert header == ["tags", "probabilities"]
    for (tags, chances), marginals in zip(table, model.predict_marginals(rows[0]), strict=True):
        best = sorted(zip(marginals, NAMES, strict=True), key=lambda pair: -pair[0])[:count]
        best = [pair for pair in best if pair[0] > 0]
        assert tags.lstrip("'") == ";".join(name for _, name in best)
        assert_allclose([float(p) for p in chances.split(";") if p], [p for p, _ in best])


@pytest.mark.parametrize(("option", "cost"), [("--abstain", None), ("--cost 0.2", 0.2)])
def test_abstention_over_several_blocks(model, rows, monkeypatch, option, cost):
    monkeypatch.setattr(_file_models, "count_rows_that_fit", lambda n_labels: 5)
    expected = model.predict_partial(rows[0], cost)
    assert set(expected.ravel()) == {-1, 0, 1}
    table = read_table(f"predict model new.csv {option}")
    assert_array_equal(np.array(table[1:], int), expected)
    header, *table = read_table(f"predict model new.csv {option} --tags")
    assert header == ["tags", "undecided"]
    listed = [["/".join(np.compress(row == value, NAMES)) for value in (1, -1)] for row in expected]
    assert [[cell.lstrip("'") for cell in row] for row in table] == listed
    facts = read_facts(f"score model new.csv {option}")
    assert facts["abstained cells"] == f"{(expected < 0).mean():.4f}"
    assert facts["Hamming accuracy"] == f"{(expected == rows[1])[expected >= 0].mean():.4f}"


def test_scores_equal_those_of_scikit_learn(model, rows):
    both, by_row = (rows[1], model.predict(rows[0])), {"average": "samples", "zero_division": 1}
    expected = {
        "F1": metrics.f1_score(*both, **by_row),
        "micro F1": metrics.f1_score(*both, average="micro"),
        "macro F1": metrics.f1_score(*both, average="macro"),
        "Jaccard": metrics.jaccard_score(*both, **by_row),
        "Hamming accuracy": 1 - metrics.hamming_loss(*both),
        "subset accuracy": metrics.accuracy_score(*both),
    }
    facts = read_facts("score model new.csv")
    assert {name: float(facts[name]) for name in expected} == pytest.approx(expected, abs=1e-4)
    assert facts["rows"] == "32"


def test_score_matches_labels_by_name_or_else_by_position(rows):
    with Path("columns.csv").open("w", newline="") as stream:
        table = np.hstack([rows[1][:, ::-1], rows[0]]).tolist()
        csv.writer(stream).writerows([[*NAMES[::-1], "u", "v", "w"], *table])
    assert run("score model columns.csv --labels 3") == run("score model new.csv")
    nameless = fastorder.load("model")
    del nameless.label_names_in_
    nameless.save("nameless")
    assert run("score nameless new.csv --drop id") == run("score model new.csv")
    assert "matched by position, but" in invoke("score nameless columns.csv --labels 2").stderr


def test_fit_passes_its_settings_on_and_info_shows_them():
    Path("a.xml").write_text('<labels><label name="p"/><label name="q"/></labels>')
    Path("a.csv").write_text("id,p,x,q\n" + "k,1,red,0\nl,0,blue,1\n" * 20)
    settings = "--noise 0.1 --rule f1 --variant PA-S --param max_depth=3 --total-time-limit 9"
    run(f"fit a.csv -o other --xml a.xml --drop id {FIT} {settings} --time-limit 2")
    assert read_facts("info a.csv --xml a.xml --drop id")["features"] == "1"
    assert read_facts("info other") == {
        "learner": "joint-forest",
        "parameters": "max_depth=3, n_estimators=20",
        "variant": "PA-S",
        "rule": "f1",
        "noise": "0.1",
        "seed": "0",
        "time limit": "2 s a row",
        "total time": "9 s",
        "features": "1",
        "labels": "2",
        "feature names": "'x'",
        "label names": "'p', 'q'",
        "nominal": "'x'",
        "bytes": f"{Path('other').stat().st_size:,}",
    }
    assert read_table("predict other a.csv --tags")[1:3] == [["p"], ["q"]]
    output = run(f"fit a.csv -o other --force --xml a.xml --drop id {FIT} --noise auto")
    assert f"Estimated noise: {fastorder.load('other').noise_:.3f}" in output


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("predict model new.csv --id nope", "there is no column 'nope'"),
        ("predict model new.csv --top 0", "--top"),
        ("predict model new.csv --cost 0.6", "--cost"),
        ("predict model new.csv --cost nan", "cost must be"),
        ("predict model new.csv --proba --abstain", "take no --abstain"),
        ("predict model new.csv --proba --tags", "--top K --proba"),
        ("predict model new.csv --tags --tag-separator ,", "'dark, red' contains ','"),
        ("predict model new.csv --text u", "fitted on texts"),
        ("score model new.csv --labels u,v", "column 'u'"),
        ("info model --labels 2", "is a saved model"),
        ("fit train.csv -o x --noise 0.5", "--noise"),
        ("fit train.csv -o x --trees 5 --param n_estimators=6", "disagree"),
    ],
)
def test_bad_options(line, message):
    result = invoke(line)
    assert (result.exit_code != 0, result.stdout, result.stderr.count("\n")) == (True, "", 1)
    assert message in result.stderr


def test_extreme_classification_builds_no_table_of_rows_times_labels():
    n_rows, n_labels = 2000, 100_000
    lines = [f"{row % 4},{n_labels - 1 - row % 4} {row % 4}:1\n" for row in range(n_rows)]
    Path("a.txt").write_text(f"{n_rows} 4 {n_labels}\n" + "".join(lines))
    assert "joint-forest" in invoke("fit a.txt -o wide").stderr
    run(f"fit a.txt -o wide {FIT}")
    tracemalloc.start()
    try:
        assert read_facts("info a.txt")["labels"] == "100000"
        assert read_table("predict wide a.txt --tags")[1:3] == [["y0|y99999"], ["y1|y99998"]]
        assert read_facts("score wide a.txt")["F1"] == "1.0000"
        assert tracemalloc.get_traced_memory()[1] < n_rows * n_labels / 2
    finally:
        tracemalloc.stop()


def test_a_huge_table_gets_a_hint(monkeypatch):
    monkeypatch.setattr(predict, "_MANY_CELLS", 95)
    assert "writing 96 cells; --tags" in invoke("predict model new.csv").stderr


def test_hashed_features():
    Path("hashed.svm").write_text(f"0 5:1\n1 {2**21 - 1}:1\n" * 10)
    run(f"fit hashed.svm -o hashed {FIT}")
    assert run("predict hashed hashed.svm --tags") == "tags\n" + "y0\ny1\n" * 10
    assert b'"x5"' not in Path("hashed").read_bytes()
    assert Path("hashed").stat().st_size < 10**5


@pytest.mark.parametrize(
    "line", ["predict model new.csv", f"fit train.csv --labels t --tag-separator / {FIT}"]
)
def test_a_failed_write_names_its_file_and_keeps_the_old_one(monkeypatch, line):
    def fail(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    Path("precious").write_text("old")
    before = set(Path().iterdir())
    monkeypatch.setattr(os, "fsync", fail)
    result = invoke(f"{line} -o precious --force")
    assert result.stderr == "Error: cannot write precious: No space left on device\n"
    assert (set(Path().iterdir()), Path("precious").read_text()) == (before, "old")


@pytest.mark.skipif(sys.platform != "linux", reason="needs a shell and /dev/full")
@pytest.mark.parametrize(
    ("line", "status", "message"),
    [
        ("predict model new.csv >&-", 1, "it is closed"),
        ("predict model new.csv >/dev/full", 1, "No space left on device"),
        ("--version >/dev/full", 1, "No space left on device"),
        ("solve proba.npy -o orders.npz >&- 2>&- && test -s orders.npz", 0, None),
        ("solve proba.npy", 1, None),
    ],
)
def test_standard_output_that_takes_nothing(line, status, message):
    np.save("proba.npy", np.full((1, 1, 4), 0.25))
    reader, writer = os.pipe()
    os.close(reader)
    command = f"{shlex.quote(sys.executable)} -m fastorder {line}"
    result = subprocess.run(command, shell=True, stdout=writer, stderr=subprocess.PIPE, text=True)
    os.close(writer)
    expected = f"Error: cannot write standard output: {message}\n" if message else ""
    assert (result.returncode, result.stderr) == (status, expected)
