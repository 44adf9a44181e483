"""The formats that the commands read and write, and pipes."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from commands import fail, pipe, read_facts, read_table, run
from numpy.testing import assert_allclose
from pyarrow import parquet

from fastorder import datasets
from fastorder._cli import _tables

IDENTIFIERS = ["007", "=1+1", "a\rb", 'tab\t"and" süß']
TAGS = [["=big", "dark|red"], [], ["dark|red"], ["=big"]]
LABELS = {"=big": [1, 0, 0, 1], "dark|red": [1, 0, 1, 0]}
NEW = {"id": IDENTIFIERS, "n": [-1, 2**62 + 1, None, 0], "v": [[1, 1], [0, 0], [0, 1], [1, 0]]}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("formats")


@pytest.fixture(autouse=True)
def _files(folder, monkeypatch):
    monkeypatch.chdir(folder)
    if not Path("model").exists():
        frame = pd.DataFrame(NEW | {"n": pd.array(NEW["n"], "Int64"), "tags": TAGS})
        frame.to_parquet("new.parquet")
        pd.concat([frame] * 10).to_json("train.jsonl", orient="records", lines=True)
        run("fit train.jsonl --labels tags --drop id,n --trees 10 -j 1 -o model")


def predict(options, suffix):
    """The columns of the output, as another program reads them."""
    assert run(f"predict model new.parquet {options} -o out{suffix} --force") == ""
    if suffix == ".parquet":
        return parquet.read_table("out.parquet").to_pydict()
    rows = list(map(json.loads, Path("out.jsonl").read_text("utf-8").splitlines()))
    return {name: [row[name] for row in rows] for name in rows[0]}


@pytest.mark.parametrize("suffix", [".parquet", ".jsonl"])
def test_typed_output(suffix, monkeypatch):
    monkeypatch.setattr(_tables, "_CELLS_IN_GROUP", 3)
    assert predict("--id id", suffix) == {"id": IDENTIFIERS, **LABELS}
    assert predict("--id n --tags", suffix) == {"n": NEW["n"], "tags": TAGS}
    undecided = predict("--tags --abstain", suffix)["undecided"]
    assert undecided == [list(LABELS), list(LABELS), [], []]
    assert_allclose(list(predict("--proba", suffix).values()), list(LABELS.values()))
    likeliest = predict("--top 1 --proba", suffix)
    assert likeliest["tags"] == [tags[:1] for tags in TAGS]
    assert likeliest["probabilities"] == [[1.0], [], [1.0], [1.0]]


@pytest.mark.parametrize(("name", "separator"), [("out.csv", ","), ("out.TSV", "\t")])
def test_text_output_keeps_its_rows_and_runs_no_formula(name, separator):
    run(f"predict model new.parquet --id id -o {name}")
    frame = pd.read_csv(name, sep=separator, dtype={"id": str})
    assert list(frame) == ["id", "'=big", "dark|red"]
    assert list(frame["id"]) == [cell.replace("=", "'=") for cell in IDENTIFIERS]


@pytest.mark.parametrize("name", ["out.xlsx", "out.JSON", "out.csv.gz"])
def test_csv_is_not_written_under_the_suffix_of_another_format(name):
    assert "the formats are .csv" in fail(f"predict model new.parquet -o {name}")


def test_any_other_suffix_gets_csv():
    run("predict model new.parquet -o out.v2")
    assert Path("out.v2").read_text().startswith("'=big,dark|red\n1,1\n")


def test_two_columns_of_one_name():
    Path("twice.jsonl").write_text('{"tags": "a", "v": [0, 1]}\n')
    assert "two columns would be named 'tags'" in fail(
        "predict model twice.jsonl --id tags --tags -o twice.parquet"
    )


@pytest.mark.parametrize("name", ["new.parquet", "train.jsonl"])
def test_pipes(name):
    for line in ("predict model {} --id n", "score model {}", "info {} --labels tags --drop id,n"):
        with pipe(name) as source:
            assert run(line.format(source)) == run(line.format(name))


def test_a_label_file():
    X, Y = np.array(NEW["v"] * 10), np.tile(list(LABELS.values()), 10).T
    np.save("X.npy", X)
    np.save("Y.npy", Y)
    np.save("short.npy", Y[1:])
    files = "X.npy --label-file Y.npy"
    assert read_facts(f"info {files}")["label names"] == "'y0', 'y1'"
    run(f"fit {files} --trees 10 -j 1 -o two")
    assert read_facts(f"score two {files}")["subset accuracy"] == "1.0000"
    assert read_table("predict two X.npy")[1:] == Y.astype(str).tolist()
    assert "--label-file says where" in fail("score two X.npy")
    assert "has 40 rows, but short.npy has 39" in fail("score two X.npy --label-file short.npy")
    assert "is an input of this command" in fail(f"fit {files} -o Y.npy --force")
    run("predict two X.npy --tags -o tags.csv")
    assert datasets.load("X.npy", label_file="tags.csv").Y.tolist() == Y.tolist()
