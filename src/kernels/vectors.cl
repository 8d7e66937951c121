/* The caller's vectors, into the solve's rows and back, and the arithmetic of refinement. */

DEVICE long vector_start(vector_layout layout, long vector, int n) {
    return (layout.first + MEMBER * layout.stride + vector) * n;
}

KERNEL(THREADS, 1)
brt_load_rows(GLOBAL const double *b, GLOBAL const int *column_of, GLOBAL row *rows,
              vector_step step) {
    rows += MEMBER * step.rows;
    if (ITEM < step.n) {
        real values[WIDTH];
        EACH_SIDE(w) {
            values[w] = w < step.count ? (real)b[vector_start(step.from, w, step.n) + ITEM] : 0;
        }
        publish(&rows[column_of[ITEM]], values, 0, 1);
    }
    GLOBAL real *awaited = rows[step.awaited].at;
    for (long at = ITEM; at < (step.rows - step.awaited) * WIDTH; at += (long)GROUPS * THREADS) {
        awaited[at] = unwritten();
    }
}

KERNEL(THREADS, 1)
brt_store_rows(GLOBAL const row *rows, GLOBAL const int *column_of, GLOBAL double *x,
               vector_step step) {
    if (ITEM < step.n) {
        const row values = rows[MEMBER * step.rows + step.n + column_of[ITEM]];
        EACH_SIDE(w) {
            if (w < step.count) {
                x[vector_start(step.to, w, step.n) + ITEM] = values.at[w];
            }
        }
    }
}

KERNEL(THREADS, 1)
brt_move_vectors(GLOBAL const double *from, GLOBAL double *to, GLOBAL const char *chosen,
                 vector_step step) {
    if (ITEM < step.n && (!step.chosen || chosen[MEMBER * step.count + VECTOR])) {
        GLOBAL double *entry = to + vector_start(step.to, VECTOR, step.n) + ITEM;
        double value = from[vector_start(step.from, VECTOR, step.n) + ITEM];
        *entry = step.adds ? *entry + value : value;
    }
}

/* Three norms for each work-group, of which the host takes the largest. */
KERNEL(THREADS, 1)
brt_find_norms(GLOBAL const double *residual, GLOBAL const double *x, GLOBAL const double *b,
               GLOBAL double *norms, vector_step step) {
    SHARED double all[3][THREADS];
    const long start = vector_start(step.from, VECTOR, step.n);
    double own[3] = {0, 0, 0};
    for (long at = start + ITEM; at < start + step.n; at += (long)GROUPS * THREADS) {
        own[0] = larger_or_nan(own[0], magnitude(residual[at]));
        own[1] = larger_or_nan(own[1], magnitude(x[at]));
        own[2] = larger_or_nan(own[2], magnitude(b[at]));
    }
    UNROLLED for (int i = 0; i < 3; i++) {
        all[i][THREAD] = own[i];
    }
    for (int span = THREADS / 2; span; span /= 2) {
        BARRIER();
        for (int i = 0; i < 3 && THREAD < span; i++) {
            all[i][THREAD] = larger_or_nan(all[i][THREAD], all[i][THREAD + span]);
        }
    }
    for (int i = 0; i < 3 && !THREAD; i++) {
        norms[((MEMBER * step.count + VECTOR) * GROUPS + GROUP) * 3 + i] = all[i][0];
    }
}
