"""Which versions of scikit-learn the tests hold our trees to."""

import sklearn

# Before 1.9, scikit-learn splits NaN and near-equal values in other ways than our growers. The
# version decides, and not a trial, which a fault in our growers would turn into a skip.
HAS_SAME_TREES = tuple(map(int, sklearn.__version__.split(".")[:2])) >= (1, 9)
