/* What the maps and reductions do with one item. The host compiles this text too. */
#ifndef BERTH_KERNELS_LINALG_ITEMS_H
#define BERTH_KERNELS_LINALG_ITEMS_H

#define ITEM_ARGUMENTS const work_arrays *on, const work_numbers *with, int64 item

/* A lane gathers this many terms before it waits for any. */
#ifndef AT_ONCE
#define AT_ONCE TERMS_PER_LANE
#endif
#define EACH_U(count) UNROLLED for (int u = 0; u < (count); u++)

DEVICE int is_finite(scalar value) {
    return size_of_real(real_part(value)) <= LARGEST_DOUBLE &&
           size_of_real(imaginary_part(value)) <= LARGEST_DOUBLE;
}

/* Moves a pivot away from zero. */
DEVICE scalar shifted(scalar pivot, double shift) {
    return pivot + from_real(real_part(pivot) < 0 ? -shift : shift);
}

/* Where an item's first component lies among those of the caller's array. */
DEVICE int64 given_place(int format, int64 item) {
    return COMPLEX || format >= GIVEN_REAL_PART ? 2 * item + (format >= GIVEN_IMAGINARY_PART)
                                                : item;
}

DEVICE double read_component(ITEM_ARGUMENTS) {
    return with->format & GIVEN_SINGLE ? ((GLOBAL const float *)on->given)[item]
                                       : ((GLOBAL const double *)on->given)[item];
}

DEVICE void write_component(ITEM_ARGUMENTS, double value) {
    if (with->format & GIVEN_SINGLE) {
        ((GLOBAL float *)on->given)[item] = (float)value;
    } else {
        ((GLOBAL double *)on->given)[item] = value;
    }
}

DEVICE scalar read_given(ITEM_ARGUMENTS) {
    const int64 place = given_place(with->format, item);
    return conjugate_if(with->format & GIVEN_CONJUGATED,
                        scalar_of(read_component(on, with, place),
                                  COMPLEX ? read_component(on, with, place + 1) : 0));
}

DEVICE void take_given(ITEM_ARGUMENTS) {
    on->to[item] = read_given(on, with, item);
}

DEVICE void give_back(ITEM_ARGUMENTS) {
    const int64 place = given_place(with->format, item);
    const scalar value = conjugate_if(with->format & GIVEN_CONJUGATED, on->from[item]);
    write_component(on, with, place, real_part(value));
    if (COMPLEX) {
        write_component(on, with, place + 1, imaginary_part(value));
    }
}

/* to = the caller's values, by the sources in `value_index` and the lists in `indices`. The
 * identity's entries are a, and `crossing` may mark those to conjugate. */
DEVICE void take_values(ITEM_ARGUMENTS) {
    const int source = on->value_index[item];
    scalar value = source >= 0 ? read_given(on, with, source)
                               : from_real(source == SOURCE_IDENTITY ? with->a : 0);
    if (source <= SOURCE_LISTS) {
        GLOBAL const int *list = on->indices + (SOURCE_LISTS - source);
        for (int k = 1; k <= list[0]; k++) {
            value += read_given(on, with, list[k]);
        }
    }
    on->to[item] = conjugate_if(COMPLEX && on->crossing && on->crossing[item], value);
}

DEVICE void take_diagonal(ITEM_ARGUMENTS) {
    on->to[on->diagonals[item]] = read_given(on, with, item);
}

/* to = a from + b other + c to. A vector that counts for nothing is not read. */
DEVICE void combine(ITEM_ARGUMENTS) {
    scalar value = with->a != 0 ? with->a * on->from[item] : 0;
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
    scalar sum = 0;
    for (int64 k = 0; k < with->terms; k++) {
        sum = plus_product(sum, on->values[k], on->from[k * with->count + item]);
    }
    on->to[item] += with->a * sum;
}

/* to = `weights` times from, by the sources in `indices` if there are any. -1 gives zero. */
DEVICE void gather(ITEM_ARGUMENTS) {
    (void)with;
    const int64 source = on->indices ? on->indices[item] : item;
    on->to[item] = source < 0 ? 0 : on->weights[item] * on->from[source];
}

DEVICE void weigh(ITEM_ARGUMENTS) {
    on->to[item] = with->mode == MODE_DIVIDES ? on->from[item] / on->weights[item]
                                              : on->from[item] * on->weights[item];
}

DEVICE void multiply_items(ITEM_ARGUMENTS) {
    (void)with;
    on->to[item] = mul(on->from[item], on->other[item]);
}

/* A fixed pseudo-random number from -1 to 1. */
DEVICE double scrambled(unsigned bits) {
    for (int round = 0; round < 3; round++) {
        bits *= 0x9e3779b1U;
        bits ^= bits >> 15;
    }
    return (bits + 0.5) * 0x1p-31 - 1;
}

/* `terms` is the seed. */
DEVICE void randomise(ITEM_ARGUMENTS) {
    const unsigned bits = (unsigned)(item + with->terms * with->count);
    on->to[item] = scalar_of(scrambled(bits + 1), scrambled(~bits));
}

/* to = from / diagonal, shifted by b. A zero counts as one. */
DEVICE void divide_by_diagonal(ITEM_ARGUMENTS) {
    const scalar pivot = shifted(on->values[on->diagonals[item]], with->b);
    const scalar divisor = with->mode == MODE_MAGNITUDES ? from_real(magnitude(pivot)) : pivot;
    on->to[item] = magnitude(pivot) == 0 ? on->from[item] : quotient(on->from[item], divisor);
}

/* These two write integers to `given`. */
DEVICE void invert_order(ITEM_ARGUMENTS) {
    (void)with;
    ((GLOBAL int *)on->given)[on->order[item]] = (int)item;
}

/* Copies the positions or the value indices of a row's first entries, or with `a` of its last ones.
 * `order` has each row's position, and `crossing` each position's first term. */
DEVICE void list_terms(ITEM_ARGUMENTS) {
    const int position = on->order[item];
    const int length = on->crossing[position + 1] - on->crossing[position];
    const int first = with->a != 0 ? on->rowptr[item + 1] - length : on->rowptr[item];
    GLOBAL int *terms = (GLOBAL int *)on->given + on->crossing[position];
    for (int k = 0; k < length; k++) {
        terms[k] = with->mode == MODE_POSITIONS ? on->order[on->indices[first + k]]
                   : on->value_index            ? on->value_index[first + k]
                                                : first + k;
    }
}

DEVICE void mark_unwritten(ITEM_ARGUMENTS) {
    (void)with;
    on->work[item] = unwritten();
}

/* The matrix's own value, with a pivot shifted by b. */
DEVICE scalar given_value(ITEM_ARGUMENTS) {
    const scalar value = on->values[on->entries[item].entry];
    return on->entries[item].is_pivot ? shifted(value, with->b) : value;
}

/* An entry of the factor `to` before elimination: the matrix's, that in `from`, or none. */
DEVICE void start_entry(ITEM_ARGUMENTS) {
    const int entry = on->entries[item].entry;
    on->to[entry] = with->mode == MODE_UNWRITTEN ? unwritten()
                    : with->mode == MODE_KEEP    ? on->from[entry]
                                                 : given_value(on, with, item);
}

/* The real or imaginary part of conj(from) other. Both are first multiplied by a, which keeps their
 * product in range. */
DEVICE double dot_product(ITEM_ARGUMENTS) {
    const scalar from = with->a * on->from[item];
    return real_product(COMPLEX && with->mode == MODE_IMAGINARY ? mul(scalar_of(0, 1), from) : from,
                        with->a * on->other[item]);
}

/* Each entry of the item's row adds `a` to its share. */
DEVICE double weighted_size(ITEM_ARGUMENTS) {
    const double share = 1 + with->a * (on->rowptr[item + 1] - on->rowptr[item]);
    return share * on->weights[item] * magnitude(on->from[item]);
}

/* NaN counts as infinite. */
DEVICE double largest(ITEM_ARGUMENTS) {
    (void)with;
    return is_finite(on->from[item]) ? magnitude(on->from[item]) : __builtin_inf();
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
    const scalar pivot = on->from[index];
    const double size = with->mode == MODE_POSITIVE ? real_part(pivot) : magnitude(pivot);
    return found_if(!is_finite(pivot) || size <= with->a * magnitude(on->values[index]), with,
                    item);
}

#endif
