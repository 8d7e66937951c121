/* The tables that lead from the matrix's values to the factor. */
#include "sparse/factor/gpu/plan.h"

#include "base/numbers.h"
#include "os/pool.h"

#include <string.h>

enum { TASKS = 256 };

static void write_value_index(void *context, int64_t first, int64_t end, int thread) {
    (void)thread;
    brt_gpu_plan *plan = context;
    const brt_pattern *pattern = plan->spec->pattern;
    const int32_t *column_of = brt_table_items(plan, TABLE_COLUMN_OF);
    const int8_t *given_signs = plan->spec->rule.signs;
    int8_t *signs = brt_table_items(plan, TABLE_SIGNS);
    char *is_mirrored = brt_table_items(plan, TABLE_MIRRORED);
    const int32_t stop = brt_even_start(pattern->colptr, plan->n, (int)end, TASKS);
    for (int32_t j = brt_even_start(pattern->colptr, plan->n, (int)first, TASKS); j < stop; j++) {
        signs[column_of[j]] = (int8_t)(given_signs ? given_signs[j] : 0);
        for (int32_t entry = pattern->colptr[j]; entry < pattern->colptr[j + 1]; entry++) {
            int32_t other = column_of[pattern->rows[entry]];
            if (plan->spec->is_hermitian) {
                is_mirrored[entry] = (char)(other < column_of[j]);
            }
            brt_set_value_index(plan, TABLE_VALUE_INDEX, entry,
                                (int32_t)brt_max(other, column_of[j]),
                                (int32_t)brt_min(other, column_of[j]));
        }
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
