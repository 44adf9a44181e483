# distutils: language = c++
"""Takes each instance of a batch through the stages, on any number of threads."""

import numpy as np

from libc.math cimport INFINITY
from libc.stdint cimport INT64_MAX, int64_t, uint8_t, uintptr_t
from libcpp.atomic cimport atomic

from .branch cimport BranchAndCut
from .clock cimport now, set_deadline
from .height_two cimport HeightTwoSearch
from .lazy_lp cimport LazyLp
from .local_search cimport LocalSearch
from .point cimport Point
from .problem cimport Problem
from .screen cimport HAMMING, REWARD, SCORES, SUBSET, Source
from .simplex cimport Simplex

# Positions in STAGES.
cdef enum:
    UNPROVEN, SCREEN, HEIGHT_TWO, SIMPLEX, ASCENT, HIGHS

STAGES = ("unproven", "screen", "height-2", "simplex", "ascent", "highs", "milp")

cdef dict SCORINGS = {"hamming": HAMMING, "subset": SUBSET, "reward": REWARD, "scores": SCORES}

# Budgets in work. Under height 2 the role search and the simplex method take turns, as each is
# far better than the other on some instances.
cdef int64_t simplex_alone = 100_000
cdef int64_t first_turn = 5_000_000
cdef int64_t native_search = 20_000_000_000
cdef int64_t unlimited = INT64_MAX // 4

# A thread claims several instances at a time only while they are this quick. That spares quick
# ones the traffic between cores, and leaves little waiting behind a slow one.
cdef double claim_seconds = 1e-4
cdef int64_t largest_claim = 16


cdef class Batch:
    """The input, the results, and the instances that no thread has claimed yet."""

    cdef Source source
    cdef object values, reward
    cdef int n_labels, stages
    cdef bint height_two
    cdef double time_limit
    cdef atomic[int64_t] claimed, finished
    cdef atomic[int] stopped, invalid
    cdef uint8_t[:, ::1] states
    cdef double[::1] objective, gap, seconds
    cdef uint8_t[::1] stage

    def __cinit__(
        self, values, *, int n_labels, int n_states, bint height_two, str scoring,
        const double[:, :, ::1] reward, double time_limit, stages, bint use_avx2, results,
    ):
        self.values, self.reward = values, reward
        self.source = Source(
            data=<const char*> <uintptr_t> values.__array_interface__["data"][0],
            n_pairs=values.shape[1],
            instance_stride=values.strides[0],
            pair_stride=values.strides[1],
            state_stride=values.strides[2],
            n_columns=values.shape[2],
            n_states=n_states,
            is_double=values.dtype == np.float64,
            use_avx2=use_avx2 and values[:1].flags.c_contiguous,
            scoring=SCORINGS[scoring],
            reward=NULL,
            reward_stride=0,
        )
        if reward is not None and reward.shape[0]:
            self.source.reward = &reward[0, 0, 0]
            self.source.reward_stride = n_states * n_states if reward.shape[0] > 1 else 0
        self.n_labels, self.height_two, self.time_limit = n_labels, height_two, time_limit
        self.stages = 0
        for name in stages:
            self.stages |= 1 << STAGES.index(name)
        self.states, self.objective, self.gap = results.states, results.objective, results.gap
        self.stage, self.seconds = results.stage, results.seconds
        self.claimed.store(0)
        self.finished.store(0)
        self.stopped.store(0)
        self.invalid.store(0)

    @property
    def n_finished(self):
        return self.finished.load()

    @property
    def is_invalid(self):
        """Whether some instance's input was refused, which stops the batch."""
        return bool(self.invalid.load())

    def is_stopped(self):
        return bool(self.stopped.load())

    def stop(self):
        self.stopped.store(1)

    def work(self, make_lp):
        """Solve instances until none is left. Each thread calls this once."""
        cdef Workspace workspace = Workspace(self, make_lp)
        cdef int64_t n = self.states.shape[0], instance, start, end
        cdef int64_t group = 1
        cdef double began
        with nogil:
            while not self.stopped.load():
                start = self.claimed.fetch_add(group)
                end = min(start + group, n)
                if start >= n:
                    break
                began = now()
                for instance in range(start, end):
                    if not self.stopped.load():
                        workspace.solve(instance)
                self.finished.fetch_add(end - start)
                if now() - began < claim_seconds:
                    group = min(2 * group, largest_claim)
                else:
                    group = max(group // 2, 1) if now() - began < 10 * claim_seconds else 1


cdef class Workspace:
    """One thread's memory, used again for each of its instances."""

    cdef Batch batch
    cdef Problem problem
    cdef LocalSearch local_search
    cdef HeightTwoSearch role_search
    cdef BranchAndCut branch_and_cut
    cdef Simplex simplex
    cdef LazyLp lazy_lp

    def __cinit__(self, Batch batch, make_lp):
        self.batch = batch
        self.problem = Problem()
        self.problem.prepare(batch.source, batch.n_labels, batch.height_two)
        self.problem.clock.stopped = &batch.stopped
        point = Point(self.problem)
        self.local_search = LocalSearch(self.problem)
        self.role_search = HeightTwoSearch(self.problem)
        self.branch_and_cut = BranchAndCut(point, self.local_search)
        patience = simplex_alone if self.uses(SIMPLEX) else 0
        self.simplex = Simplex(
            point, patience if self.uses(ASCENT) and not batch.height_two else unlimited
        )
        self.lazy_lp = LazyLp(point, make_lp)

    cdef int solve(self, int64_t instance) except -1 nogil:
        cdef double start = now()
        cdef uint8_t* states = &self.batch.states[instance, 0] if self.batch.n_labels > 1 else NULL
        self.problem.clock.work = 0
        set_deadline(&self.problem.clock, start + self.batch.time_limit)
        if not self.problem.load(instance, states):
            self.batch.invalid.store(1)
            self.batch.stopped.store(1)
            return 0
        self.local_search.reset()
        self.batch.stage[instance] = self.search()
        self.batch.objective[instance] = self.problem.write_order(states)
        self.batch.gap[instance] = (
            max(0, self.problem.loss - self.problem.bound) / self.problem.scale
        )
        self.batch.seconds[instance] = now() - start
        return 0

    cdef int search(self) except -1 nogil:
        """Leave an incumbent in the problem, and return the stage that proved it optimal."""
        cdef int64_t turn = first_turn if self.batch.height_two else native_search
        cdef double loss = INFINITY
        if self.uses(SCREEN) and self.problem.passes_screen():
            return SCREEN
        while turn <= native_search and not self.problem.clock.expired:
            if self.batch.height_two and self.uses(HEIGHT_TWO):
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
        return self.batch.stages >> stage & 1
