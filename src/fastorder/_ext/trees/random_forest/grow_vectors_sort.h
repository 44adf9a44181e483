// Sorting several lists of keys at once, one to a lane. The sort is a bitonic network, so it has no
// branch that depends on the data.

template <typename Keys>
FASTORDER_INLINE void order(Keys& low, Keys& high) {
    const Keys a = low, b = high;
    low = a < b ? a : b, high = a < b ? b : a;
}

// Batcher's odd-even merge of the two sorted halves of x[0], x[gap], ... x[(R - 1) gap].
template <int R, int gap>
struct OddEven {
    template <typename Keys>
    static FASTORDER_INLINE void merge(Keys* x) {
        OddEven<R / 2, 2 * gap>::merge(x), OddEven<R / 2, 2 * gap>::merge(x + gap);
        for (int k = 1; k < R - 1; k += 2) order(x[k * gap], x[(k + 1) * gap]);
    }
};

template <int gap>
struct OddEven<2, gap> {
    template <typename Keys>
    static FASTORDER_INLINE void merge(Keys* x) { order(x[0], x[gap]); }
};

// Networks on R vectors in registers.
template <int R>
struct Network {
    // Sorts a sequence that rises and then falls, or a rotation of one.
    template <typename Keys>
    static FASTORDER_INLINE void clean(Keys* x) {
        for (int k = 0; k < R / 2; k++) order(x[k], x[k + R / 2]);
        Network<R / 2>::clean(x), Network<R / 2>::clean(x + R / 2);
    }
    // Merges two sorted halves.
    template <typename Keys>
    static FASTORDER_INLINE void merge(Keys* x) {
        for (int k = 0; k < R / 2; k++) order(x[k], x[R - 1 - k]);
        Network<R / 2>::clean(x), Network<R / 2>::clean(x + R / 2);
    }
    template <typename Keys>
    static FASTORDER_INLINE void sort(Keys* x) {
        Network<R / 2>::sort(x), Network<R / 2>::sort(x + R / 2), OddEven<R, 1>::merge(x);
    }
};

template <>
struct Network<1> {
    static FASTORDER_INLINE void clean(void*) {}
    static FASTORDER_INLINE void sort(void*) {}
};

// The network is that of the next power of two. Every position from `end` on holds the largest
// key, which never moves, so they can all share the one vector at `end`.
template <typename Key, int L>
struct Sorter {
    typedef typename Lanes<Key, L>::type Keys;
    enum Step { SORT, MERGE, CLEAN };

    Key* keys;
    int64_t end;
    const volatile uint8_t* stop;

    // The first log R rounds of a step on `size` positions, with one load and store for each.
    template <int R, Step step, bool partial>
    FASTORDER_INLINE void sweep(int64_t first, int64_t size) const {
        const int64_t gap = size / R, last = end;
        Key* const base = keys;
        for (int64_t i = 0; i < gap && first + i < last; i++) {
            Keys x[R];
            Key* places[R];
            for (int k = 0; k < R; k++) {
                const int64_t at = first + k * gap + (step == MERGE && k >= R / 2 ? gap - 1 - i : i);
                places[k] = base + L * (partial && at > last ? last : at);
                x[k] = load<Keys>(places[k]);
            }
            if (step == SORT) Network<R>::sort(x);
            else if (step == MERGE) Network<R>::merge(x);
            else Network<R>::clean(x);
            for (int k = 0; k < R; k++) store(places[k], x[k]);
        }
    }

    template <int R, Step step>
    FASTORDER_INLINE void sweep(int64_t first, int64_t size) const {
        if (first + size > end) sweep<R, step, true>(first, size);
        else sweep<R, step, false>(first, size);
    }

    // Cleans each run of `size` positions, a power of 8, among the `length` from `first`.
    void clean(int64_t first, int64_t length, int64_t size) const {
        const int64_t last = first + length < end ? first + length : end;
        if (size == 8) {
            for (; first < last; first += 8) sweep<8, CLEAN>(first, 8);
            return;
        }
        for (; first < last && !*stop; first += size) {
            sweep<8, CLEAN>(first, size);
            clean(first, size, size / 8);
        }
    }

    void sort(int64_t first, int64_t size) const {
        while (size > 2 && first + size / 2 >= end) size /= 2;
        if (size == 16) return sweep<16, SORT>(first, 16);
        if (size == 8) return sweep<8, SORT>(first, 8);
        if (size <= 4) return sweep<4, SORT>(first, 4);
        if (*stop) return;
        sort(first, size / 2), sort(first + size / 2, size / 2);
        int64_t rest = 8;
        while (8 * rest < size) rest *= 8;
        if (size == 2 * rest) sweep<2, MERGE>(first, size);
        else if (size == 4 * rest) sweep<4, MERGE>(first, size);
        else sweep<8, MERGE>(first, size);
        clean(first, size, rest);
    }

    FASTORDER_INLINE void sort() const {
        store(keys + L * end, Keys(Keys() + std::numeric_limits<Key>::max()));
        if (end <= 4) return sweep<4, SORT, true>(0, 4);
        if (end <= 8) return sweep<8, SORT, true>(0, 8);
        int64_t size = 16;
        while (size < end) size *= 2;
        sort(0, size);
    }
};
