"""The chance of both labels of a pair, whose marginals are `first` and `second`."""

from libc.math cimport sqrt


cdef inline double find_tie(
    double old_first, double old_second, double old_tie, double first, double second
) noexcept nogil:
    """At the correlation of another model's table."""
    # Added to each variance, so that a label that a model has hardly seen counts as independent.
    cdef double least_variance = 0.01
    cdef double ratio = (
        first * (1 - first) * second * (1 - second)
        / (old_first * (1 - old_first) + least_variance)
        / (old_second * (1 - old_second) + least_variance)
    )
    return first * second + (old_tie - old_first * old_second) * sqrt(ratio)


cdef inline double find_tie_at(double ratio, double first, double second) noexcept nogil:
    """At an odds ratio (Plackett, 1965), in a form that is exact at 1."""
    cdef double middle = 1 + (ratio - 1) * (first + second), product = ratio * first * second
    cdef double root = sqrt(max(middle * middle - 4 * (ratio - 1) * product, 0.0))
    return 2 * product / (middle + root) if middle > 0 else (middle - root) / (2 * (ratio - 1))


cdef inline double clip_tie(double tie, double first, double second) noexcept nogil:
    """The nearest that the marginals allow."""
    return min(max(tie, first + second - 1, 0.0), first, second)
