"""Finding a node's entries of a sparse feature, and keeping the sums of every feature's."""

from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libcpp.algorithm cimport sort

from ...common.bits cimport lowest_bit
from .grow cimport Choice, Node
from .cuts cimport ZERO, Entry, comes_before
from .grow_vectors cimport Member

cdef enum:
    # Finding a feature in a row costs about as much as passing over this many entries of a column.
    LOOKUP_COST = 24

cdef struct Compressed:
    const int64_t* starts
    const int32_t* indices
    const float* values

cdef struct Sparse:
    Compressed by_column  # sorted by value
    Compressed by_row
    int32_t* places  # each row's position in the list of rows, or -1
    const uint8_t* stop

# For each feature, the weight of its entries in some rows: 16 bits a state, which may overflow.
cdef struct Sums:
    uint64_t* of_feature
    const Member* members
    int64_t n_members


cdef inline void add_rows(
    const Sparse* sparse, Sums* sums, const Member* members, int64_t n_members, int64_t sign
) noexcept nogil:
    cdef const int32_t* features = sparse.by_row.indices
    cdef const int64_t* starts
    cdef uint64_t* of_feature = sums.of_feature
    cdef uint64_t summand
    cdef int64_t i, k
    for i in range(n_members):
        if sparse.stop[0]:
            return
        summand = sign * (<uint64_t> (members[i].tag >> 2) << 16 * (members[i].tag & 3))
        starts = sparse.by_row.starts + members[i].row
        for k in range(starts[0], starts[1]):
            of_feature[features[k]] += summand


cdef inline void sum_afresh(
    const Sparse* sparse, Sums* sums, const Member* members, int64_t n_members
) noexcept nogil:
    add_rows(sparse, sums, sums.members, sums.n_members, -1)
    add_rows(sparse, sums, members, n_members, 1)
    sums[0] = Sums(sums.of_feature, members, n_members)


cdef inline const float* look_up(
    const Compressed* by_row, int32_t row, int32_t feature
) noexcept nogil:
    cdef int64_t half, first = by_row.starts[row], n = by_row.starts[row + 1] - first
    if n == 0:
        return &ZERO
    while n > 1:
        half = n >> 1
        first += half if by_row.indices[first + half] <= feature else 0
        n -= half
    return by_row.values + first if by_row.indices[first] == feature else &ZERO


cdef inline int64_t collect_sparse(
    const Sparse* sparse, const Member* rows, const Node* node, int32_t feature, Entry* entries
) noexcept nogil:
    """Put a feature's entries in a node into `entries`, sorted, and return their number."""
    cdef const Compressed* column = &sparse.by_column
    cdef int64_t k, n_entries = 0, first = column.starts[feature], last = column.starts[feature + 1]
    cdef uint32_t n_members = node.tally.n_rows, start = node.start
    cdef uint64_t inside
    if last - first > <int64_t> LOOKUP_COST * n_members:
        for k in range(node.start, node.start + n_members):
            entries[n_entries] = Entry(look_up(&sparse.by_row, rows[k].row, feature), rows[k].row)
            n_entries += entries[n_entries].value != &ZERO
        sort(entries, entries + n_entries, comes_before)
        return n_entries
    while first < last:
        inside = 0
        for k in range(min(first + 64, last) - 1, first - 1, -1):
            inside = 2 * inside + (<uint32_t> sparse.places[column.indices[k]] - start < n_members)
        while inside:
            k = first + lowest_bit(inside)
            inside &= inside - 1
            entries[n_entries] = Entry(column.values + k, column.indices[k])
            n_entries += 1
        first += 64
    return n_entries


cdef inline bint goes_left(const Choice* choice, float value) noexcept nogil:
    return (value <= choice.gap.low[0]) | (choice.nan_left & (value != value))


cdef inline void divide_sparse(
    Sparse* sparse, Member* rows, const Node* node, const Choice* choice, Entry* entries
) noexcept nogil:
    """Moves only the rows that part from the zeros."""
    cdef bint zero_left = goes_left(choice, 0)
    cdef int64_t k, source
    cdef int64_t target = node.start + node.tally.n_rows - 1 if zero_left else node.start
    cdef Member member
    for k in range(collect_sparse(sparse, rows, node, choice.feature, entries)):
        if goes_left(choice, entries[k].value[0]) != zero_left:
            source = sparse.places[entries[k].row]
            member = rows[source]
            rows[source] = rows[target]
            rows[target] = member
            sparse.places[rows[source].row], sparse.places[member.row] = source, target
            target += -1 if zero_left else 1
