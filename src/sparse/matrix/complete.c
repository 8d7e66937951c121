/* What derives from a matrix's rows: its columns, and the levels of its triangles. A triangle's
 * levels take one thread, so the others transpose meanwhile. */
#include "sparse/matrix/matrix.h"

#include "base/memory.h"
#include "os/pool.h"

typedef struct {
    brt_job job;
    const brt_csr *rows;
    bool is_lower;
    brt_levels *levels;
} levelling;

typedef struct {
    brt_job job;
    brt_matrix *matrix;
    int threads;
    levelling sides[2];
    int side_count;
    bool has_columns;
} completion;

/* Every row holds its diagonal, which ends the walk from either end. */
static inline int32_t find_levels(brt_csr rows, const bool is_lower, int32_t *levels) {
    int32_t count = 0;
    for (int32_t step = 0; step < rows.n; step++) {
        const int32_t row = is_lower ? step : rows.n - 1 - step;
        int32_t level = -1;
        for (const int32_t *column =
                 rows.columns + (is_lower ? rows.rowptr[row] : rows.rowptr[row + 1] - 1);
             *column != row; column += is_lower ? 1 : -1) {
            level = levels[*column] > level ? levels[*column] : level;
        }
        levels[row] = ++level;
        count = level >= count ? level + 1 : count;
    }
    return count;
}

static void run_levelling(brt_job *job, int thread) {
    (void)thread;
    const levelling *l = (levelling *)job;
    l->levels->count = l->is_lower ? find_levels(*l->rows, true, l->levels->of_row)
                                   : find_levels(*l->rows, false, l->levels->of_row);
}

static void run_completion(brt_job *job, int thread) {
    (void)thread;
    completion *c = (completion *)job;
    brt_matrix *matrix = c->matrix;
    for (int k = 0; k < c->side_count; k++) {
        brt_spawn(&c->sides[k].job);
    }
    c->has_columns = matrix->is_symmetric || matrix->columns.rowptr ||
                     brt_transpose(&matrix->rows, c->threads, &matrix->columns);
}

berth_status brt_complete_matrix(brt_matrix *matrix, bool needs_lower, bool needs_upper,
                                 int threads, berth_error *error) {
    completion c = {{.run = run_completion}, matrix, .threads = threads};
    for (int is_lower = !needs_upper; is_lower <= needs_lower; is_lower++) {
        brt_levels *levels = is_lower ? &matrix->lower_levels : &matrix->upper_levels;
        if (!(levels->of_row = BRT_NEW(int32_t, matrix->n))) {
            return brt_no_memory(error, "the matrix's levels");
        }
        c.sides[c.side_count++] =
            (levelling){{.run = run_levelling}, &matrix->rows, is_lower, levels};
    }
    brt_wait(matrix->is_symmetric ? 1 : brt_threads_for(matrix->rows.entries, threads), &c.job);
    return c.has_columns ? BERTH_OK : brt_no_memory(error, "the matrix's columns");
}
