# distutils: language = c++
"""Labels divided into pieces that can be solved apart.

An order of all labels is also an order of each piece, and costs are never negative. So for any
division, the pieces' bounds add up to a bound. The pieces' best orders reach it if they can be
joined at no cost: with no arcs between the pieces, or with each piece over all later ones.
"""

from itertools import pairwise

cimport cython
from libc.stdint cimport int64_t

from ..common.bits cimport clear_arcs, has_bit, put_bit, set_bit
from ..common.clock cimport spend
from ..common.sums cimport Sum, add, lower_end
from .problem cimport BACKWARD, FORWARD, NO_ARCS


@cython.final
cdef class Pieces:
    def __cinit__(self, Problem problem):
        self.problem = problem
        self.stacked, self.apart = Components(problem.n_labels), Components(problem.n_labels)

    cdef int find(self) except -1 nogil:
        """Return the number of labels in the largest piece, which is all if time runs out."""
        cdef int n_labels = self.problem.n_labels, i, j
        cdef int64_t width = self.problem.width, pair = 0
        cdef double[4] costs
        self.stacked.clear()
        self.apart.clear()
        cdef word_t* not_later = self.stacked.arcs.data()
        cdef word_t* related = self.apart.arcs.data()
        for i in range(n_labels):
            for j in range(i + 1, n_labels):
                self.problem.read_costs(pair, costs)
                pair += 1
                put_bit(not_later + i * width, j, costs[BACKWARD] > 0)
                put_bit(not_later + j * width, i, costs[FORWARD] > 0)
                if costs[NO_ARCS] > 0:
                    set_bit(related + i * width, j)
                    set_bit(related + j * width, i)
            if spend(&self.problem.clock, 10):
                return n_labels
        self.stacked.find()
        self.apart.find()
        with gil:
            self.chosen = self.apart
            # Pieces one over the other would make paths of two arcs.
            if not self.problem.height_two and self.stacked.largest < self.apart.largest:
                self.chosen = self.stacked
        return self.chosen.largest

    cdef int divide(self) except -1:
        """Set up `subproblems`."""
        cdef Subproblem piece
        cdef vector[int] labels, weights
        cdef list all_labels = self.chosen.labels, starts = self.chosen.starts
        groups = [all_labels[start:end] for start, end in pairwise(starts) if end > start + 1]
        cdef double share = 1.0 / max(len(groups), 1)
        self.subproblems = []
        for labels in sorted(groups, key=len):
            piece = Subproblem(self.problem)
            weights.assign(labels.size(), 1)
            with nogil:
                piece.load(labels, weights, share)
                self.hand_down(piece)
            self.subproblems.append(piece)
        return 0

    cdef int hand_down(self, Subproblem piece) except -1 nogil:
        """Offer the piece its part of the incumbent, if there is an allowed one."""
        cdef int64_t width = piece.problem.width, i, j
        cdef const word_t* row
        if not self.problem.loss < self.problem.penalty:
            return 0
        self.arcs.assign(piece.problem.wanted.size(), 0)
        for i in range(piece.problem.n_labels):
            row = self.problem.incumbent() + piece.labels[i] * self.problem.width
            for j in range(piece.problem.n_labels):
                put_bit(&self.arcs[i * width], j, has_bit(row, piece.labels[j]))
        piece.problem.clock = self.problem.clock
        piece.problem.offer(self.arcs.data())
        return 0

    cdef int take_results(self) except -1:
        """Give the problem the orders and the bounds that searches have left in the pieces."""
        cdef int64_t width = self.problem.width, i, j
        cdef Sum bound = Sum(0, 0, 0)
        cdef const word_t* row
        cdef Subproblem piece
        self.arcs.resize(self.problem.wanted.size())
        clear_arcs(self.arcs.data(), self.problem.n_labels, width)
        if self.chosen is self.stacked:
            self.stacked.write_chain(self.arcs.data(), False)
        for piece in self.subproblems:
            add(&bound, piece.bound())
            for i in range(piece.problem.n_labels):
                row = piece.problem.incumbent() + i * piece.problem.width
                for j in range(piece.problem.n_labels):
                    put_bit(&self.arcs[piece.labels[i] * width], piece.labels[j], has_bit(row, j))
        with nogil:
            self.problem.offer(self.arcs.data())
            self.problem.raise_bound(min(lower_end(&bound), self.problem.penalty))
        return 0
