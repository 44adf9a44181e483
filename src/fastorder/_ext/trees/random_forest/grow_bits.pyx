# distutils: language = c++
"""Growing trees where no feature has more than two values.

A frame is a list of rows, each in as many slots as its weight, with the set of slots that have
each feature's higher value. A node is a set of slots, so a candidate costs ANDs and popcounts.
A node that fills little of a wide frame gets a frame of its own, one level down.
"""

cimport cython
from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t
from libc.string cimport memset
from libcpp.vector cimport vector

from ...common.bits cimport lowest_bit
from .draws cimport candidate, draw_all, next_feature, settle
from .grow cimport MAX_STATES, Choice, Gap, Grower, Node, Sample, Tally, total_weight
from .grow_vectors cimport NodeBits

cdef enum:
    LINE = 8  # words; sets are padded to whole lines

# A frame of more slots than this has a level below it, of this share of them.
cdef int64_t WIDE = 2048
cdef int64_t SHRINK = 8
# Reading this many lines of rows costs as much as one guess that a feature varies.
cdef int64_t LINES_PER_DRAW = 6

cdef struct Frame:
    int64_t capacity
    int64_t n_slots
    int64_t n_words
    int64_t stride  # between sets
    int32_t* rows  # of X
    int32_t* places  # in the sample
    uint64_t* features
    uint64_t* states
    uint64_t* firsts  # one slot of each row

cdef struct Word:
    uint64_t bits
    const int32_t* rows


cdef inline int64_t padded_words(int64_t n_bits) noexcept nogil:
    return (n_bits + 64 * LINE - 1) // (64 * LINE) * LINE


@cython.final
cdef class BitGrower(Grower):
    """`table` has each row's set of the features at their `highs`, in whole lines of words."""

    cdef const uint64_t[:, ::1] table
    cdef const float[::1] lows, highs
    cdef vector[Frame] frames
    cdef const uint8_t* states
    cdef int32_t n_sampled
    # The sets of the waiting nodes, and the set of the present one last.
    cdef uint64_t* stack
    cdef uint64_t* varying
    cdef Word* node_words
    cdef int32_t* node_rows
    # The weight of each state that each candidate sends left, and its score.
    cdef int32_t* lefts
    cdef double* scores

    def __init__(self, table, lows, highs, path, stop):
        self.table, self.lows, self.highs = table, lows, highs
        if len(lows) != len(highs) or self.table.shape[1] != padded_words(len(lows)):
            raise ValueError("the table must have a bit for each feature")
        super().__init__(len(table), len(lows), path, stop)

    cdef int prepare(self, int64_t n_rows, int64_t weight) except -1:
        cdef int64_t n_features = self.draws.n_features, max_features = self.draws.max_features
        cdef Frame frame
        frame.capacity = weight
        while True:
            frame.stride = padded_words(frame.capacity)
            frame.rows = <int32_t*> self.allocate(4 * frame.capacity)
            frame.places = <int32_t*> self.allocate(4 * frame.capacity)
            frame.features = <uint64_t*> self.allocate(8 * frame.stride * (n_features + 63))
            frame.states = <uint64_t*> self.allocate(8 * frame.stride * MAX_STATES)
            frame.firsts = <uint64_t*> self.allocate(8 * frame.stride)
            self.frames.push_back(frame)
            if frame.capacity <= WIDE:
                break
            frame.capacity //= SHRINK
        # A path down a tree tests a feature once at most.
        self.stack = <uint64_t*> self.allocate(
            8 * padded_words(weight) * (min(n_features, n_rows) + 1)
        )
        self.varying = <uint64_t*> self.allocate(8 * self.table.shape[1])
        self.node_words = <Word*> self.allocate(sizeof(Word) * padded_words(weight))
        self.node_rows = <int32_t*> self.allocate(4 * n_rows)
        self.lefts = <int32_t*> self.allocate(4 * MAX_STATES * max_features)
        self.scores = <double*> self.allocate(8 * max_features)
        return 0

    cdef void load_sample(self, const Sample* sample) noexcept nogil:
        cdef Frame* frame = &self.frames[0]
        cdef int64_t place, slot = 0
        self.n_sampled = 0
        for place in range(sample.n_rows):
            self.n_sampled += sample.weights[place] > 0
            for _ in range(sample.weights[place]):
                frame.rows[slot], frame.places[slot] = sample.rows[place], place
                slot += 1
        self.fill_frame(frame, slot)

    cdef void load_target(self, const uint8_t* states, Tally* root) noexcept nogil:
        cdef Frame* frame = &self.frames[0]
        cdef NodeBits node
        cdef int32_t counts[4]
        cdef int state
        self.states = states
        self.fill_states(frame, self.stack)
        node.members, node.n_words, node.n_subsets = self.stack, frame.n_words, 0
        for state in range(MAX_STATES):
            self.vectors.count_bits(&node, frame.states + state * frame.stride, counts)
            root.weights[state] = counts[0]
        root.n_rows = self.n_sampled

    cdef void fill_frame(self, Frame* frame, int64_t n_slots) noexcept nogil:
        """Make the sets that follow from a frame's rows."""
        cdef int64_t slot, first, step = 64 * 64 * LINE
        frame.n_slots = n_slots
        frame.n_words = (n_slots + 63) // 64
        frame.stride = padded_words(n_slots)
        memset(frame.firsts, 0, 8 * frame.stride)
        for slot in range(n_slots):
            frame.firsts[slot >> 6] |= <uint64_t> (
                slot == 0 or frame.places[slot] != frame.places[slot - 1]
            ) << (slot & 63)
        first = 0
        while first < n_slots and not self.stop[0]:
            self.vectors.transpose(
                &self.table[0, 0], self.draws.n_features, frame.rows + first,
                min(step, n_slots - first), frame.features + first // 64, frame.stride,
            )
            first += step

    cdef void fill_states(self, Frame* frame, uint64_t* everything) noexcept nogil:
        """Make a frame's set of each state, and the set of all its slots."""
        cdef int64_t word, slot, n_bits, stride = frame.stride
        cdef uint64_t odd, upper, state, used
        memset(everything, 0, 8 * stride)
        for word in range(frame.n_words):
            n_bits = min(64, frame.n_slots - 64 * word)
            odd = upper = 0
            for slot in range(64 * word + n_bits - 1, 64 * word - 1, -1):
                state = self.states[frame.places[slot]]
                odd, upper = 2 * odd + (state & 1), 2 * upper + (state >> 1)
            everything[word] = used = ~(<uint64_t> 0) >> (64 - n_bits)
            frame.states[word] = used & ~(odd | upper)
            frame.states[stride + word] = odd & ~upper
            frame.states[2 * stride + word] = upper & ~odd
            frame.states[3 * stride + word] = odd & upper

    cdef void reframe(self, Node* node) noexcept nogil:
        """Move a node to the next level, where no waiting node is: those are all higher up."""
        cdef const Frame* old = &self.frames[node.level]
        cdef Frame* frame = &self.frames[node.level + 1]
        cdef uint64_t* members = self.stack + node.start
        cdef uint64_t bits
        cdef int64_t word, slot, n_slots = 0
        for word in range(old.n_words):
            bits = members[word]
            while bits:
                slot = 64 * word + lowest_bit(bits)
                bits &= bits - 1
                frame.rows[n_slots], frame.places[n_slots] = old.rows[slot], old.places[slot]
                n_slots += 1
        self.fill_frame(frame, n_slots)
        self.fill_states(frame, members)
        node.level += 1

    cdef void find_varying(
        self, const Frame* frame, const uint64_t* members, int64_t n_rows
    ) noexcept nogil:
        # The empty words go first, so that neither loop has a branch to guess.
        cdef Word* words = self.node_words
        cdef int64_t k, n_words = 0
        cdef uint64_t bits
        for k in range(frame.n_words):
            bits = members[k] & frame.firsts[k]
            words[n_words] = Word(bits, frame.rows + 64 * k)
            n_words += bits != 0
        for k in range(n_rows):
            bits = words.bits
            self.node_rows[k] = words.rows[lowest_bit(bits)]
            words.bits = bits = bits & (bits - 1)
            words += bits == 0
        self.vectors.find_varying(
            &self.table[0, 0], self.table.shape[1], self.node_rows, n_rows, self.varying
        )

    cdef bint choose(self, Node* node, Choice* choice) noexcept nogil:
        cdef int32_t weight = total_weight(&node.tally)
        if (
            node.level + 1 < <int64_t> self.frames.size()
            and self.frames[node.level].n_slots > WIDE
            and weight <= self.frames[node.level].n_slots // SHRINK
        ):
            self.reframe(node)
        cdef const Frame* frame = &self.frames[node.level]
        cdef int64_t index, capacity = self.draws.max_features
        cdef int32_t feature
        cdef int state, n_present = 0

        # The states that the node has come first. Their order does not change a score.
        cdef int present[MAX_STATES]
        cdef int32_t totals[MAX_STATES]
        cdef NodeBits bits
        for state in range(MAX_STATES):
            present[n_present], totals[state] = state, 0
            n_present += node.tally.weights[state] != 0
        for state in range(n_present):
            totals[state] = node.tally.weights[present[state]]
        for state in range(1, n_present):
            bits.subsets[state - 1] = frame.states + present[state] * frame.stride
        bits.members, bits.n_words = self.stack + node.start, frame.n_words
        bits.n_subsets = n_present - 1

        if node.tally.n_rows * self.table.shape[1] <= LINE * LINES_PER_DRAW * capacity:
            self.find_varying(frame, bits.members, node.tally.n_rows)
            draw_all(&self.draws, self.varying)
            for index in range(self.draws.n_candidates):
                self.count(frame, &bits, candidate(&self.draws, index), totals, index)
        else:
            while (feature := next_feature(&self.draws)) >= 0 and not self.stop[0]:
                index = self.draws.n_candidates
                settle(&self.draws, 0 < self.count(frame, &bits, feature, totals, index) < weight)

        self.vectors.score_splits(
            self.lefts, capacity, self.draws.n_candidates, totals, self.scores
        )
        index = self.find_best(frame, &bits, node.tally.n_rows)
        if index < 0:
            return False
        feature = candidate(&self.draws, index)
        choice[0] = Choice(
            Tally([0, 0, 0, 0], node.tally.n_rows - self.count_high_rows(frame, &bits, feature)),
            feature, Gap(&self.lows[feature], &self.highs[feature]), False, False,
        )
        for state in range(n_present):
            choice.left.weights[present[state]] = self.lefts[state * capacity + index]
        return True

    cdef inline int32_t count(
        self, const Frame* frame, const NodeBits* node, int32_t feature, const int32_t* totals,
        int64_t index,
    ) noexcept nogil:
        """Fill in a candidate's column of `lefts`, and return the weight that goes right."""
        cdef int32_t counts[4]
        cdef int32_t* left = self.lefts + index
        cdef int64_t capacity = self.draws.max_features
        counts[2] = counts[3] = 0
        self.vectors.count_bits(node, frame.features + feature * frame.stride, counts)
        left[0] = totals[0] - (counts[0] - counts[1] - counts[2] - counts[3])
        left[capacity] = totals[1] - counts[1]
        left[2 * capacity] = totals[2] - counts[2]
        left[3 * capacity] = totals[3] - counts[3]
        return counts[0]

    cdef inline int32_t count_high_rows(
        self, const Frame* frame, const NodeBits* node, int32_t feature
    ) noexcept nogil:
        cdef NodeBits distinct = node[0]
        cdef int32_t counts[4]
        distinct.subsets[0], distinct.n_subsets = frame.firsts, 1
        self.vectors.count_bits(&distinct, frame.features + feature * frame.stride, counts)
        return counts[1]

    cdef inline int64_t find_best(
        self, const Frame* frame, const NodeBits* node, int32_t n_rows
    ) noexcept nogil:
        """The first best candidate that leaves enough rows on each side, or -1."""
        cdef int64_t index, best = -1
        cdef int32_t n_high
        cdef double score, best_score = -INFINITY
        if self.min_leaf > 1:
            for index in range(self.draws.n_candidates):
                n_high = self.count_high_rows(frame, node, candidate(&self.draws, index))
                if min(n_high, n_rows - n_high) < self.min_leaf:
                    self.scores[index] = -INFINITY
        for index in range(self.draws.n_candidates):
            score = self.scores[index]
            best ^= (best ^ index) & -<int64_t> (score > best_score)
            best_score = max(score, best_score)
        return best

    cdef void divide(
        self, const Node* node, const Choice* choice, Node* left, Node* right
    ) noexcept nogil:
        cdef const Frame* frame = &self.frames[node.level]
        cdef const uint64_t* high = frame.features + choice.feature * frame.stride
        cdef uint64_t* members = self.stack + node.start
        cdef int64_t word, stride = frame.stride
        cdef uint64_t flip = -<uint64_t> (right == NULL)
        if left != NULL and right != NULL:
            left.start += stride
            for word in range(stride):
                members[stride + word] = members[word] & ~high[word]
        for word in range(stride):
            members[word] &= high[word] ^ flip
