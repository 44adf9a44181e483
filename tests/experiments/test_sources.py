"""Names of columns and of data sets, texts, groups and limits."""

import numpy as np
import pandas as pd
import pytest
from experimenting import X, Y, Zeros, command, quick, read_arrays, read_rows, write_table
from pandas.testing import assert_frame_equal
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

from fastorder import OrderClassifier
from fastorder.datasets import Dataset, _download, _fetch, load

NAMES = ["red", "round", "ripe"]
TEXTS = [" ".join(["a fruit", *np.compress(row, NAMES)]) for row in Y]


def test_given_scores_pair_with_labels_by_name(tmp_path):
    scores = pd.DataFrame(Y + X[:, :3] / 100, columns=[f"p_{name}" for name in NAMES])
    labels = pd.DataFrame(Y, columns=NAMES)
    moved = scores.iloc[:, [2, 0, 1]]
    moved.join(labels).to_csv(tmp_path / "data.csv", index=False)
    options = {"learner": "precomputed", "methods": ["PR-H", "BR", "BR-tuned"], "folds": 2}
    options |= {"estimators": {"mine": OrderClassifier("precomputed", n_jobs=1)}, "noise": 0}
    expected = quick((scores.to_numpy(), Y), **options)
    assert expected["f1"].min() > 0.9
    assert_frame_equal(quick((moved, labels), **options), expected)
    assert_frame_equal(quick(tmp_path / "data.csv", labels=-3, **options), expected)


def test_a_hierarchy_finds_its_labels_by_name(tmp_path):
    data = Dataset(X, Y, list("abcd"), NAMES)
    model = OrderClassifier("linear", hierarchy={"ripe": "red"}, rule="f1", n_jobs=1)
    quick(data, tmp_path, test=data, methods=[], estimators={"a": model, "b": Zeros()}, noise=0)
    expected = model.set_params(random_state=0).fit(X, pd.DataFrame(Y, columns=NAMES)).predict(X)
    assert np.array_equal(read_arrays(tmp_path)["estimator0"], expected)


@pytest.mark.parametrize("learner", ["linear", "auto"])
def test_texts(tmp_path, learner):
    mine = make_pipeline(CountVectorizer(), KNeighborsClassifier(1))
    options = {"learner": learner, "methods": ["PR-H", "CLR", "BR-tuned"], "noise": 0}
    options |= {"estimators": {"mine": mine}}
    scores = quick((TEXTS, Y), tmp_path, test=(TEXTS, Y), **options)
    model = OrderClassifier(learner, random_state=0, n_jobs=1).fit(TEXTS, Y)
    assert np.array_equal(read_arrays(tmp_path)["PR-H.consistent"], model.predict(TEXTS))
    assert scores.set_index("method")["f1"]["mine"] == 1

    data = Dataset(X[:, :0], Y, [], NAMES, texts=TEXTS)
    assert_frame_equal(quick(data, tmp_path, test=data, **options), scores)
    with pytest.raises(ValueError, match="other features or labels"):
        quick((TEXTS[::-1], Y), tmp_path, test=(TEXTS, Y), **options)


def test_a_file_with_texts_groups_and_an_encoding(tmp_path):
    table = pd.DataFrame(Y, columns=NAMES).assign(size=X[:, 0], words=TEXTS)
    table["café"] = np.arange(len(Y)) % 4
    table.to_csv(tmp_path / "data.csv", index=False, encoding="cp1252")
    options = "--labels 3 --text words --groups café --encoding cp1252 --learner linear --noise 0"
    options += " --methods BR --repeats 1"
    arguments = [tmp_path / "data.csv", "--out", tmp_path / "run", *options.split()]
    assert "4 groups, too few for 5 folds" in command(*arguments).output
    result = command(*arguments, "--folds", 4)
    assert result.exit_code == 0, result.output
    for fold in range(4):
        arrays = read_arrays(tmp_path / "run", f"*fold{fold}*")
        assert len(set(arrays["rows"] % 4)) == 1
        assert np.mean(arrays["BR"] == arrays["truth"]) > 0.9


@pytest.mark.parametrize(
    ("methods", "message"),
    [(None, "100000 labels is past the limit of 2048"), ("BR", "past evaluate's limit of 250,000")],
)
def test_too_many_labels_are_refused_at_once(methods, message):
    n = 100_000
    with pytest.raises(ValueError, match=message):
        quick((np.zeros((n, 1)), sparse.eye_array(n)), methods=methods, learner="joint-forest")


@pytest.fixture
def public(tmp_path, monkeypatch):
    """Of the paper's sets, only a stand-in for emotions can be had."""
    monkeypatch.setenv("FASTORDER_OFFLINE", "1")
    monkeypatch.setenv("FASTORDER_DATA", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    entry = _fetch.Entry([write_table(tmp_path / "toy.csv").name], lambda path: load(path, -3), "")
    monkeypatch.setitem(_fetch.ENTRIES, "emotions", entry)


def test_a_name_stands_for_its_data_unless_a_file_has_it(public, tmp_path):
    assert_frame_equal(quick("Emotions", test="emotions"), quick({"emotions": (X, Y)}, test=(X, Y)))
    write_table(tmp_path / "emotions", slice(20))
    assert_frame_equal(quick("emotions", labels=-3), quick({"emotions": (X[:20], Y[:20])}))


@pytest.mark.filterwarnings("default")
def test_the_papers_study_stands_beside_the_published_values(public, tmp_path):
    arguments = [
        "--paper",
        "--methods",
        "PR-H-2,BR,CLR",
        "--noise",
        "0",
        "--param",
        "n_estimators=2",
    ]
    result = command(*arguments)
    assert result.exit_code == 0, result.output
    assert "Yeast is left out" in result.stderr
    assert "the published values are left out" in result.stderr

    assert "published/emotions.csv" in _download.read_sources()
    (tmp_path / "published").mkdir()
    (tmp_path / "published" / "emotions.csv").write_text(
        "Algorithm,afrd__0.0,f1__0.0,f1__0.1\n"
        "PreOrder__Hamming__2,0.1±0.1,0.2220±0.1,0.3±0.1\n"
        "br,0.4±0.1,0.5550±0.1,\n"
        "mlknn,0.6±0.1,0.7±0.1,0.8±0.1\n",
        encoding="utf-8",
    )
    lines = [line.split() for line in command(*arguments).stdout.splitlines()]
    scores = pd.DataFrame(read_rows(tmp_path / "paper-study" / "scores.csv"))
    means = scores["f1"].astype(float).groupby(scores["method"]).mean()
    for method, published in ("PR-H-2", "/0.222"), ("BR", "/0.555"), ("CLR", ""):
        assert [method, f"{means[method]:.3f}{published}"] in lines


def test_a_name_takes_no_options_of_files_and_must_be_known(public):
    assert "--drop is for files" in command("emotions", "--drop", "a", "--out", "run").output
    assert "has no such name" in command("emotion", "--out", "run").output


@pytest.mark.parametrize("as_files", [False, True])
def test_a_tag_that_only_the_test_set_has_counts_as_missed(as_files, tmp_path):
    def make_set(name, extra):
        rows = np.arange(40)[:, None] % 2
        tags = [[NAMES[row], *extra] for (row,) in rows]
        if not as_files:
            return rows, tags
        frame = pd.DataFrame({"x": rows[:, 0], "tags": [*map("|".join, tags)]})
        frame.to_csv(tmp_path / name, index=False)
        return tmp_path / name

    options = {"labels": "tags"} if as_files else {}
    train, test = make_set("train.csv", []), make_set("test.csv", ["new"])
    scores = quick(train, test=test, methods=["BR"], noise=0, **options)
    assert scores["f1"].tolist() == pytest.approx([2 / 3])


def test_data_is_needed_without_paper():
    assert "give data files or names, or --paper" in command("--out", "run").output


def test_lists_of_tags_are_scored_as_their_table():
    tags = [np.compress(row, NAMES).tolist() for row in Y]
    table = pd.DataFrame(Y, columns=NAMES)[sorted(NAMES)]
    assert_frame_equal(quick((X, tags)), quick((X, table)))
    reds = np.flatnonzero(Y[:, 1] == 0)
    assert_frame_equal(
        quick((X, tags), test=(X[reds], [tags[row] for row in reds])),
        quick((X, table), test=(X[reds], table.iloc[reds])),
    )


@pytest.mark.parametrize(
    "option", [{"groups": np.arange(40) // 2}, {"groups": {"data": "a"}}, {"drop": ["a"]}]
)
def test_options_of_files_are_not_ignored_for_arrays(option):
    with pytest.raises(ValueError, match="is for reading files"):
        quick((pd.DataFrame(X, columns=list("abcd")), Y), **option)
