"""Appending a struct to a vector in place."""

from libcpp.vector cimport vector

cdef extern from * nogil:
    """
    template <typename T> static inline T* fastorder_extend(std::vector<T>& items) {
        items.emplace_back();
        return &items.back();
    }
    """
    # `push_back` takes a struct that was just written field by field, and reading it back whole
    # stalls the processor. `extend(items)[0] = ...` writes the fields where they belong.
    T* extend "fastorder_extend"[T](vector[T]& items) except +
