/* The tables that lead from the matrix's values to the factor. */
#include "sparse/factor/gpu/plan.h"

#include "base/numbers.h"
#include "os/pool.h"
#include "sparse/analysis/symbolic/permuted.h"

#include <string.h>

enum { TASKS = 256 };

static void index_batch(const brt_gpu_plan *plan, const brt_permuted *batch) {
    char *is_mirrored = brt_table_items(plan, TABLE_MIRRORED);
    brt_prefetch_columns(plan, batch->columns, batch->count);
    for (int k = 0; k < batch->count; k++) {
        brt_set_value_index(plan, TABLE_VALUE_INDEX, batch->first + k, batch->rows[k],
                            batch->columns[k]);
        if (is_mirrored) {
            is_mirrored[batch->first + k] = (char)batch->is_mirrored[k];
        }
    }
}

static void write_value_index(void *context, int64_t first, int64_t end, int thread) {
    (void)thread;
    const brt_gpu_plan *plan = context;
    const int32_t *colptr = plan->spec->pattern->colptr;
    const int32_t *column_of = brt_table_items(plan, TABLE_COLUMN_OF);
    const int8_t *given_signs = plan->spec->rule.signs;
    int8_t *signs = brt_table_items(plan, TABLE_SIGNS);
    const int32_t unknown = brt_even_start(colptr, plan->n, (int)first, TASKS);
    const int32_t stop = brt_even_start(colptr, plan->n, (int)end, TASKS);
    memset(signs + unknown, 0, given_signs ? 0 : (size_t)(stop - unknown));
    for (int32_t j = unknown; given_signs && j < stop; j++) {
        signs[column_of[j]] = given_signs[j];
    }
    brt_permuted batch;
    brt_start_permuted(plan->spec->pattern, column_of, unknown, stop, &batch);
    while (brt_next_permuted(&batch)) {
        index_batch(plan, &batch);
    }
}

static bool find_value_index(brt_gpu_plan *plan) {
    const int32_t entries = plan->spec->pattern->entries;
    if (!BRT_EXTEND(&plan->tables[TABLE_SIGNS], int8_t, plan->n) ||
        (plan->spec->is_hermitian && !BRT_EXTEND(&plan->tables[TABLE_MIRRORED], char, entries)) ||
        !brt_extend_value_index(plan, TABLE_VALUE_INDEX, entries)) {
        return false;
    }
    brt_parallel_for(brt_threads_for(8 * (int64_t)entries, plan->spec->threads), TASKS, 1,
                     write_value_index, plan);
    return true;
}

bool brt_plan_values(brt_gpu_plan *plan) {
    int32_t *diagonals = BRT_EXTEND(&plan->tables[TABLE_DIAGONALS], int32_t, plan->n);
    return diagonals &&
           memcpy(diagonals, plan->spec->pattern->colptr, (size_t)plan->n * sizeof *diagonals) &&
           find_value_index(plan);
}
