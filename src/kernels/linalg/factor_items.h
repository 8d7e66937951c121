/* The items of the maps that read a determinant, an inverse or a Schur complement out of a factor.
 * The host compiles this text too. */
#ifndef BERTH_KERNELS_LINALG_FACTOR_ITEMS_H
#define BERTH_KERNELS_LINALG_FACTOR_ITEMS_H

enum { RANGE_BITS = 30 };

/* Moves a value's size into the exponent, until two such have a product in any type's range. */
DEVICE scalar into_range(scalar value, int *exponent) {
    const double step = 1 << RANGE_BITS;
    for (; is_finite(value) && magnitude(value) > step; *exponent += RANGE_BITS) {
        value *= 1 / step;
    }
    for (; magnitude(value) != 0 && magnitude(value) < 1 / step; *exponent -= RANGE_BITS) {
        value *= step;
    }
    return value;
}

/* to × 2^work = the product of the item's `terms` `given` values, of which there are `a` in all.
 * They lie at `diagonals`, if it is given. */
DEVICE void multiply_out(ITEM_ARGUMENTS) {
    scalar product = from_real(1);
    int exponent = 0;
    const int64 end = (item + 1) * with->terms;
    for (int64 k = item * with->terms; k < end && k < (int64)with->a; k++) {
        const scalar factor =
            into_range(read_given(on, with, on->diagonals ? on->diagonals[k] : k), &exponent);
        product = into_range(mul(product, factor), &exponent);
    }
    on->to[item] = product;
    on->work[item] = from_real(exponent);
}

DEVICE void take_reciprocal(ITEM_ARGUMENTS) {
    on->to[item] = inverse_of(read_given(on, with, item));
}

DEVICE void fill(ITEM_ARGUMENTS) {
    on->to[item] = from_real(with->a);
}

/* to = from, by the sources in `indices`. -1 gives zero, and -2 - k the conjugate of k. */
DEVICE void pick(ITEM_ARGUMENTS) {
    (void)with;
    const int source = on->indices[item];
    on->to[item] = source == -1
                       ? from_real(0)
                       : conjugate_if(source < 0, on->from[source < 0 ? -2 - source : source]);
}

/* to = from times the entry of `other` across the diagonal. */
DEVICE void pair_with_mirror(ITEM_ARGUMENTS) {
    on->to[item] = mul(on->from[item], conjugate_if(with->is_hermitian, on->other[item]));
}

#endif
