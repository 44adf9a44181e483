// Compiles a Cython function, with all that it calls, for AVX2.
#pragma once

#if defined(__x86_64__) && defined(__GNUC__) && !defined(_MSC_VER)
#include <immintrin.h>
#define FASTORDER_X86
#define FASTORDER_HAS_AVX2() (__builtin_cpu_supports("avx2") != 0)
#define FASTORDER_AVX2_WHOLE __attribute__((target("avx2"), flatten))
#else
#define FASTORDER_HAS_AVX2() false
#define FASTORDER_AVX2_WHOLE
#endif

namespace fastorder {

template <typename Job, void (*function)(Job)>
FASTORDER_AVX2_WHOLE void call_in_avx2(Job job) { function(job); }

}  // namespace fastorder

// A macro, because a function that is passed by pointer is not inlined.
#define FASTORDER_CALL_IN_AVX2(function, job) fastorder::call_in_avx2<decltype(job), function>(job)
