import numpy as np
import pytest
from experimenting import DATA, X, Y, read_rows
from sklearn.metrics import f1_score
from sklearn.model_selection import KFold
from sklearn.naive_bayes import GaussianNB

from fastorder import OrderClassifier, TimeLimitWarning, baselines
from fastorder._variants import VARIANTS
from fastorder.experiments import evaluate
from fastorder.experiments._running import run as _run
from fastorder.experiments._running.methods import run_task
from fastorder.experiments._running.models import Models
from fastorder.experiments._running.protocol import PAPER, Settings, Task
from fastorder.experiments._running.tuned import TunedBinaryRelevance


def test_folds_partition_the_rows_and_differ_between_repeats():
    tests = [
        [Settings().split(23, Task("a", 0, repeat, fold, "labels"))[1] for fold in range(5)]
        for repeat in range(2)
    ]
    assert all(sorted(np.concatenate(repeat)) == list(range(23)) for repeat in tests)
    assert not np.array_equal(tests[0][0], tests[1][0])


def test_paper_repeats_the_authors_folds_and_fits_clean_ones_once():
    settings = Settings(**PAPER, paper=True, methods=("BR",), noise=(0, 0.3))
    for fold, expected in enumerate(KFold(5, shuffle=True, random_state=6).split(X)):
        assert np.array_equal(settings.split(40, Task("a", 0.3, 4, fold, "labels"))[1], expected[1])
    assert len(settings.tasks(["a"])) == 5 + 25


def test_noise_has_its_rate_and_is_the_same_for_every_method():
    labels, task = np.tile(np.int8([0, 1]), (20_000, 1)), Task("a", 0.3, 0, 0, "labels")
    noisy = Settings().add_noise(labels, task)
    assert np.allclose(noisy.mean(axis=0), [0.3, 0.7], atol=0.01)
    assert np.array_equal(noisy, Settings().add_noise(labels, task._replace(family="chain")))
    for other in (task._replace(fold=1), task._replace(repeat=1)):
        assert not np.array_equal(noisy, Settings().add_noise(labels, other))
    assert np.array_equal(labels, Settings().add_noise(labels, task._replace(noise=0)))


def test_zeros_and_ones_are_flipped_at_their_own_rates():
    labels = np.tile(np.int8([0, 1]), (20_000, 1))
    paired, low, high = (
        Settings().add_noise(labels, Task("a", noise, 0, 0, "labels"))
        for noise in ((0.1, 0.4), 0.1, 0.4)
    )
    assert np.allclose(paired.mean(axis=0), [0.1, 0.6], atol=0.01)
    assert np.array_equal(paired, np.where(labels, high, low))


@pytest.mark.parametrize("learner", ["lightgbm", "joint-forest"])
def test_tasks_predict_what_the_public_estimators_do(learner):
    params = {"n_estimators": 9} | ({"min_child_samples": 2} if learner == "lightgbm" else {})
    common = {"estimator": learner, "estimator_params": params, "random_state": 7}
    models = {
        "BR": baselines.BinaryRelevance(**common, n_jobs=1),
        "BR-tuned": TunedBinaryRelevance(**common, n_jobs=1),
        "corrected": OrderClassifier(**common, noise="auto", rule="f1", n_jobs=1),
        "CLR": baselines.CalibratedLabelRanking(**common, form="paper", n_jobs=1),
        "CLR-original": baselines.CalibratedLabelRanking(**common, n_jobs=1),
    }
    if learner == "lightgbm":
        models["CC"] = baselines.ClassifierChain(**common)
        models["ECC"] = baselines.ChainEnsemble(**common, n_jobs=1)
    given = Models(learner, params)
    settings = Settings((*VARIANTS, *models), (0.2,), 2, 1, seed=7, **given.as_settings())
    found = {}
    for task in settings.tasks(["toy"]):
        if task.fold == 1:
            found |= run_task(settings, given, DATA, task)
    train, test = settings.split(40, task)
    fit = X[train], settings.add_noise(Y[train], task)

    for name, array in found.items():
        assert array.dtype == {"rows": np.int64, "proven": bool}.get(name.split(".")[-1], np.int8)
    assert np.array_equal(found["truth"], Y[found["rows"]])
    for name, model in models.items():
        assert np.array_equal(found[name], model.fit(*fit).predict(X[test])), name
    fitted = {
        order: OrderClassifier(**common, order=order, n_jobs=1).fit(*fit)
        for order in ("preorder", "partial")
    }
    for name, variant in VARIANTS.items():
        model = fitted[variant.order].set_params(**vars(variant))
        assert np.array_equal(found[f"{name}.abstain"], model.predict_partial(X[test])), name
        for rule in ("paper", "consistent"):
            expected = model.set_params(rule=rule).predict(X[test])
            assert np.array_equal(found[f"{name}.{rule}"], expected), name


def test_models_are_shared():
    fits = []

    class Counted(GaussianNB):
        def fit(self, X, y):
            fits.append(y)
            return super().fit(X, y)

    methods = [method for method in Settings.methods if method not in ("CC", "ECC")]
    evaluate((X, Y), methods=methods, learner=Counted(), noise=0.4, folds=2, repeats=1, n_jobs=1)
    # In each fold: three pairs for preorders, for partial orders and for CLR, and three labels.
    assert len(fits) == 2 * 12


@pytest.mark.parametrize(("learner", "chains"), [("forest", ["CC", "ECC"]), ("joint-forest", [])])
def test_the_default_methods(learner, chains):
    small = {"learner_params": {"n_estimators": 1}, "noise": 0, "repeats": 1, "n_jobs": 1}
    scores = evaluate((X, Y), test=(X, Y), learner=learner, **small)
    assert set(scores["method"]) == {*VARIANTS, "BR", "CLR", "CLR-original", *chains}


def test_scores_and_summary(finished):
    folds = [r for r in read_rows(finished / "scores.csv") if r["method"] == "BR"][4:]
    expected = []
    for row in folds:
        name = f"data0-noise0.2-repeat{row['repeat']}-fold{row['fold']}-labels.npz"
        with np.load(finished / "predictions" / name) as arrays:
            expected.append(f1_score(Y[arrays["rows"]], arrays["BR"], average="samples"))
    assert [float(row["f1"]) for row in folds] == pytest.approx(expected)
    summary = read_rows(finished / "summary.csv")
    assert len(summary) == 2 * (21 + 14 + 14)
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
    assert {row["method"] for row in theirs} == set(Settings.methods) - {"CLR-original"}
    for method in ("PR-H", "BR"):
        own, published = (
            {(row["noise"], row["metric"]) for row in rows if row["method"] == method}
            for rows in (ours, theirs)
        )
        assert own == {key for key in published if key[0] in ("0.0", "0.2")}


def test_unproven_orders_are_counted(tmp_path, monkeypatch):
    def give_up(*arguments):
        found = run_task(*arguments)
        found["PR-H.proven"][:3] = False
        return found

    monkeypatch.setattr(_run, "run_task", give_up)
    with pytest.warns(TimeLimitWarning, match="6 orders were not proven"):
        evaluate((X, Y), tmp_path, methods="PR-H", noise=0, folds=2, repeats=1, n_jobs=1)
    assert [row["unproven"] for row in read_rows(tmp_path / "scores.csv")] == ["3", "3"]
