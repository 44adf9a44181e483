"""The learners "auto" and "linear": accuracy on public data, and time as the rows grow."""

from functools import partial

import numpy as np
import pytest
from learner_trials import TEN, fit, run_apart, split, time_call
from scipy import sparse
from sklearn.feature_extraction.text import TfidfTransformer, TfidfVectorizer
from sklearn.metrics import average_precision_score
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from fastorder import datasets
from fastorder.metrics import f_score

HIERARCHIES = (
    *("eisen_FUN", "derisi_FUN", "gasch1_FUN", "seq_FUN"),
    *("eisen_GO", "gasch1_GO", "Enron_corr", "ImCLEF07A"),
)


def test_ten_sets(real_data, benchmark, report):
    learners = "auto", "joint-forest", "linear"

    def measure(name):
        X, Y, X_test, truth = split(real_data(name))
        figures = {}
        for learner in learners:
            model, seconds = fit(X, Y, learner, calibrate=True)
            figures[f"{learner}_f1"] = f_score(truth, model.predict(X_test))
            figures[f"{learner}_seconds"] = seconds
        report(name, **figures)
        return figures

    found = benchmark.pedantic(lambda: [measure(name) for name in TEN])
    report("mean", **{key: np.mean([figures[key] for figures in found]) for key in found[0]})


@pytest.mark.long
def test_hierarchies(real_data, real_files, benchmark, report):
    def measure(name):
        train, test = real_data(f"{name}-train"), real_data(f"{name}-test")
        edges = np.load(real_files(f"{name}-train")[0])["edges"]
        hierarchy = {}
        for child, parent in edges.tolist():
            hierarchy.setdefault(child, []).append(parent)
        model, seconds = fit(train.X, train.Y, "auto", hierarchy=hierarchy)
        marginals = model.predict_marginals(test.X)
        for table in (marginals, model.predict(test.X)):
            assert (table[:, edges[:, 0]] <= table[:, edges[:, 1]]).all()
        precision = average_precision_score(test.Y, marginals, average="micro")
        report(name, average_precision=precision, seconds=seconds)
        return precision

    found = benchmark.pedantic(lambda: [measure(name) for name in HIERARCHIES])
    report("mean", average_precision=np.mean(found))


def tune(fit_peer, settings, cuts, texts, Y):
    """The setting and the threshold of the best F1 on the last fifth of the training rows."""
    first = 4 * len(Y) // 5
    found = {}
    for setting in settings:
        scores = fit_peer(setting, texts[:first], Y[:first])(texts[first:])
        for cut in cuts:
            found[setting, cut] = f_score(Y[first:], to_tags(scores, cut))
    return max(found, key=found.get)


def to_tags(scores, cut):
    """Each row has its best tag, and any other above the threshold."""
    return (scores > cut) | (scores == scores.max(axis=1, keepdims=True))


def fit_svm(setting, texts, Y):
    C, longest = setting
    vectorizer = TfidfVectorizer(min_df=2, sublinear_tf=True, ngram_range=(1, longest))
    svm = OneVsRestClassifier(LinearSVC(C=C, random_state=0))
    return make_pipeline(vectorizer, svm).fit(texts, Y).decision_function


def fit_fasttext(path, setting, texts, Y):
    import fasttext

    split_words = TfidfVectorizer(token_pattern=r"\w+|\S").build_analyzer()

    def to_line(text):
        return " ".join(split_words(text))

    with path.open("w", encoding="utf-8") as file:
        for text, row in zip(texts, Y, strict=True):
            print(*(f"__label__{label}" for label in np.flatnonzero(row)), to_line(text), file=file)
    epochs, longest = setting
    # On fewer threads, fastText leaves a part of its matrix uninitialised.
    model = fasttext.train_supervised(
        str(path), loss="ova", lr=0.2, epoch=epochs, wordNgrams=longest, thread=11, verbose=0
    )

    def score(texts):
        scores = np.zeros((len(texts), Y.shape[1]))
        names, chances = model.predict([to_line(text) for text in texts], k=-1)
        for row, row_names, row_chances in zip(scores, names, chances, strict=True):
            row[[int(name.removeprefix("__label__")) for name in row_names]] = row_chances
        return scores

    return score


@pytest.mark.long
@pytest.mark.parametrize("method", ["auto", "linear", "LinearSVC", "fastText"])
def test_goemotions(method, real_data, benchmark, report, tmp_path):
    """From the texts, so the seconds include the making of features."""
    train, test = real_data("goemotions-train"), real_data("goemotions-test")
    if method in ("auto", "linear"):
        model, seconds = benchmark.pedantic(fit, [train.texts, train.Y, method])
        report(method, f1=f_score(test.Y, model.predict(test.texts)), seconds=seconds)
        return
    if method == "LinearSVC":
        fit_peer, strengths, cuts = fit_svm, (0.1, 0.3, 1), np.arange(-8, 2) / 10
    else:
        pytest.importorskip("fasttext")
        fit_peer = partial(fit_fasttext, tmp_path / "train.txt")
        strengths, cuts = (5, 10, 20), np.arange(1, 11) / 20
    settings = [(strength, longest) for strength in strengths for longest in (1, 2)]
    (setting, cut), tuning_seconds = time_call(tune, fit_peer, settings, cuts, train.texts, train.Y)
    score, seconds = benchmark.pedantic(time_call, [fit_peer, setting, train.texts, train.Y])
    f1 = f_score(test.Y, to_tags(score(test.texts), cut))
    report(f"{method} at {setting}", f1=f1, seconds=seconds, tuning_seconds=tuning_seconds)
    # Builds of fastText for NumPy 1 give all tags the same chance under NumPy 2.
    assert f1 > f_score(test.Y, np.tile(train.Y.mean(axis=0) > 0.25, (len(test.Y), 1)))


def fit_imdb():
    X, Y, X_test, truth = split(datasets.fetch("Imdb"))
    model, seconds = fit(X, Y, "auto")
    return {"seconds": seconds, "f1": f_score(truth, model.predict(X_test))}


@pytest.mark.long
def test_imdb(real_files, benchmark, report):
    real_files("Imdb")
    report("auto on Imdb", **benchmark.pedantic(run_apart, [fit_imdb]))


def fit_dense(learner, n_rows, n_features):
    """Labels that depend on the features through one hidden layer."""
    random = np.random.default_rng(0)
    first_layer = random.standard_normal((n_features, 8), np.float32)
    second_layer = random.standard_normal((8, 20))
    X = random.standard_normal((n_rows + 2000, n_features), np.float32)
    signal = (X @ first_layer).clip(0) @ second_layer
    Y = signal > np.quantile(signal, 0.9, axis=0)
    model, seconds = fit(X[:n_rows], Y[:n_rows], learner)
    return {"seconds": seconds, "f1": f_score(Y[n_rows:], model.predict(X[n_rows:]))}


@pytest.mark.long
@pytest.mark.parametrize(
    ("learner", "n_rows", "n_features"),
    [*(("auto", n_rows, 50) for n_rows in (10_000, 40_000, 160_000)), ("linear", 300_000, 384)],
)
def test_dense_rows(learner, n_rows, n_features, benchmark, report):
    figures = benchmark.pedantic(run_apart, [partial(fit_dense, learner, n_rows, n_features)])
    report(f"{learner} on {n_rows:,} x {n_features}", **figures)


@pytest.mark.parametrize("n_rows", [500, 1000, 2000, 3000, 10_000])
def test_sparse_rows(n_rows, benchmark, report):
    """Generated texts of 20 words, with Zipf's frequencies."""
    random = np.random.default_rng(0)
    width = 20_000
    frequencies = 1 / (np.arange(width) + 10)
    words = random.choice(width, 20 * n_rows, p=frequencies / frequencies.sum())
    X = sparse.csr_array((np.ones(len(words)), words, 20 * np.arange(n_rows + 1)), (n_rows, width))
    X.sum_duplicates()
    X = TfidfTransformer().fit_transform(X)
    Y = X[:, :500] @ (random.random((500, 28)) < 0.01) > 0
    _, seconds = benchmark.pedantic(fit, [X, Y, "linear"], warmup_rounds=1)
    report(f"linear on {n_rows:,} sparse rows", seconds=seconds)
