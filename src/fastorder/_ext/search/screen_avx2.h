// The screen's loop over pairs in AVX2, eight pairs at a time. It is chosen at run time.
#pragma once

#include <cstdint>
#include <cstring>

#include "avx2.h"

namespace fastorder {

struct Tally {
    double total;  // of each pair's largest probability: their sum, or their product
    bool valid;
};

#ifdef FASTORDER_X86

#define FASTORDER_AVX2 __attribute__((target("avx2"), always_inline)) inline

struct Lanes {
    bool multiplies;
    __m256d total, wrong;
};

FASTORDER_AVX2 __m256d combine(__m256d a, __m256d b, const Lanes& lanes) {
    return lanes.multiplies ? _mm256_mul_pd(a, b) : _mm256_add_pd(a, b);
}

// Sums of float32 states are taken in float64, as in the portable loop, so both pick alike.
FASTORDER_AVX2 __m256d load_pair(const float* p) { return _mm256_cvtps_pd(_mm_loadu_ps(p)); }
FASTORDER_AVX2 __m256d load_pair(const double* p) { return _mm256_loadu_pd(p); }

FASTORDER_AVX2 uint32_t lanes_to_bytes(uint32_t lanes) { return lanes * 0x204081u & 0x01010101u; }

FASTORDER_AVX2 uint32_t take_if_larger(__m256d& best, __m256d candidate) {
    const uint32_t lanes = _mm256_movemask_pd(_mm256_cmp_pd(candidate, best, _CMP_GT_OQ));
    best = _mm256_max_pd(best, candidate);
    return lanes;
}

template <int n_columns, int n_states, typename Real>
FASTORDER_AVX2 void screen_four(const Real* p, double slack, uint8_t* states, Lanes& lanes) {
    const __m256d zero = _mm256_setzero_pd();
    const __m256d a = load_pair(p), b = load_pair(p + n_columns);
    const __m256d c = load_pair(p + 2 * n_columns), d = load_pair(p + 3 * n_columns);
    const __m256d even_ab = _mm256_unpacklo_pd(a, b), odd_ab = _mm256_unpackhi_pd(a, b);
    const __m256d even_cd = _mm256_unpacklo_pd(c, d), odd_cd = _mm256_unpackhi_pd(c, d);
    const __m256d over = _mm256_permute2f128_pd(even_ab, even_cd, 0x20);
    const __m256d under = _mm256_permute2f128_pd(odd_ab, odd_cd, 0x20);
    const __m256d apart = _mm256_permute2f128_pd(even_ab, even_cd, 0x31);
    const __m256d tied = n_columns == 4 ? _mm256_permute2f128_pd(odd_ab, odd_cd, 0x31) : zero;

    const __m256d neither = _mm256_add_pd(apart, tied);
    const __m256d total = _mm256_add_pd(_mm256_add_pd(over, under), neither);
    const __m256d error =
        _mm256_andnot_pd(_mm256_set1_pd(-0.0), _mm256_sub_pd(total, _mm256_set1_pd(1)));
    const __m256d least = _mm256_min_pd(_mm256_min_pd(over, under), _mm256_min_pd(apart, tied));
    lanes.wrong = _mm256_or_pd(lanes.wrong, _mm256_or_pd(
        _mm256_cmp_pd(error, _mm256_set1_pd(slack), _CMP_NLE_UQ),
        _mm256_cmp_pd(least, zero, _CMP_LT_OQ)
    ));

    __m256d best = n_states == 4 ? apart : neither;
    const uint32_t is_over = take_if_larger(best, over);
    const uint32_t is_under = take_if_larger(best, under);
    const uint32_t is_tied = n_states == 4 ? take_if_larger(best, tied) : 0;
    const uint32_t low = is_tied | is_under, high = is_tied | (15 & ~(is_over | is_under));
    const uint32_t bytes = lanes_to_bytes(low) + 2 * lanes_to_bytes(high);
    std::memcpy(states, &bytes, 4);
    lanes.total = combine(lanes.total, best, lanes);
}

template <int n_columns, int n_states>
FASTORDER_AVX2 bool screen_eight(const double*, double, uint8_t*, Lanes&) { return false; }

template <int n_columns>
FASTORDER_AVX2 __m256 load_two(const float* p) {
    if (n_columns == 4) return _mm256_loadu_ps(p);
    return _mm256_insertf128_ps(_mm256_castps128_ps256(_mm_loadu_ps(p)), _mm_loadu_ps(p + 3), 1);
}

FASTORDER_AVX2 __m256d low_half(__m256 x) { return _mm256_cvtps_pd(_mm256_castps256_ps128(x)); }
FASTORDER_AVX2 __m256d high_half(__m256 x) { return _mm256_cvtps_pd(_mm256_extractf128_ps(x, 1)); }

// In float32 throughout. Returns false, with nothing done, if rounding could change the outcome.
template <int n_columns, int n_states>
FASTORDER_AVX2 bool screen_eight(const float* p, double slack, uint8_t* states, Lanes& lanes) {
    const __m256 zero = _mm256_setzero_ps();
    const __m256 a = load_two<n_columns>(p), b = load_two<n_columns>(p + 2 * n_columns);
    const __m256 c = load_two<n_columns>(p + 4 * n_columns);
    const __m256 d = load_two<n_columns>(p + 6 * n_columns);
    // From here on, the low half of a vector has the even pairs, and the high half the odd ones.
    const __m256 front_ab = _mm256_shuffle_ps(a, b, 0x44), back_ab = _mm256_shuffle_ps(a, b, 0xEE);
    const __m256 front_cd = _mm256_shuffle_ps(c, d, 0x44), back_cd = _mm256_shuffle_ps(c, d, 0xEE);
    const __m256 over = _mm256_shuffle_ps(front_ab, front_cd, 0x88);
    const __m256 under = _mm256_shuffle_ps(front_ab, front_cd, 0xDD);
    const __m256 apart = _mm256_shuffle_ps(back_ab, back_cd, 0x88);
    const __m256 tied = n_columns == 4 ? _mm256_shuffle_ps(back_ab, back_cd, 0xDD) : zero;

    const __m256 neither = _mm256_add_ps(apart, tied), strict = _mm256_max_ps(over, under);
    const __m256 total = _mm256_add_ps(_mm256_add_ps(over, under), neither);
    const __m256 error =
        _mm256_andnot_ps(_mm256_set1_ps(-0.0f), _mm256_sub_ps(total, _mm256_set1_ps(1)));
    // A sign bit anywhere raises doubt.
    __m256 doubt = _mm256_or_ps(
        _mm256_cmp_ps(error, _mm256_set1_ps(static_cast<float>(slack - 1e-5)), _CMP_NLE_UQ),
        _mm256_or_ps(_mm256_or_ps(over, under), _mm256_or_ps(apart, tied))
    );
    // Rounding keeps the order of two numbers, unless it makes them equal.
    if (n_states < n_columns) {
        doubt = _mm256_or_ps(doubt, _mm256_cmp_ps(strict, neither, _CMP_EQ_OQ));
    }
    if (_mm256_movemask_ps(doubt)) return false;

    const __m256 is_strict = _mm256_cmp_ps(strict, n_states == 4 ? apart : neither, _CMP_GT_OQ);
    // A true comparison is -1, so these are UNDER or OVER, then INCOMPARABLE, then TIED.
    __m256i state = _mm256_srli_epi32(
        _mm256_castps_si256(_mm256_and_ps(is_strict, _mm256_cmp_ps(under, over, _CMP_GT_OQ))), 31
    );
    state = _mm256_or_si256(
        state, _mm256_andnot_si256(_mm256_castps_si256(is_strict), _mm256_set1_epi32(2))
    );
    __m256 best = _mm256_max_ps(strict, apart);
    if (n_states == 4) {
        const __m256i is_tied = _mm256_castps_si256(_mm256_cmp_ps(tied, best, _CMP_GT_OQ));
        state = _mm256_or_si256(state, _mm256_srli_epi32(is_tied, 30));
        best = _mm256_max_ps(best, tied);
    }
    if (n_states < n_columns) best = _mm256_blendv_ps(apart, strict, is_strict);
    __m256d even = low_half(best), odd = high_half(best);
    if (n_states < n_columns) {
        const __m256 rest = _mm256_andnot_ps(is_strict, tied);
        even = _mm256_add_pd(even, low_half(rest));
        odd = _mm256_add_pd(odd, high_half(rest));
    }
    lanes.total = combine(lanes.total, combine(even, odd, lanes), lanes);
    const __m128i shorts = _mm_or_si128(
        _mm256_castsi256_si128(state), _mm_slli_epi32(_mm256_extracti128_si256(state, 1), 16)
    );
    _mm_storel_epi64(reinterpret_cast<__m128i*>(states), _mm_packs_epi16(shorts, shorts));
    return true;
}

template <typename Real, int n_columns, int n_states, bool multiplies>
__attribute__((target("avx2"))) void screen_run(
    const Real* p, int64_t n_pairs, double slack, uint8_t* states, Tally* tally
) {
    Lanes lanes = {multiplies, _mm256_set1_pd(multiplies), _mm256_setzero_pd()};
    for (int64_t pair = 0; pair < n_pairs; pair += 8, p += 8 * n_columns) {
        // The processor's own prefetching stops at the end of each page.
        for (uintptr_t line = 0; line < 8 * n_columns * sizeof(Real); line += 64) {
            const uintptr_t ahead = reinterpret_cast<uintptr_t>(p) + 4096 + line;
            __builtin_prefetch(reinterpret_cast<const void*>(ahead));
        }
        if (!screen_eight<n_columns, n_states>(p, slack, states + pair, lanes)) {
            screen_four<n_columns, n_states>(p, slack, states + pair, lanes);
            screen_four<n_columns, n_states>(p + 4 * n_columns, slack, states + pair + 4, lanes);
        }
    }
    tally->valid = _mm256_movemask_pd(lanes.wrong) == 0;
    const __m256d t = lanes.total;
    tally->total = multiplies ? (t[0] * t[1]) * (t[2] * t[3]) : (t[0] + t[1]) + (t[2] + t[3]);
}

template <typename Real, bool multiplies>
auto choose_run(int n_columns, int n_states) {
    if (n_states == 4) return &screen_run<Real, 4, 4, multiplies>;
    if (n_columns == 4) return &screen_run<Real, 4, 3, multiplies>;
    return &screen_run<Real, 3, 3, multiplies>;
}

// `n_pairs` is a multiple of eight. With three columns, one value past the last pair is read.
template <typename Real>
void screen_avx2(
    const Real* p, int n_columns, int n_states, bool multiplies, int64_t n_pairs, double slack,
    uint8_t* states, Tally* tally
) {
    const auto choose = multiplies ? choose_run<Real, true> : choose_run<Real, false>;
    choose(n_columns, n_states)(p, n_pairs, slack, states, tally);
}

#else

template <typename Real>
void screen_avx2(const Real*, int, int, bool, int64_t, double, uint8_t*, Tally*) {}

#endif

}  // namespace fastorder
