"""Scoring the cuts of a feature exactly, and keeping the first best of a node."""

from libc.math cimport INFINITY, isnan
from libc.stdint cimport int32_t, int64_t, uint32_t

from .grow cimport Choice, Gap, Tally, subtract
from .grow_vectors cimport split_score

# What is special about a feature.
cdef enum:
    NEAR_ZERO = 1  # it is sparse, and has an entry that counts as equal to 0
    ONE_VALUE = 2  # it is sparse, and all its entries are one number
    DENSE = 4

cdef extern from * nogil:
    """
    static const float fastorder_zero = 0, fastorder_infinity = INFINITY;
    """
    const float ZERO "fastorder_zero"
    const float ENDLESS "fastorder_infinity"

cdef struct Entry:
    const float* value  # in the table or in X, which outlast the tree
    int32_t row

cdef struct Best:
    const Tally* node
    int64_t min_leaf
    bint fused
    Choice choice
    double score
    int64_t turn  # when scikit-learn would try it, which settles a tie

# One pass over a feature's values. A feature with NaN has two: NaN last, then NaN first.
cdef struct Pass:
    int32_t feature
    uint32_t number  # 2 * the candidate's index, plus 1 if NaN is first
    bint has_nan


cdef inline bint are_apart(float low, float high) noexcept nogil:
    """Whether a cut may fall between two values, as it always may beside NaN."""
    cdef float reach = low + <float> 1e-7
    return not high <= reach


cdef inline bint comes_before(const Entry& a, const Entry& b) noexcept nogil:
    return a.value[0] < b.value[0] or (isnan(b.value[0]) and not isnan(a.value[0]))


cdef inline void add_member(Tally* tally, uint32_t tag) noexcept nogil:
    tally.weights[tag & 3] += tag >> 2
    tally.n_rows += 1


cdef inline bint try_cut(Best* best, const Pass* own, const Tally* left, Gap gap) noexcept nogil:
    """Keep the cut between two values that are apart if it is the best yet. False if it is none."""
    if min(left.n_rows, best.node.n_rows - left.n_rows) < best.min_leaf:
        return False
    cdef double score = split_score(left.weights, best.node.weights, best.fused)
    cdef int64_t turn = <int64_t> own.number << 31 | left.n_rows
    if score > best.score or (score == best.score and turn < best.turn):
        best.score, best.turn = score, turn
        best.choice = Choice(left[0], own.feature, gap, own.has_nan, own.number & 1)
    return True


cdef inline void start_best(Best* best, const Tally* node) noexcept nogil:
    best.node, best.score, best.turn = node, -INFINITY, -1


cdef inline bint is_beyond_reach(const Best* best, const Pass* own) noexcept nogil:
    """Whether an earlier pass has left both sides pure, which no cut can beat."""
    return best.score == 0 and best.turn >> 31 < own.number


cdef inline bint entries_vary(const Entry* entries, int64_t n, int64_t n_rows) noexcept nogil:
    """Whether a feature is not constant, given its sorted entries. The other rows have 0."""
    if n == 0:
        return False
    cdef float low = entries[0].value[0], high = entries[n - 1].value[0]
    if isnan(high):
        return n < n_rows or not isnan(low)
    if n < n_rows:
        low, high = min(low, 0), max(high, 0)
    return are_apart(low, high)


cdef inline void try_entries(
    Best* best, int32_t feature, uint32_t index, const Entry* entries, int64_t n,
    const uint32_t* tags,
) noexcept nogil:
    """Try every cut of a feature, given its entries, sorted with NaN last. Other rows have 0."""
    cdef Tally stored = Tally([0, 0, 0, 0], 0)
    cdef Tally missing = stored, left = stored, zeros
    cdef int64_t k, n_numbers = n
    while n_numbers and isnan(entries[n_numbers - 1].value[0]):
        n_numbers -= 1
        add_member(&missing, tags[entries[n_numbers].row])
    stored = missing
    for k in range(n_numbers):
        add_member(&stored, tags[entries[k].row])
    subtract(best.node, &stored, &zeros)

    cdef Pass own = Pass(feature, 2 * index, n_numbers < n)
    cdef const float* last = try_numbers(best, &own, &left, entries, n_numbers, tags, &zeros)
    if own.has_nan:
        try_cut(best, &own, &left, Gap(last, entries[n_numbers].value))
        own.number += 1
        try_numbers(best, &own, &missing, entries, n_numbers, tags, &zeros)


cdef inline const float* try_numbers(
    Best* best, const Pass* own, Tally* left, const Entry* entries, int64_t n,
    const uint32_t* tags, const Tally* zeros,
) noexcept nogil:
    """Move entries and zeros left in turn, trying the cuts between them. Returns the last value."""
    cdef const float* last = &ENDLESS  # no value is apart from this one
    cdef bint zeros_wait = zeros.n_rows > 0
    cdef int64_t k = 0
    cdef int state
    while k < n or zeros_wait:
        if zeros_wait and (k == n or entries[k].value[0] >= 0):
            if are_apart(last[0], 0):
                try_cut(best, own, left, Gap(last, &ZERO))
            for state in range(4):
                left.weights[state] += zeros.weights[state]
            left.n_rows += zeros.n_rows
            last, zeros_wait = &ZERO, False
        else:
            if are_apart(last[0], entries[k].value[0]):
                try_cut(best, own, left, Gap(last, entries[k].value))
            add_member(left, tags[entries[k].row])
            last = entries[k].value
            k += 1
    return last
