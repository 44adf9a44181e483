# distutils: language = c++
"""From rankings to the frequencies of their pairs' states, and from those to missing ranks.

A ranking is a row of levels: 1 is the best, equal levels are tied, and 0 is not ranked. No
level exceeds the number of labels.
"""

from libc.stdint cimport int16_t, int32_t, int64_t
from libcpp.vector cimport vector

from ..common.pairs cimport OVER, TIED, UNDER, pair_index

cdef enum:
    # The first pass places a label among only some of the others. The later ones see them all.
    N_PASSES = 3


def add_pair_states(
    const int64_t[::1] starts,
    const int32_t[::1] members,
    const double[::1] weights,
    const int16_t[:, ::1] levels,
    double[:, :, ::1] sums,
):
    """Add the weight of each of a row's rankings to the state that it gives each pair it ranks.

    Row r has the rankings `levels[members[starts[r]:starts[r + 1]]]`. `sums` is (rows, pairs, 4).
    """
    cdef int64_t n_labels = levels.shape[1], row, pair, slot, i, j, count
    cdef vector[double] scratch = vector[double](3 * n_labels)
    cdef double* over = scratch.data()
    cdef double* under = over + n_labels
    cdef double* tied = under + n_labels
    cdef const int16_t* later
    cdef double own, other, weight
    with nogil:
        for row in range(sums.shape[0]):
            pair = 0
            for i in range(n_labels - 1):
                count = n_labels - i - 1
                for slot in range(starts[row], starts[row + 1]):
                    own, weight = levels[members[slot], i], weights[slot]
                    later = &levels[members[slot], i + 1]
                    # No branches, so that the loop is vectorised.
                    for j in range(count if own else 0):
                        other = later[j]
                        over[j] += weight if other > own else 0
                        under[j] += weight if (other < own) & (other > 0) else 0
                        tied[j] += weight if other == own else 0
                for j in range(count):
                    sums[row, pair, OVER] += over[j]
                    sums[row, pair, UNDER] += under[j]
                    sums[row, pair, TIED] += tied[j]
                    over[j] = under[j] = tied[j] = 0
                    pair += 1


def add_standings(
    const double[:, :, ::1] proba, const int16_t[:, ::1] levels, float[:, :, ::1] standings
):
    """Add each label's wins less losses, and its ties, to `standings`, (rows, 2, labels).

    A pair that is not ranked counts by the row's `proba`, or by the only row of it.
    """
    cdef int64_t n_labels = levels.shape[1], row, label, other, level, n_ranked
    cdef vector[int64_t] up_to = vector[int64_t](n_labels + 1)
    cdef const double* states
    cdef double lead
    with nogil:
        for row in range(levels.shape[0]):
            up_to.assign(n_labels + 1, 0)
            for label in range(n_labels):
                up_to[levels[row, label]] += levels[row, label] > 0
            for level in range(n_labels):
                up_to[level + 1] += up_to[level]
            n_ranked = up_to[n_labels]
            for label in range(n_labels):
                level = levels[row, label]
                if level:
                    standings[row, 0, label] += n_ranked - up_to[level] - up_to[level - 1]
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
    past the number of labels.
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
