// Sorting a node's rows by several columns at once, one to a lane, and estimating every split.

// The lanes that numbers of this type have in the widest vector, up to a limit.
template <typename Number>
constexpr int lanes(int most = 64) {
    return FASTORDER_BYTES ? std::min<int>(most, FASTORDER_BYTES / sizeof(Number)) : 1;
}

#if FASTORDER_BYTES == 64
// Picks all the lanes' ranks out of a row by permutations, 32 columns at a time.
template <typename Key, int L>
FASTORDER_INLINE void permute_keys(const Batch* batch) {
    typedef typename Lanes<Key, L>::type Keys;
    const __m512i columns = _mm512_inserti64x4(
        _mm512_castsi256_si512(_mm512_cvtepi32_epi16(load<__m512i>(batch->columns))),
        _mm512_cvtepi32_epi16(load<__m512i>(batch->columns + 16)), 1
    );
    const int64_t row_bytes = batch->row_bytes, n_members = batch->n_members;
    const uint8_t* table = batch->ranks;
    const Member* members = batch->members;
    Key* keys = static_cast<Key*>(batch->keys);
    const int shift = batch->shift;
    for (int64_t i = 0; i < n_members; i += 2) {
        const Member two[2] = {members[i], members[std::min(i + 1, n_members - 1)]};
        __m512i ranks[2] = {}, rest = columns;
        for (int64_t first = 0; first < row_bytes; first += 64) {
            const __mmask32 here = _mm512_cmplt_epu16_mask(rest, _mm512_set1_epi16(32));
            rest = _mm512_sub_epi16(rest, _mm512_set1_epi16(32));
            for (int k = 0; k < 2; k++) {
                const __m512i part = load<__m512i>(table + two[k].row * row_bytes + first);
                ranks[k] = _mm512_mask_permutexvar_epi16(ranks[k], here, columns, part);
            }
        }
        for (int k = 0; k < 2; k++) {
            if (sizeof(Key) == 4)
                ranks[k] = _mm512_cvtepu16_epi32(_mm512_castsi512_si256(ranks[k]));
            const Key tag = Key(two[k].tag ^ key_flip<Key>());
            store(keys + L * (i + k), load<Keys>(ranks + k) << shift ^ tag);
        }
    }
}
#endif

// The keys of a run of members in the N columns from `lane`, which fill at most 16 bytes.
// A Rank of 32 bits stands for ranks that are packed, and so must be shifted and masked.
template <typename Rank, typename Key, int L, int N>
FASTORDER_INLINE void gather_group(const Batch* batch, int lane, int64_t first, int64_t last) {
    const int GROUP = lanes<Key>(16 / sizeof(Key));
    typedef typename Lanes<Key, GROUP>::type Keys;
    const int64_t row_bytes = batch->row_bytes;
    const uint8_t* table = batch->ranks;
    const Member* members = batch->members;
    const int shift = batch->shift;
    const Key mask = Key(batch->rank_mask);
    int64_t bytes[N];
    Key bits[GROUP] = {};
    for (int k = 0; k < N; k++) {
        const int64_t bit = int64_t(batch->columns[lane + k]) * batch->cell_bits;
        bytes[k] = bit >> 3, bits[k] = bit & 7;
    }
    const Keys offsets = load<Keys>(bits);
    Key* keys = static_cast<Key*>(batch->keys) + lane;
    for (int64_t i = first; i < last; i++) {
        const uint8_t* row = table + members[i].row * row_bytes;
        Keys ranks = {};
#ifdef FASTORDER_HAS_VECTORS
        for (int k = 0; k < N; k++) ranks[k] = load<Rank>(row + bytes[k]);
#else
        ranks = load<Rank>(row + bytes[0]);
#endif
        if (sizeof(Rank) == 4) ranks = ranks >> offsets & mask;
        store(keys + L * i, Keys(ranks << shift ^ Key(members[i].tag ^ key_flip<Key>())));
    }
}

template <typename Rank, typename Key, int L>
FASTORDER_INLINE void gather_keys(const Batch* batch) {
#if FASTORDER_BYTES == 64
    if (sizeof(Rank) == 2 && batch->row_bytes <= 48 * L) return permute_keys<Key, L>(batch);
#endif
    const int GROUP = lanes<Key>(16 / sizeof(Key)), HALF = (GROUP + 1) / 2;
    // The groups take turns on a run of rows while it is in the cache.
    for (int64_t first = 0; first < batch->n_members && !*batch->stop; first += 128) {
        const int64_t last = std::min(first + 128, batch->n_members);
        for (int lane = 0; lane < batch->n_columns; lane += GROUP) {
            if (lane + HALF < batch->n_columns)
                gather_group<Rank, Key, L, GROUP>(batch, lane, first, last);
            else
                gather_group<Rank, Key, L, HALF>(batch, lane, first, last);
        }
    }
}

// L keys, with zeros above them.
template <int L, typename Key>
FASTORDER_INLINE typename Lanes<int32_t, L>::type widen(const Key* keys) {
    typedef typename Lanes<int32_t, L>::type Wide;
    if (sizeof(Key) == 4) return load<Wide>(keys);
#if FASTORDER_BYTES == 0
    return uint16_t(*keys);
#elif defined(FASTORDER_X86)
    // GCC would convert each half of a vector on its own.
#if FASTORDER_BYTES == 64
    const __m512i sixteen = _mm512_cvtepu16_epi32(load<__m256i>(keys));
    if (L == 16) return load<Wide>(&sixteen);
#endif
#if FASTORDER_BYTES >= 32
    const __m256i eight = _mm256_cvtepu16_epi32(load<__m128i>(keys));
    if (L == 8) return load<Wide>(&eight);
#endif
    const __m128i four = _mm_unpacklo_epi16(_mm_loadl_epi64((const __m128i*)keys), __m128i());
    return load<Wide>(&four);
#else
    return __builtin_convertvector(load<typename Lanes<uint16_t, L>::type>(keys), Wide);
#endif
}

// Write a state as three bits: its own two, and their difference. Let W, l and r be the weights
// of the node and its sides, and d(bit) the weight on the left that has the bit, less l / W of
// the node's. The Gini score is then a constant plus W times the gain, which is the sum of the
// three d^2 / (l r). With two states one bit says it all, and the gain is halved.
// The weights are read times four, which changes neither a gain nor its rounding.
template <typename Key, int L, int n_bits>
void estimate(Batch* batch, int lane, int only_bit) {
    typedef typename Lanes<int32_t, L>::type Keys;
    typedef typename Lanes<float, L>::type Reals;
    const int32_t* totals = batch->totals;
    const Key* keys = static_cast<const Key*>(batch->keys) + lane;
    float* gains = batch->gains + lane;
    const float total = float(totals[0] + totals[1] + totals[2] + totals[3]), weight = 4 * total;
    const float shares[3] = {
        float(totals[only_bit] + totals[3]) / total,
        float(totals[2] + totals[3]) / total,
        float(totals[1] + totals[2]) / total,
    };
    const int32_t tag_mask = (1 << batch->shift) - 1;
    const int64_t stride = batch->stride, first = batch->margin - 1;
    const int64_t last = batch->n_members - batch->margin;
    const Reals zero = {}, none = zero - 1.0f;
    Reals left = zero, sums[3] = {}, top = none;
    Keys next = widen<L>(keys);
    for (int64_t i = 0; i < last; i++) {
        const Keys key = next;
        next = widen<L>(keys + stride * (i + 1));
#ifdef FASTORDER_HAS_VECTORS
        const Reals own = __builtin_convertvector(key & (tag_mask - 3), Reals);
#else
        const Reals own = Reals(key & (tag_mask - 3));
#endif
        const Keys bits[3] = {key & only_bit, key & 2, (key + 1) & 2};
        left += own;
        Reals squares = zero;
        for (int k = 0; k < n_bits; k++) {
            sums[k] += bits[k] == 0 ? zero : own;
            const Reals excess = sums[k] - shares[k] * left;
            squares = k ? squares + excess * excess : excess * excess;
        }
        Reals gain = squares / (left * (weight - left));
        gain = (key ^ next) > (i < first ? INT32_MAX : tag_mask) ? gain : none;
        store(gains + stride * i, gain);
        top = top > gain ? top : gain;
    }
    store(batch->top + lane, top);
}

template <typename Key, int n_bits>
FASTORDER_INLINE void estimate_all(Batch* batch, int only_bit) {
    for (int lane = 0; lane < batch->n_columns && !*batch->stop; lane += lanes<float>()) {
        const int n_left = batch->n_columns - lane;
        if (n_left <= 4) estimate<Key, lanes<float>(4), n_bits>(batch, lane, only_bit);
        else if (n_left <= 8) estimate<Key, lanes<float>(8), n_bits>(batch, lane, only_bit);
        else estimate<Key, lanes<float>(), n_bits>(batch, lane, only_bit);
    }
}

template <typename Rank, typename Key, int L>
void sort_keys(Batch* batch) {
    batch->stride = L;
    gather_keys<Rank, Key, L>(batch);
    Sorter<Key, L>{static_cast<Key*>(batch->keys), batch->n_members, batch->stop}.sort();
}

template <typename Rank, typename Key>
void sort_and_estimate(Batch* batch) {
    const int FEW = 16 / sizeof(Key);
    if (batch->n_columns <= FEW) sort_keys<Rank, Key, lanes<Key>(FEW)>(batch);
    else if (batch->n_columns <= 2 * FEW) sort_keys<Rank, Key, lanes<Key>(2 * FEW)>(batch);
    else sort_keys<Rank, Key, lanes<Key>()>(batch);

    int n_states = 0, differing = 0;
    for (int state = 0; state < 4; state++) {
        const int is_present = batch->totals[state] != 0;
        n_states += is_present, differing ^= state * is_present;
    }
    if (n_states == 2) estimate_all<Key, 1>(batch, differing & -differing);
    else estimate_all<Key, 3>(batch, 1);
}
