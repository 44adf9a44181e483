"""Independent labels, given that at least one of them is present."""

from libc.math cimport exp, log
from libc.stdint cimport int64_t

# A mass is kept below this, so that it can take one more factor without overflow.
cdef double LARGE = 1e200


def condition_on_any(double[:, ::1] odds, double[::1] log_masses):
    """Turn each row's odds u, from 1e-100 to 1e100, into the labels' conditional probabilities.

    A row's mass is prod(1 + u) - 1: the chance of any label, over that of none. It is summed
    without the 1, which would swamp small odds.
    """
    cdef int64_t row, label
    cdef double mass, log_mass, factor
    with nogil:
        for row in range(odds.shape[0]):
            mass = log_mass = 0
            for label in range(odds.shape[1]):
                mass = mass * (1 + odds[row, label]) + odds[row, label]
                if mass > LARGE:
                    log_mass += log(mass / 1e100)
                    mass = 1e100
            log_masses[row] = log_mass + log(mass)
            factor = 1 + exp(-log_masses[row])
            for label in range(odds.shape[1]):
                odds[row, label] *= factor / (1 + odds[row, label])
