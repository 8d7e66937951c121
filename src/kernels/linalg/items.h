/* What the maps and reductions do with one item. The host compiles this text too. */
#ifndef BERTH_KERNELS_LINALG_ITEMS_H
#define BERTH_KERNELS_LINALG_ITEMS_H

#define ITEM_ARGUMENTS const work_arrays *on, const work_numbers *with, int64 item

/* A lane gathers this many terms before it waits for any. */
#ifndef AT_ONCE
#define AT_ONCE TERMS_PER_LANE
#endif
#define EACH_U(count) UNROLLED for (int u = 0; u < (count); u++)

/* A chained launch needs no flags: each result starts as a NaN with every bit set, and its readers
 * poll until it changes. */
DEVICE double unwritten(void) {
#if CHAINED
    return BITS_AS(double, (int64)-1);
#else
    return 0;
#endif
}

DEVICE int is_finite(double value) {
    return __builtin_fabs(value) <= LARGEST_DOUBLE;
}

/* Moves a pivot away from zero. */
DEVICE double shifted(double pivot, double shift) {
    return pivot < 0 ? pivot - shift : pivot + shift;
}

/* to = the caller's values `from`, by the sources in `value_index` and the lists in `indices`. The
 * identity's entries are a. */
DEVICE void take_values(ITEM_ARGUMENTS) {
    const int source = on->value_index[item];
    double value = source >= 0 ? on->from[source] : source == SOURCE_IDENTITY ? with->a : 0;
    if (source <= SOURCE_LISTS) {
        GLOBAL const int *list = on->indices + (SOURCE_LISTS - source);
        for (int k = 1; k <= list[0]; k++) {
            value += on->from[list[k]];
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

/* to = from, for the vectors whose flag in `indices` is set. */
DEVICE void copy_chosen(ITEM_ARGUMENTS) {
    if (on->indices[with->vector]) {
        on->to[item] = on->from[item];
    }
}

/* to += a Σ values[k] from_k, over `terms` vectors. */
DEVICE void add_multiples(ITEM_ARGUMENTS) {
    double sum = 0;
    for (int64 k = 0; k < with->terms; k++) {
        sum += on->values[k] * on->from[k * with->count + item];
    }
    on->to[item] += with->a * sum;
}

/* to = `values` times from, by the sources in `indices` if there are any. -1 gives zero. */
DEVICE void gather(ITEM_ARGUMENTS) {
    (void)with;
    const int64 source = on->indices ? on->indices[item] : item;
    on->to[item] = source < 0 ? 0 : on->values[item] * on->from[source];
}

DEVICE void weigh(ITEM_ARGUMENTS) {
    on->to[item] = with->mode == MODE_DIVIDES ? on->from[item] / on->other[item]
                                              : on->from[item] * on->other[item];
}

/* A fixed pseudo-random number from -1 to 1. */
DEVICE void randomise(ITEM_ARGUMENTS) {
    (void)with;
    unsigned bits = (unsigned)item + 1;
    for (int round = 0; round < 3; round++) {
        bits *= 0x9e3779b1U;
        bits ^= bits >> 15;
    }
    on->to[item] = (bits + 0.5) * 0x1p-31 - 1;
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
DEVICE double found_if(int is_found, const work_numbers *with, int64 item) {
    return is_found ? (double)(with->count - item) : 0;
}

DEVICE double first_not_finite(ITEM_ARGUMENTS) {
    return found_if(!is_finite(on->from[item]), with, item);
}

/* A pivot of the factor `from` is bad if it is at most a times the matrix's own entry. */
DEVICE double first_bad_pivot(ITEM_ARGUMENTS) {
    const int index = on->diagonals[item];
    const double pivot = on->from[index];
    const double size = with->mode == MODE_POSITIVE ? pivot : __builtin_fabs(pivot);
    return found_if(!is_finite(pivot) || size <= with->a * __builtin_fabs(on->values[index]), with,
                    item);
}

#endif
