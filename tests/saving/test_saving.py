"""Saved models: round trips, the version-1 fixture, and files that are broken or crafted."""

import hashlib
import json
import os
import pickle
import struct
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from learning import NAMED, ORDERS, make_problem, marginals, small
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression

import fastorder
from fastorder._saving import container

X, Y, X_TEST = make_problem(n=25)
FIXTURES = Path(__file__).parent / "version-1"
PACKINGS = ["forest", "lightgbm", "joint-forest"]
# More runs of the fuzz tests, for instance under the sanitizers.
FUZZ_EXAMPLES = int(os.environ.get("FASTORDER_FUZZ_EXAMPLES", 150))


def fixture_path(name):
    return FIXTURES / f"{name}-v1.fastorder"


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("saved") / "model żal.fastorder"


def read_parts(name):
    header, arrays = container.read(fixture_path(name))
    return header, dict(arrays)


def resign(content):
    return content[:-32] + hashlib.sha256(content[:-32]).digest()


@pytest.mark.parametrize("n_labels", [1, 3])
@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize("name", NAMED)
def test_a_round_trip_changes_nothing(name, order, n_labels, path):
    model = small(name, order=order, target="subset", height=np.int64(2), rule="paper")
    model.fit(X, np.c_[Y[:, :2], np.ones(len(Y))][:, :n_labels]).save(path)
    loaded = fastorder.load(path)
    assert loaded.get_params() == model.get_params()
    assert vars(loaded).keys() == vars(model).keys()
    assert_array_equal(loaded._fitted.constants, model._fitted.constants)
    for method in ("predict", "predict_partial", "predict_pair_proba", "predict_proba"):
        for twin in (loaded, pickle.loads(pickle.dumps(loaded))):
            assert_array_equal(getattr(twin, method)(X_TEST), getattr(model, method)(X_TEST))
    first = path.read_bytes()
    loaded.save(str(path))
    assert path.read_bytes() == first


def test_a_model_without_a_single_split(path):
    for name in NAMED:
        small(name).fit(X, Y * 0).save(path)
        assert fastorder.load(path).predict(X_TEST).tolist() == [[0, 0, 0]] * 20


def test_names_metadata_and_rewards_are_kept(path):
    features, labels = ["mass[kg]", "süß", "", '"\n', "\U0001f600"], ["=a", "żal", "1"]
    reward = np.arange(48.0).reshape(3, 4, 4).transpose(0, 2, 1)
    model = small(reward=reward, time_limit=np.inf, random_state=np.random.RandomState(0))
    model.fit(pd.DataFrame(X, columns=features), pd.DataFrame(Y, columns=labels))
    model.metadata_ = {"units": {"mass": ("kg", None)}, "rows": np.int64(25), "arrays": 1.5}
    model.save(path)
    loaded = fastorder.load(path)
    assert loaded.feature_names_in_.tolist() == features
    assert loaded.label_names_in_.tolist() == labels
    assert loaded.metadata_ == {"units": {"mass": ["kg", None]}, "rows": 25, "arrays": 1.5}
    assert_array_equal(loaded.reward, reward)
    assert loaded.time_limit is loaded.random_state is None


@pytest.mark.parametrize("name", PACKINGS)
def test_version_1_files_still_predict_the_same(name):
    """The expected values were recorded from the fitted models, before they were saved."""
    expected = json.loads((FIXTURES / "expected-v1.json").read_text())
    model = fastorder.load(fixture_path(name))
    rows = np.array(expected["X"], float)
    assert_allclose(model.predict_pair_proba(rows), expected[name]["pairs"], atol=1e-12)
    assert_allclose(marginals(model, rows), expected[name]["marginals"], atol=1e-12)
    assert model.label_names_in_.tolist() == ["red", "round", "süß"]
    assert model.metadata_ == {"source": "generated"}


@pytest.mark.parametrize("estimator", [LogisticRegression(), RandomForestClassifier(2)])
def test_other_estimators_are_pointed_to_joblib(estimator, tmp_path):
    with pytest.raises(ValueError, match=r"joblib\.dump"):
        small(estimator).fit(X, Y).save(tmp_path / "model")
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("metadata_", {1: "a key that is not text"}),
        ("metadata_", {"value": float("nan")}),
        ("metadata_", {"value": object()}),
        ("metadata_", [1]),
        ("label_names_in_", ["too", "few"]),
        ("feature_names_in_", list(range(5))),
        ("estimator_params", {"class_weight": {0: 2}}),
        ("estimator", "no such learner"),
        ("rule", "mine"),
    ],
)
def test_what_would_not_load_is_not_saved(name, value, path):
    model = small().fit(X, Y)
    setattr(model, name, value)
    path.write_text("earlier")
    with pytest.raises(ValueError, match=name):
        model.save(path)
    assert path.read_text() == "earlier"


def test_a_failed_write_keeps_the_earlier_file(tmp_path, monkeypatch):
    def full_disk(_):
        raise OSError("no space left")

    (tmp_path / "model").write_text("earlier")
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(OSError, match="no space"):
        small().fit(X, Y).save(tmp_path / "model")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["earlier"]


GOOD = fixture_path("forest").read_bytes()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "empty"),
        (pickle.dumps([1]), "not a file that OrderClassifier.save wrote"),
        (GOOD.replace(b"\r\n", b"\n"), "its start was altered"),
        (GOOD + b"\n", "altered"),
        (GOOD.replace(b"partial", b"PARTIAL"), "checksum"),
        (GOOD[:12] + struct.pack("<I", 5) + GOOD[16:], "version 5.*upgrade fastorder"),
        (resign(GOOD[:12] + bytes(4) + GOOD[16:]), "version 0"),
        (resign(GOOD[:24] + struct.pack("<Q", 2**63) + GOOD[32:]), "header size"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_wrong_file_is_named_with_its_fault(content, message, path):
    path.write_bytes(content)
    with pytest.raises(ValueError, match=f"cannot load .*żal.*{message}"):
        fastorder.load(path)


def test_every_truncation_and_altered_byte_is_noticed(path):
    for position in [*range(1, 64), *range(64, len(GOOD), 17), len(GOOD) - 1]:
        path.write_bytes(GOOD[:position])
        with pytest.raises(ValueError, match="truncated"):
            fastorder.load(path)
        path.write_bytes(GOOD[:position] + bytes([GOOD[position] ^ 4]) + GOOD[position + 1 :])
        with pytest.raises(ValueError, match=r"altered|truncated|newer"):
            fastorder.load(path)


@pytest.mark.parametrize(
    ("name", "array", "index", "value", "message"),
    [
        ("forest", "pairs/splits", "test", 10, "feature or node"),
        ("forest", "pairs/splits", "test", -1, "feature or node"),
        ("forest", "pairs/splits", "left", 0, "feature or node"),
        ("forest", "pairs/splits", "right", 2**31 - 1, "feature or node"),
        ("lightgbm", "labels/splits", "right", -(2**31), "feature or node"),
        ("forest", "labels/roots", -1, 1000, "feature or node"),
        ("forest", "pairs/starts", (1, 0), 2**62, "must rise"),
        ("forest", "pairs/starts", (0, 2), -1, "must rise"),
        ("forest", "pairs/starts", (1, 1), 0, "must have a tree"),
        ("forest", "pairs/values", 0, np.nan, "must lie between"),
        ("forest", "pairs/values", 0, 0, "sum to 1"),
        ("lightgbm", "pairs/values", 0, np.inf, "must lie between"),
        ("forest", "constants", 0, 2, "constants"),
        ("joint-forest", "pairs/members", 0, 25, "members"),
        ("joint-forest", "pairs/members", 0, -1, "members"),
        ("joint-forest", "pairs/member_starts", -1, 1000, "member_starts"),
        ("joint-forest", "pairs/member_starts", 1, 0, "no members"),
        ("joint-forest", "pairs/label_starts", 1, 1000, "label_starts"),
        ("joint-forest", "pairs/labels", -1, 3, "labels must lie"),
        ("joint-forest", "pairs/labels", slice(None), 2, "labels must rise"),
        ("joint-forest", "pairs/shares", 0, 0, "shares"),
    ],
)
def test_a_wrong_index_under_a_right_checksum(name, array, index, value, message, path):
    header, arrays = read_parts(name)
    arrays[array][index] = value
    container.write(path, header, arrays)
    with pytest.raises(ValueError, match=message):
        fastorder.load(path)


def test_a_partial_order_needs_its_label_models(path):
    header, arrays = read_parts("forest")
    container.write(path, {**header, "models": {"pairs": "forests"}}, arrays)
    with pytest.raises(ValueError, match="label models are missing"):
        fastorder.load(path)


def assert_refused_or_usable(path):
    try:
        model = fastorder.load(path)
    except ValueError as error:
        message = str(error)
    else:
        vars(model).pop("feature_names_in_", None)
        rows = np.resize(X_TEST, (1, min(model.n_features_in_, 1000)))
        if model.n_features_in_ <= 1000:
            assert_allclose(model.predict_pair_proba(rows).sum(axis=2), 1, atol=1e-4)
            assert set(model.predict(rows).flat) <= {0, 1}
            assert all(proba.min() >= 0 for proba in model.predict_proba(rows))
        return
    assert message.startswith("cannot load")


EDGES = st.sampled_from([0, 1, -1, 2, 3, 5, 25, 2**31 - 1, -(2**31), 2**63, 10**400])
JSON = st.recursive(
    EDGES | st.sampled_from([None, True, 0.5, "", "joint", "boosted", "forests", "preorder"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.just("pairs"), inner),
    max_leaves=3,
)


@settings(max_examples=FUZZ_EXAMPLES)
@given(st.sampled_from(PACKINGS), st.data())
def test_fuzzed_arrays(path, name, data):
    header, arrays = read_parts(name)
    key = data.draw(st.sampled_from(list(arrays)))
    array = arrays[key]
    if array.nbytes >= 4 and data.draw(st.booleans()):
        words = array.ravel().view(np.int32)
        word = st.integers(-40, 40) | st.integers(-(2**31), 2**31 - 1)
        words[data.draw(st.integers(0, len(words) - 1))] = data.draw(word)
    else:
        reshaped = [array[:-1], array[:0], array[::-1], array.T, array[None], array[:1].squeeze()]
        others = [*read_parts(data.draw(st.sampled_from(PACKINGS)))[1].values()]
        arrays[key] = data.draw(st.sampled_from([*reshaped, array.repeat(2, 0), *others]))
    container.write(path, header, arrays)
    assert_refused_or_usable(path)


@settings(max_examples=FUZZ_EXAMPLES)
@given(st.sampled_from(PACKINGS), st.data())
def test_fuzzed_headers(path, name, data):
    content = fixture_path(name).read_bytes()
    end = 32 + int.from_bytes(content[24:32], "little")
    holder = root = [json.loads(content[32:end])]
    key = 0
    while isinstance(holder[key], dict | list) and holder[key] and data.draw(st.integers(0, 4)) < 4:
        holder = holder[key]
        key = data.draw(
            st.sampled_from([*(holder if type(holder) is dict else range(len(holder)))])
        )
    if holder is not root and data.draw(st.integers(0, 3)) == 3:
        del holder[key]
    else:
        holder[key] = data.draw(JSON)
    text = json.dumps(root[0]).encode()
    text += b" " * (-len(text) % 8)
    sizes = struct.pack("<QQ", len(content) - end + 32 + len(text), len(text))
    path.write_bytes(resign(content[:16] + sizes + text + content[end:]))
    assert_refused_or_usable(path)


@pytest.mark.parametrize("params", [{}, {"total_time_limit": 5.0, "allow_empty": False}], ids=str)
def test_a_file_has_the_present_version_and_all_parameters(path, params):
    model = small(**params).fit(X, Y)
    model.save(path)
    assert path.read_bytes()[12:16] == (4).to_bytes(4, "little")
    assert fastorder.load(path).get_params() == model.get_params()
