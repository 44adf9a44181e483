# distutils: language = c++
"""Which search an instance gets, in which order, and for how much work."""

from libc.math cimport INFINITY
from libc.stdint cimport INT64_MAX, int64_t

from .polytope.point cimport Point

# Positions in SEARCHES.
cdef enum:
    UNPROVEN, SCREEN, HEIGHT_TWO, SIMPLEX, ASCENT, HIGHS, MILP, CUTS, TWINS, ANNEALING

STAGES = ("unproven", "screen", "height-2", "simplex", "ascent", "highs", "milp", "cuts", "twins")
# The annealing proves nothing. Tests leave it out, so that the cuts must find the optimum alone.
SEARCHES = (*STAGES, "annealing")

# Budgets in work.
cdef int64_t simplex_alone = 20_000
cdef int64_t light = 10_000_000
cdef int64_t light_per_pair = 1000
cdef int64_t first_turn = 5_000_000
cdef int64_t longest_turn = 1_000_000_000
cdef int64_t native_search = 20_000_000_000
cdef int64_t unlimited = INT64_MAX // 4

# The LPs are scaled to the incumbent, so one with this share of its loss calls for a new start.
cdef double far_better = 0.1


cdef class Stages:
    """One thread's searches, whose memory is used again for each of its instances."""

    def __cinit__(self, Problem problem, names, make_lp, run_apart):
        self.problem, self.make_lp, self.run_apart = problem, make_lp, run_apart
        for name in names:
            self.used |= 1 << SEARCHES.index(name)
        self.role_search = HeightTwoSearch(problem)

    cdef int build(self) except -1:
        """The searches that many batches never need."""
        point = Point(self.problem)
        self.local_search = LocalSearch(self.problem)
        self.branch_and_cut = BranchAndCut(point, self.local_search)
        patience = simplex_alone if self.uses(SIMPLEX) else 0
        # The ascent prices clauses, which say nothing of the roles that height 2 is about.
        if self.problem.height_two or not self.uses(ASCENT):
            patience = unlimited
        self.simplex = Simplex(point, patience, self.uses(CUTS))
        self.twins = Twins(self.problem)
        self.annealing = Annealing(self.problem)
        self.cut_search = CutSearch(self.problem, self.annealing if self.uses(ANNEALING) else None)
        self.lazy_lp = LazyLp(point, self.make_lp)
        return 0

    cdef int search(self) except -1 nogil:
        """Leave an incumbent in the problem, and return the stage that proved it optimal."""
        cdef int stage
        if self.problem.bound == INFINITY:
            self.problem.passes_screen()
            return SCREEN
        if self.uses(SCREEN) and self.problem.passes_screen():
            return SCREEN
        if self.problem.height_two and self.uses(HEIGHT_TWO):
            self.role_search.run(first_turn)
            if self.problem.is_proven():
                return HEIGHT_TWO
        if self.lazy_lp is None:
            with gil:
                self.build()
        self.problem.expand()
        self.local_search.reset()
        stage = self.search_height_two() if self.problem.height_two else self.search_free_height()
        if stage != UNPROVEN:
            return stage
        if self.problem.loss == INFINITY:
            self.local_search.repair(self.problem.wanted.data(), first_turn)
        if not self.uses(HIGHS):
            return UNPROVEN
        if self.is_open():
            with gil:
                self.run_apart(self.search_with_highs)
        return HIGHS if self.problem.is_proven() else UNPROVEN

    def search_with_highs(self):
        """This is never on the caller's thread, so it leaves Ctrl-C to the thread that waits."""
        cdef double loss = INFINITY, next_wake = self.problem.clock.next_wake
        self.problem.clock.next_wake = INFINITY
        with nogil:
            while self.is_open() and self.problem.loss < far_better * loss:
                loss = self.problem.loss
                self.branch_and_cut.run(self.lazy_lp, unlimited)
        self.problem.clock.next_wake = next_wake

    cdef int search_height_two(self) except -1 nogil:
        """The two searches take turns, as each is far better than the other on some instances."""
        cdef int64_t turn = first_turn
        while turn <= native_search and not self.problem.clock.expired:
            if self.uses(HEIGHT_TWO) and turn > first_turn:
                self.role_search.run(turn)
                if self.problem.is_proven():
                    return HEIGHT_TWO
            if self.uses(SIMPLEX) or self.uses(ASCENT):
                self.branch_and_cut.run(self.simplex, turn)
                if self.problem.is_proven():
                    return SIMPLEX
            turn *= 8
        return UNPROVEN

    cdef int search_free_height(self) except -1 nogil:
        """The cut search reads every pair, so the sparse methods get longer if there are many."""
        cdef int64_t work = light + light_per_pair * self.problem.source.n_pairs
        cdef double loss = INFINITY
        if self.uses(SIMPLEX) or self.uses(ASCENT):
            self.branch_and_cut.run(self.simplex, work if self.uses(CUTS) else native_search)
            if self.problem.is_proven():
                return ASCENT if self.simplex.has_ascended else SIMPLEX
        if self.uses(TWINS) and self.is_open() and self.search_merged():
            return TWINS
        if not self.uses(CUTS):
            return UNPROVEN
        if self.problem.loss == INFINITY:
            self.local_search.repair(self.problem.wanted.data(), first_turn)
        while self.is_open() and self.problem.loss < far_better * loss:
            loss = self.problem.loss
            self.problem.analyse_costs()
            if self.is_open():
                self.search_with_cuts(far_better * loss)
        return CUTS if self.problem.is_proven() else UNPROVEN

    cdef int search_merged(self) except -1 nogil:
        """Search with twins merged while that spares a quarter of the labels; say if it proves."""
        cdef bint has_groups = self.twins.find()
        while has_groups and 4 * <int> self.twins.groups.size() <= 3 * self.problem.n_labels:
            with gil:
                self.twins.merge()
                self.merged_stages = Stages(self.twins.merged, (), self.make_lp, self.run_apart)
            self.merged_stages.used = self.used & ~(1 << TWINS)
            self.merged_stages.search()
            self.twins.take_result()
            has_groups = self.is_open() and self.twins.split()
        return self.problem.is_proven()

    cdef int search_with_cuts(self, double least_loss) except -1 nogil:
        """The wider the gap, the less likely a proof, and the more work the annealing gets.

        It gets less after each turn in which it found nothing.
        """
        cdef int64_t turn = 2 * first_turn
        cdef double gap, loss, trust = 1
        self.annealing.reset()
        self.cut_search.reset()
        if self.uses(ASCENT):
            self.cut_search.node.formulation.adopt(self.simplex.ascent)
        while self.is_open() and not self.cut_search.is_over and self.problem.loss >= least_loss:
            self.cut_search.run(turn)
            if self.is_open() and self.uses(ANNEALING):
                gap = 1 - self.problem.bound / self.problem.loss
                loss = self.problem.loss
                self.annealing.run(<int64_t> (turn * trust * min(0.1 + 2 * gap, 1)))
                trust = 1 if self.problem.loss < loss else max(0.4 * trust, 0.1)
            turn = min(turn * 3 // 2, longest_turn)
        return 0

    cdef bint is_open(self) noexcept nogil:
        return not (self.problem.is_proven() or self.problem.clock.expired)

    cdef bint uses(self, int stage) noexcept nogil:
        return self.used >> stage & 1
