"""fit --ranks with the commands that follow it, and consensus."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from commands import fail, invoke, pipe, read_facts, read_table, run
from numpy.testing import assert_array_equal

from fastorder import OrderRanker, metrics

NAMES = ["bus", "=car", "vélo"]
RNG = np.random.default_rng(0)
X = RNG.normal(size=(60, 3)).round(2)
RANKS = pd.DataFrame(X.round()).rank(axis=1).mask(RNG.random(X.shape) < 0.2).to_numpy()
FIT = "fit a.csv --ranks --labels -3 --trees 10 -j 1 -o model"
PROVEN = "proven optimal"


@pytest.fixture(autouse=True)
def _folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frame = pd.DataFrame(np.hstack([X, RANKS]), columns=[*"uvw", *NAMES])
    frame.to_csv("a.csv", index=False, sep=";", decimal=",")
    frame.iloc[:, ::-1].to_parquet("reversed.parquet")


def merge(text, options="", note=PROVEN):
    Path("votes.csv").write_text(text, "utf-8")
    return " ".join(map(":".join, read_table(f"consensus votes.csv {options}", note)[1:]))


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


class TestConsensus:
    def test_a_spreadsheet(self):
        text = "Poll\n\nvoter;soup;=pie;crème\nAnn;3;1,5;1,5\nBo;2;1;1\nCy;1;;2\n"
        assert merge(text, "--drop voter") == "'=pie:1 crème:1 soup:2"

    def test_options(self):
        text = "n,a,b,c\n1,1,2,3\n1,1,2,3\n3,,1,\n"
        assert merge(text, "--weights n") == "a:1 b:2 c:3"
        assert merge(text, "--weights n --unranked last") == "b:1 a:2 c:3"
        assert merge("a,b\n1,1\n1,1\n2,1\n") == "a:1 b:1"
        assert merge("a,b\n1,1\n1,1\n2,1\n", "--no-ties") == "b:1 a:2"

    def test_a_row_for_each_item_from_a_pipe(self):
        Path("votes.csv").write_text("dish,Ann,Bo,Cy\n007,2,2,1\npie,1,1,2\n")
        with pipe("votes.csv") as source:
            output = run(f"consensus {source} --items dish -o out.jsonl")
        assert "voters: 3, items: 2, mean tau_x: 0.3333, proven optimal" in output
        lines = Path("out.jsonl").read_text().splitlines()
        assert lines == ['{"item": "pie", "rank": 1}', '{"item": "007", "rank": 2}']

    def test_a_column_of_other_numbers_is_pointed_out(self):
        Path("votes.csv").write_text("id,a,b\n101,1,2\n102,1,2\n")
        assert "only 'id' has ranks above 3" in invoke("consensus votes.csv").stderr
        assert merge("a,b,c\n12.5,11,30\n14,13,15\n") == "b:1 a:2 c:3"

    @pytest.mark.parametrize(
        ("text", "options", "message"),
        [
            ("dish,Ann\npie,1\n", "", "or give --items"),
            ("a,b\n1,2\n1st,2\n", "", "line 3, column 'a': '1st' is not a rank"),
            ("a,b\n1,2\nyes,no\n", "", "'yes' is not a rank"),
            ('n,a,b\n"1,200",1,2\n7,2,1\n', "--weights n", "or a thousands separator"),
            ("n;a;b\n1.200;1,5;1,5\n7;2;1\n", "--weights n", "mix points and commas"),
            ("n,a,b\n1,1,2\n,2,1\n", "--weights n", "row 2, column 'n': a weight must be"),
            ("d,Ann\npie,1\npie,2\n", "--items d", "'pie' has more than one row"),
            ("d,Ann\npie,1\n", "--items d --weights Ann", "cannot go with --items"),
            ("a,b\n1,2\n", "-o votes.csv --force", "is an input of this command"),
        ],
    )
    def test_faults(self, text, options, message):
        Path("votes.csv").write_text(text)
        assert message in fail(f"consensus votes.csv {options}")
