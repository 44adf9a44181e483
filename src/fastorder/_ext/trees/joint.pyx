# distutils: language = c++
"""The joint forest's probabilities: weighted frequencies over the training rows' label lists."""

from libc.stdint cimport int32_t, int64_t
from libcpp.vector cimport vector

from ..common cimport INCOMPARABLE, OVER, TIED, UNDER, pair_index


cdef void write_states(
    const double* marginals, double* both, int64_t n_labels, int64_t n_states, double* proba
) noexcept nogil:
    """Turn P(y_i = 1) and P(y_i = y_j = 1) into state probabilities, and zero `both`."""
    cdef int64_t i, j
    cdef double over, under, tied
    for i in range(n_labels):
        for j in range(i + 1, n_labels):
            tied = both[0]
            both[0] = 0
            # Rounding is monotone and a marginal sums the same terms and more, so these are >= 0.
            over = marginals[i] - tied
            under = marginals[j] - tied
            proba[OVER] = over
            proba[UNDER] = under
            if n_states == 4:
                proba[TIED] = tied
                proba[INCOMPARABLE] = max(1 - marginals[i] - under, 0.0)
            else:
                proba[INCOMPARABLE] = max(1 - over - under, 0.0)
            both += 1
            proba += n_states


def count_frequencies(
    const int32_t[:, ::1] leaves,
    const int64_t[::1] member_starts,
    const int32_t[::1] members,
    const double[::1] shares,
    const int64_t[::1] label_starts,
    const int32_t[::1] labels,
    double[:, ::1] marginals,
    double[:, :, ::1] proba,
):
    """Fill the zeroed `marginals` and, unless it has no pairs, `proba`.

    A leaf lists its training rows with their positive shares, and a training row lists its labels
    in rising order. The rows' weights are summed first, so that a row in many leaves has its
    pairs counted once.
    """
    cdef int64_t n_labels = marginals.shape[1], n_trees = leaves.shape[1]
    cdef int64_t row, tree, leaf, slot, member, n_reached, position, other, end, offset
    cdef bint with_pairs = proba.shape[1] > 0
    cdef double weight
    cdef vector[double] weights = vector[double](label_starts.shape[0] - 1)
    cdef vector[int32_t] reached = vector[int32_t](label_starts.shape[0] - 1)
    cdef vector[double] both = vector[double](proba.shape[1])
    with nogil:
        for row in range(leaves.shape[0]):
            n_reached = 0
            for tree in range(n_trees):
                leaf = leaves[row, tree]
                for slot in range(member_starts[leaf], member_starts[leaf + 1]):
                    member = members[slot]
                    if weights[member] == 0:
                        reached[n_reached] = member
                        n_reached += 1
                    weights[member] += shares[slot]
            for slot in range(n_reached):
                member = reached[slot]
                weight = weights[member] / n_trees
                weights[member] = 0
                end = label_starts[member + 1]
                for position in range(label_starts[member], end):
                    marginals[row, labels[position]] += weight
                    if with_pairs:
                        offset = pair_index(labels[position], 0, n_labels)
                        for other in range(position + 1, end):
                            both[offset + labels[other]] += weight
            if with_pairs:
                write_states(
                    &marginals[row, 0], both.data(), n_labels, proba.shape[2], &proba[row, 0, 0]
                )
