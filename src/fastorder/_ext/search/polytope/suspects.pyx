# distutils: language = c++
"""The arcs i -> k that may start an open path: one that goes on to j, without all of i -> j.

Only such a path can violate a transitivity row. A ranking has K^2 / 2 arcs to test, but the
incumbent has no open path, so one of the three arcs differs from the incumbent's. Near the
incumbent it is far quicker to start from those.
"""

cimport cython
from libc.stdint cimport int64_t

from ...common.bits cimport pop_label, set_bit
from ..arcs cimport add_reversed
from ..problem cimport RANKING


@cython.final
cdef class Suspects:
    def __cinit__(self, Problem problem):
        self.problem = problem

    cdef const word_t* find(
        self, const word_t* some, const word_t* some_in, const word_t* full, const word_t* full_in
    ) except NULL nogil:
        """Some of the arcs in `some`, among them all that start an open path.

        `some` has the arcs above 0 and `full` those at 1; the other two are their transposes.
        """
        cdef int64_t width = self.problem.width, n_changed = 0, tail, head, word, at
        cdef word_t heads
        if self.problem.shape != RANKING or width < 3 or self.problem.loss >= self.problem.penalty:
            return some
        cdef const word_t* order = self.problem.incumbent()
        self.arcs.assign(self.problem.wanted.size(), 0)
        self.arcs_in.assign(self.problem.wanted.size(), 0)
        cdef word_t* arcs = self.arcs.data()
        cdef word_t* arcs_in = self.arcs_in.data()
        for tail in range(self.problem.n_labels):
            for word in range(width):
                heads = some[tail * width + word] & ~order[tail * width + word]
                while heads:
                    head = pop_label(&heads, word)
                    set_bit(arcs + tail * width, head)
                    for at in range(width):
                        arcs_in[tail * width + at] |= (
                            some_in[tail * width + at] & ~full_in[head * width + at]
                        )
                    n_changed += 1
                heads = order[tail * width + word] & ~full[tail * width + word]
                while heads:
                    head = pop_label(&heads, word)
                    for at in range(width):
                        arcs[tail * width + at] |= (
                            some[tail * width + at] & some_in[head * width + at]
                        )
                    n_changed += 1
        add_reversed(arcs_in, arcs, self.problem.n_labels, width)
        self.problem.clock.work += 8 * self.arcs.size() + n_changed * (4 + width // 2)
        return arcs
