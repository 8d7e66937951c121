/* The test of each pivot against the rows under its block. Of equal entries, the first counts. */

enum { ROWS_AT_ONCE = 4 };

typedef struct {
    int index;
    real size;
} sized_row;

KERNEL(COLUMN_THREADS, 1)
brt_measure_tiled(GLOBAL const scalar *factor, GLOBAL const front *fronts,
                  GLOBAL const int *slot_columns, GLOBAL const column_task *tasks,
                  GLOBAL pivot_record *records, factor_step step) {
    SHARED sized_row found[COLUMN_THREADS];
    const column_task task = tasks[step.first + GROUP];
    const front f = fronts[task.front];
    AWAIT_EARLIER();
    factor += window_shift(step.factor, BATCH_INDEX);
    GLOBAL const scalar *column =
        factor + (tiled_index(&f, task.column, task.column) - task.column);
    const int gap = padded(f.pivots) - f.pivots;
    const int end = f.pivots + f.below;
    sized_row own = {0, 0};
    for (int first = tile_start(&f, task.column / TILE + 1) + THREAD; first < end;
         first += ROWS_AT_ONCE * COLUMN_THREADS) {
        real sizes[ROWS_AT_ONCE];
        UNROLLED for (int u = 0; u < ROWS_AT_ONCE; u++) {
            const int row = first + u * COLUMN_THREADS;
            const int is_out =
                row >= end || (row >= f.pivots && step.eliminated < step.n &&
                               slot_columns[f.slots + row - f.pivots] >= step.eliminated);
            sizes[u] = is_out ? 0 : magnitude(column[row < f.pivots ? row : row + gap]);
        }
        UNROLLED for (int u = 0; u < ROWS_AT_ONCE; u++) {
            own.index = sizes[u] > own.size ? first + u * COLUMN_THREADS : own.index;
            own.size = sizes[u] > own.size ? sizes[u] : own.size;
        }
    }
    for (int span = COLUMN_THREADS / 2; span; span /= 2) {
        if (THREAD >= span && THREAD < 2 * span) {
            found[THREAD] = own;
        }
        BARRIER();
        if (THREAD < span) {
            const sized_row other = found[THREAD + span];
            const int is_first = other.size == own.size && other.index < own.index;
            own.index = other.size > own.size || is_first ? other.index : own.index;
            own.size = other.size > own.size ? other.size : own.size;
        }
    }
    if (!THREAD) {
        GLOBAL pivot_record *record = records + BATCH_INDEX * step.n + f.column + task.column;
        record->growth = (float)own.size;
        record->largest = own.index < f.pivots ? f.column + own.index
                                               : slot_columns[f.slots + own.index - f.pivots];
    }
}

KERNEL(THREADS, 1)
brt_measure_simplicial(GLOBAL const scalar *factor, GLOBAL const int *colptr,
                       GLOBAL const int *rows, GLOBAL const scalar *pivots,
                       GLOBAL const char *outcomes, GLOBAL pivot_record *records,
                       factor_step step) {
    AWAIT_EARLIER();
    if (ITEM >= step.count) {
        return;
    }
    const int64 own = BATCH_INDEX * step.n + ITEM;
    factor += window_shift(step.factor, BATCH_INDEX) + step.scaled;
    pivot_record record = {(float)magnitude(pivots[own]), 0, 0, (int)ITEM, outcomes[own], 0};
    for (int at = colptr[ITEM] + 1; at < colptr[ITEM + 1] && rows[at] < step.eliminated; at++) {
        const float size = (float)magnitude(factor[at]);
        record.largest = size > record.growth ? rows[at] : record.largest;
        record.growth = size > record.growth ? size : record.growth;
    }
    records[own] = record;
}

KERNEL(THREADS, 1)
brt_test_pivots(GLOBAL const double *scales, GLOBAL pivot_record *records, GLOBAL char *outcomes,
                factor_step step) {
    AWAIT_EARLIER();
    if (ITEM < step.n) {
        const pivot_record record = test_pivot(records[ITEM], records[ITEM + step.partner * step.n],
                                               (real)scales[ITEM], step.most_growth);
        records[ITEM] = record;
        outcomes[ITEM] = (char)(record.outcome | (record.has_failed ? OUTCOME_FAILED : 0) |
                                (!step.partner && record.other != ITEM ? OUTCOME_PAIRED : 0));
    }
}
