import itertools

import numpy as np
import pytest

import fastorder


def write_out(n_labels, n_states, height):
    pairs = list(itertools.combinations(range(n_labels), 2))

    def arc(tail, head):
        row = np.zeros((len(pairs), n_states))
        pair = pairs.index((min(tail, head), max(tail, head)))
        row[pair, int(tail > head)] = row[pair, 3:] = 1
        return row.ravel()

    rows = list(np.kron(np.eye(len(pairs)), np.ones(n_states)))
    for i, j, k in itertools.permutations(range(n_labels), 3):
        rows.append(arc(i, k) + arc(k, j) - (0 if height else arc(i, j)))
    return np.reshape(rows, (len(rows), len(pairs) * n_states)), len(pairs)


@pytest.mark.parametrize("n_labels", [1, 2, 3, 6])
@pytest.mark.parametrize(("order", "n_states"), [("preorder", 4), ("partial", 3)])
@pytest.mark.parametrize("height", [None, 2])
def test_the_program_is_the_papers(n_labels, order, n_states, height):
    program = fastorder.build_program(n_labels, order=order, height=height)
    expected, n_pairs = write_out(n_labels, n_states, height)
    assert program.matrix.format == "csr"
    assert program.matrix.has_canonical_format
    assert np.array_equal(program.matrix.toarray(), expected)
    assert program.lower.tolist() == [1] * n_pairs + [-np.inf] * (len(expected) - n_pairs)
    assert program.upper.tolist() == [1] * len(expected)


@pytest.mark.parametrize(
    ("n_labels", "message"),
    [(0, "positive integer"), (2.0, "positive integer"), (10**30, "past the limit of 200")],
)
def test_a_bad_size_is_refused(n_labels, message):
    with pytest.raises(ValueError, match=message):
        fastorder.build_program(n_labels)
