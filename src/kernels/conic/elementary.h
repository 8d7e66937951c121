/* Elementary functions. CUDA's and HIP's own are in libraries that Berth does without, and C
 * libraries round theirs differently. */
#ifndef BERTH_KERNELS_CONIC_ELEMENTARY_H
#define BERTH_KERNELS_CONIC_ELEMENTARY_H

DEVICE double greater(double a, double b) {
    return a > b ? a : b;
}

DEVICE double lesser(double a, double b) {
    return a < b ? a : b;
}

DEVICE double clamped(double value, double low, double high) {
    return lesser(greater(value, low), high);
}

DEVICE double absolute(double value) {
    return __builtin_fabs(value);
}

/* ln 2 in two parts, of which the first has exact multiples. */
#define LN2_HIGH 0x1.62e42feep-1
#define LN2_LOW 0x1.a39ef35793c76p-33

typedef union {
    double value;
    int64 bits;
} double_bits;

/* For |x| < 700: 2ᵏ times the Taylor series of what remains. */
DEVICE double exponential(double x) {
    const int k = (int)(x * 1.4426950408889634 + (x < 0 ? -0.5 : 0.5));
    const double rest = (x - k * LN2_HIGH) - k * LN2_LOW;
    double even = 1;
    double odd = 1;
    UNROLLED for (int term = 12; term > 0; term -= 2) {
        even = 1 + even * (rest * rest * (1.0 / (term * (term - 1))));
        odd = 1 + odd * (rest * rest * (1.0 / (term * (term + 1))));
    }
    double_bits power;
    power.bits = (int64)(k + 1023) << 52;
    return (even + rest * odd) * power.value;
}

/* For a normal x = 2ᵏ f with f near 1: ln f = 2 artanh((f - 1) / (f + 1)), by its series. */
DEVICE double logarithm(double x) {
    double_bits f;
    f.value = x;
    const int64 k = (f.bits - 0x3fe6a09e667f3bcd) >> 52; /* the bits of √½ */
    f.bits -= k * ((int64)1 << 52);
    const double ratio = (f.value - 1) / (f.value + 1);
    double sum = 0;
    UNROLLED for (int term = 21; term > 0; term -= 2) {
        sum = sum * (ratio * ratio) + 1.0 / term;
    }
    return (double)k * LN2_HIGH + (2 * ratio * sum + (double)k * LN2_LOW);
}

#endif
