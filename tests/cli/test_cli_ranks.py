"""fit --ranks with the commands that follow it."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from commands import fail, read_facts, read_table, run
from numpy.testing import assert_array_equal

from fastorder import OrderRanker, metrics

NAMES = ["bus", "=car", "vélo"]
RNG = np.random.default_rng(0)
X = RNG.normal(size=(60, 3)).round(2)
RANKS = pd.DataFrame(X.round()).rank(axis=1).mask(RNG.random(X.shape) < 0.2).to_numpy()
FIT = "fit a.csv --ranks --labels -3 --trees 10 -j 1 -o model"


@pytest.fixture(autouse=True)
def _folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frame = pd.DataFrame(np.hstack([X, RANKS]), columns=[*"uvw", *NAMES])
    frame.to_csv("a.csv", index=False, sep=";", decimal=",")
    frame.iloc[:, ::-1].to_parquet("reversed.parquet")


@pytest.mark.parametrize(
    ("options", "settings", "ranks"),
    [
        ("", {}, RANKS),
        ("--no-ties --learner forest", {"ties": False, "estimator": "forest"}, RANKS),
        ("--unranked last", {}, np.nan_to_num(RANKS, nan=np.inf)),
    ],
)
def test_fit_predict_and_score(options, settings, ranks):
    run(f"{FIT} {options}")
    model = OrderRanker(**settings, estimator_params={"n_estimators": 10}, n_jobs=1, random_state=0)
    expected = model.fit(X, ranks).predict(X)
    header, *table = read_table("predict model reversed.parquet")
    assert header == ["bus", "'=car", "vélo"]
    assert_array_equal(np.array(table, int), expected)
    assert read_facts("score model reversed.parquet") == {
        "rows": "60",
        "tau_x": f"{metrics.tau_x(ranks, expected):.4f}",
        "Kendall tau": f"{metrics.kendall_tau(ranks, expected):.4f}",
    }
    assert read_facts("info model")["predicts"] == f"ranks, with{'out' * bool(settings)} ties"


def test_ranks_as_vectors_or_in_a_file_of_their_own():
    run(FIT)
    expected = read_table("predict model a.csv")[1:]
    pd.DataFrame({"v": list(X), "r": list(RANKS)}).to_parquet("v.parquet")
    np.save("X.npy", X)
    np.save("R.npy", RANKS)
    for data, options in (("v.parquet", "--labels r"), ("X.npy", "--label-file R.npy")):
        run(f"fit {data} {options} --ranks --trees 10 -j 1 -o other --force")
        assert read_table(f"predict other {data}")[1:] == expected
        assert run(f"score other {data} {options}") == run("score model a.csv")


def test_a_ranker_saved_from_python_without_label_names():
    model = OrderRanker(estimator_params={"n_estimators": 3}, n_jobs=1)
    model.fit(pd.DataFrame(X, columns=list("uvw")), RANKS).save("model")
    assert read_facts("info model")["labels"] == "3"
    assert read_table("predict model a.csv")[0] == ["y0", "y1", "y2"]


def test_info_on_rank_columns():
    Path("b.csv").write_text("f,a,b,c\n1,1,1,2\n5,3,,\n2,None,2,inf\n7,1,2,3\n")
    facts = read_facts("info b.csv --ranks --labels -3")
    assert (facts["rows with ties"], facts["unranked cells"]) == ("1 (25.0%)", "3 (25.0%)")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("fit a.csv --labels -3 --missing unknown -o x", "for ranks, give --ranks"),
        ("fit a.csv --labels -3 --no-ties -o x", "--ties/--no-ties needs --ranks"),
        (f"{FIT} --force --noise 0.1", "--noise is for labels"),
        ("fit a.csv --ranks --labels -3 --learner linear -o x", "does not learn rankings"),
        ("predict model a.csv --top 1", "this one predicts ranks"),
        ("score model a.csv --cost 0.1", "this one predicts ranks"),
    ],
)
def test_bad_options(line, message):
    run(FIT)
    assert message in fail(line)


def test_a_number_that_may_stand_for_a_gap_is_pointed_out():
    Path("a.csv").write_text("age,a,b,c\n20,1,2,-9\n21,2,1,3\n")
    run(FIT, note='-9 counts as the best rank, but may mean "not ranked"')
