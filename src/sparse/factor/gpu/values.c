/* The tables that lead from the caller's values to the matrix's rows and to the factor. */
#include "sparse/factor/gpu/plan.h"

#include "base/numbers.h"
#include "os/pool.h"

#include <string.h>

static bool copy_table(brt_list *table, const int32_t *values, int32_t count) {
    int32_t *copy = BRT_EXTEND(table, int32_t, count);
    return copy && memcpy(copy, values, (size_t)count * sizeof *copy);
}

static bool is_given_in_order(const brt_pattern *pattern) {
    int32_t entry = 0;
    while (entry < pattern->entries && pattern->sources[entry] == entry) {
        entry++;
    }
    return entry == pattern->entries;
}

static void add_sources(brt_list *table, const brt_link *links, int32_t count, int32_t *next,
                        int32_t entry) {
    for (; *next < count && links[*next].entry <= entry; ++*next) {
        if (links[*next].entry == entry) {
            BRT_ADD(table, int32_t, links[*next].source);
        }
    }
}

/* Offsets for each entry, then the sources. A diagonal entry is its own mirror. */
static bool list_sources(brt_list *table, const brt_pattern *pattern, bool mirrors) {
    BRT_EXTEND(table, int32_t, (int64_t)pattern->entries + 1);
    int32_t duplicate = 0;
    int32_t mirror = 0;
    for (int32_t entry = 0, column = 0; entry <= pattern->entries; entry++) {
        if (table->lacked_memory) {
            return false;
        }
        ((int32_t *)table->items)[entry] = (int32_t)table->count;
        bool is_diagonal = column < pattern->n && entry == pattern->starts[column];
        column += is_diagonal;
        if (mirrors && is_diagonal && pattern->sources[entry] >= 0) {
            BRT_ADD(table, int32_t, pattern->sources[entry]);
        }
        if (mirrors && !is_diagonal) {
            add_sources(table, pattern->mirrors, pattern->mirror_count, &mirror, entry);
        } else {
            add_sources(table, pattern->duplicates, pattern->duplicate_count, &duplicate, entry);
        }
    }
    return true;
}

static void write_places(void *context, int64_t first, int64_t end, int thread) {
    (void)thread;
    brt_gpu_plan *plan = context;
    const brt_pattern *pattern = plan->problem->pattern;
    const int32_t *column_of = brt_table_items(plan, TABLE_COLUMN_OF);
    const int8_t *given_signs = plan->problem->rule.signs;
    int8_t *signs = brt_table_items(plan, TABLE_SIGNS);
    for (int64_t j = first; j < end; j++) {
        signs[column_of[j]] = (int8_t)(given_signs ? given_signs[j] : 0);
        for (int32_t entry = pattern->starts[j]; entry < pattern->starts[j + 1]; entry++) {
            int32_t other = column_of[pattern->rows[entry]];
            brt_set_place(plan, TABLE_PLACES, entry, (int32_t)brt_max(other, column_of[j]),
                          (int32_t)brt_min(other, column_of[j]));
        }
    }
}

static bool find_places(brt_gpu_plan *plan) {
    const int32_t entries = plan->problem->pattern->entries;
    if (!BRT_EXTEND(&plan->tables[TABLE_SIGNS], int8_t, plan->n) ||
        !brt_extend_places(plan, TABLE_PLACES, entries)) {
        return false;
    }
    brt_parallel_for(entries > 100000 ? plan->problem->threads : 1, plan->n, 1024, write_places,
                     plan);
    return true;
}

/* The residual uses these sums in place. The scales have TABLE_COLUMN_OF as their targets. */
static bool list_matrix_rows(brt_gpu_plan *plan) {
    const brt_pattern *pattern = plan->problem->pattern;
    brt_list *tables = &plan->tables[TABLE_MATRIX_ROWS];
    int32_t *starts = BRT_EXTEND(&tables[SUM_STARTS], int32_t, plan->n + 1);
    term *terms = BRT_EXTEND(&tables[SUM_TERMS], term, 2 * (int64_t)pattern->entries - plan->n);
    if (!starts || !terms) {
        return false;
    }
    memset(starts, 0, ((size_t)plan->n + 1) * sizeof *starts);
    for (int32_t entry = 0; entry < pattern->entries; entry++) {
        starts[pattern->rows[entry] + 1]++;
    }
    for (int32_t j = 0, start = 0; j < plan->n; j++) {
        int32_t count = starts[j + 1] + pattern->starts[j + 1] - pattern->starts[j] - 1;
        starts[j + 1] = start;
        start += count;
    }
    for (int32_t j = 0; j < plan->n; j++) {
        for (int32_t entry = pattern->starts[j]; entry < pattern->starts[j + 1]; entry++) {
            int32_t row = pattern->rows[entry];
            terms[starts[j + 1]++] = (term){entry, row};
            if (row != j) {
                terms[starts[row + 1]++] = (term){entry, j};
            }
        }
    }
    brt_stage_sums(plan, TABLE_MATRIX_ROWS, 0, plan->n, &plan->matrix_stages);
    return true;
}

bool brt_plan_values(brt_gpu_plan *plan) {
    const brt_pattern *pattern = plan->problem->pattern;
    brt_list *tables = plan->tables;
    return (is_given_in_order(pattern) ||
            copy_table(&tables[TABLE_SOURCES], pattern->sources, pattern->entries)) &&
           copy_table(&tables[TABLE_DIAGONALS], pattern->starts, pattern->n) &&
           (!pattern->duplicate_count || list_sources(&tables[TABLE_DUPLICATES], pattern, false)) &&
           (!pattern->both_triangles || list_sources(&tables[TABLE_MIRRORS], pattern, true)) &&
           find_places(plan) && list_matrix_rows(plan);
}
