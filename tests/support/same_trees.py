"""Which versions of scikit-learn the tests hold our trees to, and who grows them."""

import sklearn
from sklearn.ensemble import RandomForestClassifier

# Before 1.9, scikit-learn splits NaN and near-equal values in other ways than our growers. The
# version decides, and not a trial, which a fault in our growers would turn into a skip.
HAS_SAME_TREES = tuple(map(int, sklearn.__version__.split(".")[:2])) >= (1, 9)


def forbid_scikit_learn(monkeypatch):
    """Fail if scikit-learn is asked to grow a random forest."""

    def fit(self, X, y, sample_weight=None):
        raise AssertionError("the forest was not grown natively")

    monkeypatch.setattr(RandomForestClassifier, "fit", fit)
