# distutils: language = c++
"""Height 2 as a branch-and-bound over the labels' roles.

Each label is a top, a bottom, or half of an isolated tie. Measured from the empty order, a pair
gains max(0, cost of no arcs - cost of i -> j) when i is a top and j a bottom. Only a pair whose
best state has arcs can gain anything, so the search works on those edges alone.

Most labels are sinks: their best states give them no arc to another label. The search gives roles
only to the rest, the core. It lets a sink be whatever suits each of its edges, which gives a lower
bound, and then makes it a bottom. If that order misses the bound, the sinks to blame join the core.
"""

from libc.float cimport DBL_EPSILON
from libc.math cimport copysign, frexp, ldexp
from libcpp.algorithm cimport sort

from ..common.pairs cimport pair_index
from ..common.bits cimport clear_arcs, has_bit, pop_label, set_bit
from ..common.clock cimport spend
from ..common.extremes cimport larger
from .arcs cimport find_tails
from .problem cimport BACKWARD, BOTH, FORWARD, NO_ARCS
from ..common.vectors cimport extend

# A role of 0 or more is the label's partner in a tie.
cdef enum:
    UNDECIDED = -1
    TOP = -2
    BOTTOM = -3

# Multiplying by one of these takes the place of a branch that could not be predicted.
cdef double[2] weights = [0, 1]


cdef inline double round_down(double cost, double quantum) noexcept nogil:
    """To a multiple of the quantum, which is a power of two, for a cost below 2^52 of them."""
    cdef double shift = quantum * 2.0 ** 52, nearest = (cost + shift) - shift
    return nearest - (0.5 * quantum - copysign(0.5 * quantum, cost - nearest))  # no branch


cdef inline void expect(Prospect* prospect, double as_bottom, double in_tie) noexcept nogil:
    prospect.more_as_bottom += as_bottom
    prospect.best_tie = larger(prospect.best_tie, in_tie)


cdef bint promises_more(const Choice& a, const Choice& b) noexcept nogil:
    return a.promise > b.promise or a.promise == b.promise and a.role < b.role


cdef class HeightTwoSearch:
    def __cinit__(self, Problem problem):
        self.problem = problem
        self.prospects.resize(problem.n_labels)
        self.roles.resize(problem.n_labels)
        self.best_roles.resize(problem.n_labels)
        self.core.resize(problem.width)
        self.arcs.resize(problem.wanted.size() if problem.height_two else 0)

    cdef int run(self, int64_t work) except -1 nogil:
        """Improve the problem's incumbent and bound, within the given work."""
        self.work_limit = self.problem.clock.work + work
        find_tails(
            self.problem.wanted.data(), self.core.data(), self.problem.n_labels, self.problem.width
        )
        self.search_core()
        while self.improved and not self.problem.is_proven() and self.widen_core():
            self.search_core()
        return 0

    cdef int search_core(self) except -1 nogil:
        cdef double most
        self.improved = False
        if not self.collect_edges():
            return 0
        self.set_gains()
        self.choices.clear()
        self.best_gain = self.total - self.problem.loss
        most = self.search(Node(<int> self.free.size(), self.edges.size(), 0))
        if self.improved:
            self.offer_best()
        # One quantum covers this subtraction. Where the gains dwarf the loss, rounding the costs
        # down loses more than the tolerance, and the proof is left to the next stage.
        self.problem.raise_bound(self.total - max(most, self.best_gain) - self.quantum)
        return 0

    cdef bint widen_core(self) noexcept nogil:
        """Take in the sinks that the best roles count on as tops, and say whether there are any."""
        cdef bint is_wider = False
        cdef Reversal reversal
        for reversal in self.reversals:
            if self.best_roles[reversal.label] == BOTTOM:
                set_bit(self.core.data(), reversal.sink)
                is_wider = True
        return is_wider

    cdef int collect_edges(self) except -1 nogil:
        """With their costs in place of their gains. Say whether there was time to."""
        cdef int64_t width = self.problem.width, word
        cdef const word_t* wanted = self.problem.wanted.data()
        cdef Prospect* prospects = self.prospects.data()
        cdef int i, j, first, second
        cdef word_t others
        cdef double[4] costs
        cdef double without, total = 0
        cdef size_t index
        self.edges.clear()
        self.free.clear()
        self.reversals.clear()
        for word in range(width):
            others = self.core[word]
            while others:
                i = pop_label(&others, word)
                extend(self.free)[0] = Free(i, 0, 0)
                self.roles[i], prospects[i] = UNDECIDED, Prospect(0, 0, 0, 0, 0, 0, 0)
        for index in range(self.free.size()):
            i = self.free[index].label
            for word in range(width):
                others = wanted[i * width + word] & self.core[word]
                while others:
                    j = pop_label(&others, word)
                    if (j <= i) & has_bit(wanted + j * width, i):
                        continue  # the diagonal, or a tie that row j has listed
                    first, second = min(i, j), max(i, j)
                    self.problem.read_capped_costs(
                        pair_index(first, second, self.problem.n_labels), costs
                    )
                    without = costs[NO_ARCS]
                    total += without
                    extend(self.edges)[0] = Edge(
                        first, second, costs[FORWARD], costs[BACKWARD], costs[BOTH], without
                    )
                    expect(prospects + first, without - costs[BACKWARD], without - costs[BOTH])
                    expect(prospects + second, without - costs[FORWARD], without - costs[BOTH])
            if spend(&self.problem.clock, width):
                return False
        self.total = total
        for index in range(self.free.size()):
            self.collect_sinks(<int> index)
            if spend(&self.problem.clock, width):
                return False
        return True

    cdef int collect_sinks(self, int index) except -1 nogil:
        """Sum what a label's edges to sinks cost if it is tied, and if it is a bottom.

        The reading stops once the label is sure to be a top. To leave an edge out is to count it
        at no cost, which keeps the bound valid and is true of a top.
        """
        cdef int label = self.free[index].label, sink, n_read = 0
        cdef int64_t width = self.problem.width, word
        cdef double as_tied = 0, as_bottom = 0, reverse
        cdef double enough_tied = 1.001 * self.prospects[label].best_tie
        cdef double enough_bottom = 1.001 * self.prospects[label].more_as_bottom
        cdef double[4] costs
        cdef word_t sinks
        for word in range(width):
            sinks = self.problem.wanted[label * width + word] & ~self.core[word]
            while sinks and (as_tied < enough_tied or as_bottom < enough_bottom):
                sink = pop_label(&sinks, word)
                self.problem.read_capped_costs(
                    pair_index(min(label, sink), max(label, sink), self.problem.n_labels), costs
                )
                reverse = costs[FORWARD + (label < sink)]
                as_tied += costs[NO_ARCS]
                as_bottom += reverse
                n_read += 1
                if reverse < costs[NO_ARCS]:
                    self.reversals.push_back(Reversal(label, sink))
        # Less what rounding may have added to the sums.
        self.free[index].as_top = as_tied * (1 - n_read * DBL_EPSILON)
        self.free[index].as_bottom = as_bottom * (1 - n_read * DBL_EPSILON)
        self.total += as_tied
        return 0

    cdef void set_gains(self) noexcept nogil:
        """Round the costs down, which keeps bounds valid, so that every sum of the search is exact.

        A bound counts an edge at most twice, and in halves. With a total below 2^51 quanta, it is
        a whole number of half quanta below 2^53, however many terms it has.
        """
        cdef double without, quantum, total = 0
        cdef Edge* edge
        cdef Free* free
        cdef size_t index
        cdef int exponent
        frexp(self.total * (1 + 1e-9), &exponent)  # 2.1 million additions err by 3e-10 at most
        self.quantum = quantum = ldexp(1, max(exponent - 51, -1073))
        for index in range(self.edges.size()):
            edge = &self.edges[index]
            without = round_down(edge.without, quantum)
            total += without
            edge.forward = without - round_down(edge.forward, quantum)
            edge.backward = without - round_down(edge.backward, quantum)
            edge.tie = without - round_down(edge.tie, quantum)
        for index in range(self.free.size()):
            free = &self.free[index]
            free.as_top = round_down(free.as_top, quantum)
            free.as_bottom = free.as_top - round_down(free.as_bottom, quantum)
            total += free.as_top
        self.total = total

    cdef void update_prospects(self, Node* node) noexcept nogil:
        """Take out the labels that just got a role and their edges; then renew the prospects.

        Edges are only moved within the node's own range, so its parent keeps the same set.
        """
        cdef Free* free = self.free.data() + self.free.size() - node.n_free
        cdef Prospect* prospects = self.prospects.data()
        cdef const int* roles = self.roles.data()
        cdef Edge* edges = self.edges.data()
        cdef Prospect* first
        cdef Prospect* second
        cdef Edge edge
        cdef int64_t at, kept = 0
        cdef int index, n_free = 0, role
        cdef double gain = node.gain, tie
        spend(&self.problem.clock, 10 * node.n_free + 6 * node.n_edges)
        for index in range(node.n_free):
            role, first = roles[free[index].label], &prospects[free[index].label]
            first[0] = Prospect(
                free[index].as_top, free[index].as_bottom, 0, 0, 0,
                weights[role == TOP], weights[role == BOTTOM],
            )
            gain += first.is_top * first.as_top + first.is_bottom * first.as_bottom
        for at in range(node.n_edges):
            edge = edges[at]
            edges[at], edges[kept] = edges[kept], edge
            kept += (roles[edge.first] == UNDECIDED) & (roles[edge.second] == UNDECIDED)
        for at in range(kept, node.n_edges):
            edge = edges[at]
            first, second = &prospects[edge.first], &prospects[edge.second]
            first.as_top += edge.forward * second.is_bottom
            first.as_bottom += edge.backward * second.is_top
            second.as_top += edge.backward * first.is_bottom
            second.as_bottom += edge.forward * first.is_top
            gain += (
                first.is_top * (edge.forward * second.is_bottom)
                + first.is_bottom * (edge.backward * second.is_top)
            )
        node.n_edges, node.gain = kept, gain
        for at in range(kept):
            edge = edges[at]
            first, second = &prospects[edge.first], &prospects[edge.second]
            first.more_as_top += edge.forward
            first.more_as_bottom += edge.backward
            second.more_as_top += edge.backward
            second.more_as_bottom += edge.forward
            if self.problem.has_ties:
                tie = edge.tie * weights[is_worth_a_tie(&edge, prospects)]
                first.best_tie = max(first.best_tie, tie)
                second.best_tie = max(second.best_tie, tie)
        for index in range(node.n_free):
            first = &prospects[free[index].label]
            free[n_free] = Free(free[index].label, first.as_top, first.as_bottom)
            n_free += roles[free[n_free].label] == UNDECIDED
        self.free.erase(self.free.end() - (node.n_free - n_free), self.free.end())
        node.n_free = n_free

    cdef bint fix_dominated(self, Node* node) noexcept nogil:
        """Give a label a side if its sure gain there is at least the most it can gain elsewhere.

        Moving it to that side loses nothing in any completion, whatever the other labels do, so
        all such labels can move at once.
        """
        cdef const Prospect* prospect
        cdef size_t index
        cdef int label
        cdef bint fixed = False
        for index in range(self.free.size() - node.n_free, self.free.size()):
            label = self.free[index].label
            prospect = &self.prospects[label]
            if prospect.as_top >= max(most_as_bottom(prospect), prospect.best_tie):
                self.roles[label] = TOP
            elif prospect.as_bottom >= max(most_as_top(prospect), prospect.best_tie):
                self.roles[label] = BOTTOM
            fixed |= self.roles[label] != UNDECIDED
        return fixed

    cdef double reduce(self, Node* node) noexcept nogil:
        """Fix what can be fixed, and return the most that a completion can gain.

        Each free label counts with its best case. An arc between two of them is credited to its
        top, to its bottom, or half to each, which gives three bounds.
        """
        cdef const Prospect* prospect
        cdef double[3] bounds
        cdef double bound
        cdef size_t index
        cdef int halves
        while True:
            self.update_prospects(node)
            bounds[0] = bounds[1] = bounds[2] = node.gain
            for index in range(self.free.size() - node.n_free, self.free.size()):
                prospect = &self.prospects[self.free[index].label]
                for halves in range(3):
                    bounds[halves] += max(
                        prospect.as_top + 0.5 * halves * prospect.more_as_top,
                        prospect.as_bottom + 0.5 * (2 - halves) * prospect.more_as_bottom,
                        0.5 * prospect.best_tie,
                    )
            bound = min(bounds[0], bounds[1], bounds[2])
            if bound <= self.best_gain or self.problem.clock.expired:
                return bound
            if not self.fix_dominated(node):
                return bound

    cdef int list_choices(self, const Node* node) except -1 nogil:
        """Return the label with the most at stake, and push its roles, most promising first."""
        cdef const Prospect* prospect
        cdef const Edge* edge
        cdef size_t index, start = self.choices.size()
        cdef double stake, largest = -1
        cdef int label = 0
        for index in range(self.free.size() - node.n_free, self.free.size()):
            prospect = &self.prospects[self.free[index].label]
            stake = prospect.more_as_top + prospect.more_as_bottom + prospect.best_tie
            if stake > largest:
                largest, label = stake, self.free[index].label
        prospect = &self.prospects[label]
        if most_as_top(prospect) > prospect.as_bottom or (
            prospect.as_top >= most_as_bottom(prospect)
        ):
            self.choices.push_back(Choice(TOP, 0, prospect.as_top + 0.5 * prospect.more_as_top))
        if most_as_bottom(prospect) > prospect.as_top:
            self.choices.push_back(
                Choice(BOTTOM, 0, prospect.as_bottom + 0.5 * prospect.more_as_bottom)
            )
        if prospect.best_tie > 0:
            for index in range(<size_t> node.n_edges):
                edge = &self.edges[index]
                if (edge.first == label or edge.second == label) and is_worth_a_tie(
                    edge, self.prospects.data()
                ):
                    self.choices.push_back(
                        Choice(edge.first + edge.second - label, edge.tie, 0.5 * edge.tie)
                    )
        sort(self.choices.begin() + start, self.choices.end(), promises_more)
        return label

    cdef double search(self, Node node) except -1 nogil:
        """Return the most that the node can gain, or anything up to the best gain if no more."""
        cdef size_t end = self.free.size(), start = end - node.n_free
        cdef size_t first_choice = self.choices.size(), index, at
        cdef double bound, most = 0
        cdef Choice choice
        cdef Node child
        cdef int label
        self.free.resize(end + node.n_free)
        for index in range(start, end):
            self.free[index + node.n_free] = self.free[index]
        bound = self.reduce(&node)
        if bound <= self.best_gain:
            pass
        elif node.n_free == 0:
            self.best_gain, self.improved = bound, True
            self.best_roles = self.roles
        elif self.problem.clock.work < self.work_limit and not self.problem.clock.expired:
            label = self.list_choices(&node)
            for at in range(first_choice, self.choices.size()):
                if self.problem.clock.work >= self.work_limit or self.problem.clock.expired:
                    most = bound
                    break
                choice = self.choices[at]
                child = Node(node.n_free, node.n_edges, node.gain + choice.gain)
                self.roles[label] = choice.role
                if choice.role >= 0:
                    self.roles[choice.role] = label
                most = max(most, self.search(child))
            bound = min(bound, most)
            self.choices.resize(first_choice)
        self.free.resize(end)
        for index in range(start, end):
            self.roles[self.free[index].label] = UNDECIDED
        return bound

    cdef void offer_best(self) noexcept nogil:
        cdef int64_t width = self.problem.width, word, start
        cdef const Edge* edge
        cdef size_t index
        cdef int first, second
        clear_arcs(self.arcs.data(), self.problem.n_labels, width)
        for index in range(self.free.size()):
            start = self.free[index].label * width
            for word in range(width if self.best_roles[self.free[index].label] == TOP else 0):
                self.arcs[start + word] |= self.problem.wanted[start + word] & ~self.core[word]
        for index in range(self.edges.size()):
            edge = &self.edges[index]
            first, second = self.best_roles[edge.first], self.best_roles[edge.second]
            self.arcs[edge.first * width + (edge.second >> 6)] |= <word_t> (
                (first == edge.second) | (first == TOP) & (second == BOTTOM) & (edge.forward > 0)
            ) << (edge.second & 63)
            self.arcs[edge.second * width + (edge.first >> 6)] |= <word_t> (
                (first == edge.second) | (first == BOTTOM) & (second == TOP) & (edge.backward > 0)
            ) << (edge.first & 63)
        self.problem.offer(self.arcs.data())


cdef inline double most_as_top(const Prospect* prospect) noexcept nogil:
    return prospect.as_top + prospect.more_as_top


cdef inline double most_as_bottom(const Prospect* prospect) noexcept nogil:
    return prospect.as_bottom + prospect.more_as_bottom


cdef inline bint is_worth_a_tie(const Edge* edge, const Prospect* prospects) noexcept nogil:
    """If not, the two labels do at least as well on their better sides as in a tie."""
    return edge.tie > (
        max(prospects[edge.first].as_top, prospects[edge.first].as_bottom)
        + max(prospects[edge.second].as_top, prospects[edge.second].as_bottom)
    )
