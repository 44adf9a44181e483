# distutils: language = c++
"""Growing trees where no feature has more than two values.

A frame is a list of rows, each in as many slots as its weight, with the set of slots that have
each feature's higher value. A node is a set of slots, so a candidate costs ANDs and popcounts.
A node that fills little of a wide frame gets a frame of its own, one level down. A small node
also has a list of its rows, which shows at once which features vary in it.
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
    # A node whose `tier` is not 0 has its rows from `tier - 1` in the list of its depth's parity.
    cdef int32_t* lists[2]
    # Each candidate's four results of `count_bits`, and its score.
    cdef int32_t* counts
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
        self.lists[0] = <int32_t*> self.allocate(4 * n_rows)
        self.lists[1] = <int32_t*> self.allocate(4 * n_rows)
        self.counts = <int32_t*> self.allocate(16 * (max_features + 8))
        memset(self.counts, 0, 16 * (max_features + 8))
        self.scores = <double*> self.allocate(8 * (max_features + 8))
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
        cdef int32_t first = 0
        cdef int state
        self.states = states
        self.fill_states(frame, self.stack)
        # All the slots, as if they were a feature.
        cdef NodeBits node = self.find_bits(frame, self.stack)
        node.features, node.n_subsets = self.stack, MAX_STATES - 1
        for state in range(1, MAX_STATES):
            node.subsets[state - 1] = frame.states + state * frame.stride
        self.vectors.count_bits(&node, &first, 1, root.weights)
        root.weights[0] -= root.weights[1] + root.weights[2] + root.weights[3]
        root.n_rows = self.n_sampled

    cdef inline NodeBits find_bits(
        self, const Frame* frame, const uint64_t* members
    ) noexcept nogil:
        cdef NodeBits bits
        bits.members, bits.n_words = members, frame.n_words
        bits.features, bits.stride = frame.features, frame.stride
        return bits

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

    cdef void list_rows(self, Node* node) noexcept nogil:
        """No waiting node has a list: each is the child of a node that is too large for one."""
        cdef const Frame* frame = &self.frames[node.level]
        cdef int32_t* rows = self.lists[node.depth & 1]
        cdef int64_t word
        cdef uint64_t bits
        for word in range(frame.n_words):
            bits = self.stack[node.start + word] & frame.firsts[word]
            while bits:
                rows[0] = frame.rows[64 * word + lowest_bit(bits)]
                rows += 1
                bits &= bits - 1
        node.tier = 1

    cdef inline const int32_t* find_rows(self, const Node* node) noexcept nogil:
        return self.lists[node.depth & 1] + node.tier - 1

    cdef bint choose(self, Node* node, Choice* choice) noexcept nogil:
        cdef int32_t weight = total_weight(&node.tally)
        cdef int64_t n_slots = self.frames[node.level].n_slots
        if n_slots > WIDE and weight <= n_slots // SHRINK:
            self.reframe(node)
        cdef const Frame* frame = &self.frames[node.level]
        cdef int64_t index, capacity = self.draws.max_features
        cdef int32_t feature
        cdef int32_t* high
        cdef int state, n_present = 0

        # The states that the node has come first. Their order does not change a score.
        cdef int present[MAX_STATES]
        cdef int32_t totals[MAX_STATES]
        cdef NodeBits bits = self.find_bits(frame, self.stack + node.start)
        for state in range(MAX_STATES):
            present[state] = 0
        for state in range(MAX_STATES):
            present[n_present] = state
            n_present += node.tally.weights[state] != 0
        for state in range(MAX_STATES):
            totals[state] = node.tally.weights[present[state]] * (state < n_present)
        for state in range(1, MAX_STATES):
            bits.subsets[state - 1] = frame.states + present[state] * frame.stride
        bits.n_subsets = n_present - 1

        if node.tally.n_rows * self.table.shape[1] <= LINE * LINES_PER_DRAW * capacity:
            if not node.tier:
                self.list_rows(node)
            self.vectors.find_varying(
                &self.table[0, 0], self.table.shape[1], self.find_rows(node), node.tally.n_rows,
                self.varying,
            )
            draw_all(&self.draws, self.varying)
            self.vectors.count_bits(
                &bits, candidate(&self.draws, 0), self.draws.n_candidates, self.counts
            )
        else:
            while (feature := next_feature(&self.draws)) >= 0 and not self.stop[0]:
                high = self.counts + 4 * self.draws.n_candidates
                self.vectors.count_bits(&bits, &feature, 1, high)
                settle(&self.draws, 0 < high[0] < weight)

        self.vectors.score_splits(
            self.counts, self.draws.n_candidates, totals, self.fused, self.scores
        )
        index = self.find_best(frame, &bits, node.tally.n_rows)
        if index < 0:
            return False
        feature = candidate(&self.draws, index)[0]
        choice[0] = Choice(
            node.tally, feature, Gap(&self.lows[feature], &self.highs[feature]), False, False
        )
        choice.left.n_rows -= self.count_high_rows(frame, &bits, feature)
        high = self.counts + 4 * index
        choice.left.weights[present[0]] -= high[0] - high[1] - high[2] - high[3]
        for state in range(1, MAX_STATES):
            choice.left.weights[present[state]] -= high[state]
        return True

    cdef inline int32_t count_high_rows(
        self, const Frame* frame, const NodeBits* node, int32_t feature
    ) noexcept nogil:
        cdef NodeBits distinct = node[0]
        cdef int32_t counts[4]
        distinct.subsets[0], distinct.n_subsets = frame.firsts, 1
        self.vectors.count_bits(&distinct, &feature, 1, counts)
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
                n_high = self.count_high_rows(frame, node, candidate(&self.draws, index)[0])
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
        if node.tier:
            self.divide_list(node, choice.feature)
            if right != NULL:
                right.tier += choice.left.n_rows

    cdef inline void divide_list(self, const Node* node, int32_t feature) noexcept nogil:
        cdef const int32_t* rows = self.find_rows(node)
        cdef const uint64_t* column = &self.table[0, feature >> 6]
        cdef int32_t* front = self.lists[~node.depth & 1] + node.tier - 1
        cdef int32_t* back = front + node.tally.n_rows - 1
        cdef int64_t k, is_high, width = self.table.shape[1]
        cdef uint64_t bit = <uint64_t> 1 << (feature & 63)
        for k in range(node.tally.n_rows):
            is_high = column[rows[k] * width] & bit != 0
            front[0] = back[0] = rows[k]
            front += 1 - is_high
            back -= is_high
