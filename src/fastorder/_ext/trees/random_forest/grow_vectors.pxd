"""The growers' vector code. Every path gives the same trees."""

from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t

cdef extern from "grow_vectors.h" namespace "grow" nogil:
    double impurity(double a, double b, double c, double d)
    double split_score(const int32_t* left, int64_t stride, const int32_t* totals)

    # A row of a node.
    struct Member:
        int32_t row
        uint32_t tag  # 4 * weight + state

    # Columns to search for one node's split.
    struct Batch:
        const void* ranks  # row by row; may be read 32 ranks past the end
        int64_t width
        int32_t columns[32]  # those past `n_columns` may be read too, so they must exist
        int n_columns
        int shift  # a key is rank << shift | tag: 31 bits, or 16 with the highest flipped
        const Member* members
        int64_t n_members
        int64_t margin  # the fewest members that a side may have
        const int32_t* totals  # the node's weight in each state, under 2**24 in all
        const uint8_t* stop  # once set, the results are undefined
        # The results. Position i of a column is at i * stride + column.
        int stride
        void* keys  # sorted; has room for one more position than there are members
        float* gains  # of the split after each position, or -1 where there is none
        float top[32]  # each column's highest gain

    struct Search:
        int n_lanes  # the most columns in a batch
        void (*sort_and_estimate)(Batch* batch) noexcept nogil

    # A node as a bit set, and some other sets. All may be read up to a multiple of eight words,
    # and `members` is empty past `n_words`.
    struct NodeBits:
        const uint64_t* members
        const uint64_t* subsets[3]
        int n_subsets
        int64_t n_words

    struct Vectors:
        Search short_keys  # ranks and keys of 16 bits
        Search short_ranks  # ranks of 16 bits, keys of 32
        Search long_ranks  # both of 32 bits
        # Count the members in `bits`, then those of them in each subset. `counts` has room for 4.
        void (*count_bits)(
            const NodeBits* node, const uint64_t* bits, int32_t* counts
        ) noexcept nogil
        # The `split_score` of each column of `left`.
        void (*score_splits)(
            const int32_t* left, int64_t stride, int64_t n_splits, const int32_t* totals,
            double* scores,
        ) noexcept nogil
        # The set of features on which some rows of a table of bits differ.
        void (*find_varying)(
            const uint64_t* table, int64_t width, const int32_t* rows, int64_t n_rows,
            uint64_t* varying,
        ) noexcept nogil
        # For each feature, up to a multiple of 64, the set of the positions in `rows` that have it.
        void (*transpose)(
            const uint64_t* table, int64_t n_features, const int32_t* rows, int64_t n_rows,
            uint64_t* sets, int64_t stride,
        ) noexcept nogil

    const Vectors* find_vectors(int path)
