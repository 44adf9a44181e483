// Turning random numbers into draws of features. draws.pxd has the terms.

// A number below 2^31 modulo a divisor of at most 2^30, in steps that compilers put in vectors.
// Four roundings change a quotient by 2^-22 of itself at most, so with this inverse it is too low,
// by under 2^-20 of itself. The first then leaves under 2^11 + 1 divisors, and the second under 2.
FASTORDER_INLINE uint32_t remainder(int32_t number, int32_t divisor) {
    const float inverse = (1 - 0x1p-21f) / float(divisor);
    for (int step = 0; step < 2; step++) number -= divisor * int32_t(float(number) * inverse);
    return std::min<uint32_t>(number, number - divisor);
}

inline int32_t plan_draws(const uint32_t* numbers, int32_t n, const Plan* shared) {
    const Plan plan = *shared;
    int32_t* remainders = plan.turns;
    // A whole number of vectors.
    for (int32_t turn = 0; turn < (n + 15) / 16 * 16; turn++)
        remainders[turn] = remainder(numbers[turn] & INT32_MAX, std::max(plan.n_undrawn - turn, 1));
    // The known constants that are still to be drawn come first among the features that are.
    uint32_t n_waiting = plan.n_known - plan.n_known_drawn;
    int64_t n_planned = 0;
    for (int32_t turn = 0; turn < n; turn++) {
        const uint32_t own = remainders[turn];
        plan.positions[n_planned] = own - n_waiting + plan.n_known;
        plan.turns[n_planned] = turn;
        n_planned += own >= n_waiting;
        n_waiting -= own < n_waiting;
    }
    return int32_t(n_planned);
}
