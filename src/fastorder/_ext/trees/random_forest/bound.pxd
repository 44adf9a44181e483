"""An upper bound on the scores of a sparse feature's cuts, from the sum of its entries alone.

Let a node have the weight W, of which the state s has the share p[s]. One side of any cut holds
no zeros, so its weights v[s], r in all, are at most those of the entries, c[s], C in all. The
cut's score exceeds that of no cut by

    W / (W - r) * (sum(v[s]^2) / r + sum(v[s] * q[s])),  where q[s] = sum(p^2) - 2 p[s].

The first sum over r is at most the largest v[m], and 1 + q[m] is a squared distance. So the excess
is at most W / (W - C) times the largest c[m] (1 + q[m]) + sum(c[s] max(q[s], 0) for s != m).
"""

from .grow cimport MAX_STATES, Tally, total_weight

cdef struct Bound:
    double weight
    double base  # the score of no cut, plus far more than any rounding error
    double shared[MAX_STATES]  # max(q, 0)
    double own[MAX_STATES]  # 1 + min(q, 0)


cdef inline void start_bound(Bound* bound, const Tally* node) noexcept nogil:
    cdef double q, squares = 0, weight = total_weight(node)
    cdef double shares[MAX_STATES]
    cdef int state
    for state in range(MAX_STATES):
        shares[state] = node.weights[state] / weight
        squares += shares[state] * shares[state]
    for state in range(MAX_STATES):
        q = squares - 2 * shares[state]
        bound.shared[state], bound.own[state] = max(q, 0), 1 + min(q, 0)
    bound.weight, bound.base = weight, weight * (squares - 1 + 1e-9)


cdef inline double bound_score(const Bound* bound, const Tally* entries) noexcept nogil:
    """The entries must weigh less than the node."""
    cdef double shared = 0, own = 0
    cdef int state
    for state in range(MAX_STATES):
        shared += entries.weights[state] * bound.shared[state]
        own = max(own, entries.weights[state] * bound.own[state])
    return bound.base + (shared + own) * bound.weight / (bound.weight - total_weight(entries))
