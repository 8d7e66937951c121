/* A matrix's values on their way into the factor, and the count of its pivots afterwards. */

KERNEL(THREADS, 1)
brt_place_norms(GLOBAL const double *row_norms, GLOBAL const int *column_of, GLOBAL double *scales,
                values_step step) {
    if (ITEM < step.n) {
        scales[MEMBER * step.n + column_of[ITEM]] = row_norms[MEMBER * step.n + ITEM];
    }
}

KERNEL(THREADS, 1) brt_clear_factor(GLOBAL real *factor, values_step step) {
    for (long at = ITEM; at < step.factor.entries; at += (long)GROUPS * THREADS) {
        factor[MEMBER * step.factor.entries + at] = 0;
    }
}

KERNEL(THREADS, 1)
brt_place_values(GLOBAL const double *values, GLOBAL const unsigned *places, GLOBAL real *factor,
                 values_step step) {
    const long place = ITEM < step.entries ? read_place(places, ITEM, step.places) : -1;
    if (in_window(step.factor, place)) {
        factor[window_shift(step.factor, MEMBER) + place] =
            (real)values[MEMBER * step.values + ITEM];
    }
}

KERNEL(THREADS, 1)
brt_regularise(GLOBAL const int *diagonals, GLOBAL const unsigned *places,
               GLOBAL const int *column_of, GLOBAL const signed char *signs, GLOBAL real *factor,
               values_step step) {
    const long place = ITEM < step.n ? read_place(places, diagonals[ITEM], step.places) : -1;
    if (in_window(step.factor, place)) {
        GLOBAL real *entry = factor + (window_shift(step.factor, MEMBER) + place);
        *entry = regularised_diagonal(*entry, signs[column_of[ITEM]], (real)step.shift);
    }
}

/* The scaled copy starts with -1/d, which makes a backward solve one more sum. */
KERNEL(THREADS, 1)
brt_finish_scalars(GLOBAL real *factor, GLOBAL const int *starts, GLOBAL const double *scales,
                   GLOBAL const signed char *signs, GLOBAL real *pivots, GLOBAL char *outcomes,
                   factor_step step) {
    if (ITEM >= step.count) {
        return;
    }
    int column = step.first + (int)ITEM;
    long own = MEMBER * step.n + column;
    long leader = MEMBER & ~step.partner; /* partners must agree on the pivot to the bit */
    int start = starts[column];
    int end = starts[column + 1];
    real pivot = factor[window_shift(step.factor, leader) + start];
    factor += window_shift(step.factor, MEMBER);
    outcomes[own] = (char)settle_pivot(&pivot, (real)scales[leader * step.n + column],
                                       signs[column], (real)step.threshold, (real)step.replacement);
    pivots[own] = pivot;
    real inverse = 1 / pivot;
    factor[step.scaled + start] = -inverse;
    for (int at = start + 1; at < end; at++) {
        factor[step.scaled + at] = factor[at] * inverse;
    }
}

/* One tally for each work-group, which the host adds up. */
KERNEL(THREADS, 1)
brt_tally(GLOBAL const real *pivots, GLOBAL const char *outcomes, GLOBAL tally *tallies,
          values_step step) {
    SHARED tally all[THREADS];
    int n = step.n;
    tally own = {{0, 0, 0, 0}, {n, n, n, n}};
    for (long at = ITEM; at < n; at += (long)GROUPS * THREADS) {
        int column = (int)at;
        int outcome = outcomes[MEMBER * n + at];
        int counted = outcome != PIVOT_PERTURBED && outcome != PIVOT_NOT_FINITE;
        real pivot = pivots[MEMBER * n + at];
        tally one = {
            {counted && pivot > 0, counted && pivot < 0, outcome == PIVOT_PERTURBED,
             outcome == PIVOT_REGULARISED},
            {outcome == PIVOT_PERTURBED ? column : n, outcome == PIVOT_NOT_FINITE ? column : n,
             outcome == PIVOT_WRONG_SIGN ? column : n, outcome == PIVOT_SMALL ? column : n}};
        own = join_tallies(own, one);
    }
    all[THREAD] = own;
    for (int span = THREADS / 2; span; span /= 2) {
        BARRIER();
        if (THREAD < span) {
            all[THREAD] = join_tallies(all[THREAD], all[THREAD + span]);
        }
    }
    if (!THREAD) {
        tallies[MEMBER * GROUPS + GROUP] = all[0];
    }
}
