# distutils: language = c++
"""The local search's moves where the problem has a shape, in which a label has few places.

A visit then prices all of them, and draws one with a probability in proportion to
exp(-cost / temperature). It does so by Gumbel's trick, which needs no exponentials: add noise times
the temperature to each cost, and take the least.
"""

from libc.math cimport log

from ...common.pairs cimport pair_index
from ...common.random cimport draw
from ..arcs cimport MOST_WORDS

cdef enum:
    N_OFFSETS = 4096
    N_NOISES = N_OFFSETS + 2 * 64 * MOST_WORDS + 2

cdef double[N_NOISES] noises
cdef uint64_t seed = 0
for index in range(N_NOISES):
    noises[index] = log(-log((draw(&seed, 1 << 20) + 0.5) / (1 << 20)))


cdef class Moves:
    def __cinit__(self, Problem problem):
        self.problem, self.n_labels = problem, problem.n_labels

    cdef int start_from(self, const word_t* arcs) except -1 nogil:
        """Take an order near the arcs, which may conflict."""
        return 0

    cdef int visit(self, int label, double temperature) except -1 nogil:
        """Draw the label's place. At temperature 0, say whether it found a better one."""
        return False

    cdef void write_arcs(self, word_t* arcs) noexcept nogil:
        pass

    cdef void reset(self) noexcept nogil:
        self.is_read = False
        self.random = 0
        self.unit = self.problem.screened.magnitude * self.problem.scale or 1

    cdef void read_costs(self, int first, int second, double* costs) noexcept nogil:
        """In units. A forbidden state outweighs all of a label's other pairs.

        It costs no more than that, because beside it a float must still hold the other costs.
        """
        cdef int arcs
        self.problem.read_costs(pair_index(first, second, self.n_labels), costs)
        for arcs in range(4):
            if costs[arcs] < self.problem.penalty:
                costs[arcs] /= self.unit
            else:
                costs[arcs] = 64 * self.n_labels

    cdef const double* draw_noises(self) noexcept nogil:
        """Enough for 2 K + 2 places."""
        return &noises[draw(&self.random, N_OFFSETS)]
