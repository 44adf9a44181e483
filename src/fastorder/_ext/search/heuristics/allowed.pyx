# distutils: language = c++
"""Orders that avoid the forbidden states, whatever else they cost.

An arc is required if each allowed state of its pair has it. Every allowed order holds these arcs
and what follows from them, so the least such order is allowed unless some pair must be comparable
in a direction of its choice. For those, the order is extended to a ranking, with no further ties.
"""

from libc.stdint cimport int64_t

from ...common.bits cimport has_bit, put_bit, word_t
from ..components cimport Components
from ..problem cimport BACKWARD, FORWARD, NO_ARCS


cdef int offer_allowed(Problem problem) except -1 nogil:
    with gil:
        return offer_from(problem, Components(problem.n_labels))


cdef int offer_from(Problem problem, Components required) except -1:
    cdef int64_t n_labels = problem.n_labels, width = problem.width, pair = 0, i, j, word
    cdef double[4] costs
    cdef word_t* arcs
    with nogil:
        required.clear()
        arcs = required.arcs.data()
        for i in range(n_labels):
            for j in range(i + 1, n_labels):
                problem.read_costs(pair, costs)
                pair += 1
                if costs[NO_ARCS] >= problem.penalty:
                    put_bit(arcs + i * width, j, costs[BACKWARD] >= problem.penalty)
                    put_bit(arcs + j * width, i, costs[FORWARD] >= problem.penalty)
        # Warshall's algorithm.
        for j in range(n_labels):
            for i in range(n_labels):
                if has_bit(arcs + i * width, j):
                    for word in range(width):
                        arcs[i * width + word] |= arcs[j * width + word]
        problem.offer(arcs)
        required.find()
        required.write_chain(arcs, problem.has_ties)
        problem.offer(arcs)
    return 0
