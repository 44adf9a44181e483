# distutils: language = c++
"""The transitivity rows that a point violates, when most of it has moved since the last look."""

cimport cython
from libc.stdint cimport int64_t

from ...common.bits cimport bit_in_word, has_bit, pop_label
from ...common.random cimport draw
from ..polytope.clauses cimport Clause
from ...common.clock cimport spend
from ..polytope.point cimport arc_value
from ...common.vectors cimport extend

cdef enum:
    MOST_NEW_ROWS = 50_000


@cython.final
cdef class Triples:
    def __cinit__(self, Formulation formulation):
        self.formulation = formulation
        self.point = formulation.point
        self.problem = formulation.problem

    cdef void reset(self) noexcept nogil:
        self.random = 0

    cdef int separate(self, double least_violation) except -1 nogil:
        """Add the most violated row that starts with each arc, and count the new ones."""
        cdef int n_labels = self.problem.n_labels, n_new = 0, turn, i, k, at, other, chosen, size
        cdef int offset = <int> draw(&self.random, n_labels), middle
        cdef const Arc* arcs
        cdef const Arc* onward
        cdef const float* spread
        cdef float most, excess
        cdef int64_t work
        cdef Clause clause
        self.list_arcs()
        arcs, spread = self.arcs.data(), self.spread.data()
        self.worst = 0
        for turn in range(n_labels):
            i = (turn + offset) % n_labels
            self.spread_arcs(i, True)
            work = 10
            for at in range(self.starts[i], self.starts[i + 1]):
                k = arcs[at].head
                if not has_bit(self.suspects + i * self.problem.width, k):
                    continue
                onward, size = arcs + self.starts[k], self.starts[k + 1] - self.starts[k]
                most, chosen = <float> (1 + least_violation) - arcs[at].value, -1
                # A random start spreads the rows over all labels that are violated alike.
                middle = <int> draw(&self.random, size)
                for other in range(middle, size):
                    excess = onward[other].value - spread[onward[other].head]
                    if excess > most:
                        most, chosen = excess, onward[other].head
                for other in range(middle):
                    excess = onward[other].value - spread[onward[other].head]
                    if excess > most:
                        most, chosen = excess, onward[other].head
                work += 20 + size * 2 // 3
                if chosen >= 0:
                    self.worst = max(self.worst, most + arcs[at].value - 1)
                    self.point.make_transitive(i, k, chosen, &clause)
                    n_new += self.formulation.add_clause(&clause)
            self.spread_arcs(i, False)
            if spend(&self.problem.clock, work) or n_new > MOST_NEW_ROWS:
                break
        return n_new

    cdef int list_arcs(self) except -1 nogil:
        cdef int64_t width = self.problem.width, word
        cdef word_t heads
        cdef int i, j
        self.suspects = self.point.suspects.find(
            self.point.some.data(), self.point.some_in.data(), self.point.full.data(),
            self.point.full_in.data(),
        )
        self.spread.assign(self.problem.n_labels, 0)
        self.starts.assign(1, 0)
        self.arcs.clear()
        for i in range(self.problem.n_labels):
            for word in range(width):
                heads = self.point.some[i * width + word] & ~bit_in_word(i, word)
                while heads:
                    j = pop_label(&heads, word)
                    extend(self.arcs)[0] = Arc(j, <float> arc_value(self.point, i, j))
            self.starts.push_back(<int> self.arcs.size())
        self.problem.clock.work += 10 * self.arcs.size()
        return 0

    cdef void spread_arcs(self, int label, bint is_shown) noexcept nogil:
        cdef int at
        self.spread[label] = is_shown
        for at in range(self.starts[label], self.starts[label + 1]):
            self.spread[self.arcs[at].head] = is_shown * self.arcs[at].value
