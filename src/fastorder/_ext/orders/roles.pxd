"""What a label takes part in within an order, as bits."""

cdef enum:
    IS_OVER = 1
    IS_UNDER = 2
    IS_TIED = 4
