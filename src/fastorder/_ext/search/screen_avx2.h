// The screen's loop over pairs in AVX2, four pairs at a time. It is chosen at run time.
#pragma once

#include <cstdint>
#include <cstring>

namespace fastorder {

// What a run of pairs adds up to, over each pair's largest probability.
struct Tally {
    double sum;
    double product;
    bool valid;
};

#if defined(__x86_64__) && defined(__GNUC__) && !defined(_MSC_VER)
}  // namespace fastorder
#include <immintrin.h>
namespace fastorder {

#define FASTORDER_AVX2 __attribute__((target("avx2"))) inline

inline bool has_avx2() { return __builtin_cpu_supports("avx2"); }

// Sums of float32 states are taken in float64, as in the portable loop, so both pick alike.
FASTORDER_AVX2 __m256d load_pair(const float* p) { return _mm256_cvtps_pd(_mm_loadu_ps(p)); }
FASTORDER_AVX2 __m256d load_pair(const double* p) { return _mm256_loadu_pd(p); }

FASTORDER_AVX2 uint32_t lanes_to_bytes(uint32_t lanes) { return lanes * 0x204081u & 0x01010101u; }

FASTORDER_AVX2 uint32_t take_if_larger(__m256d& best, __m256d candidate) {
    const uint32_t lanes = _mm256_movemask_pd(_mm256_cmp_pd(candidate, best, _CMP_GT_OQ));
    best = _mm256_max_pd(best, candidate);
    return lanes;
}

template <typename Real, int n_columns, int n_states>
FASTORDER_AVX2 void screen_run(
    const Real* p, int64_t n_pairs, double slack, uint8_t* states, Tally* tally
) {
    const __m256d zero = _mm256_setzero_pd(), one = _mm256_set1_pd(1);
    const __m256d sign = _mm256_set1_pd(-0.0), limit = _mm256_set1_pd(slack);
    __m256d sum = zero, product = one, least = zero, wrong = zero;
    for (int64_t pair = 0; pair < n_pairs; pair += 4, p += 4 * n_columns) {
        // The processor's own prefetching stops at the end of each page.
        __builtin_prefetch(reinterpret_cast<const void*>(reinterpret_cast<uintptr_t>(p) + 2048));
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
        const __m256d error = _mm256_andnot_pd(sign, _mm256_sub_pd(total, one));
        wrong = _mm256_or_pd(wrong, _mm256_cmp_pd(error, limit, _CMP_NLE_UQ));
        least = _mm256_min_pd(
            least, _mm256_min_pd(_mm256_min_pd(over, under), _mm256_min_pd(apart, tied))
        );

        __m256d best = n_states == 4 ? apart : neither;
        const uint32_t is_over = take_if_larger(best, over);
        const uint32_t is_under = take_if_larger(best, under);
        const uint32_t is_tied = n_states == 4 ? take_if_larger(best, tied) : 0;
        const uint32_t low = is_tied | is_under, high = is_tied | (15 & ~(is_over | is_under));
        const uint32_t bytes = lanes_to_bytes(low) + 2 * lanes_to_bytes(high);
        std::memcpy(states + pair, &bytes, 4);
        sum = _mm256_add_pd(sum, best);
        product = _mm256_mul_pd(product, best);
    }
    wrong = _mm256_or_pd(wrong, _mm256_cmp_pd(least, zero, _CMP_LT_OQ));
    tally->valid = tally->valid && _mm256_movemask_pd(wrong) == 0;
    tally->sum += (sum[0] + sum[1]) + (sum[2] + sum[3]);
    tally->product *= (product[0] * product[1]) * (product[2] * product[3]);
}

// `n_pairs` is a multiple of four. With three columns, one value past the last pair is read.
template <typename Real>
void screen_avx2(
    const Real* p, int n_columns, int n_states, int64_t n_pairs, double slack, uint8_t* states,
    Tally* tally
) {
    if (n_states == 4) screen_run<Real, 4, 4>(p, n_pairs, slack, states, tally);
    else if (n_columns == 4) screen_run<Real, 4, 3>(p, n_pairs, slack, states, tally);
    else screen_run<Real, 3, 3>(p, n_pairs, slack, states, tally);
}

#else

inline bool has_avx2() { return false; }

template <typename Real>
void screen_avx2(const Real*, int, int, int64_t, double, uint8_t*, Tally*) {}

#endif

}  // namespace fastorder
