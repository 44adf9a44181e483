# distutils: language = c++
"""From the chances of the pairs' states to the standings and places of labels without a rank.

A ranking is a row of levels, as `_ranks.py` defines them.
"""

from libc.stdint cimport int16_t, int64_t
from libcpp.vector cimport vector

from ..common.pairs cimport OVER, TIED, UNDER, pair_index

cdef enum:
    # The first pass places a label among only some of the others. The later ones see them all.
    N_PASSES = 3


def add_standings(
    const double[:, :, ::1] proba, const int16_t[:, ::1] levels, float[:, :, ::1] standings
):
    """Add each label's wins less losses, and its ties, to `standings`, (rows, 2, labels).

    A pair that is not ranked counts by the row's `proba`, or by the only row of it.
    """
    cdef int64_t n_labels = levels.shape[1], row, label, other, level, n_ranked
    cdef int64_t last = n_labels + 1  # stands for LAST
    cdef vector[int64_t] up_to = vector[int64_t](last + 1)
    cdef const double* states
    cdef double lead
    with nogil:
        for row in range(levels.shape[0]):
            up_to.assign(last + 1, 0)
            for label in range(n_labels):
                up_to[min(levels[row, label], last)] += levels[row, label] > 0
            for level in range(last):
                up_to[level + 1] += up_to[level]
            n_ranked = up_to[last]
            for label in range(n_labels):
                level = min(levels[row, label], last)
                if level:
                    standings[row, 0, label] += n_ranked - up_to[level] - up_to[level - 1]
                    if level < last:
                        standings[row, 1, label] += up_to[level] - up_to[level - 1] - 1
                    continue
                for other in range(n_labels):
                    if levels[row, other] or other > label:
                        states = find_states(
                            &proba[min(row, proba.shape[0] - 1), 0, 0], label, other, n_labels
                        )
                        lead = find_lead(states, label, other)
                        standings[row, 0, label] += lead
                        standings[row, 0, other] -= lead
                        standings[row, 1, label] += states[TIED]
                        standings[row, 1, other] += states[TIED]


def complete_levels(const double[:, :, ::1] proba, int16_t[:, ::1] levels):
    """Give each label that is not ranked the place that agrees best with `proba`, as above.

    The ranked labels keep their order. This is a local search, which may skip levels, and so go
    past the number of labels. No level may be LAST.
    """
    cdef int64_t n_labels = levels.shape[1], row, label, n_levels, _
    cdef vector[double] leads = vector[double]((N_PASSES + 1) * n_labels + 2), ties = leads
    cdef vector[int64_t] missing
    with nogil:
        for row in range(levels.shape[0] if n_labels > 1 else 0):
            missing.clear()
            n_levels = 0
            for label in range(n_labels):
                n_levels = max(n_levels, levels[row, label])
                if not levels[row, label]:
                    missing.push_back(label)
            for _ in range(N_PASSES):
                for label in missing:
                    n_levels += place(
                        &proba[min(row, proba.shape[0] - 1), 0, 0], &levels[row, 0], n_labels,
                        n_levels, label, leads.data(), ties.data(),
                    )


cdef inline const double* find_states(
    const double* proba, int64_t label, int64_t other, int64_t n_labels
) noexcept nogil:
    return proba + 4 * pair_index(min(label, other), max(label, other), n_labels)


cdef inline double find_lead(const double* states, int64_t label, int64_t other) noexcept nogil:
    """The chance that `label` is ahead of `other`, less the chance that it is behind."""
    return (states[OVER] - states[UNDER]) * (1 if label < other else -1)


cdef bint place(
    const double* proba, int16_t* levels, int64_t n_labels, int64_t n_levels, int64_t label,
    double* leads, double* ties,
) noexcept nogil:
    """Move the label to its best place, and say if that is a new level."""
    cdef int64_t other, level, chosen = 1
    cdef const double* states
    cdef double score = 0, best = 0
    cdef bint is_new = True
    for level in range(n_levels + 1):
        leads[level] = ties[level] = 0
    for other in range(n_labels):
        if other != label:
            states = find_states(proba, label, other, n_labels)
            leads[levels[other]] += find_lead(states, label, other)
            ties[levels[other]] += states[TIED]
    # Scores are relative to the first place. A label passes a level in two steps, through the tie.
    for level in range(1, n_levels + 1):
        if score - 2 * leads[level] > best:
            best, chosen, is_new = score - 2 * leads[level], level + 1, True
        if ties[level] > 0 and score - leads[level] + ties[level] > best:
            best, chosen, is_new = score - leads[level] + ties[level], level, False
        score -= 2 * leads[level]
    if is_new:
        for other in range(n_labels):
            levels[other] += levels[other] >= chosen
    levels[label] = chosen
    return is_new
