# distutils: language = c++
"""The label vector of highest expected F1, from marginals p and the chance e of no label.

But for the empty vector, the distribution is proportional to that of independent labels with
probabilities c p. The best set is the k likeliest labels for some k, and its expected F1 is

    2 * sum over its labels i of p_i * integral from 0 to 1 of (1 - u)^k G(u) / (1 - c p_i u) du,

where G(u) is the product of all 1 - c p_j u. `docs/internals/many-labels.md` has the proofs.
"""

from libc.math cimport fabs, fmin, sqrt
from libc.stdint cimport int64_t, uint8_t
from libcpp.algorithm cimport sort
from libcpp.utility cimport pair
from libcpp.vector cimport vector

# Minus a marginal, and its position: the likeliest sorts first, and the first of equal ones.
ctypedef pair[double, int64_t] Candidate

cdef enum:
    LANES = 8  # independent sums or products, which the compiler puts in vector registers
    MAX_STEPS = 100

cdef double PRECISION = 1e-13
# A term below exp(-NEGLIGIBLE) is lost in rounding.
cdef double NEGLIGIBLE = 36

# For some labels, (1 - prod(1 - c p)) / c and its derivative by c.
cdef struct Union:
    double value
    double slope

# Gauss-Legendre quadrature on [0, 1], with rising nodes. `size` is a multiple of LANES.
cdef struct Quadrature:
    const double* nodes
    const double* weights
    int64_t size


cpdef double count_nodes(double degree) noexcept nogil:
    """How many nodes integrate (1 - u)^d within rounding, for every d up to `degree`."""
    return fmin(degree + 1, sqrt(NEGLIGIBLE * degree)) / 2


cdef inline Union unite(Union first, Union second, double scale) noexcept nogil:
    cdef double rest = 1 - scale * second.value
    return Union(
        first.value * rest + second.value,
        first.slope * rest + second.slope * (1 - scale * first.value) - first.value * second.value,
    )


cdef Union unite_all(const double* p, int64_t size, double scale) noexcept nogil:
    cdef double[LANES] values, slopes
    cdef Union whole = Union(0, 0)
    cdef int64_t block, lane, i
    cdef double rest
    for lane in range(LANES):
        values[lane] = slopes[lane] = 0
    for block in range(size // LANES):
        for lane in range(LANES):
            rest = 1 - scale * p[block * LANES + lane]
            slopes[lane] = slopes[lane] * rest - values[lane] * p[block * LANES + lane]
            values[lane] = values[lane] * rest + p[block * LANES + lane]
    for lane in range(LANES):
        whole = unite(whole, Union(values[lane], slopes[lane]), scale)
    for i in range(size - size % LANES, size):
        whole = unite(whole, Union(p[i], 0), scale)
    return whole


cdef double find_scale(
    const double* p, int64_t size, double total, double top, double empty
) noexcept nogil:
    """The c that keeps the marginals: (1 - prod(1 - c p)) / c = 1 - e.

    The left side is convex and falls from sum(p) at 0 to max(p) at 1 / max(p). Newton's first step
    therefore ends below the root, and the others rise to it without passing it.
    """
    if total <= 1 - empty:
        return 0
    if top >= 1 - empty:
        return 1 / top
    cdef double scale = 1 / (1 - empty), step
    cdef Union at
    cdef int n_steps
    for n_steps in range(MAX_STEPS):
        at = unite_all(p, size, scale)
        if at.slope >= 0 or (n_steps and at.value <= 1 - empty):
            break
        step = (1 - empty - at.value) / at.slope
        scale = min(max(scale + step, 0.0), 1 / top)
        if fabs(step) * top < PRECISION:
            break
    return scale


cdef int64_t list_candidates(
    const double* p, int64_t size, double mean, double least, Candidate* candidates
) noexcept nogil:
    """Sort the labels that may be in the best set, whose F1 is at `least` that, and count them.

    Each of its labels has more than half of its F1 as marginal. Any k labels raise `least`, since
    they expect at least 2 sum(p) / (k + 1 + mean).
    """
    cdef int64_t count = 0, i
    cdef double total
    for i in range(size):
        candidates[count] = Candidate(-p[i], i)
        count += 2 * p[i] >= least
    while count < size:
        size, count, total = count, 0, 0
        for i in range(size):
            total -= candidates[i].first
        least = max(least, 2 * total / (size + 1 + mean))
        for i in range(size):
            candidates[count] = candidates[i]
            count += -2 * candidates[i].first >= least
    sort(candidates, candidates + count)
    return count


cdef void weigh_nodes(
    const double* p, int64_t size, double scale, Quadrature rule, double* terms
) noexcept nogil:
    """Each node's weight times G."""
    cdef double[LANES] nodes, products
    cdef int64_t block, lane, i
    for block in range(rule.size // LANES):
        for lane in range(LANES):
            nodes[lane] = scale * rule.nodes[block * LANES + lane]
            products[lane] = rule.weights[block * LANES + lane]
        for i in range(size):
            for lane in range(LANES):
                products[lane] *= 1 - p[i] * nodes[lane]
        for lane in range(LANES):
            terms[block * LANES + lane] = products[lane]


cdef Quadrature choose_rule(
    const vector[Quadrature]& rules, double degree, double mean
) noexcept nogil:
    cdef size_t i = 0
    while i + 1 < rules.size() and rules[i].size < count_nodes(degree):
        i += 1
    cdef Quadrature rule = rules[i]
    # Without any one label, G(u) is at most exp(-(mean - 1) u).
    while rule.size > LANES and (mean - 1) * rule.nodes[rule.size - LANES] > 2 * NEGLIGIBLE:
        rule.size -= LANES
    return rule


cdef int64_t count_best(
    const Candidate* candidates, int64_t count, double scale, double least, Quadrature rule,
    double* terms, double* sums,
) noexcept nogil:
    """How many of the candidates to take, where none score `least`.

    `terms` is from `weigh_nodes`, and `sums` is zeroed.
    """
    cdef int64_t taken, node, n_best = 0
    cdef double best = least, expected, p
    for taken in range(count):
        p = -candidates[taken].first
        if 2 * p <= best:
            break
        for node in range(rule.size):
            terms[node] *= 1 - rule.nodes[node]
            sums[node] += 2 * p / (1 - scale * p * rule.nodes[node])
        expected = 0
        for node in range(rule.size):
            expected += terms[node] * sums[node]
        if expected > best + PRECISION:
            best, n_best = expected, taken + 1
    return n_best


def choose_labels(
    const int64_t[::1] starts,
    const double[::1] marginals,
    const double[::1] empty,
    bint allow_empty,
    quadratures,
    uint8_t[::1] chosen,
):
    """Set the zeroed `chosen` to 1 for the best labels among `marginals[starts[r]:starts[r + 1]]`.

    Of equally good vectors, the smallest is taken. `quadratures` are ever longer arrays of nodes
    and weights. The last has `count_nodes` for twice the longest row.
    """
    cdef int64_t row, size, count, i
    cdef double total, top, scale, mean, most, least
    cdef const double* p
    cdef const double[:, ::1] table
    cdef vector[Quadrature] rules
    cdef Quadrature rule
    cdef vector[Candidate] candidates
    cdef vector[double] terms, sums
    for table in quadratures:
        rules.push_back(Quadrature(&table[0, 0], &table[1, 0], table.shape[1]))
    terms.resize(rules.back().size)
    with nogil:
        for row in range(empty.shape[0]):
            size = starts[row + 1] - starts[row]
            if size == 0:
                continue
            p, total, top = &marginals[starts[row]], 0, 0
            for i in range(size):
                total += p[i]
                top = max(top, p[i])
            least = empty[row] if allow_empty else 0
            if 2 * top <= least:
                continue
            scale = find_scale(p, size, total, top, empty[row])
            mean = scale * total
            candidates.resize(max(<int64_t> candidates.size(), size))
            count = list_candidates(
                p, size, mean, max(least, 2 * top / (2 + mean)), candidates.data()
            )
            # By Bernstein's inequality, the chance of more labels than this is negligible.
            most = fmin(size, mean + 13 + sqrt(144 + 72 * mean))
            rule = choose_rule(rules, count + most, mean)
            weigh_nodes(p, size, scale, rule, terms.data())
            sums.assign(rule.size, 0)
            count = count_best(
                candidates.data(), count, scale, least, rule, terms.data(), sums.data()
            )
            for i in range(count):
                chosen[starts[row] + candidates[i].second] = 1
