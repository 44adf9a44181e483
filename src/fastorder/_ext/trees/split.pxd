"""A packed tree's split. Saved models hold these very bytes, so the layout cannot change.

A node is the index of a split in its forest, or `~index` of a leaf. A split's children come after
it. A row goes left if its feature is at most the threshold, or is NaN while `test` is even.
"""

from libc.math cimport INFINITY, nextafterf
from libc.stdint cimport int32_t

cdef packed struct Split32:
    int32_t test  # 2 * feature, plus 1 if NaN goes right
    int32_t left
    int32_t right
    float threshold

cdef packed struct Split64:
    int32_t test
    int32_t left
    int32_t right
    double threshold

ctypedef fused Split:
    Split32
    Split64


cdef inline int32_t make_test(int32_t feature, bint nan_goes_left) noexcept nogil:
    return 2 * feature + (not nan_goes_left)


cdef inline int32_t feature_of(int32_t test) noexcept nogil:
    return test >> 1


cdef inline bint nan_goes_right(int32_t test) noexcept nogil:
    return test & 1


cdef inline int32_t child(const Split* split, bint right) noexcept nogil:
    """`split.left` or `split.right`, without a branch."""
    return (<const int32_t*> <const void*> split)[1 + right]


cdef inline float round_down(double threshold) noexcept nogil:
    """A float32 is at most `threshold` exactly when it is at most this."""
    cdef float nearest = <float> threshold
    return nextafterf(nearest, -INFINITY) if nearest > threshold else nearest
