// Sixteen floats in vector registers. Compilers do not vectorise the same loops reliably, and
// 128-bit vectors need no check of the processor: every x86-64 and ARM64 has them.
#pragma once

#include <cstring>

namespace fastorder {

#ifdef __GNUC__
typedef float Quad __attribute__((vector_size(16)));
#else
struct Quad {
    float at[4];
    float operator[](int i) const { return at[i]; }
    Quad operator+(Quad b) const { return {at[0] + b[0], at[1] + b[1], at[2] + b[2], at[3] + b[3]}; }
    Quad operator-(Quad b) const { return {at[0] - b[0], at[1] - b[1], at[2] - b[2], at[3] - b[3]}; }
    Quad operator*(Quad b) const { return {at[0] * b[0], at[1] * b[1], at[2] * b[2], at[3] * b[3]}; }
};
#endif

struct Lanes {
    Quad a, b, c, d;
};

inline Quad load_quad(const float* values) {
    Quad quad;
    std::memcpy(&quad, values, sizeof quad);
    return quad;
}

inline Lanes zero_lanes() { return Lanes(); }

inline Lanes load_lanes(const float* v) {
    return {load_quad(v), load_quad(v + 4), load_quad(v + 8), load_quad(v + 12)};
}

inline void store_quad(Quad quad, float* values) { std::memcpy(values, &quad, sizeof quad); }

inline void store_lanes(Lanes lanes, float* v) {
    store_quad(lanes.a, v);
    store_quad(lanes.b, v + 4);
    store_quad(lanes.c, v + 8);
    store_quad(lanes.d, v + 12);
}

inline Lanes add_lanes(Lanes x, Lanes y) { return {x.a + y.a, x.b + y.b, x.c + y.c, x.d + y.d}; }

inline Lanes add_deviation(Lanes sums, float weight, Lanes target, Lanes mean) {
    Quad w = {weight, weight, weight, weight};
    return {sums.a + w * (target.a - mean.a), sums.b + w * (target.b - mean.b),
            sums.c + w * (target.c - mean.c), sums.d + w * (target.d - mean.d)};
}

// These two use 256-bit vectors in a function that is compiled for AVX2.
inline void add_into(float* __restrict sums, const float* __restrict values) {
#ifdef __GNUC__
    typedef float Octet __attribute__((vector_size(32), aligned(4), may_alias));
    ((Octet*) sums)[0] += ((const Octet*) values)[0];
    ((Octet*) sums)[1] += ((const Octet*) values)[1];
#else
    for (int i = 0; i < 16; ++i) sums[i] += values[i];
#endif
}

inline void clear_lanes(float* values) {
    for (int i = 0; i < 16; ++i) values[i] = 0;
}

inline float squared_norm(Lanes v) {
    Quad parts = (v.a * v.a + v.b * v.b) + (v.c * v.c + v.d * v.d);
    return (parts[0] + parts[2]) + (parts[1] + parts[3]);
}

}  // namespace fastorder
