# distutils: language = c++
"""The strong components of a graph on the labels, by Kosaraju's two depth-first searches."""

cimport cython
from libcpp.algorithm cimport sort

from ..common.bits cimport clear_arcs, has_bit, lowest_bit, put_bit
from .arcs cimport reverse_arcs


@cython.final
cdef class Components:
    def __cinit__(self, int n_labels):
        self.n_labels, self.width = n_labels, (n_labels + 63) // 64

    cdef int clear(self) except -1 nogil:
        self.arcs.resize(self.n_labels * self.width)
        clear_arcs(self.arcs.data(), self.n_labels, self.width)
        return 0

    cdef int find(self) except -1 nogil:
        cdef vector[word_t] reversed_arcs
        cdef vector[int] finished
        cdef int label, index, start
        self.unseen.assign(self.width, ~(<word_t> 0))
        for label in range(self.n_labels):
            if has_bit(self.unseen.data(), label):
                self.explore(self.arcs.data(), label, &finished)
        reversed_arcs.resize(self.arcs.size())
        reverse_arcs(self.arcs.data(), reversed_arcs.data(), self.n_labels, self.width)
        self.unseen.assign(self.width, ~(<word_t> 0))
        self.labels.clear()
        self.starts.assign(1, 0)
        self.largest = 0
        for index in reversed(range(self.n_labels)):
            if has_bit(self.unseen.data(), finished[index]):
                start = self.starts.back()
                self.explore(reversed_arcs.data(), finished[index], &self.labels)
                sort(self.labels.begin() + start, self.labels.end())
                self.starts.push_back(<int> self.labels.size())
                self.largest = max(self.largest, self.starts.back() - start)
        return 0

    cdef int explore(self, const word_t* arcs, int root, vector[int]* finished) except -1 nogil:
        """Append the unseen labels that the root leads to, each after those that it leads to."""
        cdef int64_t word
        cdef word_t heads
        cdef int label
        self.path.assign(1, root)
        while not self.path.empty():
            label = self.path.back()
            put_bit(self.unseen.data(), label, False)
            for word in range(self.width):
                heads = arcs[label * self.width + word] & self.unseen[word]
                if heads:
                    self.path.push_back(<int> (64 * word) + lowest_bit(heads))
                    break
            else:
                finished.push_back(label)
                self.path.pop_back()
        return 0

    cdef int write_chain(self, word_t* arcs, bint ties) except -1 nogil:
        """Put each component over all later ones, and tie its labels if asked to."""
        cdef vector[word_t] later
        cdef int component, index, label
        cdef int64_t word
        later.resize(self.width)
        for component in reversed(range(<int> self.starts.size() - 1)):
            for index in range(self.starts[component], self.starts[component + 1]):
                label = self.labels[index]
                for word in range(self.width):
                    arcs[label * self.width + word] = later[word]
                put_bit(arcs + label * self.width, label, True)
            for index in range(self.starts[component], self.starts[component + 1]):
                put_bit(later.data(), self.labels[index], True)
            if ties:
                for index in range(self.starts[component], self.starts[component + 1]):
                    for word in range(self.width):
                        arcs[self.labels[index] * self.width + word] = later[word]
        return 0
