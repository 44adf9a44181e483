# distutils: language = c++
"""Height 2 as a branch-and-bound over the labels' roles.

Each label is a top, a bottom, or half of an isolated tie. Measured from the empty order, a pair
gains max(0, cost of no arcs - cost of i -> j) when i is a top and j a bottom. Only a pair whose
best state has arcs can gain anything, so the search works on those edges alone.
"""

from libc.math cimport copysign, frexp, ldexp
from libcpp.algorithm cimport stable_sort

from ..common.pairs cimport pair_index
from ..common.bits cimport clear_arcs, pop_label, set_bit
from ..common.clock cimport spend
from .problem cimport BACKWARD, BOTH, FORWARD, NO_ARCS
from ..common.vectors cimport extend

# A role of 0 or more is the label's partner in a tie.
cdef enum:
    UNDECIDED = -1
    TOP = -2
    BOTTOM = -3


cdef inline double round_down(double cost, double quantum) noexcept nogil:
    """To a multiple of the quantum, which is a power of two, for a cost below 2^52 of them."""
    cdef double shift = quantum * 2.0 ** 52, nearest = (cost + shift) - shift
    return nearest - (0.5 * quantum - copysign(0.5 * quantum, cost - nearest))  # no branch


cdef bint promises_more(const Choice& a, const Choice& b) noexcept nogil:
    return a.promise > b.promise


cdef class HeightTwoSearch:
    def __cinit__(self, Problem problem):
        self.problem = problem
        self.prospects.resize(problem.n_labels)
        self.roles.resize(problem.n_labels)
        self.best_roles.resize(problem.n_labels)
        self.arcs.resize(problem.wanted.size())

    cdef int run(self, int64_t work) except -1 nogil:
        """Improve the problem's incumbent and bound, within the given work."""
        cdef int label
        cdef double most
        self.work_limit = self.problem.clock.work + work
        if not self.collect_edges():
            return 0
        self.set_gains()
        self.free.clear()
        self.choices.clear()
        for label in range(self.problem.n_labels):
            self.roles[label] = UNDECIDED
            extend(self.free)[0] = Free(label, 0, 0)
        self.best_gain = self.total - self.problem.loss
        self.improved = False
        most = self.search(Node(self.problem.n_labels, self.edges.size(), 0))
        if self.improved:
            self.offer_best()
        # One quantum covers this subtraction. Where the gains dwarf the loss, rounding the costs
        # down loses more than the tolerance, and the proof is left to the next stage.
        self.problem.raise_bound(self.total - max(most, self.best_gain) - self.quantum)
        return 0

    cdef int collect_edges(self) except -1 nogil:
        """With their costs in place of their gains. Say whether there was time to."""
        cdef int64_t width = self.problem.width, word
        cdef int i, j
        cdef word_t others
        cdef double[4] costs
        self.edges.clear()
        self.withouts.clear()
        self.total = 0
        for i in range(self.problem.n_labels):
            for word in range(i >> 6, width):
                others = (
                    self.problem.wanted[i * width + word] | self.problem.wanted_in[i * width + word]
                )
                while others:
                    j = pop_label(&others, word)
                    if j > i:
                        self.problem.read_costs(pair_index(i, j, self.problem.n_labels), costs)
                        self.total += costs[NO_ARCS]
                        self.withouts.push_back(costs[NO_ARCS])
                        extend(self.edges)[0] = Edge(
                            i, j, costs[FORWARD], costs[BACKWARD], costs[BOTH]
                        )
            if spend(&self.problem.clock, width):
                return False
        return True

    cdef void set_gains(self) noexcept nogil:
        """Round the costs down, which keeps bounds valid, so that every sum of the search is exact.

        A bound counts an edge at most twice, and in halves. With a total below 2^51 quanta, it is
        a whole number of half quanta below 2^53, however many terms it has.
        """
        cdef double without, quantum
        cdef Edge* edge
        cdef size_t index
        cdef int exponent
        frexp(self.total * (1 + 1e-9), &exponent)  # 2.1 million additions err by 3e-10 at most
        self.quantum = quantum = ldexp(1, max(exponent - 51, -1073))
        self.total = 0
        for index in range(self.edges.size()):
            edge = &self.edges[index]
            without = round_down(self.withouts[index], quantum)
            self.total += without
            edge.forward = without - round_down(min(edge.forward, without), quantum)
            edge.backward = without - round_down(min(edge.backward, without), quantum)
            edge.tie = without - round_down(min(edge.tie, without), quantum)

    cdef void survey(self, Node* node) noexcept nogil:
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
        cdef int64_t at = 0
        cdef int index, n_free = 0, role, second_role
        spend(&self.problem.clock, 10 * node.n_free + 10 * node.n_edges)
        for index in range(node.n_free):
            role = roles[free[index].label]
            prospects[free[index].label] = Prospect(
                free[index].as_top, free[index].as_bottom, 0, 0, 0
            )
            if role == TOP:
                node.gain += free[index].as_top
            elif role == BOTTOM:
                node.gain += free[index].as_bottom
        while at < node.n_edges:
            edge = edges[at]
            role, second_role = roles[edge.first], roles[edge.second]
            first, second = &prospects[edge.first], &prospects[edge.second]
            if role == UNDECIDED and second_role == UNDECIDED:
                first.more_as_top += edge.forward
                first.more_as_bottom += edge.backward
                second.more_as_top += edge.backward
                second.more_as_bottom += edge.forward
                at += 1
                continue
            if role == TOP:
                second.as_bottom += edge.forward
                node.gain += edge.forward if second_role == BOTTOM else 0
            elif role == BOTTOM:
                second.as_top += edge.backward
                node.gain += edge.backward if second_role == TOP else 0
            elif second_role == TOP:
                first.as_bottom += edge.backward
            elif second_role == BOTTOM:
                first.as_top += edge.forward
            node.n_edges -= 1
            edges[at] = edges[node.n_edges]
            edges[node.n_edges] = edge
        if self.problem.has_ties:
            for at in range(node.n_edges):
                if is_worth_a_tie(&edges[at], prospects):
                    first, second = &prospects[edges[at].first], &prospects[edges[at].second]
                    first.best_tie = max(first.best_tie, edges[at].tie)
                    second.best_tie = max(second.best_tie, edges[at].tie)
        for index in range(node.n_free):
            first = &prospects[free[index].label]
            if roles[free[index].label] == UNDECIDED:
                free[n_free] = Free(free[index].label, first.as_top, first.as_bottom)
                n_free += 1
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
            self.survey(node)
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
        stable_sort(self.choices.begin() + start, self.choices.end(), promises_more)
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
            for label in range(self.problem.n_labels):
                self.best_roles[label] = self.roles[label]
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
        cdef int64_t width = self.problem.width
        cdef const Edge* edge
        cdef size_t index
        cdef int first, second
        clear_arcs(self.arcs.data(), self.problem.n_labels, width)
        for index in range(self.edges.size()):
            edge = &self.edges[index]
            first, second = self.best_roles[edge.first], self.best_roles[edge.second]
            if first == edge.second or (first == TOP and second == BOTTOM and edge.forward > 0):
                set_bit(&self.arcs[edge.first * width], edge.second)
            if first == edge.second or (first == BOTTOM and second == TOP and edge.backward > 0):
                set_bit(&self.arcs[edge.second * width], edge.first)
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
