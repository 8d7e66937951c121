/* The items of the maps that read a determinant, an inverse or a Schur complement out of a factor.
 * The host compiles this text too. */
#ifndef BERTH_KERNELS_LINALG_FACTOR_ITEMS_H
#define BERTH_KERNELS_LINALG_FACTOR_ITEMS_H

enum { RANGE_BITS = 30 };

/* Moves a value's size into the exponent, until two such have a product in any type's range. */
DEVICE double into_range(double value, int *exponent) {
    const double step = 1 << RANGE_BITS;
    for (; is_finite(value) && __builtin_fabs(value) > step; *exponent += RANGE_BITS) {
        value *= 1 / step;
    }
    for (; value != 0 && __builtin_fabs(value) < 1 / step; *exponent -= RANGE_BITS) {
        value *= step;
    }
    return value;
}

/* to × 2^work = the product of the item's `terms` values of `from`, of which there are `a` in all.
 * They lie at `diagonals`, if it is given. */
DEVICE void multiply_out(ITEM_ARGUMENTS) {
    double product = 1;
    int exponent = 0;
    const int64 end = (item + 1) * with->terms;
    for (int64 k = item * with->terms; k < end && k < (int64)with->a; k++) {
        const double factor = into_range(on->from[on->diagonals ? on->diagonals[k] : k], &exponent);
        product = into_range(product * factor, &exponent);
    }
    on->to[item] = product;
    on->work[item] = exponent;
}

DEVICE void fill(ITEM_ARGUMENTS) {
    on->to[item] = with->a;
}

/* to = from, by the sources in `indices`. -1 gives zero. */
DEVICE void pick(ITEM_ARGUMENTS) {
    (void)with;
    const int source = on->indices[item];
    on->to[item] = source < 0 ? 0 : on->from[source];
}

#endif
