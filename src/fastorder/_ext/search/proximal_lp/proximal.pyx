# distutils: language = c++
"""The proximal method for an LP: minimise c x with rows a x <= b and 0 <= x <= 1.

With a penalty on the distance from a centre, the best x for given prices is the centre less
`reach` times the reduced costs, clipped to the bounds. A sweep corrects each row's price by its
violation at that x, as in Hildreth's method, and then the centre moves to x. A sweep costs about
what one simplex pivot does on these dense bases, and a few hundred come close to the optimum.
"""

cimport cython
from libc.math cimport sqrt
from libc.string cimport memset

from ...common.random cimport draw
from ...common.clock cimport spend
from ...common.extremes cimport clip, larger
from ...common.hashing cimport add_key, clear_keys
from ..polytope.point cimport UNFIXED
from ...common.vectors cimport extend

cdef enum:
    MOST_TERMS = 2_000_000
    LONG = 32  # shorter rows are swept by length, which makes their loops predictable


cdef inline uint64_t mix(uint64_t key) noexcept nogil:
    key *= 0x9E3779B97F4A7C15ULL
    return (key ^ key >> 29) * 0xBF58476D1CE4E5B9ULL


cdef inline void correct(
    Working* row, const Entry* entries, int length, double* aims
) noexcept nogil:
    cdef double excess = -row.limit, change
    cdef int at
    for at in range(length):
        excess += entries[at].coefficient * clip(aims[entries[at].column])
    change = larger(excess * row.step, -row.push)
    row.push += change
    row.total += row.push
    if length <= 3 or change != 0:
        for at in range(length):
            aims[entries[at].column] -= change * entries[at].coefficient


@cython.final
cdef class ProximalLp:
    cdef int reset(self, Clock* clock) except -1 nogil:
        self.clock = clock
        self.now.columns.clear()
        self.now.rows.clear()
        self.now.terms.clear()
        self.estimate = self.random = 0
        self.reach = 1
        return self.list_keys()

    cdef int add_column(self, double cost) except -1 nogil:
        self.now.columns.push_back(Column(cost, 0, UNFIXED))
        return 0

    cdef int add_row(self, const vector[Term]* terms, double limit) except -1 nogil:
        """Add a row of small integers if it is new and there is room, and say whether it was."""
        cdef PricedRow row = PricedRow(0, 0, limit, 0, 0, <int> self.now.terms.size(), 0, 0)
        cdef size_t at
        for at in range(terms.size()):
            if terms[0][at].coefficient:
                row.key += mix(
                    (<uint64_t> terms[0][at].index << 20) + <int64_t> terms[0][at].coefficient
                )
        row.key = mix(row.key + <int64_t> limit)
        self.clock.work += 30 + 5 * terms.size()
        if self.now.terms.size() > MOST_TERMS or not add_key(&self.keys, row.key):
            return False
        for at in range(terms.size()):
            if terms[0][at].coefficient:
                self.now.terms.push_back(terms[0][at])
                row.length += 1
        self.now.rows.push_back(row)
        if 2 * self.now.rows.size() > self.keys.keys.size():
            self.list_keys()
        return True

    cdef int drop_rows(self, int age) except -1 nogil:
        """Drop the rows that have had no price for so many runs."""
        cdef size_t kept = 0
        cdef int n_terms = 0, at
        cdef PricedRow row
        for row in self.now.rows:
            if row.age < age:
                for at in range(row.length):
                    self.now.terms[n_terms + at] = self.now.terms[row.start + at]
                row.start = n_terms
                n_terms += row.length
                self.now.rows[kept] = row
                kept += 1
        self.now.rows.resize(kept)
        self.now.terms.resize(n_terms)
        return self.list_keys()

    cdef void price_last_row(self, double price) noexcept nogil:
        self.now.rows[self.now.rows.size() - 1].price = price

    cdef void move(self, int column, double value) noexcept nogil:
        self.now.columns[column].value = value

    cdef void fix(self, int column, int value) noexcept nogil:
        """At 0 or 1, or free it with UNFIXED."""
        self.now.columns[column].fixed = value
        if value != UNFIXED:
            self.move(column, value)

    cdef int restore(self, const Tableau* earlier) except -1 nogil:
        """Go back to earlier rows, prices and values. Later columns stay, at 0."""
        cdef size_t column
        self.now.rows, self.now.terms = earlier.rows, earlier.terms
        for column in range(self.now.columns.size()):
            self.now.columns[column].value = (
                earlier.columns[column].value if column < earlier.columns.size() else 0
            )
        return self.list_keys()

    cdef int list_keys(self) except -1 nogil:
        cdef size_t row
        clear_keys(&self.keys, 2 * self.now.rows.size())
        for row in range(self.now.rows.size()):
            add_key(&self.keys, self.now.rows[row].key)
        self.clock.work += 12 * self.now.rows.size() + self.now.terms.size()
        return 0

    cdef int run(self, int least_sweeps, int64_t least_work) except -1 nogil:
        cdef int done = 0
        self.gather()
        cdef int64_t work = 50 + self.entries.size() + self.working.size() + self.aims.size()
        cdef int64_t end = self.clock.work + least_work
        while done < least_sweeps or self.clock.work < end and done < 10 * least_sweeps:
            self.sweep()
            done += 1
            self.recentre()
            if spend(self.clock, work):
                break
        self.scatter(done)
        return 0

    cdef int gather(self) except -1 nogil:
        """Set up a run, with the rows of each length in a random order."""
        cdef int[LONG + 2] starts
        cdef Working working
        cdef Column column
        cdef size_t index, other
        cdef int length
        self.aims.clear()
        self.centres.clear()
        for column in self.now.columns:
            self.aims.push_back(column.value - self.reach * column.cost)
            self.centres.push_back(column.value)
        self.unsorted.clear()
        self.loose.clear()
        memset(starts, 0, sizeof(starts))
        for index in range(self.now.rows.size()):
            if self.reduce_row(<int> index, &working):
                other = draw(&self.random, self.unsorted.size() + 1)
                self.unsorted.push_back(working)
                self.unsorted[self.unsorted.size() - 1] = self.unsorted[other]
                self.unsorted[other] = working
                starts[min(working.length, <int> LONG) + 1] += 1
        for length in range(LONG):
            starts[length + 1] += starts[length]
        self.working.resize(self.unsorted.size())
        for working in self.unsorted:
            length = min(working.length, <int> LONG)
            self.working[starts[length]] = working
            starts[length] += 1
        self.entries.resize(self.loose.size())
        other = 0
        for working in self.working:
            for length in range(working.length):
                self.entries[other + length] = self.loose[working.start + length]
            other += working.length
        self.clock.work += 25 * self.now.rows.size() + 4 * (self.loose.size() + self.aims.size())
        return 0

    cdef int reduce_row(self, int index, Working* working) except -1 nogil:
        """Put a row's free columns in `loose`, and say whether they can still violate it."""
        cdef PricedRow* row = &self.now.rows[index]
        cdef double most = 0, norm = 0, limit = row.limit, push = row.price * self.reach
        cdef size_t start = self.loose.size(), at
        cdef Term term
        for at in range(<size_t> row.length):
            term = self.now.terms[row.start + at]
            if self.now.columns[term.index].fixed == UNFIXED:
                most += larger(term.coefficient, 0)
                norm += term.coefficient * term.coefficient
                extend(self.loose)[0] = Entry(term.index, <float> term.coefficient)
            else:
                limit -= term.coefficient * self.now.columns[term.index].fixed
        if most <= limit:
            row.price = row.mean_price = 0
            self.loose.resize(start)
            return False
        for at in range(start, self.loose.size()):
            self.aims[self.loose[at].column] -= push * self.loose[at].coefficient
        working[0] = Working(
            push, 0, <float> limit, <float> (1 / max(norm, 1)), index, <int> start,
            <int> (self.loose.size() - start),
        )
        return True

    cdef void sweep(self) noexcept nogil:
        cdef const Entry* entries = self.entries.data()
        cdef double* aims = self.aims.data()
        cdef Working* row = self.working.data()
        cdef Working* end = row + self.working.size()
        while row != end:
            if row.length == 3:
                correct(row, entries, 3, aims)
            elif row.length == 6:
                correct(row, entries, 6, aims)
            else:
                correct(row, entries, row.length, aims)
            entries += row.length
            row += 1

    cdef void recentre(self) noexcept nogil:
        cdef double* aims = self.aims.data()
        cdef double* centres = self.centres.data()
        cdef double value
        cdef size_t column
        for column in range(self.aims.size()):
            value = clip(aims[column])
            aims[column] += value - centres[column]
            centres[column] = value

    cdef void scatter(self, int n_sweeps) noexcept nogil:
        """Take the run's results. The estimate is the Lagrangian, which errs least."""
        cdef Column* columns = self.now.columns.data()
        cdef const Term* terms = self.now.terms.data()
        cdef double moved = 1e-30, pushed = 1e-30, change
        cdef PricedRow* row
        cdef Working working
        cdef size_t index
        cdef int at
        self.estimate = 0
        for index in range(self.now.columns.size()):
            if columns[index].fixed == UNFIXED:
                change = self.centres[index] - columns[index].value
                moved += change * change
                columns[index].value = self.centres[index]
            self.estimate += columns[index].cost * columns[index].value
        for working in self.working:
            row = &self.now.rows[working.row]
            change = working.push - row.price * self.reach
            pushed += change * change
            row.price = working.push / self.reach
            row.mean_price = working.total / (self.reach * n_sweeps)
        for index in range(self.now.rows.size()):
            row = &self.now.rows[index]
            row.slack = row.limit
            for at in range(row.start, row.start + row.length):
                row.slack -= terms[at].coefficient * columns[terms[at].index].value
            row.age = 0 if row.price > 0 else row.age + 1
            self.estimate -= row.mean_price * row.slack
        if not self.working.empty():
            # Convergence is quickest where values and prices move alike, so the reach goes a
            # quarter of the way there, on a logarithmic scale.
            self.reach *= sqrt(sqrt(sqrt(min(max(0.5 * moved / pushed, 1e-4), 1e4))))
            self.reach = min(max(self.reach, 1e-6), 1e9)
        self.clock.work += 8 * self.now.rows.size() + self.now.terms.size()
