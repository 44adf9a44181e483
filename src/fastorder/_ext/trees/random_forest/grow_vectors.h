// The growers' vector code, compiled once for each instruction set and chosen at run time.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>

#if defined(__GNUC__) && !defined(_MSC_VER)
#define FASTORDER_HAS_VECTORS
#define FASTORDER_INLINE __attribute__((always_inline)) inline
#if defined(__x86_64__)
#define FASTORDER_X86
// GCC 12 takes the undefined vectors in its own intrinsics for mistakes.
#pragma GCC diagnostic push
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#pragma GCC diagnostic ignored "-Wuninitialized"
#endif
#include <immintrin.h>
#pragma GCC diagnostic pop
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif
#else
#define FASTORDER_INLINE __forceinline
#endif

namespace grow {

// Ties between splits are decided by how the next three functions round, so none may be rearranged.
// `fused` says that scikit-learn's compiler rounds a product and the sum that takes it only once.
FASTORDER_INLINE double multiply_add(double a, double b, double c, bool fused) {
    return fused ? std::fma(a, b, c) : a * b + c;
}

// The Gini impurity of four weights.
FASTORDER_INLINE double impurity(double a, double b, double c, double d, bool fused) {
    const double sum = a + b + c + d, half = multiply_add(b, b, a * a, fused);
    return 1.0 - multiply_add(d, d, multiply_add(c, c, half, fused), fused) / (sum * sum);
}

// Higher is better. `left` is the weight of each state that goes left.
FASTORDER_INLINE double split_score(const int32_t* left, const int32_t* totals, bool fused) {
    const double a = left[0], b = left[1], c = left[2], d = left[3];
    const double e = totals[0] - a, f = totals[1] - b, g = totals[2] - c, h = totals[3] - d;
    const double left_term = -(a + b + c + d) * impurity(a, b, c, d, fused);
    return multiply_add(-(e + f + g + h), impurity(e, f, g, h, fused), left_term, fused);
}

// The structs are described in grow_vectors.pxd.
struct Member {
    int32_t row;
    uint32_t tag;
};

struct Batch {
    const uint8_t* ranks;
    int64_t row_bytes;
    int cell_bits;
    uint32_t rank_mask;
    int32_t columns[32];
    int n_columns, shift;
    const Member* members;
    int64_t n_members, margin;
    const int32_t* totals;
    const volatile uint8_t* stop;
    int stride;
    void* keys;
    float* gains;
    float top[32];
};

struct Search {
    int n_lanes;
    void (*sort_and_estimate)(Batch*);
};

// Keys are compared as signed numbers, so one that uses all its 16 bits has the highest flipped.
template <typename Key>
constexpr uint32_t key_flip() { return sizeof(Key) == 2 ? 0x8000 : 0; }

struct NodeBits {
    const uint64_t* members;
    const uint64_t* subsets[3];
    int n_subsets;
    int64_t n_words;
    const uint64_t* features;
    int64_t stride;
};

struct Plan {
    int32_t n_undrawn, n_known, n_known_drawn;
    int32_t *positions, *turns;
};

struct Vectors {
    Search short_keys, short_ranks, long_ranks;
    void (*count_bits)(const NodeBits*, const int32_t*, int64_t, int32_t*);
    void (*score_splits)(const int32_t*, int64_t, const int32_t*, bool, double*);
    void (*find_varying)(const uint64_t*, int64_t, const int32_t*, int64_t, uint64_t*);
    void (*transpose)(const uint64_t*, int64_t, const int32_t*, int64_t, uint64_t*, int64_t);
    int32_t (*plan_draws)(const uint32_t*, int32_t, const Plan*);
};

// L numbers that arithmetic treats as one.
template <typename Number, int L>
struct Lanes {
#ifdef FASTORDER_HAS_VECTORS
    typedef Number type __attribute__((vector_size(sizeof(Number) * L)));
#else
    typedef Number type;
#endif
};

#ifdef FASTORDER_HAS_VECTORS
#define FASTORDER_BYTES 16
#else
#define FASTORDER_BYTES 0
#endif
namespace portable {
#include "grow_vectors_path.h"
}
#undef FASTORDER_BYTES

#ifdef FASTORDER_X86

#define FASTORDER_PRAGMA(text) _Pragma(#text)
#ifdef __clang__
#define FASTORDER_TARGET(sets) \
    FASTORDER_PRAGMA(clang attribute push(__attribute__((target(sets))), apply_to = function))
#define FASTORDER_END_TARGET FASTORDER_PRAGMA(clang attribute pop)
#else
#define FASTORDER_TARGET(sets) FASTORDER_PRAGMA(GCC push_options) FASTORDER_PRAGMA(GCC target(sets))
#define FASTORDER_END_TARGET FASTORDER_PRAGMA(GCC pop_options)
#endif

FASTORDER_TARGET("avx2")
#define FASTORDER_BYTES 32
namespace avx2 {
#include "grow_vectors_path.h"
}
#undef FASTORDER_BYTES
FASTORDER_END_TARGET

FASTORDER_TARGET("avx512f,avx512vl,avx512bw,avx512dq,avx512vpopcntdq")
#define FASTORDER_BYTES 64
namespace avx512 {
#include "grow_vectors_path.h"
}
#undef FASTORDER_BYTES
FASTORDER_END_TARGET

#endif

// Path 0 is portable, 1 is AVX2 and 2 is AVX-512. Null if this processor cannot run it.
inline const Vectors* find_vectors(int path) {
#ifdef FASTORDER_X86
    if (path == 1 && __builtin_cpu_supports("avx2")) return &avx2::vectors;
    if (path == 2 && __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw") &&
        __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vpopcntdq"))
        return &avx512::vectors;
#endif
    return path == 0 ? &portable::vectors : nullptr;
}

}  // namespace grow
