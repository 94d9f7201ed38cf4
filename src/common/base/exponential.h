/* The exponential distribution with a mean of 1, to nine digits. It needs no libm, which a host may
 * not have loaded, and is safe in a signal handler. */
#ifndef PROF_BASE_EXPONENTIAL_H
#define PROF_BASE_EXPONENTIAL_H

#include <stdint.h>

/* Turns 64 random bits into a draw: -ln(bits / 2^64). */
static inline double exponential_of_random(uint64_t bits)
{
    const double ln_2 = 0.6931471805599453;
    int zeros = __builtin_clzll(bits | 1);
    double mantissa = (double)((bits | 1) << zeros >> 11) / (double)(UINT64_C(1) << 53);
    /* -ln(m) = 2 (z + z^3 / 3 + z^5 / 5 + ...), where z is at most a third. */
    double z = (1 - mantissa) / (1 + mantissa);
    double sum = 0;
    for (int power = 19; power > 0; power -= 2) {
        sum = sum * z * z + 1.0 / power;
    }
    return zeros * ln_2 + 2 * z * sum;
}

/* The chance that a draw is below x: 1 - e^-x. */
static inline double exponential_below(double x)
{
    if (x > 40) {
        return 1;
    }
    int halvings = 0;
    for (; x > 1.0 / 256; halvings++) {
        x /= 2;
    }
    double chance = x * (1 - x / 2 * (1 - x / 3 * (1 - x / 4)));
    for (; halvings > 0; halvings--) {
        chance *= 2 - chance;
    }
    return chance;
}

#endif
