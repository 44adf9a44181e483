// A set of up to 512 rows, and the two operations on it that compilers do not vectorise well.
#pragma once

#include <cstdint>
#include <cstring>

#include "avx2.h"

namespace fastorder {

// Row r is bit r % 64 of word r / 64.
struct RowSet {
    uint64_t words[8];
};

struct Sides {
    bool left;
    bool right;
};

struct Portable {};
struct Avx2 {};

// Keep in `rows` those that are in `test`, write the others to `rest`, and say which have any.
inline Sides divide(Portable*, RowSet* rows, const RowSet* test, RowSet* rest) {
    const RowSet all = *rows, mask = *test;
    uint64_t any_left = 0, any_right = 0;
    for (int i = 0; i < 8; ++i) any_left |= rows->words[i] = all.words[i] & mask.words[i];
    for (int i = 0; i < 8; ++i) any_right |= rest->words[i] = all.words[i] & ~mask.words[i];
    return {any_left != 0, any_right != 0};
}

// Add `weight` to `codes[r]` for each of the rows.
inline void add_to_codes(Portable*, const RowSet* rows, uint16_t weight, uint16_t* codes) {
    uint64_t of_nibble[16];
    for (int nibble = 0; nibble < 16; ++nibble) {
        uint16_t four[4];
        for (int bit = 0; bit < 4; ++bit) four[bit] = (nibble >> bit & 1) * weight;
        std::memcpy(of_nibble + nibble, four, 8);
    }
    for (uint64_t word : rows->words) {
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

FASTORDER_AVX2_STEP Sides divide(Avx2*, RowSet* rows, const RowSet* test, RowSet* rest) {
    const __m256i low = _mm256_loadu_si256((const __m256i*) rows);
    const __m256i high = _mm256_loadu_si256((const __m256i*) rows + 1);
    const __m256i left_low = low & _mm256_loadu_si256((const __m256i*) test);
    const __m256i left_high = high & _mm256_loadu_si256((const __m256i*) test + 1);
    const __m256i right_low = low ^ left_low, right_high = high ^ left_high;
    _mm256_storeu_si256((__m256i*) rows, left_low);
    _mm256_storeu_si256((__m256i*) rows + 1, left_high);
    _mm256_storeu_si256((__m256i*) rest, right_low);
    _mm256_storeu_si256((__m256i*) rest + 1, right_high);
    const __m256i left = left_low | left_high, right = right_low | right_high;
    return {!_mm256_testz_si256(left, left), !_mm256_testz_si256(right, right)};
}

FASTORDER_AVX2_STEP void add_to_codes(Avx2*, const RowSet* rows, uint16_t weight, uint16_t* codes) {
    const __m256i bits = _mm256_setr_epi16(
        1, 2, 4, 8, 16, 32, 64, 128, 256, 512, 1024, 2048, 4096, 8192, 16384, INT16_MIN
    );
    for (int i = 0; i < 32; ++i) {
        int16_t sixteen;
        std::memcpy(&sixteen, (const char*) rows + 2 * i, 2);
        const __m256i in = _mm256_cmpeq_epi16(_mm256_set1_epi16(sixteen) & bits, bits);
        const __m256i before = _mm256_loadu_si256((const __m256i*) codes + i);
        const __m256i after = _mm256_add_epi16(before, in & _mm256_set1_epi16(weight));
        _mm256_storeu_si256((__m256i*) codes + i, after);
    }
}
#else
inline Sides divide(Avx2*, RowSet* rows, const RowSet* test, RowSet* rest) {
    return divide((Portable*) nullptr, rows, test, rest);
}

inline void add_to_codes(Avx2*, const RowSet* rows, uint16_t weight, uint16_t* codes) {
    add_to_codes((Portable*) nullptr, rows, weight, codes);
}
#endif

}  // namespace fastorder
