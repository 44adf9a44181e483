"""The growers' vector code. Every path gives the same trees."""

from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libcpp cimport bool

cdef extern from "grow_vectors.h" namespace "grow" nogil:
    double multiply_add(double a, double b, double c, bint fused)
    double impurity(double a, double b, double c, double d, bint fused)
    double split_score(const int32_t* left, const int32_t* totals, bint fused)

    # A row of a node.
    struct Member:
        int32_t row
        uint32_t tag  # 4 * weight + state

    # Columns to search for one node's split.
    struct Batch:
        const uint8_t* ranks  # row by row; may be read 64 bytes past the end
        int64_t row_bytes
        int cell_bits
        uint32_t rank_mask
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
        const uint64_t* features  # a set for each
        int64_t stride

    # A node's draws of features, as draws.pxd describes them.
    struct Plan:
        int32_t n_undrawn
        int32_t n_known
        int32_t n_known_drawn
        # The results, with room for 15 more than there are draws.
        int32_t* positions  # less `n_found`
        int32_t* turns  # which draws they are

    struct Vectors:
        Search short_keys  # ranks and keys of 16 bits
        Search short_ranks  # ranks of 16 bits, keys of 32
        Search long_ranks  # ranks of more bits, keys of 32
        # Count the members that have a feature, then those of them in each subset. This makes four
        # `counts` for each of the features, which are listed backwards from `last`.
        void (*count_bits)(
            const NodeBits* node, const int32_t* last, int64_t n_features, int32_t* counts
        ) noexcept nogil
        # The `split_score` of each four `counts`, up to a multiple of 8 splits. The members that
        # were counted go right, and the subsets stand for the states from 1.
        void (*score_splits)(
            const int32_t* counts, int64_t n_splits, const int32_t* totals, bool fused,
            double* scores,
        ) noexcept nogil
        # The set of the features on which some rows of a table of bits differ.
        void (*find_varying)(
            const uint64_t* table, int64_t width, const int32_t* rows, int64_t n_rows,
            uint64_t* varying,
        ) noexcept nogil
        # For each feature, up to a multiple of 64, the set of the positions in `rows` that have it.
        void (*transpose)(
            const uint64_t* table, int64_t n_features, const int32_t* rows, int64_t n_rows,
            uint64_t* sets, int64_t stride,
        ) noexcept nogil
        # Make a draw with each number, and list those that miss the known constants. It reads up to
        # 15 numbers more.
        int32_t (*plan_draws)(const uint32_t* numbers, int32_t n, const Plan* plan) noexcept nogil

    const Vectors* find_vectors(int path)
