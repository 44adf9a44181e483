# distutils: language = c++
"""From the leaves that a row reaches in the joint forest to its weighted training rows."""

import numpy as np

from libc.stdint cimport int32_t, int64_t

from ...common.tally cimport Tally, add, restart


cdef inline int64_t count_row(
    const int32_t* leaves, int64_t n_trees, const int64_t* member_starts
) noexcept nogil:
    cdef int64_t tree, total = 0
    for tree in range(n_trees):
        total += member_starts[leaves[tree] + 1] - member_starts[leaves[tree]]
    return total


def count_most_members(const int32_t[:, ::1] leaves, const int64_t[::1] member_starts):
    """The most members that the leaves of one row have, counting repeats."""
    cdef int64_t row, most = 0
    with nogil:
        for row in range(leaves.shape[0]):
            most = max(most, count_row(&leaves[row, 0], leaves.shape[1], &member_starts[0]))
    return most


def weigh_members(
    const int32_t[:, ::1] leaves,
    const int64_t[::1] member_starts,
    const int32_t[::1] members,
    const double[::1] shares,
    int64_t n_members,
    int64_t first_member,
):
    """Each row's members and their mean shares, as the three arrays of a CSR matrix.

    If `first_member` is not negative, the rows are themselves the members from that one on, and a
    leaf that holds the row is left out.
    """
    cdef int64_t row, tree, leaf, slot, start, n_used, n_trees = leaves.shape[1]
    cdef int64_t most = min(count_most_members(leaves, member_starts), n_members)
    cdef bint is_held
    cdef Tally tally
    cdef int64_t[::1] starts = np.zeros(leaves.shape[0] + 1, np.int64)
    cdef int32_t[::1] reached = np.empty(leaves.shape[0] * most, np.int32)
    cdef double[::1] weights = np.empty(leaves.shape[0] * most)
    with nogil:
        for row in range(leaves.shape[0]):
            restart(&tally, count_row(&leaves[row, 0], n_trees, &member_starts[0]), n_members)
            n_used = 0
            for tree in range(n_trees):
                leaf, is_held = leaves[row, tree], False
                if first_member >= 0:
                    for slot in range(member_starts[leaf], member_starts[leaf + 1]):
                        is_held |= members[slot] == first_member + row
                if not is_held:
                    n_used += 1
                    for slot in range(member_starts[leaf], member_starts[leaf + 1]):
                        add(&tally, members[slot], shares[slot])
            start = starts[row]
            for slot in range(tally.size):
                reached[start + slot] = tally.keys[slot]
                weights[start + slot] = tally.sums[slot] / n_used
            starts[row + 1] = start + tally.size
    end = starts[leaves.shape[0]]
    return np.asarray(starts), np.asarray(reached)[:end], np.asarray(weights)[:end]
