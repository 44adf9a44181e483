"""Minima and maxima without branches, which compilers do not find by themselves."""

cdef extern from * nogil:
    """
    #if defined(__SSE2__) || defined(_M_X64)
    #include <emmintrin.h>
    static inline double fastorder_larger(double a, double b) {
        return _mm_cvtsd_f64(_mm_max_sd(_mm_set_sd(a), _mm_set_sd(b)));
    }
    static inline double fastorder_clip(double a) {
        __m128d positive = _mm_max_sd(_mm_set_sd(a), _mm_setzero_pd());
        return _mm_cvtsd_f64(_mm_min_sd(positive, _mm_set_sd(1)));
    }
    static inline __m128d fastorder_two_least(const double* x, const double* a) {
        return _mm_min_pd(
            _mm_add_pd(_mm_loadu_pd(x), _mm_loadu_pd(a)),
            _mm_add_pd(_mm_loadu_pd(x + 2), _mm_loadu_pd(a + 2)));
    }
    static inline double fastorder_least_gap(const double* x, const double* a, const double* b) {
        __m128d first = fastorder_two_least(x, a), second = fastorder_two_least(x, b);
        __m128d both = _mm_min_pd(_mm_unpacklo_pd(first, second), _mm_unpackhi_pd(first, second));
        return _mm_cvtsd_f64(_mm_sub_sd(both, _mm_unpackhi_pd(both, both)));
    }
    #else
    #include <cmath>
    #define fastorder_larger std::fmax
    #define fastorder_clip(a) std::fmin(std::fmax(a, 0.0), 1.0)
    static inline double fastorder_least(const double* x, const double* a) {
        return std::fmin(std::fmin(x[0] + a[0], x[1] + a[1]), std::fmin(x[2] + a[2], x[3] + a[3]));
    }
    #define fastorder_least_gap(x, a, b) (fastorder_least(x, a) - fastorder_least(x, b))
    #endif
    """
    double larger "fastorder_larger"(double a, double b)
    # To the range from 0 to 1.
    double clip "fastorder_clip"(double a)
    # min(x + a) - min(x + b), for arrays of four.
    double least_gap "fastorder_least_gap"(const double* x, const double* a, const double* b)
