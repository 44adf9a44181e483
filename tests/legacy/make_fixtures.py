"""Writes the fixtures of the installed release into the folder named after it.

Run it once for each release, with that release: 0.1 is commit 740b091, 0.2 is commit babaf4e, and
0.3 is commit de8761a.
"""

import dataclasses
import inspect
import json
from importlib import import_module
from pathlib import Path

import click
import joblib
import numpy as np
import sklearn
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.multioutput import MultiOutputClassifier
from sklearn.neighbors import KNeighborsClassifier

import fastorder

RELEASE = fastorder.__version__.rpartition(".")[0]
PARTS = ["baselines", "compat", "datasets", "metrics", *["experiments"] * (RELEASE != "0.1")]
MODULES = ["fastorder", *(f"fastorder.{part}" for part in PARTS)]
METHODS = [
    "predict",
    "predict_partial",
    "predict_proba",
    "predict_pair_proba",
    "predict_marginals",
]
EXPERIMENT = {
    "methods": ["PR-H", "BR", "corrected"],
    "estimators": {"3-NN": KNeighborsClassifier(3)},
    "learner_params": {"n_estimators": 2},
    "noise": [0.1, (0.0, 0.3)],
    "folds": 2,
    "repeats": 1,
    "n_jobs": 1,
}


def describe_call(function):
    return [
        [name, parameter.kind.name, None if parameter.default is parameter.empty else default]
        for name, parameter in inspect.signature(function).parameters.items()
        for default in [repr(parameter.default)]
    ]


def describe_names():
    """Every public name with its parameters, or with None if it has none of our making."""
    names = {}
    for module in map(import_module, MODULES):
        for name in module.__all__:
            value, path = getattr(module, name), f"{module.__name__}.{name}"
            is_class = inspect.isclass(value)
            names[path] = None if is_class and issubclass(value, Warning) else describe_call(value)
            if dataclasses.is_dataclass(value):
                names |= {f"{path}.{field.name}": None for field in dataclasses.fields(value)}
            for own in value.__mro__ if is_class else ():
                for member in vars(own) if own.__module__.startswith("fastorder") else ():
                    if not member.startswith(("_", "set_")) or member == "set_params":
                        method = getattr(value, member)
                        found = describe_call(method) if callable(method) else None
                        names[f"{path}.{member}"] = found
    return names


def describe_commands():
    """Each command's arguments and flags, with the words that they take."""
    from fastorder._cli import main

    context = click.Context(main)
    commands = {name: main.get_command(context, name) for name in main.list_commands(context)}
    return {
        name: {
            flag: [str(choice) for choice in getattr(parameter.type, "choices", [])]
            for parameter in command.params
            for flag in parameter.opts + parameter.secondary_opts
        }
        for name, command in commands.items()
    }


def make_models():
    from fastorder import OrderClassifier, baselines

    for learner in ("forest", "extra-trees", "lightgbm", "joint-forest", "logistic"):
        options = {"estimator": learner, "estimator_params": {"n_estimators": 2}, "random_state": 0}
        if learner == "logistic":
            options = {"estimator": LogisticRegression(), "random_state": 0}
        for order in ("preorder", "partial"):
            yield f"{order}-{learner}", OrderClassifier(**options, order=order, n_jobs=1)
        yield f"single-{learner}", OrderClassifier(**options, n_jobs=1)
        if RELEASE != "0.1":
            own = {**options, "n_jobs": 1}
            yield f"auto-{learner}", OrderClassifier(**own, noise="auto", rule="f1")
            yield f"rate-{learner}", OrderClassifier(**own, noise=0.1, order="partial")
            yield f"single-rate-{learner}", OrderClassifier(**own, noise=0)
        yield f"br-{learner}", baselines.BinaryRelevance(**options, n_jobs=1)
        yield f"clr-{learner}", baselines.CalibratedLabelRanking(**options, n_jobs=1)
        if learner in ("forest", "logistic"):
            yield f"cc-{learner}", baselines.ClassifierChain(**options, order=[2, 0, 3, 1])
            yield f"ecc-{learner}", baselines.ChainEnsemble(**options, n_chains=2, n_jobs=1)


def make_models_since_0_3(X, Y):
    """Each model with its own training labels."""
    from fastorder import OrderClassifier, OrderRanker, baselines

    unknown = Y.astype(float)
    unknown[::7, 1] = np.nan
    ranks = (X @ np.arange(12).reshape(3, 4) % 3).round()
    for learner in ("forest", "extra-trees", "lightgbm", "joint-forest", "logistic"):
        options = {"estimator": learner, "estimator_params": {"n_estimators": 2}}
        if learner == "logistic":
            options = {"estimator": LogisticRegression()}
        options |= {"random_state": 0, "n_jobs": 1}
        yield f"label-{learner}", OrderClassifier(**options, per="label"), Y
        yield f"macro-{learner}", OrderClassifier(**options, rule="macro-f1"), Y
        yield f"missing-{learner}", OrderClassifier(**options, noise=(0, "auto")), Y
        yield f"unknown-{learner}", OrderClassifier(**options), unknown
        yield f"ranker-{learner}", OrderRanker(**options), ranks
    options = {"random_state": 0, "n_jobs": 1}
    yield "preorder-linear", OrderClassifier("linear", **options), Y
    yield "auto-linear", OrderClassifier("linear", **options, noise="auto", rule="f1"), Y
    yield "br-linear", baselines.BinaryRelevance("linear", **options), Y
    yield "preorder-precomputed", OrderClassifier("precomputed", **options), (X > 0.2).astype(int)
    frozen = FrozenEstimator(MultiOutputClassifier(LogisticRegression()).fit(X, Y))
    yield "frozen-logistic", OrderClassifier(frozen, **options), Y


def predict_for_recall(model, X):
    return model.predict_partial(X, recall=0.8)


def main(folder):
    folder.mkdir()
    random = np.random.RandomState(0)
    X = random.normal(size=(36, 3))
    Y = (X @ random.normal(size=(3, 4)) + random.normal(size=(36, 4)) > 0).astype(int)
    Y[:, 3] = Y[:, 2]
    expected = {"X": X[30:], "X_train": X[:30], "Y_train": Y[:30]}
    models = [
        (name, model, Y[:30, : 1 if name.startswith("single") else None])
        for name, model in make_models()
    ]
    later = {}
    if RELEASE not in ("0.1", "0.2"):
        later = {entry[0]: entry for entry in make_models_since_0_3(X[:30], Y[:30])}
    for name, model, labels in [*models, *later.values()]:
        model.fit(X[:30], labels)
        if name in later:
            expected[f"Y_train:{name}"] = labels
            if hasattr(model, "predict_partial"):
                expected[f"recall:{name}"] = predict_for_recall(model, X[30:])
        joblib.dump(model, folder / f"{name}.joblib", compress=9)
        if RELEASE != "0.1" and hasattr(model, "save") and not name.endswith("logistic"):
            model.save(folder / f"{name}.fastorder")
        for method in filter(lambda method: hasattr(model, method), METHODS):
            expected[f"{name}.{method}"] = getattr(model, method)(X[30:])
    orders = fastorder.solve(random.dirichlet(np.ones(4), (3, 10)))
    joblib.dump(orders, folder / "orders.pickle")
    expected |= {f"orders.{name}": value for name, value in vars(orders).items()}
    np.savez_compressed(
        folder / "expected.npz", **expected, **{"orders.labels": orders.to_labels()}
    )
    if RELEASE != "0.1":
        fastorder.experiments.evaluate((X[:30], Y[:30]), folder / "experiment", **EXPERIMENT)
    api = {"scikit-learn": sklearn.__version__, **describe_names(), **describe_commands()}
    lines = ",\n".join(f"{json.dumps(name)}: {json.dumps(value)}" for name, value in api.items())
    (folder / "api.json").write_text(f"{{\n{lines}\n}}\n")


if __name__ == "__main__":
    main(Path(__file__).parent / RELEASE)
