# distutils: language = c++
"""Shares the instances of a batch among any number of threads."""

import numpy as np

from cpython.exc cimport PyErr_CheckSignals
from libc.math cimport INFINITY, isnan
from libc.stdint cimport int64_t, uint8_t, uintptr_t
from libcpp.atomic cimport atomic

from ..common.clock cimport WAKE_MILLISECONDS, now, read_time
from .problem cimport Problem
from .screen cimport HAMMING, REWARD, SCORES, SUBSET, Source
from .stages cimport UNLIMITED, Stages

cdef dict SCORINGS = {"hamming": HAMMING, "subset": SUBSET, "reward": REWARD, "scores": SCORES}

# A thread claims several instances at a time only while they are this quick. That spares quick
# ones the traffic between cores, and leaves little waiting behind a slow one.
cdef double claim_seconds = 1e-4
cdef int64_t largest_claim = 16


cdef class Batch:
    """The input, the results, and the instances that no thread has claimed yet."""

    cdef Source source
    cdef object values, reward, stages
    cdef object tick, error
    cdef int n_labels
    cdef bint height_two
    cdef const int64_t[::1] chosen
    cdef double time_limit, deadline, grace
    cdef atomic[int64_t] claimed, finished, unproven
    cdef atomic[int] stopped, invalid
    cdef uint8_t[:, ::1] states
    cdef double[::1] objective, bound, seconds
    cdef uint8_t[::1] stage

    def __cinit__(
        self, values, *, const int64_t[::1] chosen, int n_labels, int n_states, bint height_two,
        str scoring, const double[:, :, ::1] reward, limits, stages, bint use_avx2, results,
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
        self.chosen, self.n_labels, self.height_two = chosen, n_labels, height_two
        self.time_limit, self.grace = limits.each, limits.grace
        self.deadline = now() + limits.seconds_left()
        self.stages = stages
        self.states, self.objective, self.bound = results.states, results.objective, results.bound
        self.stage, self.seconds = results.stage, results.seconds
        self.claimed.store(0)
        self.finished.store(0)
        self.unproven.store(0)
        self.stopped.store(0)
        self.invalid.store(0)

    @property
    def n_finished(self):
        return self.finished.load()

    @property
    def n_unproven(self):
        return self.unproven.load()

    @property
    def is_invalid(self):
        """Whether some instance's input was refused or its objective overflowed."""
        return bool(self.invalid.load())

    def is_stopped(self):
        return bool(self.stopped.load())

    def stop(self):
        self.stopped.store(1)

    def work(self, make_lp, run_apart, tick=None):
        """Solve instances until none is left, and return the searches. Once for each thread.

        `run_apart` calls a function on a thread that HiGHS may use. A lone thread may give `tick`,
        to be called ten times a second. An error there, or Ctrl-C, stops the batch and is raised.
        """
        cdef Problem problem = Problem()
        problem.prepare(self.source, self.n_labels, self.height_two, self.grace, &self.stopped)
        cdef Stages stages = Stages(problem, self.stages, make_lp, run_apart)
        cdef int64_t n = self.states.shape[0], instance, start, end
        cdef int64_t group = 1
        cdef double began, time
        self.tick = tick
        problem.clock.wake, problem.clock.sleeper = wake, <void*> self
        problem.clock.next_wake = INFINITY if tick is None else now() + WAKE_MILLISECONDS / 1000.0
        with nogil:
            while not self.stopped.load():
                start = self.claimed.fetch_add(group)
                end = min(start + group, n)
                if start >= n:
                    break
                began = time = read_time(&problem.clock)
                for instance in range(start, end):
                    if not self.stopped.load():
                        self.solve(problem, stages, instance, time)
                        time += self.seconds[instance]
                self.finished.fetch_add(end - start)
                if time - began < claim_seconds:
                    group = min(2 * group, largest_claim)
                else:
                    group = max(group // 2, 1) if time - began < 10 * claim_seconds else 1
        self.tick = None
        if self.error is not None:
            raise self.error
        return stages

    cdef int solve(
        self, Problem problem, Stages stages, int64_t instance, double start
    ) except -1 nogil:
        cdef double deadline = min(start + self.time_limit, self.deadline)
        cdef uint8_t* states = &self.states[instance, 0] if self.n_labels > 1 else NULL
        if not problem.load(self.chosen[instance], states, deadline):
            return self.refuse()
        self.stage[instance] = stages.search(UNLIMITED)
        self.objective[instance] = problem.write_order(states)
        self.bound[instance] = problem.objective_bound(self.objective[instance])
        self.seconds[instance] = now() - start
        if not self.stage[instance]:
            self.unproven.fetch_add(1)
        return self.refuse() if isnan(self.objective[instance]) else 0

    cdef int refuse(self) noexcept nogil:
        self.invalid.store(1)
        self.stopped.store(1)
        return 0


cdef void wake(void* sleeper) noexcept with gil:
    cdef Batch batch = <Batch> sleeper
    try:
        PyErr_CheckSignals()
        batch.tick()
    except BaseException as error:
        batch.error = error
        batch.stopped.store(1)
