"""Independent labels with odds u, given that at least one of them is present.

A row's mass is prod(1 + u) - 1: the chance of any label, over that of none. It is summed without
the 1, which would swamp small odds. Odds lie between 1e-30 and 1e30.
"""

from libc.math cimport exp, log
from libc.stdint cimport int64_t, uint8_t

# A mass is kept below this, so that it can take one more factor without overflow.
cdef double LARGE = 1e200


cdef struct Mass:
    double value
    double log_scale


cdef inline void add_label(Mass* mass, double odds) noexcept nogil:
    mass.value = mass.value * (1 + odds) + odds
    if mass.value > LARGE:
        mass.log_scale += log(mass.value / 1e100)
        mass.value = 1e100


cdef inline double to_log(Mass mass) noexcept nogil:
    return mass.log_scale + log(mass.value)


def condition_on_any(double[:, ::1] odds, double[::1] log_masses):
    """Turn each row's odds into the labels' conditional probabilities."""
    cdef int64_t row, label
    cdef double factor
    cdef Mass mass
    with nogil:
        for row in range(odds.shape[0]):
            mass = Mass(0, 0)
            for label in range(odds.shape[1]):
                add_label(&mass, odds[row, label])
            log_masses[row] = to_log(mass)
            factor = 1 + exp(-log_masses[row])
            for label in range(odds.shape[1]):
                odds[row, label] *= factor / (1 + odds[row, label])


def find_residuals(
    float[:, ::1] odds,
    const uint8_t[:, ::1] observed,
    const double[::1] ratios,
    double[::1] log_gains,
    double[:, ::1] n_present,
):
    """Turn the odds into how much each conditional probability rises on seeing noisy labels.

    Seeing the value v, of 0, 1 and 2 for unknown, multiplies a label's odds by `ratios[v]`.
    `log_gains` gets the rise in each row's log-mass, and `n_present[row, v]` the expected number
    of its labels that are present and seen as v, for 0 and 1.
    """
    cdef int64_t row, label
    cdef double[2][3] is_value = [[1, 0, 0], [0, 1, 0]]
    cdef double before, after, as_zero, as_one, own, updated, inverse, chance
    cdef Mass prior, posterior
    with nogil:
        for row in range(odds.shape[0]):
            prior, posterior = Mass(0, 0), Mass(0, 0)
            for label in range(odds.shape[1]):
                own = odds[row, label]
                add_label(&prior, own)
                add_label(&posterior, own * ratios[observed[row, label]])
            log_gains[row] = log(posterior.value / prior.value)
            log_gains[row] += posterior.log_scale - prior.log_scale
            before, after = 1 + 1 / prior.value, 1 + 1 / posterior.value
            as_zero = as_one = 0
            for label in range(odds.shape[1]):
                own = odds[row, label]
                updated = own * ratios[observed[row, label]]
                inverse = 1 / ((1 + own) * (1 + updated))
                chance = after * updated * (1 + own) * inverse
                as_zero += is_value[0][observed[row, label]] * chance
                as_one += is_value[1][observed[row, label]] * chance
                odds[row, label] = chance - before * own * (1 + updated) * inverse
            n_present[row, 0], n_present[row, 1] = as_zero, as_one
