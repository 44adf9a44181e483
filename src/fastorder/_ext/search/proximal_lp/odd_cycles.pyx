# distutils: language = c++
"""{0, 1/2}-cuts from short odd cycles of rows, after Caprara and Fischetti.

Add up some rows, and make each odd coefficient even by adding x <= 1 or -x <= 0. The left side is
then even in every order, so an odd limit can be lowered by 1. That is valid for any rows, and cuts
the point off if their slacks add up to less than 1. A row is an edge between its two most
fractional literals, which a cycle makes even at no cost.
"""

cimport cython
from libc.math cimport fabs, floor
from libcpp.algorithm cimport pop_heap, push_heap, sort

from ...common.random cimport draw
from ..polytope.clauses cimport Clause
from ...common.bits cimport has_bit
from ...common.clock cimport spend
from .formulation cimport make_literal
from ..problem cimport BACKWARD, BOTH, FORWARD
from .proximal cimport PricedRow
from ..polytope.rows cimport PER_PAIR
from .triples cimport Arc

cdef double fractional = 0.02
cdef double most_slack = 0.3  # of one row
cdef double least_violation = 0.05
cdef int edge_length = 30  # on top of its slack, which makes short cycles come first
cdef int longest_row = 30

cdef enum:
    FULL = 1000  # the length of a slack of 1
    MOST_EDGES = 400_000
    LARGEST_COEFFICIENT = 64

# A search starts only from a node that is on no cycle so far, and avoids those that have none.
cdef enum:
    FRESH, USED, DEAD


cdef bint comes_first(const Term& a, const Term& b) noexcept nogil:
    return a.index < b.index


cdef inline double fractionality(double value) noexcept nogil:
    """The slack of the nearer bound."""
    return min(value, 1 - value)


@cython.final
cdef class OddCycles:
    def __cinit__(self, Triples triples):
        self.triples = triples
        self.formulation = triples.formulation
        self.point = triples.point
        self.problem = triples.problem

    cdef void reset(self) noexcept nogil:
        self.random = 0

    cdef int separate(self, int n_rows, int64_t work) except -1 nogil:
        """Hand violated cuts to the formulation, with about this much work on the search.

        The LP's first `n_rows` rows are those whose slack is known.
        """
        cdef int literal, source, other, index
        cdef int64_t end
        for literal in self.literals:
            self.node_of[literal] = 0
        self.node_of.resize(16 * self.point.pairs.size())
        self.literals.assign(1, 0)  # node 0 stands for no literal
        self.edges.clear()
        self.add_triples()
        self.add_rows(n_rows)
        self.link()
        self.sources.resize(self.literals.size())
        for index in range(<int> self.sources.size()):
            other = <int> draw(&self.random, index + 1)
            self.sources[index], self.sources[other] = self.sources[other], index
        end = self.problem.clock.work + work
        for source in self.sources:
            if self.problem.clock.work > end or self.problem.clock.expired:
                break
            if self.uses[source] != FRESH:
                continue
            if self.find_cycle(source):
                self.write_cut()
            else:
                self.uses[source] = DEAD
        return 0

    cdef int node(self, int literal) except -1 nogil:
        if not self.node_of[literal]:
            self.node_of[literal] = <int> self.literals.size()
            self.literals.push_back(literal)
        return self.node_of[literal]

    cdef int next_group(self, const Term* terms, int n_terms, Group* group) noexcept nogil:
        """Read the terms of the first pair, or the first arc if additive, and return how many."""
        cdef const int* literals = self.formulation.literals.data()
        cdef int slot = literals[terms[0].index] >> 4, at = 0
        group[0] = Group(16 * slot, 0)
        while at < (1 if self.formulation.is_additive else n_terms) and (
            literals[terms[at].index] >> 4 == slot
        ):
            if <int> terms[at].coefficient & 1:
                group.literal |= literals[terms[at].index]
                group.value += self.formulation.shown[terms[at].index]
            at += 1
        return at

    cdef int add_triples(self) except -1 nogil:
        """The transitivity rows with two fractional arcs, whether or not the LP has them."""
        cdef const Arc* arcs = self.triples.arcs.data()
        cdef const int* starts = self.triples.starts.data()
        cdef const float* spread = self.triples.spread.data()
        cdef int n_labels = self.problem.n_labels, offset = <int> draw(&self.random, n_labels)
        cdef int i, k, turn, first, second
        cdef float least, last
        self.name_arcs()
        self.places.assign(n_labels, -1)
        for turn in range(n_labels):
            i = (turn + offset) % n_labels
            self.triples.spread_arcs(i, True)
            for first in range(starts[i], starts[i + 1]):
                self.places[arcs[first].head] = first
            for first in range(starts[i], starts[i + 1]):
                k, least = arcs[first].head, <float> (1 - most_slack) - arcs[first].value
                if not has_bit(self.triples.suspects + i * self.problem.width, k):
                    continue
                for second in range(starts[k], starts[k + 1]):
                    # With i -> j at 1, the row's slack is that of the other two arcs' bounds.
                    last = spread[arcs[second].head]
                    if (arcs[second].value - last >= least) & (last < 1 - fractional):
                        self.add_triple(i, first, second, self.places[arcs[second].head])
                self.problem.clock.work += 10 + 2 * (starts[k + 1] - starts[k])
            self.triples.spread_arcs(i, False)
            for first in range(starts[i], starts[i + 1]):
                self.places[arcs[first].head] = -1
            if spend(&self.problem.clock, 10) or self.edges.size() > <size_t> MOST_EDGES:
                break
        return 0

    cdef int name_arcs(self) except -1 nogil:
        """Give each fractional arc the node of its literal."""
        cdef int tail, head, at, literal
        self.arc_nodes.assign(self.triples.arcs.size(), 0)
        for tail in range(self.problem.n_labels):
            for at in range(self.triples.starts[tail], self.triples.starts[tail + 1]):
                head = self.triples.arcs[at].head
                if fractionality(self.triples.arcs[at].value) > fractional:
                    literal = make_literal(
                        self.formulation.layouts.data(),
                        self.point.variable(tail, head) // PER_PAIR,
                        1 << BOTH | 1 << (FORWARD if tail < head else BACKWARD),
                    )
                    self.arc_nodes[at] = 2 * self.node(literal >> 1) + (literal & 1)
        self.problem.clock.work += 10 * self.arc_nodes.size()
        return 0

    cdef int add_triple(self, int tail, int first, int second, int third) except -1 nogil:
        """The row on three places among the triples' arcs; the third is -1 for an arc at 0."""
        cdef const Arc* arcs = self.triples.arcs.data()
        cdef int[3] places = [first, second, third]
        cdef double[3] values = [
            arcs[first].value, arcs[second].value, arcs[third].value if third >= 0 else 0
        ]
        cdef double slack = 1 - values[0] - values[1] + values[2]
        cdef int surest = 0, which, node
        cdef Edge edge
        self.problem.clock.work += 10
        for which in range(1, 3):
            if fractionality(values[which]) < fractionality(values[surest]):
                surest = which
        slack += fractionality(values[surest])
        if slack > most_slack:
            return 0
        edge.parity = values[surest] <= 0.5
        for which in range(2):
            node = (surest + 1 + which) % 3
            if fractionality(values[node]) <= fractional:
                return 0
            node = self.arc_nodes[places[node]]
            edge.ends[which] = node >> 1
            edge.parity ^= node & 1
        edge.slack = <float> max(slack, 0)
        edge.tail, edge.middle, edge.head = tail, arcs[first].head, arcs[second].head
        self.edges.push_back(edge)
        self.problem.clock.work += 10
        return 0

    cdef int add_rows(self, int n_rows) except -1 nogil:
        """The LP's short rows, clauses and earlier cuts among them."""
        cdef const Term* terms = self.formulation.lp.now.terms.data()
        cdef const PricedRow* row
        cdef int index, at, which
        cdef Group[2] kept
        cdef Group group
        cdef double slack
        cdef Edge edge
        for index in range(n_rows):
            row = &self.formulation.lp.now.rows[index]
            slack, at = row.slack, 0
            if slack > most_slack or row.length > longest_row:
                continue
            if row.length == 3 and not self.formulation.has_clauses:
                continue  # it is among the triples
            edge.parity = <int> row.limit & 1
            kept[0] = kept[1] = Group(0, 0)
            while at < row.length:
                at += self.next_group(terms + row.start + at, row.length - at, &group)
                for which in range(2):
                    if fractionality(group.value) > max(
                        fractionality(kept[which].value), fractional
                    ):
                        group, kept[which] = kept[which], group
                slack += fractionality(group.value)
                edge.parity ^= group.value > 0.5
            self.problem.clock.work += 10 * row.length
            if slack <= most_slack and kept[0].literal:
                for which in range(2):
                    edge.ends[which] = self.node(kept[which].literal) if kept[which].literal else 0
                edge.slack = <float> max(slack, 0)
                edge.tail, edge.middle, edge.head = index, -1, -1
                self.edges.push_back(edge)
        return 0

    cdef int link(self) except -1 nogil:
        """List each node's edges."""
        cdef int n_nodes = <int> self.literals.size(), index, which, node
        cdef const Edge* edge
        self.starts.assign(n_nodes + 1, 0)
        self.steps.resize(2 * self.edges.size())
        for index in range(<int> self.edges.size()):
            for which in range(2):
                self.starts[self.edges[index].ends[which]] += 1
        for node in range(n_nodes):
            self.starts[node + 1] += self.starts[node]
        for index in range(<int> self.edges.size()):
            edge = &self.edges[index]
            for which in range(2):
                self.starts[edge.ends[which]] -= 1
                self.steps[self.starts[edge.ends[which]]] = Step(
                    2 * edge.ends[1 - which] + edge.parity,
                    <int> (FULL * edge.slack) + edge_length,
                    index,
                )
        self.visits.assign(2 * n_nodes, Visit(0, 0, 0, 0))
        self.uses.assign(n_nodes, FRESH)
        self.stamp = 0
        self.problem.clock.work += 15 * self.edges.size() + 10 * n_nodes
        return 0

    cdef int find_cycle(self, int source) except -1 nogil:
        """Dijkstra's search, until it has reached some node by an even and by an odd way."""
        cdef Visit* visits = self.visits.data()
        cdef int shortest = FULL, meeting = -1, here, there, distance, at, further
        cdef int64_t work = 0
        cdef Step step
        self.stamp += 1
        visits[2 * source] = Visit(self.stamp, 0, -1, -1)
        # The heap keeps its largest key on top.
        self.heap.assign(1, <uint64_t> FULL << 32 | 2 * source)
        while not self.heap.empty():
            here, distance = <int> (self.heap[0] & 0x7FFFFFFF), FULL - <int> (self.heap[0] >> 32)
            pop_heap(self.heap.begin(), self.heap.end())
            self.heap.pop_back()
            work += 40
            if 2 * distance + edge_length >= shortest:
                break
            if distance > visits[here].distance:
                continue
            work += 3 * (self.starts[(here >> 1) + 1] - self.starts[here >> 1])
            for at in range(self.starts[here >> 1], self.starts[(here >> 1) + 1]):
                step = self.steps[at]
                there, further = step.end ^ (here & 1), distance + step.length
                if further >= shortest or self.uses[there >> 1] == DEAD or (
                    visits[there].stamp == self.stamp and visits[there].distance <= further
                ):
                    continue
                visits[there] = Visit(self.stamp, further, step.edge, here)
                work += 10
                if visits[there ^ 1].stamp == self.stamp and (
                    further + visits[there ^ 1].distance < shortest
                ):
                    shortest, meeting = further + visits[there ^ 1].distance, there
                if 2 * further + edge_length < shortest:
                    self.heap.push_back(<uint64_t> (FULL - further) << 32 | there)
                    push_heap(self.heap.begin(), self.heap.end())
        spend(&self.problem.clock, work)
        if meeting < 0:
            return False
        # What the two ways share is no part of the cycle.
        self.cycle.clear()
        here, there = meeting, meeting ^ 1
        while here != there:
            if visits[here].distance < visits[there].distance:
                here, there = there, here
            self.cycle.push_back(visits[here].edge)
            self.uses[here >> 1] = USED
            here = visits[here].previous
        return True

    cdef double add_up_cycle(self) except? -1 nogil:
        """Put the sum of the cycle's rows in `terms`, by column, and return its limit."""
        cdef const Term* terms
        cdef const PricedRow* row
        cdef double limit = 0
        cdef size_t kept = 0
        cdef Clause clause
        cdef Term term
        cdef Edge edge
        cdef int index
        self.terms.clear()
        for index in self.cycle:
            edge = self.edges[index]
            if edge.middle < 0:
                row = &self.formulation.lp.now.rows[edge.tail]
                terms = self.formulation.lp.now.terms.data() + row.start
                self.terms.insert(self.terms.end(), terms, terms + row.length)
                limit += row.limit
            else:
                self.point.make_transitive(edge.tail, edge.middle, edge.head, &clause)
                limit += self.formulation.write_clause(&clause, &self.terms)
        sort(self.terms.begin(), self.terms.end(), comes_first)
        for term in self.terms:
            if kept and self.terms[kept - 1].index == term.index:
                self.terms[kept - 1].coefficient += term.coefficient
            else:
                self.terms[kept] = term
                kept += 1
        self.problem.clock.work += 60 * self.terms.size()
        self.terms.resize(kept)
        return limit

    cdef int write_cut(self) except -1 nogil:
        """Derive the cut from the cycle's rows alone, so that it is valid whatever they are."""
        cdef double limit = self.add_up_cycle(), activity = 0
        cdef Term* terms = self.terms.data()
        cdef int n_terms = <int> self.terms.size(), start = 0, end, at
        cdef bint rounds_up
        cdef Group group
        while start < n_terms:
            end = start + self.next_group(terms + start, n_terms - start, &group)
            rounds_up = group.value > 0.5  # by adding that the group is at most 1
            limit += rounds_up
            for at in range(start, end):
                terms[at].coefficient = floor((terms[at].coefficient + rounds_up) / 2)
                activity += terms[at].coefficient * self.formulation.shown[terms[at].index]
                if fabs(terms[at].coefficient) > LARGEST_COEFFICIENT:
                    return 0
            start = end
        if activity - floor(limit / 2) >= least_violation:
            self.formulation.lp.add_row(&self.terms, floor(limit / 2))
        return 0
