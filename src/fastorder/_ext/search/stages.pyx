# distutils: language = c++
"""Which search an instance gets, in which order, and for how much work."""

from libc.math cimport INFINITY
from libc.stdint cimport INT64_MAX, int64_t

from .point cimport Point

# Positions in STAGES.
cdef enum:
    UNPROVEN, SCREEN, HEIGHT_TWO, SIMPLEX, ASCENT, HIGHS

STAGES = ("unproven", "screen", "height-2", "simplex", "ascent", "highs", "milp")

# Budgets in work. Under height 2 the role search and the simplex method take turns, as each is
# far better than the other on some instances.
cdef int64_t simplex_alone = 100_000
cdef int64_t first_turn = 5_000_000
cdef int64_t native_search = 20_000_000_000
cdef int64_t unlimited = INT64_MAX // 4


cdef class Stages:
    """One thread's searches, whose memory is used again for each of its instances."""

    def __cinit__(self, Problem problem, names, make_lp):
        self.problem = problem
        for name in names:
            self.used |= 1 << STAGES.index(name)
        point = Point(problem)
        self.local_search = LocalSearch(problem)
        self.role_search = HeightTwoSearch(problem)
        self.branch_and_cut = BranchAndCut(point, self.local_search)
        patience = simplex_alone if self.uses(SIMPLEX) else 0
        # The ascent prices clauses, which say nothing of the roles that height 2 is about.
        self.simplex = Simplex(
            point, patience if self.uses(ASCENT) and not problem.height_two else unlimited
        )
        self.lazy_lp = LazyLp(point, make_lp)

    cdef int search(self) except -1 nogil:
        """Leave an incumbent in the problem, and return the stage that proved it optimal."""
        cdef int64_t turn = first_turn if self.problem.height_two else native_search
        cdef double loss = INFINITY
        self.local_search.reset()
        if self.problem.bound == INFINITY:
            self.problem.passes_screen()
            return SCREEN
        if self.uses(SCREEN) and self.problem.passes_screen():
            return SCREEN
        while turn <= native_search and not self.problem.clock.expired:
            if self.problem.height_two and self.uses(HEIGHT_TWO):
                self.role_search.run(turn)
                if self.problem.is_proven():
                    return HEIGHT_TWO
            if self.uses(SIMPLEX) or self.uses(ASCENT):
                self.branch_and_cut.run(self.simplex, turn)
                if self.problem.is_proven():
                    return ASCENT if self.simplex.has_ascended else SIMPLEX
            turn *= 8
        if self.problem.loss == INFINITY:
            self.local_search.repair(self.problem.wanted.data(), first_turn)
        # The LP is scaled to the incumbent, so a far better incumbent calls for another round.
        while self.uses(HIGHS) and self.problem.loss < 0.1 * loss:
            loss = self.problem.loss
            if not (self.problem.is_proven() or self.problem.clock.expired):
                self.branch_and_cut.run(self.lazy_lp, unlimited)
            if self.problem.is_proven():
                return HIGHS
        return UNPROVEN

    cdef bint uses(self, int stage) noexcept nogil:
        return self.used >> stage & 1
