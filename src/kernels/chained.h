/* In a chained launch a value is its own flag: it starts as a NaN with every bit set, is written
 * once, and its readers spin until it changes. Each component counts, since they may arrive apart.
 * Otherwise a value is written by an earlier launch. The host compiles this text too. */
#ifndef BERTH_KERNELS_CHAINED_H
#define BERTH_KERNELS_CHAINED_H

#if CHAINED

DEVICE real unwritten_real(void) {
    return REAL_IS_DOUBLE ? (real)BITS_AS(double, (int64)-1) : (real)BITS_AS(float, -1);
}

DEVICE int is_unwritten_real(real value) {
    return REAL_IS_DOUBLE ? (int)(BITS_AS(int64, (double)value) >> 32) == -1
                          : BITS_AS(int, (float)value) == -1;
}

#else

DEVICE real unwritten_real(void) {
    return 0;
}

DEVICE int is_unwritten_real(real value) {
    (void)value;
    return 0;
}

#endif

DEVICE scalar unwritten(void) {
    return scalar_of(unwritten_real(), unwritten_real());
}

DEVICE int is_unwritten(scalar value) {
    return is_unwritten_real(real_part(value)) |
           (COMPLEX && is_unwritten_real(imaginary_part(value)));
}

DEVICE scalar as_written(scalar value) {
    return is_unwritten(value) ? from_real((real)__builtin_nan("")) : value;
}

#endif
