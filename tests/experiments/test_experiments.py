"""The protocol: folds, noise, and what the built-in methods predict."""

from functools import partial

import numpy as np
import pytest
from experimenting import X, Y, quick, read_arrays, read_rows, watch
from sklearn.datasets import make_multilabel_classification
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from sklearn.model_selection import KFold
from sklearn.naive_bayes import GaussianNB

from fastorder import OrderClassifier, TimeLimitWarning, baselines, metrics
from fastorder.experiments import evaluate

VARIANTS = {
    f"{o}-{t}{h}": {"order": order, "target": target, "height": height}
    for o, order in (("PR", "preorder"), ("PA", "partial"))
    for t, target in (("H", "hamming"), ("S", "subset"))
    for h, height in (("", None), ("-2", 2))
}
ORDER_METRICS = {
    "order_hamming_accuracy": metrics.order_hamming_accuracy,
    "order_subset_accuracy": metrics.order_subset_accuracy,
    "order_f1": metrics.order_f_score,
    "order_jaccard": metrics.order_jaccard,
}
HALVES = np.tile([0, 1], (20_000, 1))


def add_noise(*levels, repeats=1):
    test = np.zeros((1, 1)), HALVES[:1]
    return [labels for _, labels in watch(HALVES, test=test, noise=levels, repeats=repeats)]


def test_folds_partition_the_rows_and_differ_between_repeats():
    tests = [np.setdiff1d(range(23), rows) for rows, _ in watch(Y[:23], repeats=2)]
    assert all(sorted(np.concatenate(own)) == list(range(23)) for own in (tests[:5], tests[5:]))
    assert not np.array_equal(tests[0], tests[5])


def test_paper_repeats_the_authors_folds_and_fits_clean_ones_once():
    seen = watch(paper=True, noise=[0, 0.3], repeats=3)
    expected = [train.tolist() for train, _ in KFold(5, shuffle=True, random_state=6).split(X)]
    assert [rows.tolist() for rows, _ in seen] == expected * (1 + 3)


def test_noise_has_its_rate_and_is_new_in_each_repeat():
    clean, first, second = add_noise(0, 0.3, repeats=2)
    assert np.array_equal(clean, HALVES)
    assert np.allclose(first.mean(axis=0), [0.3, 0.7], atol=0.01)
    assert not np.array_equal(first, second)


def test_each_fold_has_noise_of_its_own():
    (_, first), (_, second) = watch(np.zeros_like(Y), folds=2, noise=0.5)
    assert not np.array_equal(first, second)


def test_zeros_and_ones_are_flipped_at_their_own_rates():
    low, paired, high = add_noise(0.1, (0.1, 0.4), 0.4)
    assert np.allclose(paired.mean(axis=0), [0.1, 0.6], atol=0.01)
    assert np.array_equal(paired, np.where(HALVES, high, low))


def test_hidden_cells_are_nan_whatever_their_label_and_flip():
    flipped, hidden = add_noise((0.1, 0.4), (0.1, 0.4, 0.3))
    is_hidden = np.isnan(hidden)
    assert np.array_equal(hidden[~is_hidden], flipped[~is_hidden])
    for cells in HALVES == 0, HALVES == 1, flipped != HALVES:
        assert is_hidden[cells].mean() == pytest.approx(0.3, abs=0.02)


@pytest.mark.parametrize(
    ("learner", "per", "level"),
    [
        ("lightgbm", "pair", 0.2),
        ("joint-forest", "pair", 0.2),
        ("linear", "pair", (0, 0.3)),
        ("precomputed", "pair", 0.1),
        ("forest", "label", 0.1),
        ("forest", "pair", (0, 0, 0.3)),
        ("joint-forest", "pair", (0, 0, 0.3)),
    ],
)
def test_tasks_predict_what_the_public_estimators_do(tmp_path, learner, per, level):
    params = {"n_estimators": 9} if "forest" in learner else None
    if learner == "lightgbm":
        params = {"n_estimators": 9, "min_child_samples": 2}
    features = Y + X[:, :3] / 10 if learner == "precomputed" else X
    common = {"estimator": learner, "estimator_params": params, "random_state": 7}
    ours = partial(OrderClassifier, **common, per=per, n_jobs=1)
    models = {"corrected": ours(noise="auto", rule="f1")}
    if per == "pair":
        models["BR"] = baselines.BinaryRelevance(**common, n_jobs=1)
        models["CLR"] = baselines.CalibratedLabelRanking(**common, form="paper", n_jobs=1)
        models["CLR-original"] = baselines.CalibratedLabelRanking(**common, n_jobs=1)
    if learner == "lightgbm":
        models["CC"] = baselines.ClassifierChain(**common)
        models["ECC"] = baselines.ChainEnsemble(**common, n_jobs=1)
    if learner == "linear":
        models["corrected-missing"] = ours(noise=(0, "auto"), rule="f1")
        models["corrected-both"] = ours(noise=("auto", "auto"), rule="f1")
        models["corrected-macro"] = ours(noise="auto", rule="macro-f1")
    protocol = {"noise": [level], "seed": 7}
    ((_, noisy),) = watch(Y[:25], test=([[0]], Y[:1]), **protocol)
    scores = quick(
        (features[:25], Y[:25]),
        tmp_path,
        test=(features[25:], Y[25:]),
        methods=[*VARIANTS, *models, "BR-tuned"],
        per=per,
        learner=learner,
        learner_params=params,
        **protocol,
    ).set_index("method")
    found, fit, X_test = read_arrays(tmp_path), (features[:25], noisy), features[25:]

    types = {"rows": np.int64, "proven": bool, "pairs": np.int32}
    for name, array in found.items():
        assert array.dtype == types.get(name.split(".")[-1], np.int8)
    assert np.array_equal(found["truth"], Y[25:])
    for name, model in models.items():
        assert np.array_equal(found[name], model.fit(*fit).predict(X_test)), name
    fitted = {order: ours(order=order).fit(*fit) for order in ("preorder", "partial")}
    for name, variant in VARIANTS.items():
        model = fitted[variant["order"]].set_params(**variant)
        assert np.array_equal(found[f"{name}.abstain"], model.predict_partial(X_test)), name
        for rule in ("paper", "consistent"):
            expected = model.set_params(rule=rule).predict(X_test)
            assert np.array_equal(found[f"{name}.{rule}"], expected), name
        orders = model.predict_orders(X_test)
        for column, metric in ORDER_METRICS.items():
            assert scores.loc[name, column] == pytest.approx(metric(Y[25:], orders)), name


@pytest.mark.parametrize("learner", ["joint-forest", LogisticRegression(C=0.01)])
def test_a_tuned_threshold_finds_rare_labels(learner):
    X, Y = make_multilabel_classification(700, n_classes=12, allow_unlabeled=False, random_state=0)
    options = {"test": (X[400:], Y[400:]), "learner": learner, "noise": 0}
    plain, tuned = quick((X[:400], Y[:400]), methods=["BR", "BR-tuned"], **options)["f1"]
    assert tuned > plain + 0.1


def test_a_threshold_tuned_on_a_single_row():
    row = [[0]], [[1, 0]]
    scores = quick(row, test=row, methods="BR-tuned", learner="joint-forest", noise=0)
    assert scores["subset0_1"].tolist() == [1]


def test_models_are_shared():
    fits = []

    class Counted(GaussianNB):
        def fit(self, X, y):
            fits.append(y)
            return super().fit(X, y)

    methods = [*VARIANTS, "BR", "CLR", "CLR-original"]
    evaluate((X, Y), methods=methods, learner=Counted(), noise=0.4, folds=2, repeats=1, n_jobs=1)
    # Three pairs for preorders. Three pairs and three labels for partial orders, and for CLR too.
    assert len(fits) == 2 * 15


@pytest.mark.parametrize(
    ("options", "chains"),
    [
        ({}, ["CC", "ECC"]),
        ({"learner": "joint-forest"}, []),
        ({"per": "label"}, []),
        ({"noise": [(0, 0, 0.2)]}, []),
    ],
)
def test_the_default_methods(options, chains):
    small = {"learner_params": {"n_estimators": 1}, "noise": 0, "repeats": 1, "n_jobs": 1}
    scores = evaluate((X, Y), test=(X, Y), **small | options)
    assert set(scores["method"]) == {*VARIANTS, "BR", "CLR", "CLR-original", *chains}


def test_unknown_cells_of_the_data_are_neither_flipped_nor_scored():
    labels = np.where(np.random.default_rng(0).random(Y.shape) < 0.3, np.nan, Y)
    ((_, flipped),) = watch(labels, test=([[0]], Y[:1]), noise=1)
    np.testing.assert_array_equal(flipped, 1 - labels)

    scores = quick((X, labels), test=(X, labels), methods="PR-H", noise=0).iloc[0]
    model = OrderClassifier(GaussianNB(), n_jobs=1, random_state=0).fit(X, labels)
    is_right = (model.predict(X) == labels)[~np.isnan(labels)]
    assert scores["hamming_accuracy"] == pytest.approx(is_right.mean())
    for column, metric in ORDER_METRICS.items():
        assert scores[column] == pytest.approx(metric(labels, model.predict_orders(X)))


@pytest.mark.parametrize("rule", ["f1", "macro-f1"])
@pytest.mark.parametrize("learner", ["forest", "joint-forest", "linear"])
def test_a_rule_that_reads_no_order_is_the_variants_alone(tmp_path, learner, rule):
    params = None if learner == "linear" else {"n_estimators": 9}
    run = partial(quick, (X[:25], Y[:25]), test=(X[25:], Y[25:]), noise=0)
    run = partial(run, learner=learner, learner_params=params)
    scores = run(out=tmp_path, methods=["PR-H", "PA-S", "BR", "CLR"], rule=rule).set_index("method")
    common = {"estimator_params": params, "rule": rule, "n_jobs": 1, "random_state": 0}
    for name in "PR-H", "PA-S":
        model = OrderClassifier(learner, **common, **VARIANTS[name]).fit(X[:25], Y[:25])
        labels = model.predict(X[25:])
        assert np.array_equal(read_arrays(tmp_path)[f"{name}.{rule}"], labels)
        assert scores["f1"][name] == pytest.approx(f1_score(Y[25:], labels, average="samples"))
    assert scores.loc[["BR", "CLR"]].equals(run(methods=["BR", "CLR"]).set_index("method"))


def test_the_corrected_methods_abstain_for_a_recall(tmp_path):
    truth = Y[25:] * (np.arange(15) > 2)[:, None]
    options = {"test": (X[25:], truth), "learner": "linear", "noise": 0, "recall": 0.7}
    scores = quick((X[:25], Y[:25]), tmp_path, methods=["BR", "corrected"], **options)
    model = OrderClassifier("linear", noise="auto", rule="f1", random_state=0).fit(X[:25], Y[:25])
    labels = model.predict_partial(X[25:], recall=0.7)
    assert np.array_equal(read_arrays(tmp_path)["corrected.abstain"], labels)
    kept = np.mean([np.mean(labels[row][truth[row] == 1] != 0) for row in range(3, 15)])
    assert kept < 1
    np.testing.assert_allclose(scores["safe_recall"], [np.nan, kept])
    assert f"safe_recall,{kept:.4f}" in (tmp_path / "summary.csv").read_text()


def test_scores_and_summary(finished):
    folds = [r for r in read_rows(finished / "scores.csv") if r["method"] == "BR"][4:]
    expected = []
    for row in folds:
        name = f"data0-noise0.2-repeat{row['repeat']}-fold{row['fold']}-labels.npz"
        with np.load(finished / "predictions" / name) as arrays:
            expected.append(f1_score(Y[arrays["rows"]], arrays["BR"], average="samples"))
    assert [float(row["f1"]) for row in folds] == pytest.approx(expected)
    summary = read_rows(finished / "summary.csv")
    assert len(summary) == 2 * (25 + 14 + 14)
    assert {
        "dataset": "'=toy",
        "method": "BR",
        "noise": "0.2",
        "metric": "f1",
        "mean": f"{np.mean(expected):.4f}",
        "std": f"{np.std(expected):.4f}",
    } in summary


def test_summary_has_the_published_names(finished, shared):
    ours, theirs = (
        read_rows(path) for path in (finished / "summary.csv", shared / "published/accuracy.csv")
    )
    assert list(ours[0]) == list(theirs[0])
    assert {row["method"] for row in theirs} == {*VARIANTS, "BR", "CLR", "CC", "ECC"}
    for method in ("PR-H", "BR"):
        own, published = (
            {(row["noise"], row["metric"]) for row in rows if row["method"] == method}
            for rows in (ours, theirs)
        )
        own = {key for key in own if key[1] not in ORDER_METRICS}
        assert own == {key for key in published if key[0] in ("0.0", "0.2")}


def test_unproven_orders_are_counted(tmp_path):
    quick((X, Y), tmp_path, methods="PR-H", folds=2)
    for path in tmp_path.glob("predictions/*"):
        arrays = read_arrays(tmp_path, path.stem)
        arrays["PR-H.proven"][:3] = False
        np.savez(path, **arrays)
    with pytest.warns(TimeLimitWarning, match="6 orders were not proven"):
        quick((X, Y), tmp_path, methods="PR-H", folds=2)
    assert [row["unproven"] for row in read_rows(tmp_path / "scores.csv")] == ["3", "3"]
