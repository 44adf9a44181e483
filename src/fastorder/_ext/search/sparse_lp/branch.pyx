# distutils: language = c++
"""Depth-first branch-and-cut on arcs, the same on either LP solver."""

from libc.math cimport INFINITY, fabs

from ..polytope.point cimport UNFIXED
from .relaxation cimport CUT_OFF, FAILED, PAUSED
from ..polytope.rows cimport PER_PAIR, TIE

cdef enum:
    # The local search takes a turn after this much work, and again whenever the work has doubled.
    FIRST_TURN = 2_000_000
    TURN_PER_PAIR = 100
    # By this much work an instance may never be proven, and the incumbent matters more.
    LONG_SEARCH = 30_000_000


cdef class BranchAndCut:
    def __cinit__(self, Point point, LocalSearch local_search):
        self.point = point
        self.problem = point.problem
        self.cuts = Cuts(point)
        self.local_search = local_search
        self.rounded.resize(self.problem.wanted.size())

    cdef int run(self, Relaxation relaxation, int64_t work) except -1 nogil:
        """Improve the problem's incumbent and bound, within the given work."""
        cdef int64_t start = self.problem.clock.work, end = start + work
        cdef int64_t n_pairs = self.problem.source.n_pairs
        cdef int64_t turn = min(FIRST_TURN + TURN_PER_PAIR * n_pairs, LONG_SEARCH)
        cdef double bound = self.problem.bound, least = INFINITY
        cdef int outcome
        cdef bint is_fresh = False
        cdef Branching branching
        relaxation.reset()
        self.path.clear()
        while self.problem.clock.work < end and not self.problem.clock.expired:
            if self.problem.clock.work >= start + turn:
                self.improve_incumbent(turn, bound if self.path.empty() else self.path[0].bound)
                turn = 2 * (self.problem.clock.work - start)
                continue
            outcome = relaxation.solve(min(start + turn, end))
            bound = max(bound, relaxation.certify())
            if outcome == FAILED:
                break
            if outcome == PAUSED or self.refine(relaxation, outcome, bound):
                continue
            if not (self.problem.meets(bound) or is_fresh):
                # The LP solver is done, but its prices have drifted too far to prove it.
                relaxation.refresh()
                is_fresh = True
                continue
            is_fresh = False
            least = min(least, bound)
            if not self.backtrack(relaxation):
                break
            bound = self.path.back().bound
        # Every order lies in a closed node, the current one, or a half not yet searched.
        for branching in self.path:
            if not branching.is_last:
                least = min(least, branching.bound)
        self.problem.raise_bound(min(least, bound))
        if self.problem.loss == INFINITY:
            self.repair(turn)
        return 0

    cdef int refine(self, Relaxation relaxation, int outcome, double bound) except -1 nogil:
        """Cut or split the current node, unless it can be closed; say whether it stays open."""
        cdef int variable
        cdef bint value
        if outcome == CUT_OFF or self.problem.meets(bound):
            return False
        variable = self.choose_arc()
        if variable < 0:
            self.point.round_arcs(self.rounded.data())
            self.problem.offer(self.rounded.data())
            return False
        if self.cuts.separate():
            relaxation.separator.add_cuts(&self.cuts.found)
            return True
        value = self.point.values[variable] >= 0.5
        if self.path.empty():
            self.repair(FIRST_TURN // 8)
            if self.problem.meets(bound):
                return False
        self.path.push_back(Branching(variable, False, bound))
        relaxation.fix(variable, value)
        return True

    cdef int improve_incumbent(self, int64_t work_so_far, double root_bound) except -1 nogil:
        """The wider the gap, the less likely a proof, and the more work the local search gets."""
        self.repair(work_so_far // 16)
        if work_so_far >= LONG_SEARCH:
            self.local_search.anneal(
                work_so_far // (1 if root_bound < 0.9 * self.problem.loss else 4)
            )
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

    cdef int repair(self, int64_t work) except -1 nogil:
        self.point.round_arcs(self.rounded.data())
        return self.local_search.repair(self.rounded.data(), work)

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
