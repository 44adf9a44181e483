# distutils: language = c++
"""One pass over an instance's input that validates it and picks each pair's best state."""

from libc.float cimport DBL_MAX
from libc.math cimport INFINITY, fabs, log
from libcpp cimport bool

from ..common.extremes cimport larger
from ..common.machine cimport has_avx2
from ..common.pairs cimport INCOMPARABLE, OVER, TIED, UNDER

cdef extern from "screen_avx2.h" namespace "fastorder" nogil:
    cdef struct Tally:
        double total
        bool valid

    void screen_avx2[Real](const Real*, int, int, bool, int64_t, double, uint8_t*, Tally*)

# Four probabilities rounded to two decimals can miss a sum of 1 by 0.02.
cdef double sum_slack = 0.025
cdef double probability_floor = 1e-12

SUM_SLACK = sum_slack
PROBABILITY_FLOOR = probability_floor
HAS_AVX2 = has_avx2()

# A best probability is above 0.24, so the product of this many cannot underflow.
cdef enum:
    RUN_LENGTH = 448


cdef inline bint is_distribution(const double* values) noexcept nogil:
    # NaN and infinities fail the test of the sum.
    return (fabs((values[0] + values[1]) + (values[2] + values[3]) - 1) <= sum_slack) & (
        min(values[0], values[1], values[2], values[3]) >= 0
    )


cdef inline uint8_t pick_state(const double* merits) noexcept nogil:
    """Among equal merits the state without arcs wins, as it takes part in the fewest conflicts."""
    cdef double strict = larger(merits[OVER], merits[UNDER])
    cdef int is_strict = strict > merits[INCOMPARABLE]
    cdef int is_tied = merits[TIED] > larger(strict, merits[INCOMPARABLE])
    return (
        UNDER * (is_strict & (merits[UNDER] > merits[OVER]))
        | INCOMPARABLE * (1 - is_strict)
        | TIED * is_tied
    )


cdef Tally screen_run(
    const Source* source, int64_t instance, int64_t start, int64_t stop, uint8_t* states
) noexcept nogil:
    cdef bint multiplies = source.scoring == SUBSET
    cdef Tally tally = Tally(multiplies, True)
    cdef const char* first = (
        source.data + instance * source.instance_stride + start * source.pair_stride
    )
    cdef int64_t count, pair
    cdef double[4] values
    cdef uint8_t state
    if source.use_avx2:
        # The last pair is left out, because the vector loop may read one value past its end.
        count = (min(stop, source.n_pairs - 1) - start) // 8 * 8
        if source.is_double:
            screen_avx2[double](
                <const double*> first, source.n_columns, source.n_states, multiplies, count,
                sum_slack, states + start, &tally,
            )
        else:
            screen_avx2[float](
                <const float*> first, source.n_columns, source.n_states, multiplies, count,
                sum_slack, states + start, &tally,
            )
        start += count
    for pair in range(start, stop):
        read_values(source, instance, pair, values)
        tally.valid &= is_distribution(values)
        to_merits(source, pair, values)
        state = pick_state(values)
        tally.total = tally.total * values[state] if multiplies else tally.total + values[state]
        states[pair] = state
    return tally


cdef Screened screen_probabilities(
    const Source* source, int64_t instance, uint8_t* states
) noexcept nogil:
    """The logarithm is monotone, so Subset needs it only for the total: once for each run."""
    cdef Screened result = Screened(True, False, 0, 1)
    cdef Tally tally
    cdef int64_t start = 0
    while start < source.n_pairs:
        tally = screen_run(source, instance, start, min(start + RUN_LENGTH, source.n_pairs), states)
        result.valid &= tally.valid
        result.total += log(tally.total) if source.scoring == SUBSET else tally.total
        start += RUN_LENGTH
    return result


cdef Screened screen_scores(const Source* source, int64_t instance, uint8_t* states) noexcept nogil:
    cdef Screened result = Screened(True, False, 0, 0)
    cdef double[4] values
    cdef int64_t pair
    cdef int state
    for pair in range(source.n_pairs):
        read_values(source, instance, pair, values)
        if source.scoring == REWARD:
            result.valid &= is_distribution(values)
        to_merits(source, pair, values)
        for state in range(source.n_states):
            result.valid &= values[state] <= DBL_MAX
            if values[state] == -INFINITY:
                result.forbids = True
            else:
                result.magnitude = larger(result.magnitude, fabs(values[state]))
        state = pick_state(values)
        result.total += values[state]
        states[pair] = state
    return result


cdef Screened screen(const Source* source, int64_t instance, uint8_t* states) noexcept nogil:
    if source.scoring == HAMMING or source.scoring == SUBSET:
        return screen_probabilities(source, instance, states)
    return screen_scores(source, instance, states)
