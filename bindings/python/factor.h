/* A CPU solver's factor, copied out for qdldl's `factors`. */
#ifndef BERTH_PYTHON_FACTOR_H
#define BERTH_PYTHON_FACTOR_H

#include "sparse/factor/cpu/state.h"

typedef struct {
    int32_t *order; /* n, as is d */
    double *d;
    int32_t *rows; /* of L below its diagonal, padding included */
    int32_t *columns;
    double *values;
} factor_arrays;

/* Returns the count of L's entries. With no `values` it does nothing else. */
static inline int64_t copy_factor(const brt_cpu *cpu, const factor_arrays *to) {
    const brt_cpu_plan *plan = &cpu->plan;
    int64_t count = 0;
    for (const brt_panel *panel = plan->panels; panel < plan->panels + plan->panel_count; panel++) {
        int width = brt_panel_width(panel);
        const double *value = cpu->members->lower + panel->values;
        for (int32_t i = 0; i < width + brt_panel_below(panel); i++) {
            int length = i < width ? i : width;
            for (int k = 0; to->values && k < length; k++) {
                to->rows[count + k] = i < width
                                          ? panel->column + i
                                          : brt_slot_row(plan, plan->rows[panel->rows + i - width]);
                to->columns[count + k] = panel->column + k;
                to->values[count + k] = *value++;
            }
            count += length;
        }
    }
    for (int32_t j = 0; to->values && j < plan->n; j++) {
        to->order[j] = plan->order[j];
        to->d[j] = cpu->members->pivots[j];
    }
    return count;
}

#endif
