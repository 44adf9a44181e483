// Sorting a node's rows by several columns at once, one to a lane, and estimating every split.
// The sort is a bitonic network, so it has no branch that depends on the data.

const int MAX_LANES = FASTORDER_BYTES ? FASTORDER_BYTES / 4 : 1;
const int MIN_LANES = FASTORDER_BYTES ? 4 : 1;

template <typename Keys>
FASTORDER_INLINE void order(Keys& low, Keys& high) {
    const Keys a = low, b = high;
    low = a < b ? a : b, high = a < b ? b : a;
}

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
        Network<R / 2>::sort(x), Network<R / 2>::sort(x + R / 2), merge(x);
    }
};

template <>
struct Network<1> {
    static FASTORDER_INLINE void clean(void*) {}
    static FASTORDER_INLINE void sort(void*) {}
};

// The network is that of the next power of two. Every position from `end` on holds the largest
// key, which never moves, so they can all share the one vector at `end`.
template <int L>
struct Sorter {
    typedef typename Lanes<int32_t, L>::type Keys;
    enum Step { SORT, MERGE, CLEAN };

    int32_t* keys;
    int64_t end;
    const volatile uint8_t* stop;

    // The first log R rounds of a step on `size` positions, with one load and store for each.
    template <int R, Step step, bool partial>
    FASTORDER_INLINE void sweep(int64_t first, int64_t size) const {
        const int64_t gap = size / R, last = end;
        int32_t* const base = keys;
        for (int64_t i = 0; i < gap && first + i < last; i++) {
            Keys x[R];
            int32_t* places[R];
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
};

// Write a state as three bits: its own two, and their difference. Let W, l and r be the weights
// of the node and its sides, and d(bit) the weight on the left that has the bit, less l / W of
// the node's. The Gini score is then a constant plus W times the gain, which is the sum of the
// three d^2 / (l r). With two states one bit says it all, and the gain is halved.
template <int L, int n_bits>
FASTORDER_INLINE void estimate(Batch* batch, int only_bit) {
    typedef typename Lanes<int32_t, L>::type Keys;
    typedef typename Lanes<float, L>::type Reals;
    const int32_t* totals = batch->totals;
    const int32_t* keys = batch->keys;
    float* gains = batch->gains;
    const float weight = float(totals[0] + totals[1] + totals[2] + totals[3]);
    const float shares[3] = {
        float(totals[only_bit] + totals[3]) / weight,
        float(totals[2] + totals[3]) / weight,
        float(totals[1] + totals[2]) / weight,
    };
    const int32_t tag_mask = (1 << batch->shift) - 1;
    const int64_t margin = batch->margin, last = batch->n_members - margin;
    const Reals zero = {}, none = zero - 1.0f;
    Reals left = zero, sums[3] = {}, top = none;
    for (int64_t i = 0; i < last; i++) {
        const Keys key = load<Keys>(keys + L * i), next = load<Keys>(keys + L * (i + 1));
#ifdef FASTORDER_HAS_VECTORS
        const Reals own = __builtin_convertvector((key & tag_mask) >> 2, Reals);
#else
        const Reals own = Reals((key & tag_mask) >> 2);
#endif
        const Keys bits[3] = {key & only_bit, key & 2, (key ^ key >> 1) & 1};
        left += own;
        Reals squares = zero;
        for (int k = 0; k < n_bits; k++) {
            sums[k] += bits[k] != 0 ? own : zero;
            const Reals excess = sums[k] - shares[k] * left;
            squares = k ? squares + excess * excess : excess * excess;
        }
        Reals gain = squares / (left * (weight - left));
        gain = (key ^ next) > tag_mask ? gain : none;
        if (i + 1 < margin) gain = none;
        store(gains + L * i, gain);
        top = top > gain ? top : gain;
    }
    store(batch->top, top);
}

template <int L>
void sort_and_estimate_in(Batch* batch) {
    const int64_t n_members = batch->n_members;
    const Member* __restrict members = batch->members;
    int32_t* __restrict keys = batch->keys;
    const int shift = batch->shift;
    for (int lane = 0; lane < batch->n_columns && !*batch->stop; lane += MIN_LANES) {
        const int32_t* ranks[MIN_LANES];
        for (int k = 0; k < MIN_LANES; k++)
            ranks[k] = batch->ranks[lane + k < batch->n_columns ? lane + k : lane];
        for (int64_t i = 0; i < n_members; i++) {
            const int64_t row = members[i].row;
#ifdef FASTORDER_HAS_VECTORS
            const Lanes<int32_t, 4>::type own = {
                ranks[0][row], ranks[1][row], ranks[2][row], ranks[3][row]
            };
#else
            const int32_t own = ranks[0][row];
#endif
            store(keys + L * i + lane, own << shift | int32_t(members[i].tag));
        }
    }
    for (int lane = 0; lane < L; lane++) keys[L * n_members + lane] = INT32_MAX;
    int64_t size = 4;
    while (size < n_members) size *= 2;
    Sorter<L>{batch->keys, n_members, batch->stop}.sort(0, size);
    if (*batch->stop) return;

    int n_states = 0, differing = 0;
    for (int state = 0; state < 4; state++)
        if (batch->totals[state]) n_states++, differing ^= state;
    if (n_states == 2) estimate<L, 1>(batch, differing & -differing);
    else estimate<L, 3>(batch, 1);
    batch->stride = L;
}

inline void sort_and_estimate(Batch* batch) {
    if (batch->n_columns <= MIN_LANES) sort_and_estimate_in<MIN_LANES>(batch);
    else if (batch->n_columns <= 8) sort_and_estimate_in<MAX_LANES < 8 ? MAX_LANES : 8>(batch);
    else sort_and_estimate_in<MAX_LANES>(batch);
}
