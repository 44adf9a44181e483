from functools import partial

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import sparse

from fastorder import Orders, metrics

TRUE = [[1, 1, 0], [0, 0, 0], [1, 0, 0], [0, 1, 1]]
FULL = [[1, 0, 0], [0, 0, 0], [0, 0, 0], [1, 1, 1]]
PARTIAL = [[1, 0, -1], [-1, -1, -1], [-1, 0, -1], [1, 1, -1]]


def averaged(metric, average):
    return partial(metric, average=average)


@pytest.mark.parametrize(
    ("metric", "full", "with_abstentions"),
    [
        (metrics.hamming_accuracy, 9 / 12, 3 / 5),
        (metrics.subset_accuracy, 1 / 4, 1 / 3),
        (metrics.f_score, (2 / 3 + 1 + 0 + 4 / 5) / 4, (2 / 3 + 1 + 2 / 3) / 3),
        (partial(metrics.f_score, beta=2), (5 / 9 + 1 + 10 / 11) / 4, (5 / 9 + 1 + 5 / 6) / 3),
        (metrics.jaccard, (1 / 2 + 1 + 0 + 2 / 3) / 4, (1 / 2 + 1 + 1 / 2) / 3),
        (metrics.precision, (1 + 1 + 0 + 2 / 3) / 4, (1 + 1 + 1 / 2) / 3),
        (metrics.recall, (1 / 2 + 1 + 0 + 1) / 4, (1 / 2 + 1 + 1) / 3),
        (averaged(metrics.f_score, "macro"), (1 / 2 + 2 / 3 + 1) / 3, 2 / 3),
        (averaged(metrics.precision, "macro"), (1 / 2 + 1 + 1) / 3, (1 / 2 + 1) / 2),
        (averaged(metrics.recall, "macro"), (1 / 2 + 1 / 2 + 1) / 3, (1 + 1 / 2) / 2),
        (averaged(metrics.f_score, "micro"), 6 / 9, 4 / 6),
        (averaged(metrics.precision, "micro"), 3 / 4, 2 / 3),
        (averaged(metrics.recall, "micro"), 3 / 5, 2 / 3),
        (metrics.afrd, (0 + 1 / 2 + 0) / 3, (1 + 1 / 2) / 2),
        (metrics.mfrd, 1 / 2, 1),
        (metrics.abstained_cells, 0, 7 / 12),
        (metrics.abstained_rows, 0, 1),
        (metrics.safe_cells, 9 / 12, 10 / 12),
        (metrics.safe_rows, 1 / 4, 2 / 4),
    ],
)
@pytest.mark.parametrize("container", [list, sparse.csr_array, pd.DataFrame])
def test_worked_example(metric, full, with_abstentions, container):
    assert metric(container(TRUE), container(FULL)) == pytest.approx(full)
    assert metric(container(TRUE), container(PARTIAL)) == pytest.approx(with_abstentions)


def test_one_label_is_not_read_as_a_binary_target():
    true, predicted = [[1], [0], [0], [1]], [[1], [0], [1], [1]]
    assert metrics.f_score(true, predicted) == pytest.approx(3 / 4)
    assert metrics.f_score(true, predicted, average="macro") == pytest.approx(4 / 5)


AUTHORS_NAMES = {
    "hamming_accuracy": metrics.hamming_accuracy,
    "subset0_1": metrics.subset_accuracy,
    "f1": metrics.f_score,
    "jaccard": metrics.jaccard,
    "example_precision": metrics.precision,
    "example_recall": metrics.recall,
    "afrd": metrics.afrd,
    "mfrd": metrics.mfrd,
    **{
        f"{average}_{name}": averaged(metric, average)
        for average in ("macro", "micro")
        for name, metric in [
            ("f1", metrics.f_score),
            ("precision", metrics.precision),
            ("recall", metrics.recall),
        ]
    },
}


@pytest.fixture(scope="module")
def authors():
    return pytest.importorskip("preorder4mlc.evaluation_metric").EvaluationMetric()


@settings(max_examples=30)
@given(st.data(), st.tuples(st.integers(1, 6), st.integers(2, 5)))
def test_labels_agree_with_the_authors(authors, data, shape):
    true, full, partial_labels = (
        data.draw(arrays(np.int64, shape, elements=st.integers(low, 1), fill=st.nothing()))
        for low in (0, 0, -1)
    )
    for name, metric in AUTHORS_NAMES.items():
        assert metric(true, full) == pytest.approx(getattr(authors, name)(full, true)), name
        expected = getattr(authors, f"{name}_pa")(partial_labels, true)
        assert metric(true, partial_labels) == pytest.approx(expected), name
    for name, metric in [
        ("aabs", metrics.abstained_cells),
        ("abs", metrics.abstained_rows),
        ("arec", metrics.safe_cells),
        ("rec", metrics.safe_rows),
    ]:
        expected = getattr(authors, name)(partial_labels, true)
        assert metric(true, partial_labels) == pytest.approx(expected), name


@pytest.mark.parametrize("metric", AUTHORS_NAMES.values())
def test_nothing_decided_scores_zero(metric):
    assert metric([[0, 1]], [[-1, -1]]) == 0


@pytest.mark.parametrize(
    ("order", "suffix", "n_states"), [("preorder", "PRE_ORDER", 4), ("partial", "PARTIAL_ORDER", 3)]
)
def test_orders_agree_with_the_authors(authors, order, suffix, n_states):
    rng = np.random.default_rng(0)
    true = rng.integers(2, size=(40, 4))
    orders = Orders.from_labels(true ^ (rng.random(true.shape) < 0.2), order)
    one_hot = np.eye(n_states)[orders.states].reshape(40, -1)
    keys = [
        f"{i}_{j}_{state}"
        for i, j in zip(*np.triu_indices(4, 1), strict=True)
        for state in range(n_states)
    ]
    arguments = true, {key: column for column, key in enumerate(keys)}, one_hot
    assert metrics.order_hamming_accuracy(true, orders) == pytest.approx(
        getattr(authors, f"hamming_accuracy_{suffix}")(*arguments)
    )
    assert metrics.order_subset_accuracy(true, orders) == pytest.approx(
        getattr(authors, f"subset0_1_accuracy_{suffix}")(*arguments)
    )


def test_relevant_indicators():
    true = Orders.from_labels([[1, 0, 0], [0, 0, 0]])  # states 0 0 2 and 2 2 2
    predicted = Orders.from_labels([[1, 0, 1], [1, 1, 1]])  # states 0 3 1 and 3 3 3
    assert metrics.order_f_score(true, predicted) == pytest.approx((1 / 2 + 1) / 2)
    assert metrics.order_jaccard(true, predicted) == pytest.approx((1 / 3 + 1) / 2)
    assert metrics.order_f_score(true, predicted, relevant={0}, beta=2) == pytest.approx(7 / 9)
    assert metrics.order_f_score(true, predicted, relevant=range(4)) == pytest.approx(1 / 6)
    first_pair = np.zeros((3, 4), bool)
    first_pair[0] = True
    assert metrics.order_jaccard(true, predicted, relevant=first_pair) == pytest.approx(1 / 2)


@pytest.mark.parametrize("container", [np.array, sparse.csr_array])
def test_imbalance(container, authors):
    Y = np.array([[1, 1, 1], [1, 1, 0], [1, 0, 0], [1, 0, 0]] * 100, np.int8)
    assert metrics.mean_ir(container(Y)) == pytest.approx(7 / 3) == authors.mean_ir(Y)
    assert metrics.cv_ir(container(Y)) == pytest.approx((3 / 7) ** 0.5) == authors.cv_ir(Y)
    assert metrics.cv_ir(container(Y[:, :1])) == 0
    assert metrics.mean_ir(container([[1, 0]])) == np.inf
    assert np.isnan(metrics.cv_ir(container([[1, 0]])))


ONE_ORDER = Orders.from_labels([1, 0])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: metrics.f_score([1, 0], [1, 0]), r"y_true must have shape \(n, K\)"),
        (lambda: metrics.f_score([[1, -1]], [[1, 0]]), "y_true must hold only 0, 1; got -1"),
        (lambda: metrics.afrd([[1, 0]], [[0.7, 0]]), "y_pred must hold only 0, 1, -1; got 0.7"),
        (lambda: metrics.afrd([[1, 0]], [["a", "b"]]), "lists tags, so both sides must"),
        (lambda: metrics.safe_rows([[1, 0]], [[1, 0]] * 2), r"\(1, 2\) but y_pred .* \(2, 2\)"),
        (lambda: metrics.recall([[1]], [[1]], average="mean"), "average must be one of"),
        (lambda: metrics.order_jaccard(ONE_ORDER, ONE_ORDER, relevant=[4]), "states from 0 to 3"),
        (lambda: metrics.order_jaccard([[1, 0, 0]], ONE_ORDER), "n_labels=3.*n_labels=2"),
        (lambda: metrics.order_jaccard(Orders.from_labels([1, 0], "partial"), ONE_ORDER), "part"),
        (lambda: metrics.order_jaccard([[1]], Orders.from_labels([1])), "two labels"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_sparse_tables_far_too_large_to_be_dense():
    shape = (10**6, 10**6)
    true = sparse.coo_array(([1, 1, 1], ([0, 0, 1], [0, 5, 7])), shape)
    predicted = sparse.coo_array(([1, -1, 1, 0], ([0, 1, 2, 3], [5, 7, 9, 3])), shape)
    assert metrics.f_score(true, predicted, average="micro") == 0.5
    assert metrics.f_score(true, predicted) == pytest.approx(1 - (4 / 3) / 10**6, abs=1e-12)
    assert metrics.abstained_cells(true, predicted) == 1e-12
    assert metrics.safe_rows(true, predicted) == 1 - 2e-6
    assert metrics.mfrd(true, predicted) == 1


@pytest.mark.parametrize("forms", [(sparse.csc_matrix, np.array), (np.array, sparse.coo_matrix)])
@pytest.mark.parametrize("metric", [metrics.f_score, metrics.afrd, metrics.hamming_accuracy])
def test_one_sparse_and_one_dense_table(metric, forms):
    assert metric(forms[0](TRUE), forms[1](PARTIAL)) == metric(TRUE, PARTIAL)


def test_the_ends_of_beta():
    assert metrics.f_score(TRUE, FULL, beta=0) == metrics.precision(TRUE, FULL)
    assert metrics.f_score(TRUE, FULL, beta=np.inf) == metrics.recall(TRUE, FULL)
    with pytest.raises(ValueError, match="beta"):
        metrics.f_score(TRUE, FULL, beta=-1)


UNKNOWN = np.array([[0, 1, 0], [0, 0, 1], [1, 1, 1], [1, 0, 0]], bool)
WITH_UNKNOWN = [
    lambda Y: np.where(UNKNOWN, np.nan, Y),
    lambda Y: sparse.csr_array(np.where(UNKNOWN, np.nan, Y)),
    lambda Y: np.ma.array(np.where(UNKNOWN, 7, Y), mask=UNKNOWN),
    lambda Y: pd.DataFrame(Y).astype("boolean").mask(UNKNOWN),
    lambda Y: pd.DataFrame(Y).astype("Int8").mask(UNKNOWN),
]


@pytest.mark.parametrize("hide", WITH_UNKNOWN)
def test_an_unknown_cell_is_neither_0_nor_1(hide):
    true = hide(TRUE)
    for metric in AUTHORS_NAMES.values():
        for predicted in (FULL, PARTIAL):
            assert metric(true, predicted) == metric(TRUE, np.where(UNKNOWN, -1, predicted))
    assert metrics.abstained_cells(true, PARTIAL) == 4 / 6
    assert metrics.abstained_rows(true, FULL) == 0
    assert metrics.safe_cells(true, np.ones((4, 3))) == 3 / 6
    assert metrics.safe_rows(true, np.ones((4, 3))) == 1 / 3
    assert metrics.mean_ir(true) == 1
    # One pair is known in each of three rows, in the states 0, 2 and 3.
    orders = Orders.from_labels([[1, 0, 0], [1, 0, 0], [0, 0, 0], [1, 1, 1]])
    assert metrics.order_hamming_accuracy(true, orders) == 2 / 3
    assert metrics.order_subset_accuracy(true, orders) == 2 / 3
    assert metrics.order_f_score(true, orders) == 2 / 3
    with pytest.raises(ValueError, match="y_pred must hold only 0, 1, -1; got nan"):
        metrics.f_score(TRUE, true)
