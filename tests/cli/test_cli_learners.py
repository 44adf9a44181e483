"""fit, predict and audit give what the library gives, for each learner and kind of noise."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from commands import fail, pipe, read_facts, read_table, run
from numpy.testing import assert_allclose, assert_array_equal

import fastorder
from fastorder import OrderClassifier, metrics

NAMES = ["sweet", "sour", "=odd"]
RNG = np.random.default_rng(0)
X = RNG.normal(size=(120, 3)).round(2)
Y = (X + 0.3 * RNG.normal(size=X.shape) > 0.2).astype(int)
WITH_GAPS = np.where(RNG.random(Y.shape) < 0.2, np.nan, Y)
IDENTIFIERS = [f"{row:04}" for row in range(len(X))]
DATA = "a.csv --labels -3 --drop id -j 1"
FEW_TREES = {"estimator_params": {"n_estimators": 10}}


def write(labels):
    columns = {"id": IDENTIFIERS} | dict(zip([*"uvw", *NAMES], [*X.T, *labels.T], strict=True))
    pd.DataFrame(columns).to_csv("a.csv", index=False, sep=";", decimal=",")


def read_numbers(line):
    return np.array(read_table(line)[1:], float)


@pytest.fixture(autouse=True)
def _folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(Y)


@pytest.mark.parametrize(
    ("options", "settings", "facts"),
    [
        ("--learner linear --rule macro-f1", {"estimator": "linear", "rule": "macro-f1"}, {}),
        ("--per label --trees 10", {"per": "label", **FEW_TREES}, {"models": "per label"}),
        ("--noise 0:0.1 --trees 10", {"noise": (0, 0.1), **FEW_TREES}, {"noise": "0:0.1"}),
    ],
)
def test_settings(options, settings, facts):
    run(f"fit {DATA} {options} -o model")
    model = OrderClassifier(**settings, n_jobs=1, random_state=0).fit(X, Y)
    assert_array_equal(read_numbers("predict model a.csv"), model.predict(X))
    assert_allclose(read_numbers("predict model a.csv --proba"), model.predict_marginals(X))
    partial = model.predict_partial(X, 0.2, recall=0.9)
    assert_array_equal(read_numbers("predict model a.csv --recall 0.9 --cost 0.2"), partial)
    share = (model.predict_partial(X, recall=0.99) < 0).mean()
    assert read_facts("score model a.csv --recall 0.99")["abstained cells"] == f"{share:.4f}"
    assert read_facts("info model").items() >= facts.items()


def test_an_estimated_pair_of_rates():
    write(Y * (np.random.default_rng(1).random(Y.shape) < 0.6))
    output = run(f"fit {DATA} --learner linear --noise 0,AUTO -o model")
    spurious, missing = fastorder.load("model").noise_
    assert spurious == 0 < missing
    assert f"Estimated noise: 0.000:{missing:.3f}" in output
    assert read_facts("info model")["noise"] == f"0:{missing:.3g} (estimated)"


def test_unknown_cells():
    write(WITH_GAPS)
    assert "--missing unknown" in fail(f"fit {DATA} -o model")
    run(f"fit {DATA} --missing unknown --learner linear -o model")
    predicted = OrderClassifier("linear", random_state=0).fit(X, WITH_GAPS).predict(X)
    assert_array_equal(read_numbers("predict model a.csv"), predicted)
    facts = read_facts("score model a.csv --missing unknown")
    assert facts["F1"] == f"{metrics.f_score(WITH_GAPS, predicted):.4f}"
    facts = read_facts("info a.csv --labels -3 --drop id --missing unknown")
    assert facts["unknown cells"].startswith(f"{np.isnan(WITH_GAPS).sum()} (")
    assert facts["cardinality"] == f"{np.nanmean(WITH_GAPS, axis=0).sum():.3f}"


@pytest.mark.parametrize("template", ["p_{}", "{} score", "Sour({})"])
def test_scores_meet_their_labels_by_name(template):
    """Tags are sorted, which is not the order of the scores' columns."""
    frame = pd.DataFrame(X, columns=[template.format(name.title()) for name in NAMES])
    frame.assign(t=["|".join(np.compress(row, NAMES)) for row in Y]).to_csv("s.csv", index=False)
    run("fit s.csv --labels t --learner precomputed -o model", "Scores: ")
    expected = OrderClassifier("precomputed", random_state=0).fit(X[:, ::-1], Y[:, ::-1])
    assert_array_equal(read_numbers("predict model s.csv"), expected.predict(X[:, ::-1]))


def test_scores_with_other_names_go_by_position():
    run(f"fit {DATA} --learner precomputed -o model", "Scores: 'u' for 'sweet', 'v' for")
    expected = OrderClassifier("precomputed", random_state=0).fit(X, Y).predict(X)
    assert_array_equal(read_numbers("predict model a.csv"), expected)


class TestAudit:
    @pytest.mark.parametrize(("labels", "option"), [(Y, ""), (WITH_GAPS, "--missing unknown")])
    def test_doubtful_cells_worst_first(self, labels, option):
        write(labels)
        chances = fastorder.audit(X, labels, noise=0.05, **FEW_TREES, n_jobs=1, random_state=0)
        line = f"audit a.csv --labels -3 --id id --noise 0.05 --trees 10 -j 1 {option}"
        header, *table = read_table(f"{line} --above 0.1")
        assert header == ["row", "id", "label", "given", "chance"]
        listed = [float(row[-1]) for row in table]
        assert_allclose(listed, np.sort(chances[chances > 0.1])[::-1], rtol=1e-5)
        for number, identifier, name, given, chance in table:
            cell = int(number) - 1, NAMES.index(name.lstrip("'"))
            assert (identifier, int(given)) == (IDENTIFIERS[cell[0]], labels[cell])
            assert float(chance) == pytest.approx(chances[cell], rel=1e-5)
        assert read_table(f"{line} --top 2")[1:] == table[:2]

    def test_a_planted_error_with_the_identifiers_in_a_piped_label_file(self):
        labels, worst = Y.copy(), X[:, 2].argmax()
        labels[worst, 2] = 0
        np.save("X.npy", X)
        pd.DataFrame(labels, pd.Index(IDENTIFIERS, name="row"), NAMES).to_csv("y.csv")
        with pipe("y.csv") as source:
            options = "--id row --learner linear --noise 0.02 --top 1"
            run(f"audit X.npy --label-file {source} {options} -o doubts.parquet")
        (found,) = pd.read_parquet("doubts.parquet").to_dict("records")
        assert found.pop("chance") > 0.5
        assert found == {
            "row": worst + 1,
            "row (copied)": IDENTIFIERS[worst],
            "label": "=odd",
            "given": 0,
        }

    def test_nothing_to_doubt(self):
        line = f"audit {DATA} --learner linear --noise 1e-9 -o none.parquet"
        run(line, "no label is wrong with a chance above 0.5")
        assert pd.read_parquet("none.parquet").shape == (0, 4)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (f"fit {DATA} -o x --noise 30%", "such as 0:0.6 or 0:auto"),
        (f"fit {DATA} -o x --noise 0:0.1:0.2", "such as 0:0.6"),
        (f"fit {DATA} -o x --noise nan", "such as 0.1"),
        (f"fit {DATA} -o x --noise 0.6:0.6", "must sum to less than 1"),
        (f"fit {DATA} -o x --learner linear --trees 5", "has no trees"),
        (f"fit {DATA} -o x --learner precomputed --drop u", "but it has 2 columns (--drop"),
        (f"audit {DATA} --noise 0", "no label is wrong"),
        (f"audit {DATA} --id nope", "there is no column 'nope'"),
        (f"audit {DATA} -o a.csv --force", "is an input of this command"),
    ],
)
def test_bad_options(line, message):
    assert message in fail(line)


def test_recall_needs_a_calibrated_model():
    run(f"fit {DATA} --trees 2 -o model")
    Path("out.csv").write_text("precious")
    assert "(--calibrate)" in fail("predict model a.csv --recall 0.9 -o out.csv --force")
