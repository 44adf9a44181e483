"""Sums that know how far rounding may have taken them, however many terms they have.

With u = 2^-53, an operation errs by at most u times its result. `sizes` adds up the absolute
results of the operations behind the terms, so those err by at most u * sizes, and by twice that
if each term's own last steps (a cost's subtraction, a product, one addition) are left uncounted.

The terms themselves are added with each addition's error kept exactly (Knuth's two-sum). For n
terms that leaves u * |sum| + (n u)^2 * sizes. At K = 2,048 there are 2.1 million pairs and at most
6.7 million rows, so (n u)^2 < 1e-18, a hundredth of u. Hence 8 u * sizes covers everything.
"""

from libc.float cimport DBL_EPSILON
from libc.math cimport fabs

cdef struct Sum:
    double total
    double error
    double sizes


cdef inline void add(Sum* sum, double term) noexcept nogil:
    cdef double total = sum.total + term, part = total - sum.total
    sum.error += (sum.total - (total - part)) + (term - part)
    sum.total = total
    sum.sizes += fabs(term)


cdef inline void add_product(double* charge, double price, double factor, Sum* sum) noexcept nogil:
    """Add to a number that a term of the sum is going to be made from."""
    charge[0] += price * factor
    sum.sizes += fabs(price * factor) + fabs(charge[0])


cdef inline double lower_end(const Sum* sum) noexcept nogil:
    return sum.total + (sum.error - 4 * DBL_EPSILON * sum.sizes)
