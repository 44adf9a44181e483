"""Tables of features and labels in the forms that would give a wrong result without a word."""

import re

import numpy as np
import pandas as pd
import pytest
from learning import generate, small
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.model_selection import cross_val_score
from sklearn.utils.validation import validate_data

from fastorder import metrics
from fastorder._features import check_features

X, _, Y = generate(100, 0, n_labels=3)
LABELS = pd.DataFrame(Y, columns=["a", "b", "c"])


def test_labels_in_another_order_are_scored_by_name():
    model = small("linear").fit(X, LABELS)
    moved = LABELS[["c", "a", "b"]]
    assert model.score(X, moved) == (model.predict(X) == Y).all(axis=1).mean()
    predicted = pd.DataFrame(model.predict(X), columns=LABELS.columns)
    for table in (predicted, predicted.add_prefix("predicted_")):
        assert metrics.f_score(moved, table) == metrics.f_score(Y, predicted.to_numpy())
    with pytest.raises(ValueError, match="none after 'c'"):
        metrics.f_score(moved, predicted.rename(columns={"c": "d"})[["b", "d", "a"]])


def test_metrics_take_lists_of_tags():
    truth = [["a", "b"], [], ["c"]]
    assert metrics.f_score(truth, [["b"], [], ["d"]]) == pytest.approx((2 / 3 + 1 + 0) / 3)
    assert metrics.subset_accuracy(truth, [[], [], []]) == pytest.approx(1 / 3)
    with pytest.raises(ValueError, match="predict_tags"):
        metrics.f_score(truth, np.eye(3))


def test_true_labels_imply_their_ancestors():
    tags = [["pear"] if row[0] > 0 else [] for row in X]
    tags[0] = ["fruit"]
    model = small("linear", hierarchy={"pear": "fruit"}).fit(X, tags)
    rows = [[5, 0, 0, 0], [-5, 0, 0, 0]]
    assert model.score(rows, [["pear"], []]) == model.score(rows, [[0, 1], [0, 0]]) == 1


def test_signs_never_get_a_wrong_score():
    with pytest.raises(ValueError, match="pass Y > 0"):
        cross_val_score(small("linear"), X, 2 * Y - 1, scoring="accuracy")
    with pytest.raises(ValueError, match="pass y_true > 0 and y_pred > 0"):
        metrics.f_score(2 * Y - 1, 2 * Y - 1)
    model = small("linear").fit(X, Y)
    assert model.score(X, 2 * Y - 1) == model.score(X, Y)


def test_labels_whose_zeros_became_nan_are_refused():
    dense = LABELS.where(LABELS > 0)
    with pytest.raises(ValueError, match="every cell of Y is 1 or unknown"):
        small("linear").fit(X, dense)
    frame = dense.astype(pd.SparseDtype(float, np.nan))
    model = small("linear").fit(X, frame.fillna(0))
    assert_array_equal(model.predict(X), small("linear").fit(X, Y).predict(X))
    for call in (small("linear").fit, model.score, lambda X, y: metrics.f_score(y, Y)):
        with pytest.raises(ValueError, match="writes NaN for 0"):
            call(X, frame)


def test_features_whose_zeros_became_nan_keep_their_zeros():
    matrix = sparse.csr_array(X * (X > 0))
    frame = pd.DataFrame.sparse.from_spmatrix(matrix)
    for reset in (True, False):
        table = check_features(None, frame, np.float64, reset)
        assert_array_equal(sparse.csr_array(table).toarray(), matrix.toarray())


ROW = np.array([[1.0, 0.0, 3.0]])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("dtype", [np.float32, (np.float64, np.float32)])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array, sparse.coo_matrix, pd.DataFrame])
@pytest.mark.parametrize(
    "row",
    [
        *(ROW, ROW > 0, ROW.astype(np.int8), ROW.astype(np.float32), ROW[:0], ROW[:, :2]),
        *(ROW + np.nan, ROW - np.inf, ROW * 1e100, ROW + 1j, ROW[:, :0], ROW.astype(">f8")),
    ],
)
def test_new_rows_are_checked_as_scikit_learn_does(row, form, dtype):
    if form is not np.asarray and not row.dtype.isnative:
        pytest.skip("only NumPy has other byte orders")
    model = BaseEstimator()
    check_features(model, ROW, dtype, reset=True)
    options = {"accept_sparse": "csr", "ensure_all_finite": "allow-nan", "ensure_min_samples": 0}
    try:
        with np.errstate(over="ignore"):
            expected = validate_data(model, form(row), reset=False, dtype=dtype, **options)
    except ValueError as error:
        with pytest.raises(ValueError, match=re.escape(str(error)[:15]) + "|0 feature"):
            check_features(model, form(row), dtype, reset=False)
        return
    found = check_features(model, form(row), dtype, reset=False)
    assert found.dtype == expected.dtype
    assert_array_equal(*(sparse.csr_array(table).toarray() for table in (found, expected)))


@pytest.mark.parametrize(
    ("part", "values"),
    [("indices", [0, 3]), ("indices", [-1, 2]), ("indptr", [0, 3, 2]), ("indptr", [1, 1, 2])],
)
def test_a_broken_matrix_is_refused(part, values):
    matrix = sparse.csr_matrix([[1.0, 0, 0], [0, 0, 3]])
    getattr(matrix, part)[:] = values
    with pytest.raises(ValueError, match=r"ind(ex|ices|ptr)"):
        check_features(None, matrix, np.float64, reset=False)


def test_a_clean_table_is_not_copied():
    for table in (ROW, sparse.csr_array(ROW)):
        assert check_features(None, table, np.float64, reset=False) is table
