/* What the maps and reductions do with one item. The host compiles this text too. */
#ifndef BERTH_KERNELS_ITERATIVE_ITEMS_H
#define BERTH_KERNELS_ITERATIVE_ITEMS_H

#define ITEM_ARGUMENTS const work_arrays *on, const work_numbers *with, long item

/* In a chained launch a value is its own flag: it starts as a NaN with every bit set, and its
 * readers spin until it changes. */
DEVICE double unwritten(void) {
#if CHAINED
    return __builtin_bit_cast(double, -1L);
#else
    return 0;
#endif
}

DEVICE int is_finite(double value) {
    return __builtin_fabs(value) <= 0x1.fffffffffffffp1023;
}

/* Moves a pivot away from zero. */
DEVICE double shifted(double pivot, double shift) {
    return pivot < 0 ? pivot - shift : pivot + shift;
}

/* to = the caller's values `from`, by the sources in `places`. */
DEVICE void take_values(ITEM_ARGUMENTS) {
    (void)with;
    const int source = on->places[item];
    double value = source >= 0 ? on->from[source] : source == SOURCE_ONE;
    if (source <= SOURCE_LISTS) {
        for (int k = 1; k <= on->places[-source]; k++) {
            value += on->from[on->places[k - source]];
        }
    }
    on->to[item] = value;
}

DEVICE void take_diagonal(ITEM_ARGUMENTS) {
    (void)with;
    on->to[on->diagonals[item]] = on->from[item];
}

/* to = a from + b other + c to. A vector that counts for nothing is not read. */
DEVICE void combine(ITEM_ARGUMENTS) {
    double value = with->a != 0 ? with->a * on->from[item] : 0;
    if (with->b != 0) {
        value += with->b * on->other[item];
    }
    if (with->c != 0) {
        value += with->c * on->to[item];
    }
    on->to[item] = value;
}

/* to += a Σ values[k] from_k, over `terms` vectors. */
DEVICE void add_multiples(ITEM_ARGUMENTS) {
    double sum = 0;
    for (long k = 0; k < with->terms; k++) {
        sum += on->values[k] * on->from[k * with->count + item];
    }
    on->to[item] += with->a * sum;
}

/* to = from / diagonal, shifted by b. A zero counts as one. */
DEVICE void divide_by_diagonal(ITEM_ARGUMENTS) {
    const double pivot = shifted(on->values[on->diagonals[item]], with->b);
    const double divisor = with->mode == MODE_MAGNITUDES ? __builtin_fabs(pivot) : pivot;
    on->to[item] = on->from[item] / (pivot == 0 ? 1 : divisor);
}

DEVICE void mark_unwritten(ITEM_ARGUMENTS) {
    (void)with;
    on->work[item] = unwritten();
}

/* The matrix's own value, with a pivot shifted by b. */
DEVICE double given_value(ITEM_ARGUMENTS) {
    const double value = on->values[on->entries[item].entry];
    return on->entries[item].is_pivot ? shifted(value, with->b) : value;
}

/* An entry of the factor `to` before elimination: the matrix's, that in `from`, or none. */
DEVICE void start_entry(ITEM_ARGUMENTS) {
    const int entry = on->entries[item].entry;
    on->to[entry] = with->mode == MODE_UNWRITTEN ? unwritten()
                    : with->mode == MODE_KEEP    ? on->from[entry]
                                                 : given_value(on, with, item);
}

/* Both factors are first multiplied by a, which keeps their product in range. */
DEVICE double dot_product(ITEM_ARGUMENTS) {
    return (with->a * on->from[item]) * (with->a * on->other[item]);
}

/* NaN counts as infinite. */
DEVICE double largest(ITEM_ARGUMENTS) {
    (void)with;
    return is_finite(on->from[item]) ? __builtin_fabs(on->from[item]) : __builtin_inf();
}

/* A search gives `count` less the first item that it finds, or 0. */
DEVICE double found_if(int is_found, const work_numbers *with, long item) {
    return is_found ? (double)(with->count - item) : 0;
}

DEVICE double first_not_finite(ITEM_ARGUMENTS) {
    return found_if(!is_finite(on->from[item]), with, item);
}

/* Compares each value with its mirror in `places`, to the tolerance a. */
DEVICE double first_asymmetric(ITEM_ARGUMENTS) {
    const double value = on->values[item];
    const double mirror = on->values[on->places[item]];
    const double size = join(MAXIMISES, __builtin_fabs(value), __builtin_fabs(mirror));
    return found_if(__builtin_fabs(value - mirror) > with->a * size, with, item);
}

/* A pivot of the factor `from` is bad if it is at most a times the matrix's own entry. */
DEVICE double first_bad_pivot(ITEM_ARGUMENTS) {
    const int place = on->diagonals[item];
    const double pivot = on->from[place];
    const double size = with->mode == MODE_POSITIVE ? pivot : __builtin_fabs(pivot);
    return found_if(!is_finite(pivot) || size <= with->a * __builtin_fabs(on->values[place]), with,
                    item);
}

#endif
