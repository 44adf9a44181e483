"""Made-up pair probabilities, drawn from a table by the levels of each pair's two labels."""

from libc.stdint cimport int64_t, uint8_t, uint64_t

from ..common.random cimport draw


def draw_pairs(
    const uint8_t[:, :, :, ::1] votes,
    const uint8_t[:, ::1] levels,
    const uint64_t[::1] seeds,
    float n_votes,
    float[:, :, ::1] proba,
):
    """Give pair (i, j) of each instance a random row of `votes[level of i, level of j]`."""
    cdef int64_t instance, i, j, sample, n_labels = levels.shape[1], n_samples = votes.shape[2]
    cdef int64_t state
    cdef uint64_t random
    cdef const uint8_t* level
    cdef const uint8_t* rows
    cdef float shares[4]
    cdef float* pair
    if n_labels < 2:
        return
    with nogil:
        for instance in range(levels.shape[0]):
            random = seeds[instance]
            level = &levels[instance, 0]
            pair = &proba[instance, 0, 0]
            for i in range(n_labels - 1):
                rows = &votes[level[i], 0, 0, 0]
                for j in range(i + 1, n_labels):
                    sample = level[j] * n_samples + draw(&random, n_samples)
                    # All are read before any is written, so that the loops are vectorised.
                    for state in range(4):
                        shares[state] = rows[4 * sample + state]
                    for state in range(4):
                        pair[state] = shares[state] / n_votes
                    pair += 4
