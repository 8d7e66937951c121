/* The caller's vectors, into the solve's rows and back, and the arithmetic of refinement. */

DEVICE long vector_start(vector_layout layout, long vector, int n) {
    return (layout.first + MEMBER * layout.stride + vector) * n;
}

#define EACH_TURN(turn) UNROLLED for (int turn = 0; turn < SLICES; turn++)

/* A work-group takes THREADS unknowns, as slices and so in several turns. */
DEVICE long unknown_in_turn(int turn) {
    return (long)GROUP * THREADS + turn * SLICED_ROWS + THREAD / SLICES;
}

KERNEL(THREADS, 1)
brt_load_rows(GLOBAL const double *b, GLOBAL const int *column_of, GLOBAL slice *rows,
              vector_step step) {
    const int part = THREAD % SLICES;
    rows += MEMBER * step.rows * SLICES;
    slice values[SLICES];
    long columns[SLICES];
    EACH_TURN(turn) {
        const long unknown = unknown_in_turn(turn);
        columns[turn] = unknown < step.n ? column_of[unknown] : -1;
        EACH_OF_SLICE(w) {
            const int side = part * SLICE + w;
            values[turn].at[w] =
                unknown < step.n && side < step.count
                    ? as_written((real)b[vector_start(step.from, side, step.n) + unknown])
                    : 0;
        }
    }
    slice blank;
    EACH_OF_SLICE(w) {
        blank.at[w] = unwritten();
    }
    for (long at = (long)step.awaited * SLICES + ITEM; at < step.rows * SLICES;
         at += (long)GROUPS * THREADS) {
        rows[at] = blank;
    }
    EACH_TURN(turn) {
        if (columns[turn] >= 0) {
            rows[columns[turn] * SLICES + part] = values[turn];
        }
    }
}

KERNEL(THREADS, 1)
brt_store_rows(GLOBAL const slice *rows, GLOBAL const int *column_of, GLOBAL double *x,
               vector_step step) {
    const int part = THREAD % SLICES;
    slice values[SLICES];
    EACH_TURN(turn) {
        const long unknown = unknown_in_turn(turn);
        values[turn] =
            rows[(MEMBER * step.rows + step.n + column_of[unknown < step.n ? unknown : 0]) *
                     SLICES +
                 part];
    }
    EACH_TURN(turn) {
        EACH_OF_SLICE(w) {
            if (unknown_in_turn(turn) < step.n && part * SLICE + w < step.count) {
                x[vector_start(step.to, part * SLICE + w, step.n) + unknown_in_turn(turn)] =
                    values[turn].at[w];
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
