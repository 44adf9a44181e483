"""The two limits on a search.

Work is counted in units of roughly a nanosecond, and every choice that a search makes depends on
work alone, so results do not depend on load. Time and Ctrl-C can only end a search.
"""

from libc.stdint cimport int64_t
from libcpp.atomic cimport atomic

cdef extern from * nogil:
    """
    #include <chrono>
    static inline double fastorder_now() {
        using namespace std::chrono;
        return duration<double>(steady_clock::now().time_since_epoch()).count();
    }
    """
    double now "fastorder_now"()

cdef enum:
    WORK_BETWEEN_POLLS = 50_000
    WAKE_MILLISECONDS = 100

cdef struct Clock:
    int64_t work
    int64_t next_poll
    double deadline
    double grace  # the seconds that a first order may take, whatever the deadline
    bint expired
    atomic[int]* stopped
    # A search on the caller's own thread calls `wake(sleeper)` now and then, to let Ctrl-C in.
    double next_wake
    void (*wake)(void*) noexcept nogil
    void* sleeper


cdef inline void start_clock(Clock* clock, double deadline) noexcept nogil:
    clock.work = 0
    clock.deadline = deadline
    clock.expired = False
    clock.next_poll = WORK_BETWEEN_POLLS


cdef inline double read_time(Clock* clock) noexcept nogil:
    cdef double time = now()
    if time >= clock.next_wake:
        clock.wake(clock.sleeper)
        clock.next_wake = now() + WAKE_MILLISECONDS / 1000.0
    return time


cdef inline bint poll(Clock* clock) noexcept nogil:
    clock.next_poll = clock.work + WORK_BETWEEN_POLLS
    clock.expired = read_time(clock) >= clock.deadline or clock.stopped.load()
    return clock.expired


cdef inline bint spend(Clock* clock, int64_t work) noexcept nogil:
    """Count work, and say whether the search must end."""
    clock.work += work
    return poll(clock) if clock.work >= clock.next_poll else clock.expired
