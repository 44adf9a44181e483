# distutils: language = c++
"""Which search an instance gets, in which order, and for how much work."""

from libc.math cimport INFINITY

from .polytope.point cimport Point
from .problem cimport ANY_ORDER, PARTITION
from .subproblem cimport Subproblem

# Positions in SEARCHES.
cdef enum:
    UNPROVEN, SCREEN, HEIGHT_TWO, SIMPLEX, ASCENT, HIGHS, MILP, CUTS, TWINS, PIECES, ANNEALING

STAGES = (
    "unproven", "screen", "height-2", "simplex", "ascent", "highs", "milp", "cuts", "twins",
    "pieces",
)
# The annealing proves nothing. Tests leave it out, so that the cuts must find the optimum alone.
SEARCHES = (*STAGES, "annealing")

# Budgets in work.
cdef int64_t simplex_alone = 20_000
cdef int64_t light = 10_000_000
cdef int64_t light_per_pair = 1000
# For a ranking or a partition, whose conflicts are either very few or best left to the cuts.
cdef int64_t brief = 4_000_000
cdef int64_t brief_per_pair = 25
cdef int64_t most_brief_pairs = 130_000  # past this, to look for conflicts is not brief
cdef int64_t first_turn = 5_000_000
cdef int64_t longest_turn = 1_000_000_000
cdef int64_t native_search = 20_000_000_000

# The LPs are scaled to the incumbent, so one with this share of its loss calls for a new start.
cdef double far_better = 0.1

# A reduction pays if it leaves at most this share of the labels. It needs to spare fewer in a large
# ranking or partition, where little work is done before it and much after.
cdef double most_left = 0.75
cdef double most_left_if_large = 0.95
cdef int large = 128

# The annealing of a ranking or a partition. Its work is counted against that of the proof.
cdef double least_share = 0.2
cdef double most_share = 8
cdef double share_per_squared_gap = 30
cdef int64_t head_start_per_pair = 200  # until then, a wide gap says little
cdef int64_t enough_per_cube = 100  # of K; after that, a wide gap is the bound's fault
cdef int64_t first_run_per_pair = 20
cdef int64_t first_run_per_label = 2000
cdef double next_run = 0.3  # of all earlier ones together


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
            patience = UNLIMITED
        self.simplex = Simplex(point, patience, self.uses(CUTS))
        self.twins = Twins(self.problem)
        self.pieces = Pieces(self.problem)
        self.annealing = Annealing(self.problem)
        self.cut_search = CutSearch(
            self.problem, self.annealing if self.uses(ANNEALING) else None, self.local_search
        )
        self.lazy_lp = LazyLp(point, self.make_lp)
        return 0

    cdef int search(self, int64_t work) except -1 nogil:
        """Leave an incumbent in the problem, and return the stage that proved it optimal."""
        cdef int stage
        self.end = self.problem.clock.work + work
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
        if self.problem.loss >= self.problem.penalty:
            self.local_search.start(first_turn)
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
                self.branch_and_cut.run(self.lazy_lp, self.work_left())
        self.problem.clock.next_wake = next_wake

    cdef int search_height_two(self) except -1 nogil:
        """The two searches take turns, as each is far better than the other on some instances."""
        cdef int64_t turn = first_turn
        while turn <= native_search and self.is_open():
            if self.uses(HEIGHT_TWO) and turn > first_turn:
                self.role_search.run(turn)
                if self.problem.is_proven():
                    return HEIGHT_TWO
            if self.uses(SIMPLEX) or self.uses(ASCENT):
                self.branch_and_cut.run(self.simplex, turn)
                if self.problem.is_proven():
                    return SIMPLEX
            if turn == first_turn and self.search_pieces():
                return PIECES
            turn *= 8
        return UNPROVEN

    cdef int search_free_height(self) except -1 nogil:
        """The cut search reads every pair, so the sparse methods get longer if there are many."""
        cdef int64_t n_pairs = self.problem.source.n_pairs
        cdef bint has_shape = self.problem.shape != ANY_ORDER
        cdef bint is_tried = not has_shape or n_pairs <= most_brief_pairs
        cdef int64_t work = light + light_per_pair * n_pairs, n_changes
        cdef double loss = INFINITY
        cdef int stage = UNPROVEN
        if has_shape:
            work = brief + brief_per_pair * n_pairs
        if is_tried:
            stage = self.search_sparse(work)
        if stage == UNPROVEN and self.search_pieces():
            stage = PIECES
        if stage == UNPROVEN and self.search_merged():
            stage = TWINS
        if stage == UNPROVEN and has_shape and self.is_open():
            self.local_search.start(first_turn)
            n_changes = self.problem.n_changes
            self.problem.favour_incumbent()
            # With most conflicts gone, the sparse methods deserve another try.
            if not is_tried or 2 * self.problem.n_changes < n_changes:
                stage = self.search_sparse(2 * work)
        if stage != UNPROVEN:
            return stage
        if not self.uses(CUTS):
            return UNPROVEN
        if self.problem.loss == INFINITY:
            self.local_search.start(first_turn)
        self.began, self.annealed = self.problem.clock.work, 0
        while self.is_open() and self.problem.loss < far_better * loss:
            if has_shape:
                self.keep_pace()
                self.problem.favour_incumbent()
            loss = self.problem.loss
            self.problem.analyse_costs()
            if self.is_open():
                self.search_with_cuts(far_better * loss)
        return CUTS if self.problem.is_proven() else UNPROVEN

    cdef int search_sparse(self, int64_t work) except -1 nogil:
        if not (self.uses(SIMPLEX) or self.uses(ASCENT)):
            return UNPROVEN
        self.branch_and_cut.run(self.simplex, work if self.uses(CUTS) else native_search)
        if not self.problem.is_proven():
            return UNPROVEN
        return ASCENT if self.simplex.has_ascended else SIMPLEX

    cdef int search_merged(self) except -1 nogil:
        """Search with twins merged while that spares enough labels; say if it proves."""
        cdef bint has_groups = self.uses(TWINS) and self.is_open() and self.twins.find()
        while has_groups and self.is_far_smaller(<int> self.twins.groups.size()):
            self.twins.merge()
            with gil:
                self.search_subproblem(self.twins.merged.problem, 1 << TWINS, self.work_left())
            self.twins.take_result()
            has_groups = self.is_open() and self.twins.split()
        return self.problem.is_proven()

    cdef int search_pieces(self) except -1 nogil:
        """Search piece by piece, if that spares enough labels; say if it proves."""
        if not (self.uses(PIECES) and self.is_open()):
            return False
        if not self.is_far_smaller(self.pieces.find()):
            return False
        with gil:
            self.pieces.divide()
            self.take_turns()
            self.pieces.take_results()
            self.pieces.subproblems = None
        return self.problem.is_proven()

    cdef int take_turns(self) except -1:
        """Each piece gets an order, even if time is up. The last open one gets all work left."""
        cdef Subproblem piece
        cdef int64_t turn = 1, work, start
        cdef int left_out
        cdef list waiting = self.pieces.subproblems, unfinished
        while waiting:
            unfinished = []
            for piece in waiting:
                start, work = self.problem.clock.work, self.work_left()
                if unfinished or piece is not waiting[len(waiting) - 1]:
                    work = min(work, turn * (light + light_per_pair * piece.problem.source.n_pairs))
                # Dividing a piece again copies its costs again, so it must be far smaller.
                left_out = (piece.problem.n_labels > most_left * self.problem.n_labels) << PIECES
                self.search_subproblem(piece.problem, left_out, work)
                if not piece.problem.is_proven() and self.problem.clock.work >= start + work:
                    unfinished.append(piece)
            waiting = unfinished if self.is_open() else []
            turn *= 4
        return 0

    cdef int search_subproblem(self, Problem problem, int left_out, int64_t work) except -1:
        """On this problem's clock, and without the stages whose bits are in `left_out`."""
        cdef Stages stages = Stages(problem, (), self.make_lp, self.run_apart)
        stages.used = self.used & ~left_out
        problem.clock = self.problem.clock
        with nogil:
            stages.search(work)
        self.problem.clock = problem.clock
        return 0

    cdef int search_with_cuts(self, double least_loss) except -1 nogil:
        """The wider the gap, the less likely a proof, and the more work the annealing gets.

        It gets less after each turn in which it found nothing.
        """
        cdef int64_t turn = 2 * first_turn
        cdef double gap, loss, trust = 1
        if self.problem.shape == ANY_ORDER:
            self.annealing.reset()
        self.cut_search.reset()
        # From the ascent's prices, a partition's point may settle on thirds that no cut reaches.
        if self.uses(ASCENT) and self.problem.shape != PARTITION:
            self.cut_search.node.formulation.adopt(self.simplex.ascent)
        while self.is_open() and not self.cut_search.is_over and self.problem.loss >= least_loss:
            self.cut_search.run(turn)
            if self.problem.shape != ANY_ORDER:
                self.keep_pace()
            elif self.is_open() and self.uses(ANNEALING):
                gap = 1 - self.problem.bound / self.problem.loss
                loss = self.problem.loss
                self.annealing.run(<int64_t> (turn * trust * min(0.1 + 2 * gap, 1)))
                trust = 1 if self.problem.loss < loss else max(0.4 * trust, 0.1)
            turn = min(turn * 3 // 2, longest_turn)
        return 0

    cdef int keep_pace(self) except -1 nogil:
        """Anneal a ranking or a partition in runs of growing length, for its share of the work.

        A run gains nothing until it has cooled, and short runs lose little to a time limit.
        """
        cdef int64_t n_pairs = self.problem.source.n_pairs, start, proving
        cdef int64_t n_labels = self.problem.n_labels
        cdef int64_t shortest = first_run_per_pair * n_pairs + first_run_per_label * n_labels
        cdef int64_t enough = enough_per_cube * n_labels * n_labels * n_labels
        cdef double gap, share
        while self.is_open() and self.uses(ANNEALING):
            start = self.problem.clock.work
            proving = start - self.began - self.annealed
            gap = 1 - self.problem.bound / self.problem.loss
            share = least_share
            if proving > first_turn + head_start_per_pair * n_pairs and self.annealed < enough:
                share = min(least_share + share_per_squared_gap * gap * gap, most_share)
            if self.annealed > share * proving:
                break
            self.local_search.anneal(max(shortest, <int64_t> (self.annealed * next_run)))
            self.annealed += self.problem.clock.work - start
        return 0

    cdef bint is_far_smaller(self, int n_labels) noexcept nogil:
        if self.problem.shape != ANY_ORDER and self.problem.n_labels > large:
            return n_labels <= most_left_if_large * self.problem.n_labels
        return n_labels <= most_left * self.problem.n_labels

    cdef bint is_open(self) noexcept nogil:
        return self.work_left() > 0 and not (self.problem.is_proven() or self.problem.clock.expired)

    cdef int64_t work_left(self) noexcept nogil:
        return self.end - self.problem.clock.work

    cdef bint uses(self, int stage) noexcept nogil:
        return self.used >> stage & 1
