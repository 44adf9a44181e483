"""Texts, files without a header or in another encoding, hierarchies, groups and calibration."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from commands import fail, pipe, read_facts, read_table, run
from numpy.testing import assert_allclose
from sklearn.metrics import classification_report

import fastorder
from fastorder import OrderClassifier
from fastorder._cli import _tables, main

RNG = np.random.default_rng(0)
WORDS = {"pear": "juicy", "plum": "stone", "saw": "blade"}
TAGS = [[tag for tag in WORDS if RNG.random() < 0.4] for _ in range(90)]
TEXTS = [" ".join([*map(WORDS.get, tags), f"café{RNG.integers(9)}"]) for tags in TAGS]
Y = np.array([[tag in tags for tag in WORDS] for tags in TAGS], int)
FRAME = pd.DataFrame({"note": TEXTS, "tags": map(",".join, TAGS), "id": np.arange(90) // 3})
OPTIONS = "--text note --labels tags --learner linear -j 1"
FIT = f"fit a.csv {OPTIONS} --drop id -o model"


@pytest.fixture(autouse=True)
def _folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    FRAME.to_csv("a.csv", index=False)


def read_chances(line):
    return np.array(read_table(f"{line} --proba")[1:], float)


def linear(**params):
    return OrderClassifier("linear", rule="f1", n_jobs=1, random_state=0, **params)


def test_texts_default_to_auto_and_the_f1_rule():
    assert "terms of the texts" in run(
        "fit a.csv --text note --labels tags --drop id -j 1 -o model"
    )
    model = fastorder.load("model")
    assert (model.estimator, model.rule) == ("auto", "f1")
    assert read_facts("score model a.csv")["F1"] == "1.0000"
    assert read_facts("info model")["learner"] == "auto"
    Path("new.csv").write_text("comment\nstone blade\n")
    assert run("predict model new.csv --text comment --tags") == "tags\nplum|saw\n"


def test_texts_beside_other_features():
    run(f"fit a.csv {OPTIONS} -o model")
    X = FRAME[["id", "note"]]
    assert_allclose(read_chances("predict model a.csv"), linear().fit(X, Y).predict_marginals(X))


def test_a_model_of_unnamed_texts_needs_their_column():
    linear().fit(TEXTS, TAGS).save("model")
    assert "name their column with --text" in fail("predict model a.csv")
    assert read_facts("score model a.csv --text note --labels tags")["F1"] == "1.0000"


def test_a_file_without_a_header_in_another_encoding():
    FRAME.to_csv("a.tsv", sep="\t", index=False, header=False, encoding="cp1252")
    line = f"fit a.tsv --columns note,tags,id {OPTIONS} --drop id -o model"
    assert "--encoding" in fail(line)
    run(f"{line} --encoding cp1252")
    expected = linear().fit(TEXTS, Y).predict_marginals(TEXTS)
    line = "predict model a.tsv --encoding cp1252"
    assert "read with --columns note,tags,id" in fail(line)
    assert_allclose(read_chances(f"{line} --columns note,tags,id"), expected)
    assert run("score model a.tsv --encoding cp1252") == run("score model a.csv")
    FRAME.rename(columns={"note": "body", "tags": "topics"}).to_csv("other.csv", index=False)
    assert "there is no column" in fail("score model other.csv")
    Path("new.tsv").write_text("juicy\tpear\t1\nsweet\tfig\t2\n")
    run("score model new.tsv", "the model lacks the labels 'fig'")


@pytest.mark.parametrize(
    "table",
    [
        "child,parent\npear,fruit\nplum,fruit\nfruit,\n",
        "Parent;Child;note\nfruit;pear;a\nfruit;plum;b\n",
        "pear\tfruit\nplum\tfruit\n",
        "Pear,fruit,\nPLUM,Fruit,\n,,\n",
    ],
)
def test_a_hierarchy_adds_its_ancestors(table):
    Path("tree.csv").write_text(table)
    with pipe("tree.csv") as source:
        run(f"{FIT} --hierarchy {source}")
    expected = linear(hierarchy={"pear": ["fruit"], "plum": ["fruit"]}).fit(TEXTS, TAGS)
    assert read_table("predict model a.csv")[0] == ["fruit", *WORDS]
    assert_allclose(read_chances("predict model a.csv"), expected.predict_marginals(TEXTS))
    assert read_facts("score model a.csv")["subset accuracy"] == "1.0000"
    listed = [row[0].split("|") for row in read_table("predict model a.csv --top 4")[1:]]
    assert all(tags.index("fruit") < tags.index("pear") for tags in listed)


def test_a_parent_in_another_spelling_is_no_new_label():
    Path("tree.csv").write_text("child,parent\npear,Saw\nplum,Saw\n")
    run(f"{FIT} --hierarchy tree.csv")
    assert read_table("predict model a.csv")[0] == list(WORDS)


def test_a_tag_that_the_model_lacks_counts_as_missed():
    run(FIT)
    Path("b.csv").write_text("note,tags\njuicy café1,pear|fig\n", "utf-8")
    output = run("score model b.csv --per-label", "lacks the labels 'fig', which count as missed")
    lines = [line.split() for line in output.splitlines()]
    assert ["recall", "0.5000"] in lines
    assert ["fig", "0.0000", "0.0000", "0.0000", "1"] in lines


def test_audit_takes_an_implied_ancestor_for_given():
    Path("tree.csv").write_text("pear,fruit\nplum,fruit\n")
    row = TAGS.index([])
    FRAME.assign(tags=FRAME["tags"].mask(FRAME.index == row, "pear")).to_csv("a.csv", index=False)
    table = read_table(f"audit a.csv {OPTIONS} --drop id --hierarchy tree.csv --noise 0.02 --top 2")
    found = {tuple(line[:3]) for line in table[1:]}
    assert found == {(str(row + 1), "pear", "1"), (str(row + 1), "fruit", "1")}


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("child,parent\npear,plum\nplum,pear\n", "cycle"),
        ("child,parent\npaer,plum\n", "'paer'"),
        ("tag,above\npear,plum\n", "'tag'"),
        ("a,b,c\npear,plum,saw\n", "the two columns child and parent"),
        ("child,parent\n,plum\n", "has no child"),
        ("child,parent\npear,\n", "no row has a parent"),
    ],
)
def test_bad_hierarchies(table, message):
    Path("tree.csv").write_text(table)
    assert message in fail(f"{FIT} --hierarchy tree.csv")


@pytest.mark.parametrize("names", [list(WORDS), ["pear"]])
def test_the_report_of_each_label_is_scikit_learns(names):
    truth = (Y ^ (np.random.default_rng(1).random(Y.shape) < 0.2))[:, : len(names)]
    pd.DataFrame(truth, columns=names).assign(note=TEXTS).to_csv("a.csv", index=False)
    run(f"fit a.csv --text note --labels {','.join(names)}, --learner linear -o model")
    predicted = np.array(read_table("predict model a.csv")[1:], int)
    options = {"labels": [1]} if len(names) == 1 else {}
    report = classification_report(
        truth, predicted, target_names=names, digits=4, zero_division=0, **options
    )
    assert run("score model a.csv --per-label") == run("score model a.csv") + "\n" + report


def test_groups_and_no_empty_reach_fit_and_audit():
    frame = FRAME[FRAME["tags"] != ""]
    frame.to_csv("a.csv", index=False)
    texts, labels, groups = list(frame["note"]), Y[frame.index], frame["id"].astype(str)
    run(f"fit a.csv {OPTIONS} --groups id --no-empty -o model")
    expected = linear(allow_empty=False).fit(texts, labels, groups=groups)
    assert_allclose(read_chances("predict model a.csv"), expected.predict_marginals(texts))
    assert fastorder.load("model").allow_empty is False
    chances = fastorder.audit(
        texts, labels, "linear", 0.1, groups=groups, allow_empty=False, random_state=0
    )
    _, worst = read_table(f"audit a.csv {OPTIONS} --groups id --no-empty --noise 0.1 --top 1")
    assert float(worst[-1]) == pytest.approx(chances.max(), rel=1e-5)


@pytest.mark.parametrize(
    ("option", "value"), [("", "auto"), ("--calibrate", True), ("--no-calibrate", False)]
)
def test_calibrate(option, value):
    run(f"fit a.csv --labels tags --drop note --trees 3 -j 1 {option} -o model")
    model = fastorder.load("model")
    assert (model.calibrate, model.calibrated_, model.allow_empty) == (value, value is True, True)


def test_what_cannot_be_honoured_is_refused():
    assert "cannot be honoured" in fail(f"{FIT} --no-calibrate")
    assert "--text is for labels" in fail("fit a.csv --ranks --text note --labels id, -o model")


@pytest.mark.parametrize("name", ["out.csv", "out.tsv", "out.jsonl"])
def test_blocks_of_numbers_are_written_as_their_rows(name, monkeypatch):
    monkeypatch.setattr(_tables, "_CELLS_IN_TEXT", 3)
    cells = ["007", "=1+1", "", 'a,"b"\t', "two\nlines"]
    numbers = np.array([[0, 1], [-1, 0], [1, 1], [0, 0], [1, 0]])
    header = [("id", _tables.TEXT), ("=a", _tables.WHOLE), ("b", _tables.WHOLE)]
    identifiers = _tables.from_strings(cells)
    _tables.write_numbers(Path(name), header, identifiers, [numbers[:1], numbers[1:]])
    found = Path(name).read_bytes()
    _tables.write_table(Path(name), header, zip(cells, *numbers.T.tolist(), strict=True))
    assert found == Path(name).read_bytes()


def test_probabilities_are_written_to_ten_digits():
    chances = np.array([[0, 1, 0.1 + 0.2, 1 / 3, 1 - 1e-12, 2e-7 / 3, 1e-300]])
    _tables.write_numbers(Path("out.csv"), [("p", _tables.REAL)] * 7, None, [chances])
    cells = Path("out.csv").read_text().splitlines()[1].split(",")
    assert cells[:5] == ["0", "1", "0.3", "0.3333333333", "1"]
    assert_allclose(np.array(cells[5:], float), [6.666666667e-8, 0], rtol=1e-15, atol=1e-299)


def test_help_describes_each_command_and_imports_none():
    program = (
        "import sys; from fastorder._cli import main; main(['--help'], standalone_mode=False); "
        "assert not {'sklearn', 'pandas', 'pyarrow', 'fastorder._cli.fit'} & set(sys.modules)"
    )
    output = subprocess.check_output([sys.executable, "-c", program], text=True)
    for name in main.list_commands(None):
        assert main.get_command(None, name).help[:30] in output
