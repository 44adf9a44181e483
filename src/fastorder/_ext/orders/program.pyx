"""The paper's whole integer program, written straight into CSR arrays."""

from libc.stdint cimport int32_t, int64_t

from ..common.pairs cimport OVER, TIED, UNDER, pair_index


cdef struct Cursor:
    int32_t* indices
    double* data


cdef struct Arc:
    int32_t column  # of the state that holds this arc alone
    int32_t tie_column
    double coefficient


cdef inline Arc find_arc(
    int64_t tail, int64_t head, int64_t n_labels, int n_states, double coefficient
) noexcept nogil:
    cdef int64_t first = n_states * pair_index(min(tail, head), max(tail, head), n_labels)
    return Arc(
        <int32_t> (first + (OVER if tail < head else UNDER)), <int32_t> (first + TIED), coefficient
    )


cdef inline void write_arc(Cursor* out, Arc arc, bint has_ties) noexcept nogil:
    out.indices[0] = arc.column
    out.data[0] = arc.coefficient
    if has_ties:
        out.indices[1] = arc.tie_column
        out.data[1] = arc.coefficient
    out.indices += 1 + has_ties
    out.data += 1 + has_ties


cdef inline void sort_arcs(Arc* first, Arc* second) noexcept nogil:
    if first.column > second.column:
        first[0], second[0] = second[0], first[0]


def fill_program(
    int64_t n_labels, int n_states, bint height_two, int32_t[::1] indices, double[::1] data
):
    """Write the exclusivity rows, then a row for each i, j, k; columns are sorted in each row."""
    cdef int64_t n_columns = n_states * (n_labels * (n_labels - 1) // 2), i, j, k
    cdef bint has_ties = n_states == 4
    cdef Arc first, second, third
    cdef Cursor out
    if n_columns == 0:
        return
    with nogil:
        for i in range(n_columns):
            indices[i] = <int32_t> i
            data[i] = 1
        out = Cursor(&indices[0] + n_columns, &data[0] + n_columns)
        for i in range(n_labels):
            for j in range(n_labels):
                if j == i:
                    continue
                for k in range(n_labels):
                    if k == i or k == j:
                        continue
                    first = find_arc(i, k, n_labels, n_states, 1)
                    second = find_arc(k, j, n_labels, n_states, 1)
                    sort_arcs(&first, &second)
                    if not height_two:
                        third = find_arc(i, j, n_labels, n_states, -1)
                        sort_arcs(&second, &third)
                        sort_arcs(&first, &second)
                    write_arc(&out, first, has_ties)
                    write_arc(&out, second, has_ties)
                    if not height_two:
                        write_arc(&out, third, has_ties)
