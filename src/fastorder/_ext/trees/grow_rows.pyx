# distutils: language = c++
"""Growing trees on any features. A node is a run of a list of rows.

Dense columns come as ranks. A batch of them is sorted and scored at once in float32, and the cuts
near the best are scored again exactly. Sparse columns come sorted, so the entries of a node need
only be picked out. `_learners/columns.py` describes the table.
"""

cimport cython
from libc.math cimport isnan
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t
from libc.string cimport memcpy, memset
from libcpp.algorithm cimport is_sorted, sort
from libcpp.vector cimport vector

from .draws cimport next_feature, settle
from .grow cimport Choice, Grower, Node, Sample, Tally
from .grow_cuts cimport (
    Best,
    Entry,
    Pass,
    add_member,
    are_apart,
    entries_vary,
    start_best,
    try_cut,
    try_entries,
)
from .grow_vectors cimport Batch, Member

# Over twice the error of an estimated gain. In the terms of grow_vectors_lanes.h, d is at most
# l r / W and off by at most 2**-23 l. With W under 2**24, the three squares are then off by less
# than 1.5e-6 l r together, and the other roundings add less than 4e-7 to a gain.
cdef float SLACK = 5e-6
cdef int64_t MAX_BATCH_WEIGHT = 2**24
# Finding a feature in a row costs about as much as passing over this many entries of its column.
cdef int64_t LOOKUP_COST = 16


cdef bint comes_before(const Entry& a, const Entry& b) noexcept nogil:
    return a.value < b.value or (isnan(b.value) and not isnan(a.value))


def sort_columns(const int64_t[::1] starts, int32_t[::1] rows, float[::1] values):
    """Sort each column of a CSC matrix by value, with NaN last. `starts` may be a part of its."""
    cdef vector[Entry] entries
    cdef int64_t column, k, first
    with nogil:
        for column in range(starts.shape[0] - 1):
            first = starts[column]
            entries.resize(starts[column + 1] - first)
            for k in range(<int64_t> entries.size()):
                entries[k] = Entry(values[first + k], rows[first + k])
            if not is_sorted(entries.begin(), entries.end(), comes_before):
                sort(entries.begin(), entries.end(), comes_before)
                for k in range(<int64_t> entries.size()):
                    values[first + k], rows[first + k] = entries[k].value, entries[k].row


@cython.final
cdef class RowGrower(Grower):
    cdef const int32_t[::1] column_of, twin_of
    cdef const int32_t[:, ::1] ranks
    cdef const float[:, ::1] ranked
    cdef const int64_t[::1] column_starts, row_starts
    cdef const int32_t[::1] column_rows, row_features
    cdef const float[::1] column_values, row_values
    cdef bint has_sparse, has_room  # room in a key for every tag of the sample

    cdef int64_t n_sampled
    cdef Member* sampled  # with a tag that lacks the state
    cdef int32_t* sample_places
    cdef Member* members
    cdef Member* spare
    # For each row of X: its tag, and its position in `members` or -1.
    cdef uint32_t* tags
    cdef int32_t* places
    cdef Entry* entries

    cdef Best best
    cdef Batch batch
    cdef Pass passes[16]
    cdef float reached  # the highest estimate of a cut that has been scored exactly

    def __init__(self, table, path, stop):
        self.column_of, self.twin_of = table.column_of, table.twin_of
        self.ranks, self.ranked = table.ranks, table.ranked
        self.column_starts, self.column_rows, self.column_values = table.by_column
        self.row_starts, self.row_features, self.row_values = table.by_row
        self.has_sparse = self.ranked.shape[0] < self.column_of.shape[0]
        super().__init__(self.ranks.shape[1], self.column_of.shape[0], path, stop)
        self.batch.shift = max(0, 31 - (self.ranked.shape[1] - 1).bit_length())
        self.batch.stop = self.stop

    cdef int prepare(self, int64_t n_rows, int64_t weight) except -1:
        if weight >= 2**30:
            raise ValueError("the total weight must be under 2**30")
        cdef int64_t n_keys = self.vectors.n_lanes * (n_rows + 1) if self.ranks.shape[0] else 0
        self.sampled = <Member*> self.allocate(sizeof(Member) * n_rows)
        self.sample_places = <int32_t*> self.allocate(4 * n_rows)
        self.members = <Member*> self.allocate(sizeof(Member) * n_rows)
        self.spare = <Member*> self.allocate(sizeof(Member) * n_rows)
        self.tags = <uint32_t*> self.allocate(4 * self.n_rows)
        self.places = <int32_t*> self.allocate(4 * self.n_rows)
        self.entries = <Entry*> self.allocate(sizeof(Entry) * (n_rows + 1))
        self.batch.keys = <int32_t*> self.allocate(4 * n_keys)
        self.batch.gains = <float*> self.allocate(4 * n_keys)
        return 0

    cdef void load_sample(self, const Sample* sample) noexcept nogil:
        cdef int64_t place, n_sampled = 0
        cdef int32_t weight, heaviest = 0, total = 0
        for place in range(sample.n_rows):
            weight = sample.weights[place]
            self.sampled[n_sampled] = Member(sample.rows[place], <uint32_t> weight << 2)
            self.sample_places[n_sampled] = place
            n_sampled += weight > 0
            heaviest, total = max(heaviest, weight), total + weight
        self.n_sampled = n_sampled
        self.has_room = total < MAX_BATCH_WEIGHT and (4 * heaviest) >> self.batch.shift == 0
        if self.has_sparse:
            memset(self.places, -1, 4 * self.n_rows)

    cdef void load_target(self, const uint8_t* states, Tally* root) noexcept nogil:
        cdef Member member
        cdef int64_t i
        for i in range(self.n_sampled):
            member = self.sampled[i]
            member.tag |= states[self.sample_places[i]]
            self.members[i] = member
            self.tags[member.row], self.places[member.row] = member.tag, i
            add_member(root, member.tag)

    cdef bint choose(self, Node* node, Choice* choice) noexcept nogil:
        cdef int32_t feature, column
        cdef int64_t n_entries
        cdef uint32_t index
        cdef bint varies
        start_best(&self.best, &node.tally, self.min_leaf)
        self.reached = 0
        self.batch.members = self.members + node.start
        self.batch.n_members = node.tally.n_rows
        self.batch.totals = node.tally.weights
        self.batch.n_columns = 0
        self.batch.margin = self.min_leaf
        while (feature := next_feature(&self.draws)) >= 0 and not self.stop[0]:
            column, index = self.column_of[feature], self.draws.n_candidates
            if column >= 0 and self.has_room:
                varies = self.ranks_vary(column)
                if varies:
                    self.enqueue(feature, column, 2 * index)
                    if self.twin_of[column] >= 0:
                        self.enqueue(feature, self.twin_of[column], 2 * index + 1)
            else:
                n_entries = self.collect(node, feature)
                varies = entries_vary(self.entries, n_entries, node.tally.n_rows)
                if varies:
                    try_entries(&self.best, feature, index, self.entries, n_entries, self.tags)
            settle(&self.draws, varies)
        if self.batch.n_columns:
            self.search_batch()
        choice[0] = self.best.choice
        return self.best.turn >= 0 and not self.stop[0]

    cdef inline bint ranks_vary(self, int32_t column) noexcept nogil:
        cdef const int32_t* ranks = &self.ranks[column, 0]
        cdef int32_t rank, low = ranks[self.batch.members[0].row], high = low
        cdef int64_t i
        for i in range(1, self.batch.n_members):
            rank = ranks[self.batch.members[i].row]
            low, high = min(low, rank), max(high, rank)
            if low < high and are_apart(self.ranked[column, low], self.ranked[column, high]):
                return True
        return False

    cdef inline void enqueue(self, int32_t feature, int32_t column, uint32_t number) noexcept nogil:
        self.passes[self.batch.n_columns] = Pass(feature, number, False)
        self.batch.ranks[self.batch.n_columns] = &self.ranks[column, 0]
        self.batch.n_columns += 1
        if self.batch.n_columns == self.vectors.n_lanes:
            self.search_batch()

    cdef void search_batch(self) noexcept nogil:
        cdef float top = self.reached
        cdef int lane
        self.vectors.sort_and_estimate(&self.batch)
        if not self.stop[0]:
            for lane in range(self.batch.n_columns):
                top = max(top, self.batch.top[lane])
            self.rescore(top)
            # The highest estimate can be of no cut, between two values that count as equal.
            if self.reached < top:
                self.rescore(self.reached)
        self.batch.n_columns = 0

    cdef inline void rescore(self, float goal) noexcept nogil:
        """Try each cut of the batch that may be as good as one whose estimate is `goal`."""
        cdef int64_t i, n_members = self.batch.n_members, stride = self.batch.stride
        cdef int lane, shift = self.batch.shift
        cdef uint32_t tag_mask = (1u << shift) - 1
        cdef const int32_t* keys
        cdef const float* gains
        cdef const float* values
        cdef Pass* own
        cdef Tally left
        for lane in range(self.batch.n_columns):
            if self.batch.top[lane] < goal - SLACK:
                continue
            own, keys, gains = &self.passes[lane], self.batch.keys + lane, self.batch.gains + lane
            values = &self.ranked[self.column_of[own.feature], 0]
            own.has_nan = own.number & 1 or isnan(values[keys[(n_members - 1) * stride] >> shift])
            left = Tally([0, 0, 0, 0], 0)
            for i in range(n_members - self.min_leaf):
                add_member(&left, keys[i * stride] & tag_mask)
                if gains[i * stride] >= goal - SLACK and try_cut(
                    &self.best, own, &left, values[keys[i * stride] >> shift],
                    values[keys[(i + 1) * stride] >> shift],
                ):
                    self.reached = max(self.reached, gains[i * stride])
                    goal = max(goal, self.reached)

    cdef int64_t collect(self, const Node* node, int32_t feature) noexcept nogil:
        """Put a feature's entries in the node into `entries`, sorted, and return their number."""
        cdef const Member* members = self.members + node.start
        cdef Entry* entries = self.entries
        cdef int32_t row, column = self.column_of[feature]
        cdef int64_t k, n_entries = 0
        cdef uint32_t n_members = node.tally.n_rows, start = node.start
        if column >= 0:
            for k in range(n_members):
                row = members[k].row
                entries[k] = Entry(self.ranked[column, self.ranks[column, row]], row)
            sort(entries, entries + n_members, comes_before)
            return n_members

        cdef int64_t first = self.column_starts[feature], last = self.column_starts[feature + 1]
        if last - first <= LOOKUP_COST * n_members:
            for k in range(first, last):
                row = self.column_rows[k]
                entries[n_entries] = Entry(self.column_values[k], row)
                n_entries += <uint32_t> self.places[row] - start < n_members
            return n_entries
        for k in range(n_members):
            row = members[k].row
            entries[n_entries] = Entry(self.look_up(row, feature), row)
            n_entries += entries[n_entries].value != 0
        sort(entries, entries + n_entries, comes_before)
        return n_entries

    cdef inline float look_up(self, int32_t row, int32_t feature) noexcept nogil:
        cdef int64_t half, first = self.row_starts[row], n = self.row_starts[row + 1] - first
        if n == 0:
            return 0
        while n > 1:
            half = n >> 1
            first += half if self.row_features[first + half] <= feature else 0
            n -= half
        return self.row_values[first] if self.row_features[first] == feature else 0

    cdef void divide(
        self, const Node* node, const Choice* choice, Node* left, Node* right
    ) noexcept nogil:
        if right != NULL:
            right.start += choice.left.n_rows
        if self.column_of[choice.feature] >= 0:
            self.divide_dense(node, choice)
        else:
            self.divide_sparse(node, choice)

    cdef inline void divide_dense(self, const Node* node, const Choice* choice) noexcept nogil:
        """Keeps the order of the rows, so that their ranks are read from front to back."""
        cdef int32_t column = self.column_of[choice.feature]
        cdef const int32_t* ranks = &self.ranks[column, 0]
        cdef const float* values = &self.ranked[column, 0]
        cdef Member* members = self.members + node.start
        cdef Member* spare = self.spare
        cdef Choice cut = choice[0]
        cdef Member member
        cdef int64_t i, n_left = 0, n_members = node.tally.n_rows
        for i in range(n_members):
            member = members[i]
            members[n_left] = spare[i - n_left] = member
            n_left += goes_left(&cut, values[ranks[member.row]])
        memcpy(members + n_left, spare, (n_members - n_left) * sizeof(Member))
        if self.has_sparse:
            for i in range(n_members):
                self.places[members[i].row] = node.start + i

    cdef inline void divide_sparse(self, const Node* node, const Choice* choice) noexcept nogil:
        """Moves only the rows that part from the zeros."""
        cdef bint zero_left = goes_left(choice, 0)
        cdef int64_t k, source
        cdef int64_t target = node.start + node.tally.n_rows - 1 if zero_left else node.start
        cdef Member member
        for k in range(self.collect(node, choice.feature)):
            if goes_left(choice, self.entries[k].value) != zero_left:
                source = self.places[self.entries[k].row]
                member = self.members[source]
                self.members[source] = self.members[target]
                self.members[target] = member
                self.places[self.members[source].row], self.places[member.row] = source, target
                target += -1 if zero_left else 1


cdef inline bint goes_left(const Choice* choice, float value) noexcept nogil:
    return (value <= choice.low) | (choice.nan_left & (value != value))
