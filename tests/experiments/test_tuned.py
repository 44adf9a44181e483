"""Binary relevance with a tuned threshold."""

import pytest
from numpy.testing import assert_array_equal
from sklearn.datasets import make_multilabel_classification
from sklearn.linear_model import LogisticRegression

from fastorder.baselines import BinaryRelevance
from fastorder.experiments._running.tuned import TunedBinaryRelevance
from fastorder.metrics import f_score


@pytest.mark.parametrize("learner", ["joint-forest", LogisticRegression(C=0.01)])
def test_a_tuned_threshold_finds_rare_labels(learner):
    X, Y = make_multilabel_classification(700, n_classes=12, allow_unlabeled=False, random_state=0)
    tuned, plain = (
        kind(learner, n_jobs=1, random_state=0).fit(X[:400], Y[:400])
        for kind in (TunedBinaryRelevance, BinaryRelevance)
    )
    assert_array_equal(tuned.predict_proba(X), plain.predict_proba(X))
    assert 0.1 < tuned.threshold_ < 0.4
    ours, theirs = (f_score(Y[400:], model.predict(X[400:])) for model in (tuned, plain))
    assert ours > theirs + 0.1


def test_a_single_row():
    model = TunedBinaryRelevance("joint-forest", n_jobs=1).fit([[0]], [[1, 0]])
    assert model.predict([[0]]).tolist() == [[1, 0]]
