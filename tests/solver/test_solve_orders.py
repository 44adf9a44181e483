import itertools
import pickle

import numpy as np
import pytest
import scipy.sparse
from oracle import all_orders, arcs_of

from fastorder import Orders


def orders_of(states):
    n = len(states)
    return Orders(states, np.arange(n) + 0.0, np.arange(n) + 1.0, np.arange(n) % 2 == 0, "preorder")


def test_decoding_follows_the_table_on_every_preorder():
    states = all_orders(4, 4, None)
    orders, arcs = orders_of(states), arcs_of(states)
    back = arcs.transpose(0, 2, 1)
    over, under, tied = ((cells).any(axis=2) for cells in (arcs & ~back, back & ~arcs, arcs & back))
    assert np.array_equal(orders.to_matrix(), arcs)
    assert np.array_equal(orders.to_partial_labels(), np.select([over, under], [1, 0], -1))
    assert np.array_equal(orders.to_labels("paper"), over | ~under)
    assert np.array_equal(orders.to_labels(), over | (~under & tied))


@pytest.mark.parametrize("convert", [np.array, scipy.sparse.csr_array, lambda Y: np.array(Y) == 1])
def test_the_consistent_rule_inverts_from_labels(convert):
    Y = list(itertools.product([0, 1], repeat=5))
    assert np.array_equal(Orders.from_labels(convert(Y)).to_labels(), Y)


def test_from_labels_follows_the_state_table():
    Y = [[1, 0], [0, 1], [0, 0], [1, 1]]
    assert Orders.from_labels(Y).states.ravel().tolist() == [0, 1, 2, 3]
    assert Orders.from_labels(Y, order="partial").states.ravel().tolist() == [0, 1, 2, 2]


@pytest.mark.parametrize(
    ("Y", "message"),
    [
        ([[0, 1], [2, 0]], r"Y\[1, 0\] is 2"),
        ([[0, np.nan]], r"Y\[0, 1\] is nan"),
        ([["a", "b"]], r"Y\[0, 0\] is 'a'"),
        ([], "K >= 1"),
        (scipy.sparse.coo_array((10**6, 10**6)), "past the limit"),
    ],
)
def test_from_labels_names_what_is_wrong(Y, message):
    with pytest.raises(ValueError, match=message):
        Orders.from_labels(Y)


def test_an_unknown_rule_is_refused():
    with pytest.raises(ValueError, match="rule must be one of"):
        Orders.from_labels([0, 1]).to_labels("best")


def test_indexing_iteration_and_repr():
    orders = orders_of(all_orders(3, 4, None)[:5])
    assert repr(orders) == "Orders(n=5, n_labels=3, order='preorder', proven=3/5)"
    assert orders[-1].states.shape == (1, 3)
    assert orders[::2].bound.tolist() == [1, 3, 5]
    assert np.array_equal(orders[::2].to_labels(), orders.to_labels()[::2])
    assert orders[~orders.optimal].objective.tolist() == [1, 3]
    assert [one.objective[0] for one in pickle.loads(pickle.dumps(orders))] == [0, 1, 2, 3, 4]
    for index in (5, None, (0, 0)):
        with pytest.raises(IndexError):
            orders[index]
