# distutils: language = c++
"""One pass over an instance's input that validates it and picks each pair's best state."""

from libc.float cimport DBL_MAX
from libc.math cimport INFINITY, fabs, log
from libcpp cimport bool

from ..common.pairs cimport INCOMPARABLE, OVER, TIED, UNDER

cdef extern from "screen_avx2.h" namespace "fastorder" nogil:
    cdef struct Tally:
        double sum
        double product
        bool valid

    bool has_avx2()
    void screen_avx2[Real](const Real*, int, int, int64_t, double, uint8_t*, Tally*)

# Four probabilities rounded to two decimals can miss a sum of 1 by 0.02.
cdef double sum_slack = 0.025
cdef double probability_floor = 1e-12

SUM_SLACK = sum_slack
PROBABILITY_FLOOR = probability_floor
HAS_AVX2 = has_avx2()

# A best probability is above 0.24, so the product of this many cannot underflow.
cdef enum:
    RUN_LENGTH = 448


cdef inline void read_values(
    const Source* source, int64_t instance, int64_t pair, double* values
) noexcept nogil:
    cdef const char* first = (
        source.data + instance * source.instance_stride + pair * source.pair_stride
    )
    cdef int column
    for column in range(4):
        if column == source.n_columns:
            values[column] = 0
        elif source.is_double:
            values[column] = (<const double*> (first + column * source.state_stride))[0]
        else:
            values[column] = (<const float*> (first + column * source.state_stride))[0]


cdef inline bint is_distribution(const double* values) noexcept nogil:
    # NaN and infinities fail the test of the sum.
    return (fabs((values[0] + values[1]) + (values[2] + values[3]) - 1) <= sum_slack) & (
        min(values[0], values[1], values[2], values[3]) >= 0
    )


cdef inline void merge_ties(const Source* source, double* values) noexcept nogil:
    if source.n_states == 3:
        values[INCOMPARABLE] += values[TIED]
        values[TIED] = 0


cdef inline void apply_reward(const Source* source, int64_t pair, double* values) noexcept nogil:
    cdef const double* table = source.reward + pair * source.reward_stride
    cdef double[4] expected = [0, 0, 0, 0]
    cdef int truth, state
    for truth in range(source.n_states):
        for state in range(source.n_states):
            expected[state] += values[truth] * table[truth * source.n_states + state]
    for state in range(4):
        values[state] = expected[state]


cdef inline uint8_t pick_state(const double* values, int n_states) noexcept nogil:
    """Among equal values the state without arcs wins, as it takes part in the fewest conflicts."""
    cdef uint8_t state = INCOMPARABLE
    if values[OVER] > values[INCOMPARABLE]:
        state = OVER
    if values[UNDER] > max(values[OVER], values[INCOMPARABLE]):
        state = UNDER
    if n_states == 4 and values[TIED] > max(values[OVER], values[UNDER], values[INCOMPARABLE]):
        state = TIED
    return state


cdef void read_scores(
    const Source* source, int64_t instance, int64_t pair, double* scores
) noexcept nogil:
    """Write the score of each state of one pair; `scores` has room for four."""
    cdef int state
    read_values(source, instance, pair, scores)
    merge_ties(source, scores)
    if source.scoring == REWARD:
        apply_reward(source, pair, scores)
    elif source.scoring == SUBSET:
        for state in range(source.n_states):
            scores[state] = log(max(scores[state], probability_floor))


cdef double read_cost(
    const Source* source, int64_t instance, int64_t pair, int best, int state, double scale
) noexcept nogil:
    """What a state scores less than the best, times `scale`, with one logarithm at most."""
    cdef double[4] values
    if source.scoring == SUBSET:
        read_values(source, instance, pair, values)
        merge_ties(source, values)
        return log(values[best] / max(values[state], probability_floor)) * scale
    read_scores(source, instance, pair, values)
    return values[best] * scale - values[state] * scale


cdef Tally screen_run(
    const Source* source, int64_t instance, int64_t start, int64_t stop, uint8_t* states
) noexcept nogil:
    cdef Tally tally = Tally(0, 1, True)
    cdef const char* first = (
        source.data + instance * source.instance_stride + start * source.pair_stride
    )
    cdef int64_t count, pair
    cdef double[4] values
    cdef uint8_t state
    if source.use_avx2:
        # The last pair is left out, because the vector loop may read one value past its end.
        count = (min(stop, source.n_pairs - 1) - start) // 4 * 4
        if source.is_double:
            screen_avx2[double](
                <const double*> first, source.n_columns, source.n_states, count, sum_slack,
                states + start, &tally,
            )
        else:
            screen_avx2[float](
                <const float*> first, source.n_columns, source.n_states, count, sum_slack,
                states + start, &tally,
            )
        start += count
    for pair in range(start, stop):
        read_values(source, instance, pair, values)
        tally.valid &= is_distribution(values)
        merge_ties(source, values)
        state = pick_state(values, source.n_states)
        tally.sum += values[state]
        tally.product *= values[state]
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
        result.total += log(tally.product) if source.scoring == SUBSET else tally.sum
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
            merge_ties(source, values)
            apply_reward(source, pair, values)
        for state in range(4):
            result.valid &= values[state] <= DBL_MAX
            if values[state] == -INFINITY:
                result.forbids = True
            else:
                result.magnitude = max(result.magnitude, fabs(values[state]))
        state = pick_state(values, source.n_states)
        result.total += values[state]
        states[pair] = state
    return result


cdef Screened screen(const Source* source, int64_t instance, uint8_t* states) noexcept nogil:
    if source.scoring == HAMMING or source.scoring == SUBSET:
        return screen_probabilities(source, instance, states)
    return screen_scores(source, instance, states)
