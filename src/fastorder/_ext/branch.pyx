# distutils: language = c++
"""Depth-first branch-and-cut, the same on either LP solver.

It splits on an arc that is fractional at a point that violates no row. Both halves are then
feasible: the rows push the arcs of a path onto the arc that closes it, so an arc between 0 and 1
neither follows from the fixed arcs nor contradicts them.
"""

from libc.math cimport INFINITY, fabs

from .point cimport PER_PAIR, TIE, UNFIXED
from .relaxation cimport FAILED, PAUSED, SOLVED

cdef enum:
    # The local search takes a turn after this much work, and again whenever the work has doubled.
    FIRST_TURN = 2_000_000
    # By this much work an instance may never be proven, and the incumbent matters more.
    LONG_SEARCH = 100_000_000


cdef class BranchAndCut:
    def __cinit__(self, Point point, LocalSearch local_search):
        self.point = point
        self.problem = point.problem
        self.local_search = local_search
        self.rounded.resize(self.problem.wanted.size())

    cdef int run(self, Relaxation relaxation, int64_t work) except -1 nogil:
        """Improve the problem's incumbent and bound, within the given work."""
        cdef int64_t start = self.problem.clock.work, turn = FIRST_TURN
        cdef double bound = self.problem.bound, least = INFINITY
        cdef int outcome, variable
        cdef Branching branching
        relaxation.reset()
        self.path.clear()
        while True:
            outcome = relaxation.solve(start + min(turn, work))
            bound = max(bound, relaxation.certify())
            if outcome == FAILED or self.problem.clock.expired:
                break
            if self.problem.clock.work - start >= min(turn, work):
                self.repair(turn // 16)
                if self.problem.clock.work >= LONG_SEARCH:
                    self.local_search.anneal(turn // 4)
                if self.problem.clock.work - start >= work:
                    break
                turn = 2 * (self.problem.clock.work - start)
                continue
            if outcome == PAUSED:
                continue
            if outcome == SOLVED:
                variable = self.choose_arc()
                if variable < 0:
                    self.point.round_arcs(self.rounded.data())
                    self.problem.offer(self.rounded.data())
                elif bound < self.problem.loss - self.problem.tolerance():
                    if self.path.empty():
                        self.repair(turn // 16)
                    self.path.push_back(Branching(variable, False, bound))
                    self.n_nodes += 1
                    relaxation.fix(variable, self.point.values[variable] >= 0.5)
                    continue
            least = min(least, bound)
            if not self.backtrack(relaxation):
                break
            bound = self.path.back().bound
        # Every order lies in a closed node, the current one, or a half not yet searched.
        for branching in self.path:
            if not branching.is_last:
                least = min(least, branching.bound)
        self.problem.bound = max(self.problem.bound, min(least, bound))
        if self.problem.loss == INFINITY:
            self.repair(turn)
        return 0

    cdef int choose_arc(self) noexcept nogil:
        """The most fractional arc, or -1 if the point is an order."""
        cdef double nearest = 0.5 - 1e-5, distance
        cdef int variable, chosen = -1
        for variable in range(<int> self.point.values.size()):
            distance = fabs(self.point.values[variable] - 0.5)
            if distance < nearest and variable % PER_PAIR != TIE:
                nearest, chosen = distance - 1e-9, variable
        self.problem.clock.work += self.point.values.size()
        return chosen

    cdef void repair(self, int64_t work) noexcept nogil:
        self.point.round_arcs(self.rounded.data())
        self.local_search.repair(self.rounded.data(), work)

    cdef int backtrack(self, Relaxation relaxation) except -1 nogil:
        """Move to the deepest half that is still open, and say whether there is one."""
        cdef Branching* last
        while not self.path.empty():
            last = &self.path.back()
            if not last.is_last:
                last.is_last = True
                relaxation.fix(last.variable, 1 - self.point.fixed[last.variable])
                return True
            relaxation.fix(last.variable, UNFIXED)
            self.path.pop_back()
        return False
