/* The rule for static pivots, which the CPU and every GPU compile from this one text: a pivot with
 * |d| <= ε ‖row‖ becomes about ±√ε ‖row‖, and refinement makes up for it.
 * The includer has real.h, and defines the function qualifier DEVICE.
 *
 * X. S. Li and J. W. Demmel, "Making sparse Gaussian elimination scalable by static pivoting",
 * Proc. SC98, 1998. */
#ifndef BERTH_KERNELS_PIVOT_H
#define BERTH_KERNELS_PIVOT_H

/* A small pivot is kept too, but a singular matrix may have left it as rounding error. */
enum {
    PIVOT_KEPT,
    PIVOT_SMALL,
    PIVOT_REGULARISED,
    PIVOT_PERTURBED,
    PIVOT_NOT_FINITE,
    PIVOT_WRONG_SIGN
};

/* Beside the scale of its row. */
#define NEGLIGIBLE_PIVOT (REAL_IS_DOUBLE ? (real)1e-14F : (real)1e-7F)

/* The diagonal entry that is factored in place of `entry`. */
DEVICE real regularised_diagonal(real entry, int sign, real shift) {
    return (sign ? sign < 0 : entry < 0) ? entry - shift : entry + shift;
}

/* Replaces *pivot where it cannot stand, and says why. `scale` is the sum of the magnitudes in
 * the pivot's row of the matrix, and `sign` is the expected one or 0. With a negative `threshold`,
 * only a negligible pivot gets the replacement. */
DEVICE int settle_pivot(real *pivot, real scale, int sign, real threshold, real replacement) {
    const real small = REAL_IS_DOUBLE ? (real)1e-9F : (real)1e-5F;
    const real floor = REAL_IS_DOUBLE ? (real)1e-8F : (real)3e-4F;
    real value = *pivot;
    real direction = (sign ? sign < 0 : value < 0) ? -1 : 1;
    real size = value < 0 ? -value : value;
    if (!(value * 0 == 0)) {
        *pivot = 1;
        return PIVOT_NOT_FINITE;
    }
    if (replacement > 0 && value * direction <= threshold) {
        *pivot = direction * replacement;
        return PIVOT_REGULARISED;
    }
    if (size <= NEGLIGIBLE_PIVOT * scale) {
        *pivot = direction * (threshold < 0 ? replacement : scale > 0 ? floor * scale : 1);
        return PIVOT_PERTURBED;
    }
    return value * direction < 0   ? PIVOT_WRONG_SIGN
           : size <= small * scale ? PIVOT_SMALL
                                   : PIVOT_KEPT;
}

#endif
