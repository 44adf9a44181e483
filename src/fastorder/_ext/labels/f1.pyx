# distutils: language = c++
"""The label vector of highest expected F1, from marginals p and the chance e of no label.

The distribution is that of `_decisions/f1.py`: but for the empty vector, it is proportional to
that of independent labels with probabilities c p. So given y_i = 1 the other labels are
independent, and if S_i counts them, predicting the set A has the expected F1

    2 * sum over i in A of p_i E[1 / (|A| + 1 + S_i)].

The term of a label rises with its p, as S_i then lacks a likelier label: the best set of each
size is that of the likeliest labels (Lewis, 1995).
"""

from libc.math cimport sqrt
from libc.stdint cimport int8_t, int64_t
from libcpp.algorithm cimport make_heap, pop_heap
from libcpp.utility cimport pair
from libcpp.vector cimport vector

# A marginal and minus its position, so that the first of equal labels is the greatest.
ctypedef pair[double, int64_t] Candidate

cdef int MAX_STEPS = 100
cdef double PRECISION = 1e-13


cdef double find_scale(const double* p, int64_t size, double top, double empty) noexcept nogil:
    """The c that keeps the marginals: 1 - prod(1 - c p) = c (1 - e).

    Divided by c, the left side is convex and falls from sum(p) at 0 to max(p) at 1 / max(p).
    Newton's steps from 0 therefore rise to the root without passing it.
    """
    cdef double scale = 0, value, slope, step
    cdef int64_t i
    for _ in range(MAX_STEPS):
        value = slope = 0
        for i in range(size):
            slope = slope * (1 - scale * p[i]) - value * p[i]
            value = value * (1 - scale * p[i]) + p[i]
        if value <= 1 - empty or slope >= 0:
            break
        step = (1 - empty - value) / slope
        scale = min(scale + step, 1 / top)
        if step * top < PRECISION or scale == 1 / top:
            break
    return scale


cdef void count_labels(
    const double* p, int64_t size, double scale, double* counts, int64_t most
) noexcept nogil:
    """The chances that 0 to `most` independent labels are present."""
    cdef int64_t i, s
    cdef double q
    counts[0] = 1
    for s in range(most):
        counts[s + 1] = 0
    for i in range(size):
        q = min(scale * p[i], 1.0)
        for s in range(min(i + 1, most), 0, -1):
            counts[s] = counts[s] * (1 - q) + counts[s - 1] * q
        counts[0] *= 1 - q


cdef void add_without(
    const double* counts, int64_t most, double q, double weight, double* sums
) noexcept nogil:
    """Add `weight` times the distribution of the count without a label of probability q.

    The recurrence runs in the direction in which errors shrink.
    """
    cdef int64_t s
    cdef double chance = 0, inverse = 1 / max(q, 1 - q)
    if q <= 0.5:
        for s in range(most):
            chance = (counts[s] - q * chance) * inverse
            sums[s] += weight * chance
    else:
        for s in range(most - 1, -1, -1):
            chance = (counts[s + 1] - (1 - q) * chance) * inverse
            sums[s] += weight * chance


def choose_labels(
    const int64_t[::1] starts,
    const double[::1] marginals,
    const double[::1] empty,
    int8_t[::1] chosen,
):
    """Set the zeroed `chosen` to 1 for the best labels among `marginals[starts[r]:starts[r + 1]]`.

    Of equally good vectors, the smallest is taken.
    """
    cdef int64_t row, size, most, i, s, taken, n_best
    cdef double total, top, scale, mean, best, expected
    cdef const double* p
    cdef vector[Candidate] heap
    cdef vector[double] counts, sums
    with nogil:
        for row in range(empty.shape[0]):
            size = starts[row + 1] - starts[row]
            total = top = 0
            heap.resize(size)
            for i in range(size):
                heap[i] = Candidate(marginals[starts[row] + i], -i)
                total += heap[i].first
                top = max(top, heap[i].first)
            if top == 0:
                continue
            p = &marginals[starts[row]]
            scale = find_scale(p, size, top, empty[row])
            # By Bernstein's inequality, a greater count has a chance below exp(-36).
            mean = scale * total
            most = min(size, <int64_t>(mean + 13 + sqrt(144 + 72 * mean)))
            counts.resize(most + 1)
            sums.assign(most, 0)
            count_labels(p, size, scale, counts.data(), most)

            make_heap(heap.begin(), heap.end())
            best, n_best = empty[row], 0
            for taken in range(1, size + 1):
                # This many labels, or more, can expect no more than the left side.
                if 2 * total / (taken + 1) <= best:
                    break
                pop_heap(heap.begin(), heap.begin() + (size - taken + 1))
                top = heap[size - taken].first
                add_without(counts.data(), most, min(scale * top, 1.0), top, sums.data())
                expected = 0
                for s in range(most):
                    expected += 2 * sums[s] / (taken + 1 + s)
                if expected > best + PRECISION:
                    best, n_best = expected, taken
            for i in range(size - n_best, size):
                chosen[starts[row] - heap[i].second] = 1
