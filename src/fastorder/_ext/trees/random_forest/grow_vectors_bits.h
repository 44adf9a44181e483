// Counting and rearranging bit sets. grow_vectors.pxd says what each routine does.

const int WORDS = FASTORDER_BYTES ? FASTORDER_BYTES / 8 : 1;
typedef Lanes<uint64_t, WORDS>::type Words;

// The number of bits set in each word.
FASTORDER_INLINE Words popcount(Words x) {
#if FASTORDER_BYTES == 64
    return (Words)_mm512_popcnt_epi64((__m512i)x);
#elif FASTORDER_BYTES == 32
    const __m256i table = _mm256_broadcastsi128_si256(
        _mm_setr_epi8(0, 1, 1, 2, 1, 2, 2, 3, 1, 2, 2, 3, 2, 3, 3, 4)
    );
    const __m256i low = _mm256_shuffle_epi8(table, (__m256i)(x & 0x0f0f0f0f0f0f0f0f));
    const __m256i high = _mm256_shuffle_epi8(table, (__m256i)(x >> 4 & 0x0f0f0f0f0f0f0f0f));
    return (Words)_mm256_sad_epu8(_mm256_add_epi8(low, high), _mm256_setzero_si256());
#elif FASTORDER_BYTES == 16 && defined(__aarch64__)
    return (Words)vpaddlq_u32(vpaddlq_u16(vpaddlq_u8(vcntq_u8((uint8x16_t)x))));
#else
    x -= x >> 1 & 0x5555555555555555;
    x = (x & 0x3333333333333333) + (x >> 2 & 0x3333333333333333);
    x = (x + (x >> 4)) & 0x0f0f0f0f0f0f0f0f;
#if FASTORDER_BYTES == 16 && defined(FASTORDER_X86)
    return (Words)_mm_sad_epu8((__m128i)x, _mm_setzero_si128());
#else
    return x * 0x0101010101010101 >> 56;
#endif
#endif
}

// Write the sums of the words of four vectors, which are below 2^31.
FASTORDER_INLINE void add_words(const Words* x, int32_t* sums) {
    const Words first = x[0] | x[1] << 32, second = x[2] | x[3] << 32;
#if FASTORDER_BYTES == 64
    const __m512i whole = _mm512_unpacklo_epi64((__m512i)first, (__m512i)second) +
                          _mm512_unpackhi_epi64((__m512i)first, (__m512i)second);
    const __m256i half = _mm512_castsi512_si256(whole) + _mm512_extracti64x4_epi64(whole, 1);
#elif FASTORDER_BYTES == 32
    const __m256i half = _mm256_unpacklo_epi64((__m256i)first, (__m256i)second) +
                         _mm256_unpackhi_epi64((__m256i)first, (__m256i)second);
#endif
#if FASTORDER_BYTES >= 32
    store(sums, _mm256_castsi256_si128(half) + _mm256_extracti128_si256(half, 1));
#elif FASTORDER_BYTES == 16
    store(sums, Words{first[0], second[0]} + Words{first[1], second[1]});
#else
    store(sums, first), store(sums + 2, second);
#endif
}

template <int n_subsets>
FASTORDER_INLINE void count_subsets(
    const NodeBits node, const int32_t* last, int64_t n_features, int32_t* counts
) {
    for (int64_t index = 0; index < n_features; index++) {
        const uint64_t* set = node.features + last[-index] * node.stride;
        Words sums[4] = {};
        for (int64_t word = 0; word < node.n_words; word += WORDS) {
            const Words both = load<Words>(set + word) & load<Words>(node.members + word);
            sums[0] += popcount(both);
            for (int k = 0; k < n_subsets; k++)
                sums[k + 1] += popcount(both & load<Words>(node.subsets[k] + word));
        }
        add_words(sums, counts + 4 * index);
    }
}

inline void count_bits(const NodeBits* node, const int32_t* last, int64_t n, int32_t* counts) {
    switch (node->n_subsets) {
        case 1: return count_subsets<1>(*node, last, n, counts);
        case 2: return count_subsets<2>(*node, last, n, counts);
        default: return count_subsets<3>(*node, last, n, counts);
    }
}

template <bool fused>
FASTORDER_INLINE void score_eight(
    const int32_t* __restrict counts, const int32_t* __restrict totals, double* __restrict scores
) {
    for (int k = 0; k < 8; k++) {
        const int32_t* right = counts + 4 * k;
        const int32_t left[4] = {
            totals[0] - (right[0] - right[1] - right[2] - right[3]),
            totals[1] - right[1], totals[2] - right[2], totals[3] - right[3],
        };
        scores[k] = split_score(left, totals, fused);
    }
}

inline void score_splits(
    const int32_t* counts, int64_t n_splits, const int32_t* totals, bool fused, double* scores
) {
    for (int64_t first = 0; first < n_splits; first += 8) {
        if (fused) score_eight<true>(counts + 4 * first, totals, scores + first);
        else score_eight<false>(counts + 4 * first, totals, scores + first);
    }
}

inline void find_varying(
    const uint64_t* table, int64_t width, const int32_t* rows, int64_t n_rows, uint64_t* varying
) {
    const int N = 8 / WORDS;
    for (int64_t word = 0; word < width; word += 8, table += 8, varying += 8) {
        Words first[N], differ[N] = {};
        for (int i = 0; i < N; i++) first[i] = load<Words>(table + rows[0] * width + i * WORDS);
        for (int64_t k = 1; k < n_rows; k++)
            for (int i = 0; i < N; i++)
                differ[i] |= first[i] ^ load<Words>(table + rows[k] * width + i * WORDS);
        for (int i = 0; i < N; i++) store(varying + i * WORDS, differ[i]);
    }
}

// Three of the six steps that transpose 64 x 64 bits, on eight of the 64 words. A step swaps the
// two off-diagonal quarters of every square of one size.
template <int unit>
FASTORDER_INLINE void swap_quarters(Words* x) {
    for (int gap = 4; gap; gap /= 2) {
        const int shift = gap * unit;
        const uint64_t low = ~uint64_t(0) / ((uint64_t(1) << shift) + 1);
        for (int k = 0; k < 8; k++) {
            if (k & gap) continue;
            const Words moved = (x[k] >> shift ^ x[k + gap]) & low;
            x[k] ^= moved << shift, x[k + gap] ^= moved;
        }
    }
}

inline void transpose(
    const uint64_t* table, int64_t n_features, const int32_t* rows, int64_t n_rows,
    uint64_t* sets, int64_t stride
) {
    const int64_t width = (n_features + 511) / 512 * 8;
    uint64_t block[64][WORDS];
    Words x[8];
    for (int64_t word = 0; 64 * word < n_features; word += WORDS) {
        for (int64_t first = 0; first < n_rows; first += 64) {
            for (int i = 0; i < 8; i++) {
                for (int k = 0; k < 8; k++) {
                    const int64_t row = rows[std::min(first + i + 8 * k, n_rows - 1)];
                    x[k] = load<Words>(table + row * width + word);
                }
                swap_quarters<8>(x);
                for (int k = 0; k < 8; k++) store(block[i + 8 * k], x[k]);
            }
            for (int i = 0; i < 64; i += 8) {
                for (int k = 0; k < 8; k++) x[k] = load<Words>(block[i + k]);
                swap_quarters<1>(x);
                for (int k = 0; k < 8; k++) store(block[i + k], x[k]);
            }
            uint64_t* target = sets + 64 * word * stride + first / 64;
            for (int lane = 0; lane < WORDS && 64 * (word + lane) < n_features; lane++)
                for (int bit = 0; bit < 64; bit++, target += stride) *target = block[bit][lane];
        }
    }
}
