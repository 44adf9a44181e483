"""A named learner's parameters, as scikit-learn's tools see them."""

import pytest
from learning import make_problem, small
from sklearn.base import clone

from fastorder import OrderClassifier
from fastorder.baselines import BinaryRelevance

each_estimator = pytest.mark.parametrize("kind", [OrderClassifier, BinaryRelevance])


@each_estimator
@pytest.mark.parametrize(
    ("learner", "name"),
    [
        ("forest", "max_depth"),
        ("lightgbm", "num_leaves"),
        ("joint-forest", "min_samples_leaf"),
        ("linear", "alpha"),
    ],
)
def test_what_can_be_set_is_listed(kind, learner, name):
    model, key = kind(learner), f"estimator__{name}"
    assert key in model.get_params()
    assert key not in model.get_params(deep=False)
    assert clone(model.set_params(**{key: 7})).get_params()[key] == 7


@each_estimator
@pytest.mark.parametrize("given", [None, {"max_depth": 3}], ids=str)
def test_all_parameters_can_be_handed_back(kind, given):
    model = kind("forest", estimator_params=given)
    for twin in (kind(**model.get_params()), kind().set_params(**model.get_params())):
        assert twin.get_params(deep=False) == model.get_params(deep=False)


def test_lightgbm_without_its_private_list_of_parameters(monkeypatch):
    monkeypatch.delattr("lightgbm.basic._ConfigAliases")
    with pytest.raises(ValueError, match="'max_bin' cannot be checked: pass an LGBMClassifier"):
        small("lightgbm", estimator_params={"max_bin": 15}).fit(*make_problem()[:2])
