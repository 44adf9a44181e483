# distutils: language = c++
"""Counting how rankings order each pair.

A ranking is a row of levels, as `_ranks.py` defines them.
"""

from libc.stdint cimport INT16_MAX, int16_t, int32_t, int64_t, uint16_t
from libcpp.vector cimport vector

from ..common.machine cimport call_in_avx2, has_avx2
from ..common.pairs cimport OVER, TIED, UNDER, pair_index

cdef enum:
    LAST = 32767
    # The levels in a vector of AVX2.
    N_LANES = 16
    # From this many rankings of one weight on, they are counted first and weighed once.
    MIN_RUN = 4

ctypedef fused amount_t:
    int16_t
    double


cdef struct Job:
    # Some rankings, each `n_labels` levels long.
    const int16_t* levels
    int64_t n_labels
    const int32_t* members
    const double* weights
    int64_t n_members
    # The label that is compared with those from `start` on.
    int64_t label, start
    # `n_labels` cells each for ahead, behind and tied.
    double* amounts
    int16_t* counts


def add_pair_states(
    const int64_t[::1] starts,
    const int32_t[::1] members,
    const double[::1] weights,
    const int16_t[:, ::1] levels,
    double[:, :, ::1] sums,
    int64_t first_label=0,
    int64_t end_label=INT16_MAX,
):
    """Add the weight of each of a row's rankings to the state that it gives each pair it ranks.

    Row r has the rankings `levels[members[starts[r]:starts[r + 1]]]`. `sums` is (rows, pairs, 4).
    Only the pairs i < j with `first_label` <= i < `end_label` are counted.
    """
    cdef int64_t n_labels = levels.shape[1], row, label, other
    cdef vector[double] amounts = vector[double](3 * n_labels)
    cdef vector[int16_t] counts = vector[int16_t](3 * n_labels)
    cdef bint use_avx2 = has_avx2()
    cdef double* states
    cdef Job task
    cdef Job* job = &task
    job.n_labels, job.amounts, job.counts = n_labels, amounts.data(), counts.data()
    with nogil:
        for row in range(sums.shape[0]):
            job.n_members = starts[row + 1] - starts[row]
            if not job.n_members:
                continue
            job.levels = &levels[0, 0]
            job.members, job.weights = &members[starts[row]], &weights[starts[row]]
            for label in range(first_label, min(end_label, n_labels - 1)):
                # A few earlier labels fill the vectors up, which spares a slow loop for the rest.
                job.label = label
                job.start = max(label + 1 - ((label + 1 - n_labels) & (N_LANES - 1)), 0)
                if use_avx2:
                    call_in_avx2(compare_label, job)
                else:
                    compare_label(job)
                states = &sums[row, pair_index(label, label + 1, n_labels), 0]
                for other in range(label + 1, n_labels):
                    states[OVER] += amounts[other]
                    states[UNDER] += amounts[n_labels + other]
                    states[TIED] += amounts[2 * n_labels + other]
                    states += 4


cdef void compare_label(Job* job) noexcept nogil:
    """Set `amounts`, from all the rankings."""
    cdef int64_t first = 0, end, slot, cell, kind
    cdef double weight
    clear(job, job.amounts)
    while first < job.n_members:
        weight, end = job.weights[first], first + 1
        while end < min(job.n_members, first + INT16_MAX) and job.weights[end] == weight:
            end += 1
        if weight and end - first < MIN_RUN:
            for slot in range(first, end):
                add_ranking[double](job, job.members[slot], weight, job.amounts)
        elif weight:
            clear(job, job.counts)
            for slot in range(first, end):
                add_ranking[int16_t](job, job.members[slot], 1, job.counts)
            for kind in range(3):
                for cell in range(kind * job.n_labels + job.start, (kind + 1) * job.n_labels):
                    job.amounts[cell] += weight * job.counts[cell]
        first = end


cdef inline void clear(const Job* job, amount_t* amounts) noexcept nogil:
    cdef int64_t kind, cell
    for kind in range(3):
        for cell in range(kind * job.n_labels + job.start, (kind + 1) * job.n_labels):
            amounts[cell] = 0


cdef inline void add_ranking(
    const Job* job, int64_t ranking, amount_t weight, amount_t* ahead
) noexcept nogil:
    cdef int64_t n_labels = job.n_labels, other
    cdef const int16_t* levels = job.levels + ranking * n_labels
    cdef int16_t level = levels[job.label], is_ahead, is_not_behind
    cdef amount_t tie_weight = 0 if level == LAST else weight
    cdef amount_t* behind = ahead + n_labels
    cdef amount_t* tied = behind + n_labels
    if not level:
        return
    # Signs in place of comparisons, which compilers would turn into branches and not vectorise.
    for other in range(job.start, n_labels):
        is_ahead = is_negative(level - levels[other])
        is_not_behind = is_negative(level - levels[other] - 1)
        ahead[other] += weight * is_ahead
        behind[other] += weight * (is_negative(-levels[other]) - is_not_behind)
        tied[other] += tie_weight * (is_not_behind - is_ahead)


cdef inline int16_t is_negative(int16_t number) noexcept nogil:
    return <uint16_t> number >> 15
