"""What was released keeps working: names, arguments, flags and pickles."""

import json
import pickle
import pkgutil
import runpy
from pathlib import Path

import joblib
import numpy as np
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

FOLDER = Path(__file__).parent / "data" / "released"
MAKE = runpy.run_path(str(FOLDER / "make.py"))
API = json.loads((FOLDER / "api.json").read_text())
SKLEARN = API.pop("scikit-learn")
EXPECTED = dict(np.load(FOLDER / "expected.npz"))
MODELS = sorted(path.stem for path in FOLDER.glob("*.joblib"))


def load_model(name):
    holds_sklearn = name.endswith("logistic") or name.startswith(("br", "clr", "cc", "ecc"))
    if holds_sklearn and sklearn.__version__ != SKLEARN:
        pytest.skip(f"the pickle holds objects of scikit-learn {SKLEARN}")
    return joblib.load(FOLDER / f"{name}.joblib")


@pytest.mark.parametrize("name", [name for name in API if "." in name])
def test_a_call_that_worked_still_does(name):
    if API[name] is None:
        assert name in MAKE["describe_names"]()
        return
    before, now = API[name], MAKE["describe_call"](pkgutil.resolve_name(name))
    positional = [parameter for parameter in before if "POSITIONAL" in parameter[1]]
    assert now[: len(positional)] == positional
    assert [parameter for parameter in now if parameter in before] == before
    added = [parameter for parameter in now if parameter not in before]
    assert all(default is not None or "VAR" in kind for _, kind, default in added)


@pytest.mark.parametrize("command", [name for name in API if "." not in name])
def test_flags_and_their_choices_still_exist(command):
    now = MAKE["describe_commands"]()[command]
    for flag, choices in API[command].items():
        assert set(choices) <= set(now[flag]), flag


@pytest.mark.parametrize("name", MODELS)
def test_a_pickled_model_predicts_as_it_did(name):
    loaded = load_model(name)
    methods = [key.partition(".")[2] for key in EXPECTED if key.startswith(f"{name}.")]
    assert methods
    for model in (loaded, pickle.loads(pickle.dumps(loaded))):
        for method in methods:
            found = getattr(model, method)(EXPECTED["X"])
            assert_allclose(found, EXPECTED[f"{name}.{method}"], rtol=0, atol=1e-12)


@pytest.mark.parametrize("name", MODELS)
def test_a_pickled_model_can_be_shown_cloned_and_refitted(name):
    model = load_model(name)
    assert repr(clone(model)) == repr(model)
    Y = EXPECTED["Y_train"][:, : len(model.classes_)]
    found = model.fit(EXPECTED["X_train"], Y).predict_proba(EXPECTED["X"])
    # The joint forest's trees are not promised, and the others' are scikit-learn's.
    if not name.endswith(("joint-forest", "lightgbm")) and sklearn.__version__ == SKLEARN:
        assert_allclose(found, EXPECTED[f"{name}.predict_proba"], rtol=0, atol=1e-9)


def test_pickled_orders_open():
    orders = joblib.load(FOLDER / "orders.pickle")
    for field in ("states", "objective", "bound", "optimal", "order"):
        assert_array_equal(getattr(orders, field), EXPECTED[f"orders.{field}"])
    assert_array_equal(orders[1:].to_labels(), EXPECTED["orders.labels"][1:])
    assert repr(orders).startswith("Orders(n=3, n_labels=5")
