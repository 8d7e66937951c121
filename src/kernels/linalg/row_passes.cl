/* A kernel for each pass over a sparse matrix. A work-group takes every `groups`-th group of rows.
 * A second launch, if there are long rows, finishes those from their segments' sums. */

#define ZERO(name) 0,

DEVICE row_sums add_segments(GLOBAL const row_sums *partials, int count, int lane) {
    row_sums sums = {from_real(0), 0, 0};
    for (int segment = lane; segment < count; segment += THREADS) {
        sums.sum += partials[segment].sum;
        sums.size += partials[segment].size;
        sums.norm += partials[segment].norm;
    }
    return sums;
}

DEVICE brt_measure pass_over_rows(const int pass, const row_arrays *on, const row_numbers *with,
                                  LOCAL double *shares) {
    const int64 vector = BATCH_INDEX * with->cols + VECTOR;
    GLOBAL row_sums *partials = (GLOBAL row_sums *)on->partials + vector * with->partials;
    const double x_norm = with->knows_x ? on->measures[vector].x : 0;
    brt_measure m = {MEASURES(ZERO)};
    for (int at = with->first_group + GROUP; at < with->end_group; at += with->groups) {
        const sum_group group = on->groups[at];
        const int is_long = group.partial >= 0;
        const int lane = THREAD & (group.lanes - 1);
        const int row = group.first + THREAD / group.lanes;
        const int is_active = is_long || THREAD / group.lanes < group.count;
        row_sums sums = {from_real(0), 0, 0};
        if (with->is_finishing) {
            sums = add_segments(partials + group.partial, group.count, lane);
        } else if (is_active) {
            const int64 first = on->rowptr[row] + (is_long ? (int64)group.count * SEGMENT : 0);
            const int64 end = on->rowptr[row + 1];
            sums = add_terms(pass, on, with, row, first + lane,
                             end < first + SEGMENT ? end : first + SEGMENT, group.lanes);
        }
        sums.sum = add_lanes(sums.sum, group.lanes, shares);
        if (pass == ROWS_find_residual) {
            sums.size = join_lanes(ADDS, sums.size, group.lanes, shares + 2 * THREADS);
            sums.norm = join_lanes(ADDS, sums.norm, group.lanes, shares + 3 * THREADS);
        }
        if (is_long && !with->is_finishing && !lane) {
            partials[group.partial] = sums;
        } else if (is_active && !lane) {
            finish_row(pass, on, row, sums, x_norm);
            if (pass == ROWS_find_residual) {
                m = join_measures(measure_row(sums, on->b ? on->b[row] : 0, on->x[row],
                                              (on->earlier ? on->earlier : on->x)[row], x_norm),
                                  m);
            }
        }
        BARRIER();
    }
    return m;
}

/* Leaves the maxima of all the threads with the first. */
DEVICE brt_measure join_threads(brt_measure m, LOCAL brt_measure *shares) {
    for (int span = THREADS / 2; span; span /= 2) {
        if (THREAD >= span && THREAD < 2 * span) {
            shares[THREAD] = m;
        }
        BARRIER();
        if (THREAD < span) {
            m = join_measures(m, shares[THREAD + span]);
        }
    }
    return m;
}

#define ROW_KERNEL(name)                                                                          \
    KERNEL(THREADS, 4)                                                                            \
    brt_##name(ROW_ARRAYS(PARAMETER) row_numbers with) {                                          \
        enum { MEASURES_ROWS = ROWS_##name == ROWS_find_residual };                               \
        SHARED double shares[THREADS * (MEASURES_ROWS ? sizeof(brt_measure) / 8 : COMPONENTS)];   \
        const row_arrays given = {ROW_ARRAYS(ARGUMENT)};                                          \
        const row_arrays on = rows_of_vector(given, &with, BATCH_INDEX, VECTOR);                  \
        brt_measure m = pass_over_rows(ROWS_##name, &on, &with, shares);                          \
        if (MEASURES_ROWS) {                                                                      \
            m = join_threads(m, (LOCAL brt_measure *)shares);                                     \
        }                                                                                         \
        if (MEASURES_ROWS && !THREAD) {                                                           \
            parts[(BATCH_INDEX * with.cols + VECTOR) * with.parts + with.first_part + GROUP] = m; \
        }                                                                                         \
    }

ROW_PASSES(ROW_KERNEL)

KERNEL(THREADS, 1) brt_join_parts(ROW_ARRAYS(PARAMETER) row_numbers with) {
    SHARED brt_measure shares[THREADS];
    const row_arrays on = {ROW_ARRAYS(ARGUMENT)};
    const int64 vector = BATCH_INDEX * with.cols + VECTOR;
    brt_measure m = {MEASURES(ZERO)};
    for (int part = THREAD; part < with.parts; part += THREADS) {
        m = join_measures(m, on.parts[vector * with.parts + part]);
    }
    m = join_threads(m, shares);
    if (!THREAD) {
        on.measures[vector] = m;
    }
}
