"""Costs that are multiples of one step, up to rounding, leave gaps between the possible losses.

Write each cost as n steps, with n the nearest integer. If n > 0 it is off by at most `error` of
itself, and the costs with n = 0 add up to `dust`. An order with N steps in all then has a loss
from N * step * (1 - error) to N * step * (1 + error) + dust. So a lower bound on the loss gives
one on N, which can be rounded up.
"""

from libc.math cimport INFINITY, ceil, fabs, floor

cdef struct Grid:
    double step  # 0 if there is no grid
    double error
    double dust


cdef inline void refine_grid(Grid* grid, double cost, double loss) noexcept nogil:
    """Euclid's algorithm, from an infinite step. Any step is valid; a bad one is only useless."""
    cdef double larger = cost, smaller = grid.step, first = min(cost, grid.step)
    if grid.step == 0 or cost < 1e-9 * loss or cost > loss:
        return
    if grid.step == INFINITY:
        grid.step = cost
        return
    while smaller > 1e-5 * first:
        larger, smaller = smaller, fabs(larger - smaller * floor(larger / smaller + 0.5))
    # Dividing afresh sheds the errors that the remainders have gathered.
    grid.step = first / floor(first / larger + 0.5) if larger > 1e-6 * loss else 0


cdef inline void fit_grid(Grid* grid, double cost) noexcept nogil:
    cdef double nearest = grid.step * floor(cost / grid.step + 0.5) if grid.step else 0
    if nearest > 0:
        grid.error = max(grid.error, fabs(cost / nearest - 1) + 2e-15)  # with our own rounding
    else:
        grid.dust += cost * (1 + 1e-9)


cdef inline double lift(const Grid* grid, double bound) noexcept nogil:
    """The least loss that is possible at or above a bound."""
    if not grid.step:
        return bound
    cdef double n_steps = ceil((bound - grid.dust) / (grid.step * (1 + grid.error)))
    return max(bound, n_steps * grid.step * (1 - grid.error))


cdef inline double bound_below(const Grid* grid, double loss) noexcept nogil:
    """About the least bound that `lift` takes to this loss."""
    if not grid.step:
        return loss
    cdef double n_steps = ceil(loss / (grid.step * (1 - grid.error))) - 1
    return min(loss, (n_steps + 1e-4) * grid.step * (1 + grid.error) + grid.dust)
