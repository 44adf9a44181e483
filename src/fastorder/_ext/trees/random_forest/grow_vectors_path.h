// One path of grow_vectors.h, for vectors of FASTORDER_BYTES bytes. With 0 they are plain numbers.

template <typename Vector>
FASTORDER_INLINE Vector load(const void* source) {
    Vector vector;
    std::memcpy(&vector, source, sizeof vector);
    return vector;
}

template <typename Vector>
FASTORDER_INLINE void store(void* target, Vector vector) {
    std::memcpy(target, &vector, sizeof vector);
}

#include "grow_vectors_bits.h"
#include "grow_vectors_draws.h"
#include "grow_vectors_sort.h"
#include "grow_vectors_lanes.h"

const Vectors vectors = {
    {lanes<int16_t>(), sort_and_estimate<uint16_t, int16_t>},
    {lanes<int32_t>(), sort_and_estimate<uint16_t, int32_t>},
    {lanes<int32_t>(), sort_and_estimate<uint32_t, int32_t>},
    count_bits, score_splits, find_varying, transpose, plan_draws,
};
