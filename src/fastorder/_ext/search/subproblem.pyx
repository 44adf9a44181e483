# distutils: language = c++
"""Some of a problem's labels, as a problem of their own."""

cimport cython
from libc.math cimport INFINITY

from ..common.clock cimport spend
from ..common.pairs cimport pair_index
from .problem cimport arcs_of_state, swap_arcs
from .screen cimport SCORES, Source


@cython.final
cdef class Subproblem:
    def __cinit__(self, Problem whole):
        self.whole = whole
        self.problem = Problem()

    cdef int load(self, vector[int]& labels, vector[int]& weights, double share) except -1 nogil:
        """A pair's costs are multiplied by the weights of its two labels.

        A proof may use up `share` of the whole problem's absolute tolerance.
        """
        cdef Source source = self.whole.source
        cdef size_t n_labels = labels.size(), first, second
        cdef double[4] costs
        cdef double cost
        cdef int i, j, state, arcs, weight
        self.labels = labels
        source.n_pairs = n_labels * (n_labels - 1) // 2
        self.scores.reserve(source.n_pairs * source.n_states)
        for first in range(n_labels):
            for second in range(first + 1, n_labels):
                i, j, weight = labels[first], labels[second], weights[first] * weights[second]
                self.whole.read_costs(pair_index(min(i, j), max(i, j), self.whole.n_labels), costs)
                for state in range(source.n_states):
                    arcs = arcs_of_state(state)
                    cost = costs[arcs if i < j else swap_arcs(arcs)]
                    cost = cost * weight if cost < self.whole.penalty else INFINITY
                    self.scores.push_back(-cost)
        source.data = <const char*> self.scores.data()
        source.scoring, source.is_double, source.n_columns = SCORES, True, source.n_states
        source.state_stride, source.pair_stride = sizeof(double), source.n_states * sizeof(double)
        self.states.resize(source.n_pairs + 1)
        with gil:
            self.problem.prepare(
                source, <int> n_labels, self.whole.height_two, self.whole.clock.grace,
                self.whole.clock.stopped,
            )
        # A little stricter, so that its proof survives the rounding on the way back.
        self.problem.absolute_tolerance = 0.9 * share * self.whole.absolute_tolerance
        self.problem.relative_tolerance = 0.9 * self.whole.relative_tolerance
        self.problem.load(0, self.states.data(), self.whole.clock.deadline)
        spend(&self.whole.clock, 20 * source.n_pairs)
        return 0

    cdef double bound(self) noexcept nogil:
        """In the whole problem's units. It is that problem's penalty if no order is allowed."""
        if self.problem.bound > 0.75 * self.problem.penalty:
            return self.whole.penalty
        return min(self.problem.bound, self.problem.loss) / self.problem.scale * (1 - 1e-15)
