"""What was released keeps working: names, arguments, flags and pickles."""

import json
import pickle
import pkgutil
import re
import shutil
import subprocess
import sys
from pathlib import Path

import joblib
import make_fixtures
import numpy as np
import pandas as pd
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal
from sklearn.base import clone

import fastorder

FOLDER = Path(__file__).parent
RELEASES = ["0.1", "0.2", "0.3"]
APIS = {release: json.loads((FOLDER / release / "api.json").read_text()) for release in RELEASES}
SKLEARN = {release: api.pop("scikit-learn") for release, api in APIS.items()}
EXPECTED = {release: dict(np.load(FOLDER / release / "expected.npz")) for release in RELEASES}
NAMES = [(release, name) for release in RELEASES for name in APIS[release]]
# The changelog has the upgrade steps.
NEW_DEFAULTS = {("fastorder.consensus", "unranked"): "None", ("fastorder.audit", "noise"): "None"}
DROPPED_FLAGS = {("predict", "--xml"), ("predict", "--drop")}


def each_file(suffix):
    paths = sorted(FOLDER.glob(f"*/*.{suffix}"))
    return pytest.mark.parametrize(("release", "name"), [(p.parent.name, p.stem) for p in paths])


def load_model(release, name):
    is_old_baseline = release == "0.1" and name.startswith(("br", "clr", "cc", "ecc"))
    if (is_old_baseline or name.endswith("logistic")) and sklearn.__version__ != SKLEARN[release]:
        pytest.skip(f"the pickle holds objects of scikit-learn {SKLEARN[release]}")
    return joblib.load(FOLDER / release / f"{name}.joblib")


def assert_predicts_as_it_did(model, release, name):
    expected = EXPECTED[release]
    methods = [key.partition(".")[2] for key in expected if key.startswith(f"{name}.")]
    assert methods
    for method in methods:
        found = getattr(model, method)(expected["X"])
        assert_allclose(found, expected[f"{name}.{method}"], rtol=0, atol=1e-12)
    if f"recall:{name}" in expected:
        found = make_fixtures.predict_for_recall(model, expected["X"])
        assert_array_equal(found, expected[f"recall:{name}"])


@pytest.mark.parametrize(("release", "name"), [pair for pair in NAMES if "." in pair[1]])
def test_a_call_that_worked_still_does(release, name):
    if (before := APIS[release][name]) is None:
        assert name in make_fixtures.describe_names()
        return
    before = [[key, kind, NEW_DEFAULTS.get((name, key), value)] for key, kind, value in before]
    now = make_fixtures.describe_call(pkgutil.resolve_name(name))
    positional = [parameter for parameter in before if "POSITIONAL" in parameter[1]]
    assert now[: len(positional)] == positional
    assert [parameter for parameter in now if parameter in before] == before
    added = [parameter for parameter in now if parameter not in before]
    assert all(default is not None or "VAR" in kind for _, kind, default in added)


@pytest.mark.parametrize(("release", "command"), [pair for pair in NAMES if "." not in pair[1]])
def test_flags_and_their_choices_still_exist(release, command):
    now = make_fixtures.describe_commands()[command]
    for flag, choices in APIS[release][command].items():
        if (command, flag) not in DROPPED_FLAGS:
            assert set(choices) <= set(now[flag]), flag


@each_file("joblib")
def test_a_pickled_model_predicts_as_it_did(release, name):
    loaded = load_model(release, name)
    for model in (loaded, pickle.loads(pickle.dumps(loaded))):
        assert_predicts_as_it_did(model, release, name)


@each_file("joblib")
def test_a_new_pickle_names_public_classes_only(release, name):
    assert not re.search(rb"fastorder[\w.]*\._", pickle.dumps(load_model(release, name)))


def test_pickled_orders_name_the_public_class():
    assert b"fastorder._" not in pickle.dumps(fastorder.Orders.from_labels([1, 0, 1]))


@pytest.mark.parametrize("name", ["0.1/preorder-forest", "0.2/auto-forest", "0.2/br-joint-forest"])
def test_a_pickle_opens_before_anything_of_ours_is_imported(name):
    program = "import joblib, sys; print(joblib.load(sys.argv[1]).predict([[0, 0, 0]]).shape)"
    command = [sys.executable, "-c", program, FOLDER / f"{name}.joblib"]
    assert subprocess.check_output(command, text=True).strip() == "(1, 4)"


@each_file("fastorder")
def test_a_saved_model_predicts_as_it_did(release, name, tmp_path):
    loaded = fastorder.load(FOLDER / release / f"{name}.fastorder")
    loaded.save(tmp_path / "again")
    for model in (loaded, fastorder.load(tmp_path / "again")):
        assert_predicts_as_it_did(model, release, name)


@each_file("joblib")
def test_a_pickled_model_can_be_shown_cloned_and_refitted(release, name):
    model, expected = load_model(release, name), EXPECTED[release]
    assert repr(clone(model)) == repr(model)
    if f"Y_train:{name}" in expected:
        found = model.fit(expected["X_train"], expected[f"Y_train:{name}"]).predict(expected["X"])
        assert found.shape == expected[f"{name}.predict"].shape
        return
    Y = expected["Y_train"][:, : len(model.classes_)]
    found = model.fit(expected["X_train"], Y).predict_proba(expected["X"])
    # Neither the joint forest's trees nor a calibration are promised. Other trees are
    # scikit-learn's.
    is_promised = getattr(model, "noise", None) is None and sklearn.__version__ == SKLEARN[release]
    if is_promised and not name.endswith(("joint-forest", "lightgbm")):
        assert_allclose(found, expected[f"{name}.predict_proba"], rtol=0, atol=1e-9)


@pytest.mark.parametrize("release", RELEASES)
def test_pickled_orders_open(release):
    orders, expected = joblib.load(FOLDER / release / "orders.pickle"), EXPECTED[release]
    for field in ("states", "objective", "bound", "optimal", "order"):
        assert_array_equal(getattr(orders, field), expected[f"orders.{field}"])
    assert_array_equal(orders[1:].to_labels(), expected["orders.labels"][1:])
    assert repr(orders).startswith("Orders(n=3, n_labels=5")


@pytest.mark.parametrize("release", RELEASES[1:])
def test_a_finished_experiment_gives_the_scores_that_it_did(release, tmp_path):
    stored, expected = FOLDER / release / "experiment", EXPECTED[release]
    folder = shutil.copytree(stored, tmp_path / "experiment")
    data = expected["X_train"], expected["Y_train"]
    found = fastorder.experiments.evaluate(data, folder, **make_fixtures.EXPERIMENT)
    before = pd.read_csv(stored / "scores.csv")
    assert_frame_equal(found[before.columns], before, check_dtype=False, atol=1e-6)
    for path in stored.glob("predictions/*"):
        assert (folder / "predictions" / path.name).read_bytes() == path.read_bytes()
