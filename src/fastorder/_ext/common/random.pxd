"""Random numbers that are the same on every run and platform."""

from libc.stdint cimport uint64_t


cdef inline uint64_t draw(uint64_t* state, uint64_t below) noexcept nogil:
    """One of 0 .. below - 1, for `below` up to 2^32, from a linear congruential generator."""
    state[0] = state[0] * 6364136223846793005ULL + 1442695040888963407ULL
    return (state[0] >> 32) * below >> 32
