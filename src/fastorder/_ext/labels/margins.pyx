"""Pair probabilities from marginals, and from other tables' correlations or from odds ratios."""

from libc.math cimport exp, fabs
from libc.stdint cimport int64_t

from ..common.pairs cimport INCOMPARABLE, OVER, TIED, UNDER
from .ties cimport clip_tie, find_tie, find_tie_at

# Newton's method for a log odds ratio: its longest step, its most steps, and its last step.
cdef double MAX_STEP = 2
cdef int MAX_STEPS = 12
cdef double PRECISION = 0.05


cdef inline void write_table(
    double* proba, int64_t n_states, double first, double second, double tied
) noexcept nogil:
    tied = clip_tie(tied, first, second)
    proba[OVER], proba[UNDER] = first - tied, second - tied
    proba[INCOMPARABLE] = max(1 - first - second + tied, 0.0)
    if n_states == 4:
        proba[TIED] = tied
    else:
        proba[INCOMPARABLE] += tied


def move_margins(
    const double[:, :, ::1] tables, const double[:, ::1] marginals, double[:, :, ::1] proba
):
    """Fill `proba`, of three or four states, from `tables` of four and marginals in [0, 1]."""
    cdef int64_t row, i, j, pair
    cdef double first, second, tied
    cdef const double* table
    with nogil:
        for row in range(marginals.shape[0]):
            pair = 0
            for i in range(marginals.shape[1]):
                for j in range(i + 1, marginals.shape[1]):
                    first, second = marginals[row, i], marginals[row, j]
                    table = &tables[row, pair, 0]
                    tied = table[TIED]
                    tied = find_tie(table[OVER] + tied, table[UNDER] + tied, tied, first, second)
                    write_table(&proba[row, pair, 0], proba.shape[2], first, second, tied)
                    pair += 1


def join_margins(
    const double[::1] ratios, const double[:, ::1] marginals, double[:, :, ::1] proba
):
    """Fill `proba` from each pair's positive odds ratio, and marginals in [0, 1]."""
    cdef int64_t row, i, j, pair
    cdef double first, second, tied
    with nogil:
        for row in range(marginals.shape[0]):
            pair = 0
            for i in range(marginals.shape[1]):
                for j in range(i + 1, marginals.shape[1]):
                    first, second = marginals[row, i], marginals[row, j]
                    tied = find_tie_at(ratios[pair], first, second)
                    write_table(&proba[row, pair, 0], proba.shape[2], first, second, tied)
                    pair += 1


def match_covariances(
    const double[::1] first,
    const double[:, ::1] seconds,
    const double[::1] targets,
    const double[::1] pulls,
    double[::1] log_ratios,
):
    """For each second label, solve c(t) + pull * t = target for the log odds ratio t.

    c is the covariance with the first label, summed over the rows of their marginals, in units of
    its slope at 0. It rises with t, and `pulls` are positive, so there is one solution.
    """
    cdef int64_t other, row
    cdef double t, ratio, unit, covariance, slope, p, q, tied, agree, differ, step
    with nogil:
        for other in range(seconds.shape[0]):
            unit = 1e-300
            for row in range(first.shape[0]):
                p, q = first[row], seconds[other, row]
                unit += p * (1 - p) * q * (1 - q)
            t, step = 0, targets[other] / (1 + pulls[other])
            for _ in range(MAX_STEPS):
                t += min(max(step, -MAX_STEP), MAX_STEP)
                if fabs(step) < PRECISION:
                    break
                ratio, covariance, slope = exp(t), 0, 0
                for row in range(first.shape[0]):
                    p, q = first[row], seconds[other, row]
                    tied = find_tie_at(ratio, p, q)
                    covariance += tied - p * q
                    # The slope of `tied` in t is 1 over the sum of the four cells' reciprocals.
                    agree, differ = 1 - p - q + 2 * tied, p + q - 2 * tied
                    slope += tied * (agree - tied) / max(agree + ratio * differ, 1e-300)
                step = targets[other] - covariance / unit - pulls[other] * t
                step /= slope / unit + pulls[other]
            log_ratios[other] = t
