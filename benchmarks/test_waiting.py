"""What a user waits for, beside peers: the fit, a batch, one row, and a new process's first answer.

Ours has the F1 rule. Each peer has its defaults, and predicts the labels above one threshold.
"""

import pickle
import subprocess
import sys
from functools import partial
from timeit import repeat

import joblib
import numpy as np
import pytest
from learner_trials import fit, split, time_call
from scipy import sparse
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

N_SINGLE_ROWS = 100


def fit_ours(learner, X, Y, path):
    """Each of these gives the fit's seconds, what predicts, and code that loads `predict`."""
    model, seconds = fit(X, Y, learner)
    model.save(path)
    method = "predict_tags" if isinstance(X, list) else "predict"
    loading = f"import fastorder; predict = fastorder.load({path!r}).{method}"
    return seconds, getattr(model, method), loading


def fit_scikit_learn(model, X, Y, path):
    _, seconds = time_call(model.fit, X, Y)
    joblib.dump(model, path)
    return seconds, model.predict, f"import joblib; predict = joblib.load({path!r}).predict"


def fit_random_forest(X, Y, path):
    return fit_scikit_learn(RandomForestClassifier(random_state=0), X, Y, path)


def fit_svm(X, Y, path):
    vectorizer = TfidfVectorizer(min_df=2, sublinear_tf=True, ngram_range=(1, 2))
    svm = OneVsRestClassifier(LinearSVC(random_state=0))
    return fit_scikit_learn(make_pipeline(vectorizer, svm), X, Y, path)


def fit_napkinxc(X, Y, path):
    tree = pytest.importorskip("napkinxc.models").PLT(path, threads=1, seed=0)
    _, seconds = time_call(tree.fit, X, [np.flatnonzero(labels).tolist() for labels in Y])
    loading = f"from napkinxc.models import PLT; predict = PLT({path!r}, threads=1).predict"
    return seconds, partial(tree.predict, threshold=0.2), loading


def fit_fasttext(X, Y, path):
    fasttext = pytest.importorskip("fasttext")
    with open(path, "w", encoding="utf-8") as file:
        for text, labels in zip(X, Y, strict=True):
            print(*(f"__label__{label}" for label in np.flatnonzero(labels)), text, file=file)
    # On fewer threads, fastText leaves a part of its matrix uninitialised.
    train = partial(fasttext.train_supervised, loss="ova", thread=11, verbose=0)
    model, seconds = time_call(train, path)
    model.save_model(path)
    loading = f"import fasttext; predict = fasttext.load_model({path!r}).predict"
    return seconds, partial(model.predict, k=-1, threshold=0.2), loading


METHODS = {
    **{learner: partial(fit_ours, learner) for learner in ("auto", "joint-forest", "linear")},
    "RandomForestClassifier": fit_random_forest,
    "LinearSVC": fit_svm,
    "napkinXC": fit_napkinxc,
    "fastText": fit_fasttext,
}
PEERS = {
    "Yeast": ["RandomForestClassifier", "napkinXC"],
    "bibtex": ["napkinXC"],
    "goemotions": ["LinearSVC", "fastText"],
}


def read_rows(real_data, name):
    if name == "goemotions":
        train, test = real_data("goemotions-train"), real_data("goemotions-test")
        return list(train.texts), train.Y, list(test.texts)
    X, Y, X_test, _ = split(real_data(name))
    convert = sparse.csr_matrix if sparse.issparse(X) else np.array
    return convert(X, dtype=np.float32), Y, convert(X_test, dtype=np.float32)


def least_seconds(call):
    return min(repeat(call, number=1, repeat=3))


@pytest.mark.parametrize(
    ("name", "method"),
    [
        pytest.param(name, method, marks=[pytest.mark.long] * (name != "Yeast"))
        for name, peers in PEERS.items()
        for method in ("auto", "joint-forest", "linear", *peers)
    ],
)
def test_waiting(benchmark, report, real_data, tmp_path, name, method):
    X, Y, X_test = read_rows(real_data, name)
    METHODS[method](X[:200], Y[:200], str(tmp_path / "first"))  # pays for the imports
    arguments = [X, Y, str(tmp_path / "model")]
    fit_seconds, predict, loading = benchmark.pedantic(METHODS[method], arguments)

    # A different row each time, so that its part of the model is not in the cache already.
    rows = [X_test[row : row + 1] for row in range(N_SINGLE_ROWS)]
    assert all(len(predict(row)) for row in rows)
    batch_seconds = least_seconds(lambda: predict(X_test))
    single_seconds = least_seconds(lambda: [predict(row) for row in rows])

    program = f"{loading}; import pickle, sys; predict(pickle.load(sys.stdin.buffer))"
    command = [sys.executable, "-c", program]
    start = partial(subprocess.run, command, input=pickle.dumps(rows[0]), check=True)
    report(
        f"{name}, {method}",
        fit_seconds=fit_seconds,
        batch_us_per_row=1e6 * batch_seconds / np.shape(X_test)[0],
        one_row_us=1e6 * single_seconds / len(rows),
        start_seconds=least_seconds(start),
    )
