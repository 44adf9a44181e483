// The operations on sets of rows that compilers do not vectorise well.
// Row r is bit r % 64 of word r / 64, and `n_words` is a multiple of 4.
#pragma once

#include <cstdint>
#include <cstring>

#include "avx2.h"

namespace fastorder {

struct Sides {
    bool left;
    bool right;
};

struct Portable {};
struct Avx2 {};

// Keep in `rows` those that are in `test`, write the others to `rest`, and say which have any.
inline Sides divide(
    Portable*, uint64_t* __restrict rows, const uint64_t* __restrict test,
    uint64_t* __restrict rest, int64_t n_words
) {
    uint64_t any_left = 0, any_right = 0;
    for (int64_t i = 0; i < n_words; ++i) {
        any_right |= rest[i] = rows[i] & ~test[i];
        any_left |= rows[i] &= test[i];
    }
    return {any_left != 0, any_right != 0};
}

// Add `weight` to `codes[r]` for each of the rows.
inline void add_to_codes(
    Portable*, const uint64_t* rows, int64_t n_words, uint16_t weight, uint16_t* codes
) {
    uint64_t of_nibble[16];
    for (int nibble = 0; nibble < 16; ++nibble) {
        uint16_t four[4];
        for (int bit = 0; bit < 4; ++bit) four[bit] = (nibble >> bit & 1) * weight;
        std::memcpy(of_nibble + nibble, four, 8);
    }
    for (int64_t k = 0; k < n_words; ++k) {
        uint64_t word = rows[k];
        for (int i = 0; i < 16; ++i, word >>= 4, codes += 4) {
            uint64_t four;
            std::memcpy(&four, codes, 8);
            four += of_nibble[word & 15];
            std::memcpy(codes, &four, 8);
        }
    }
}

#ifdef FASTORDER_X86
#define FASTORDER_AVX2_STEP __attribute__((target("avx2"))) inline

FASTORDER_AVX2_STEP Sides divide(
    Avx2*, uint64_t* rows, const uint64_t* test, uint64_t* rest, int64_t n_words
) {
    __m256i any_left = {}, any_right = {};
    for (int64_t i = 0; i < n_words; i += 4) {
        const __m256i all = _mm256_loadu_si256((const __m256i*) (rows + i));
        const __m256i left = all & _mm256_loadu_si256((const __m256i*) (test + i));
        _mm256_storeu_si256((__m256i*) (rows + i), left);
        _mm256_storeu_si256((__m256i*) (rest + i), all ^ left);
        any_left |= left, any_right |= all ^ left;
    }
    return {!_mm256_testz_si256(any_left, any_left), !_mm256_testz_si256(any_right, any_right)};
}

FASTORDER_AVX2_STEP void add_to_codes(
    Avx2*, const uint64_t* rows, int64_t n_words, uint16_t weight, uint16_t* codes
) {
    const __m256i bits = _mm256_setr_epi16(
        1, 2, 4, 8, 16, 32, 64, 128, 256, 512, 1024, 2048, 4096, 8192, 16384, INT16_MIN
    );
    for (int64_t i = 0; i < 4 * n_words; ++i) {
        int16_t sixteen;
        std::memcpy(&sixteen, (const char*) rows + 2 * i, 2);
        const __m256i in = _mm256_cmpeq_epi16(_mm256_set1_epi16(sixteen) & bits, bits);
        const __m256i before = _mm256_loadu_si256((const __m256i*) codes + i);
        const __m256i after = _mm256_add_epi16(before, in & _mm256_set1_epi16(weight));
        _mm256_storeu_si256((__m256i*) codes + i, after);
    }
}
#else
inline Sides divide(Avx2*, uint64_t* rows, const uint64_t* test, uint64_t* rest, int64_t n_words) {
    return divide((Portable*) nullptr, rows, test, rest, n_words);
}

inline void add_to_codes(
    Avx2*, const uint64_t* rows, int64_t n_words, uint16_t weight, uint16_t* codes
) {
    add_to_codes((Portable*) nullptr, rows, n_words, weight, codes);
}
#endif

}  // namespace fastorder
